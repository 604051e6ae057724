"""Icons, buttons, links and table headings."""

from functools import cache
from html import escape
from typing import Any

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from operations.fields import stamp
from pages.frame.listing import MOST_SELECTED, Listing

register = template.Library()


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag
def server_time() -> str:
    return stamp(timezone.now())


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, path: str, label: str, keys: str = "") -> SafeString:
    is_current = f"{context['request'].path}/".startswith(f"{path}/")
    return format_html(
        '<a href="{}" aria-current="{}" data-keys="{}">{}{}</a>',
        path,
        "page" if is_current else "false",
        keys,
        icon(path.strip("/")),
        label,
    )


@register.simple_tag(takes_context=True)
def tab(context: template.Context, path: str, label: str) -> SafeString:
    current = "page" if context["request"].path == path else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', path, current, label)


@register.simple_tag(takes_context=True)
def button(
    context: template.Context,
    url: str,
    label: str,
    style: str = "",
    confirm: str = "",
    detail: str = "",
    ask: str = "",
    insist: bool = False,
    **fields: Any,
) -> SafeString:
    """Posts `fields` to `url`. With `confirm` it asks first.

    The question may `ask` for one more field, which is optional unless it should `insist`.
    """
    hidden = "".join(
        f'<input type="hidden" name="{name}" value="{_text(value)}">'
        for name, value in {"csrfmiddlewaretoken": context["csrf_token"], **fields}.items()
    )
    return SafeString(
        f'<form class="inline" method="post" action="{_text(url)}">{hidden}'
        f'<button class="button {_text(style)}" data-confirm="{_text(confirm)}" '
        f'data-detail="{_text(detail)}" data-ask="{_text(ask)}"{" data-insist" if insist else ""}>'
        f"{_text(label)}</button></form>"
    )


def _text(value: object) -> str:
    """Escaped unless it is safe, in a quarter of `format_html`'s time. Each row has buttons."""
    return value if isinstance(value, SafeString) else escape(str(value))


@register.simple_block_tag(takes_context=True)
def bulk_form(context: template.Context, content: str, view: str, *arguments: Any) -> SafeString:
    """The bar of actions on ticked rows. It shows while any is ticked."""
    return format_html(
        '<form id="bulk" class="bulk" method="post" action="{}" data-most="{}" hidden>'
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}"><output></output>'
        '<span data-selection="elsewhere" hidden></span>'
        '<button class="button quiet" type="button" data-selection="all" hidden></button>'
        '<button class="button quiet" type="button" data-selection="clear">Clear</button>{}</form>',
        reverse(view, args=arguments),
        MOST_SELECTED,
        context["csrf_token"],
        content,
    )


@register.simple_block_tag(takes_context=True)
def list_table(context: Any, content: str) -> SafeString:
    """The rows of `listing` with their pager, or word that nothing matches."""
    with context.push(content=content):
        return context.template.engine.get_template("parts/list_table.html").render(context)


@register.simple_block_tag(takes_context=True)
def if_empty(context: template.Context, content: str) -> str:
    """What `listing` shows while it has no rows at all."""
    is_empty = not (context["listing"].rows or context["listing"].is_narrowed)
    return format_html('<div class="empty">{}</div>', content) if is_empty else ""


@register.simple_tag
def sort_heading(listing: Listing, key: str, label: str, style: str = "") -> SafeString:
    """A column's heading that sorts by it. `-key` starts with the greatest."""
    name = key.removeprefix("-")
    order = {name: "ascending", f"-{name}": "descending"}.get(listing.sort, "none")
    query = listing.request.GET.copy()
    query["sort"] = {"ascending": f"-{name}", "descending": name}.get(order, key)
    query.pop("page", None)
    return format_html(
        '<th scope="col" class="{}" aria-sort="{}"><a href="?{}">{}</a></th>',
        style,
        order,
        query.urlencode(),
        label,
    )
