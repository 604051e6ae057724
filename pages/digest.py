from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from inbox.api.digest import get_digest
from operations.paging import MAX_ROWS
from pages.frame.access import PageRequest, page
from pages.frame.forms import Moment, OperationForm, project_keys
from pages.frame.listing import not_applied
from pages.work import pool_chart

RECENT_HOURS = {"12h": 12, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
RECENT_LABELS = {"12h": "12 hours", "24h": "24 hours", "7d": "7 days", "30d": "30 days"}
SECTIONS = {
    "waiting": ("Waiting for a person", "amber"),
    "failed": ("Failed", "red"),
    "expired": ("Expired", "gray"),
    "done": ("Done", "green"),
}


class PeriodForm(OperationForm):
    since = Moment(label="From")
    until = Moment(label="To")
    project = forms.ChoiceField(required=False)

    def set_up(self) -> None:
        self.offer("project", project_keys(self.request.workspace), "All projects")


@page
def digest(request: PageRequest) -> HttpResponse:
    asked, recent = request.GET.dict(), request.GET.get("last")
    if asked.get("since") or asked.get("until"):
        recent = None
    elif recent not in RECENT_HOURS:
        recent = "24h"
    period = {"since": timezone.now() - timedelta(hours=RECENT_HOURS[recent])} if recent else {}
    form = PeriodForm(request, bound=False, data=asked)
    context: dict[str, Any] = {"form": form, "recent": recent, "periods": RECENT_LABELS}
    known = [*form.fields, "only", "page", *(["last"] if asked.get("last") == recent else [])]
    context["ignored"] = not_applied(request, known)
    only, number = _chosen_list(request)
    rows = {"limit": MAX_ROWS, "offset": (number - 1) * MAX_ROWS} if only else {}
    if reply := form.submit(get_digest, **period, **rows):
        context |= _shown(reply)
        if only:
            context |= {"only": only, "pages": _pager(reply, only, number)}
    return render(request, "digest/digest.html", context, status=200 if reply else 400)


def _chosen_list(request: PageRequest) -> tuple[str, int]:
    """The one list that the reader pages through, if any, and the page."""
    only, number = request.GET.get("only", ""), request.GET.get("page", "")[:6]
    is_known = only in (*SECTIONS, "landed")
    return only if is_known else "", max(int(number), 1) if number.isdecimal() else 1


def _pager(reply: dict[str, Any], name: str, number: int) -> dict[str, Any]:
    total, skipped = reply["totals"].get(name, reply["landed_count"]), (number - 1) * MAX_ROWS
    last = skipped + len(reply[name])
    extent = f"{skipped + 1:,}–{last:,} of {total:,}" if reply[name] else f"{total:,} in all"
    return {"number": number, "has_next": last < total, "total": total, "extent": extent}


def _shown(reply: dict[str, Any]) -> dict[str, Any]:
    sections = [
        {
            "name": name,
            "heading": heading,
            "tone": tone,
            "total": reply["totals"][name],
            "rows": _dated(reply[name]),
        }
        for name, (heading, tone) in SECTIONS.items()
    ]
    chart, landed = pool_chart.draw(reply["pool"]), _dated(reply["landed"])
    return {"digest": reply, "sections": sections, "landed": landed, "chart": chart}


def _dated(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item | {"at": datetime.fromisoformat(item["at"])} for item in items]


urlpatterns = [path("digest", digest, name="digest")]
