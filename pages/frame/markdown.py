"""Untrusted Markdown as HTML that loads nothing and runs nothing."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from operations.fields import is_web_link

BLOCK_TAGS = {"p", "blockquote", "pre", "hr", "ul", "ol", "li", "h3", "h4", "h5", "h6"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
INLINE_TAGS = {"a", "br", "code", "em", "strong", "s"}


class WebLinksOnly(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_link(url)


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
_parser.add_render_rule("image", _image_as_link)
_parser.core.ruler.push("headings", _headings_below_the_pages_own)


@lru_cache(maxsize=256)  # a live page shows the same text every few seconds
def to_html(text: str) -> str:
    return nh3.clean(
        _parser.render(text),
        tags=BLOCK_TAGS | TABLE_TAGS | INLINE_TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https"},
        link_rel="nofollow noopener noreferrer",
        # What may scroll sideways must be within the keyboard's reach.
        set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
    )
