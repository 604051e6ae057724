"""Untrusted Markdown as HTML that loads nothing and runs nothing."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import lru_cache
from html import escape
from typing import Any
from urllib.parse import quote, urlsplit

import nh3
from django.http import HttpRequest, HttpResponseBase
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from operations.fields import is_web_link
from operations.origin import View
from pages.frame import markdown_limits
from pages.frame.markdown_limits import MOST_STEPS, Meter, TooCostly

BLOCK_TAGS = {"p", "blockquote", "pre", "hr", "ul", "ol", "li", "h3", "h4", "h5", "h6"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
INLINE_TAGS = {"a", "br", "code", "em", "strong", "s"}
STEPS_PER_PAGE = 120_000
LONGEST_HOST = 1_000  # no real one is longer, and the sanitiser can take seconds over one


class WebLinksOnly(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_link(url) and len(urlsplit(url).netloc) <= LONGEST_HOST

    # The parser's own two convert host names to and from Punycode, in quadratic time. A browser
    # does that by itself.
    def normalizeLink(self, url: str) -> str:
        return quote(url, safe="%/:?#[]@!$&'()*+,;=")

    def normalizeLinkText(self, link: str) -> str:
        return link


def _image_as_link(_: RendererHTML, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    image = tokens[at]
    address, text = escapeHtml(str(image.attrs["src"])), escapeHtml(image.content)
    return f'<a href="{address}">{text or "Image"}</a>'


def _headings_below_the_pages_own(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"


_parser = WebLinksOnly("gfm-like", {"html": False, "breaks": True})
assert _parser.linkify
_parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # or setup.py is a link
for _never_a_link in ("//", "ftp:", "mailto:"):
    _parser.linkify.add(_never_a_link, None)
_parser.add_render_rule("image", _image_as_link)
_parser.core.ruler.push("headings", _headings_below_the_pages_own)
markdown_limits.install(_parser)

_spent_on_page: ContextVar[Meter] = ContextVar("spent_on_page")


def limit_each_page(get_response: View) -> View:
    """Middleware: a page of many texts stops formatting them once it has done enough work."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        token = _spent_on_page.set(Meter())
        try:
            return get_response(request)
        finally:
            _spent_on_page.reset(token)

    return middleware


def to_html(text: str) -> str:
    """Formatted, or else whole and as it was written."""
    page, html = _spent_on_page.get(Meter()), None
    if page.steps < STEPS_PER_PAGE:
        html, steps = _formatted(text)
        page.steps += steps
    return f'<p class="as-written">{escape(text, quote=False)}</p>' if html is None else html


@lru_cache(maxsize=256)  # a live page shows the same text every few seconds
def _formatted(text: str) -> tuple[str | None, int]:
    meter = Meter()
    try:
        return _cleaned(markdown_limits.render(_parser, text, meter)), meter.steps
    except TooCostly:
        return None, min(meter.steps, MOST_STEPS)


def _cleaned(html: str) -> str:
    return nh3.clean(
        html,
        tags=BLOCK_TAGS | TABLE_TAGS | INLINE_TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https"},
        link_rel="nofollow noopener noreferrer",
        # What may scroll sideways must be within the keyboard's reach.
        set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
    )
