"""Buttons: run an operation, say what happened, and return to the page that was open."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from operations.operation import Operation
from operations.refusal import Refusal
from operations.runner import guarded, perform
from pages.frame import seen
from pages.frame.access import PageRequest, local_address, page
from pages.frame.listing import MOST_SELECTED
from pages.frame.unsent import CAME_FROM
from pages.frame.wording import why

REFUSALS_NAMED = 3
TYPED = ("answer", "note", "reason", "text")


def action(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Like `page`, for the address that a button posts to."""
    return require_POST(page(view))


def back(request: PageRequest) -> HttpResponse:
    came_from = request.POST.get(CAME_FROM) or request.headers.get("Referer", "")
    return HttpResponseRedirect(local_address(request, came_from))


def posted(request: PageRequest, *names: str) -> dict[str, str]:
    """Those of the named fields that were sent, with Unix line ends."""
    sent = request.POST.dict()
    return {name: str(sent[name]).replace("\r\n", "\n") for name in names if name in sent}


def act(
    request: PageRequest,
    op: Operation,
    arguments: dict[str, Any],
    done: str,
    then: str = "",
    already: str = "That was done already.",
) -> HttpResponse:
    """Run `op`, and say `done` or why not. Go to `then` if it worked, and otherwise back."""
    op = _if_as_seen(op, request.POST.get("seen"))
    try:
        _take_effect(request, op, arguments, f"{already} Nothing was changed.")
    except Refusal as refusal:
        if refusal.code == "forbidden":
            _give_back_words(request)
            raise
        messages.error(request, why(refusal))
        _give_back_words(request)
        return back(request)
    messages.success(request, done)
    return redirect(then) if then else back(request)


def act_on_selected(
    request: PageRequest,
    op: Operation,
    name: str,
    arguments: dict[str, Any],
    done: str,
    *,
    only_as_seen: bool = False,
) -> HttpResponse:
    """Run `op` for each ticked row, passed as `name`. A refused row does not stop the others."""
    selected = list(dict.fromkeys(request.POST.getlist("selected")))
    if not 0 < len(selected) <= MOST_SELECTED:
        messages.error(request, f"Select between 1 and {MOST_SELECTED:,} rows.")
        return back(request)
    refused, tokens = [], seen.by_subject(request.POST.get("seen", "") if only_as_seen else "")
    for value in selected:
        on_row = _if_as_seen(op, tokens.get(value))
        try:
            _take_effect(request, on_row, {**arguments, name: value}, "That was done already.")
        except Refusal as refusal:
            reason = why(refusal)
            refused.append(reason if reason.startswith(f"{value} ") else f"{value[:64]}: {reason}")
    if worked := len(selected) - len(refused):
        messages.success(request, f"{done}: {worked} of {len(selected)}.")
    if refused:
        named = " ".join(refused[:REFUSALS_NAMED])
        messages.error(request, f"{len(refused)} left unchanged. {named}")
        _give_back_words(request)
    return back(request)


def _if_as_seen(op: Operation, token: str | None) -> Operation:
    return guarded(op, lambda actor, _: seen.check(actor, token)) if token else op


def _take_effect(
    request: PageRequest, op: Operation, arguments: dict[str, Any], already: str
) -> None:
    """To a program a repeat is a success. A person is told that someone else was first."""
    if perform(op, request.actor, arguments).get("already_done"):
        raise Refusal("conflict", already)


def _give_back_words(request: PageRequest) -> None:
    for text in posted(request, *TYPED).values():
        if text.strip():
            messages.warning(request, text, extra_tags="given-back")
