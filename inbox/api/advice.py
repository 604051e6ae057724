from typing import Any

from django.db.models import F
from django.utils import timezone
from rest_framework import serializers

from inbox import advice, replies
from inbox.api.inbox import taker_of
from inbox.models import Source, Task
from inbox.ranking import PRIORITY_POINTS
from operations.fields import Name, OrNull
from operations.operation import Arguments, operation
from operations.paging import Limited
from tracker.api.common import InProject
from tracker.lookups import find_project
from tracker.models import Case, Feature, Project
from tracker.models.common import ANY_AGENT
from workspaces.actors import Actor, allow_everyone


class AdviceQuery(InProject, Limited):
    session_id = Name(required=False, help_text="Your session, to be included in claim_args.")


class ReasonReply(serializers.Serializer):
    part = serializers.ChoiceField(advice.KINDS)
    reason = serializers.CharField()


class AdviceReply(serializers.Serializer):
    kind = serializers.ChoiceField(advice.KINDS)
    ref = serializers.CharField(help_text="A case's ref, or a feature's name.")
    title = serializers.CharField()
    priority = OrNull()
    explain = ReasonReply(many=True)
    claim_args = serializers.DictField(allow_null=True, help_text="For claim_task, if it is free.")
    holder = serializers.DictField(allow_null=True)
    pool_operation = OrNull(help_text="The operation that puts it in the pool, if it is not there.")
    pool_args = serializers.DictField(allow_null=True, help_text="The arguments for that.")


class AdviceListReply(serializers.Serializer):
    items = AdviceReply(many=True)


@operation(
    "GET /projects/{project}/test-priorities",
    input=AdviceQuery,
    output=AdviceListReply,
    permission=allow_everyone,
    tool=True,
)
def what_should_i_test_next(actor: Actor, arguments: Arguments) -> dict[str, Any]:
    """Rank what needs testing: cases to reverify, features with rising defects, flaky cases, and
    features with no case.

    Pass an item's claim_args to claim_task. If it has pool_args instead, first pass those to the
    operation that pool_operation names.
    """
    project, now = find_project(actor, arguments["project"]), timezone.now()
    found = advice.advise(project, now, arguments["limit"])
    cases = _cases_to_run(found)
    runs = Task.objects.filter(
        case__in=cases.values(),
        source=Source.ASSIGNMENT,
        work_key=F("task_id"),
        absence="",
        agent=None,
    )
    pooled = replies.as_rows(list(runs), now, taker_of(actor, arguments))
    by_case = {row.case_id: row for row in pooled}
    items = []
    for item in found:
        subject, case = item.subject, cases.get(item.subject)
        row = by_case.get(case.pk) if case else None
        items.append(
            {
                "kind": item.kind,
                "ref": str(subject),
                "title": subject.title if isinstance(subject, Case) else subject.name,
                "priority": item.priority,
                "explain": [{"part": part, "reason": reason} for part, reason in item.reasons],
                **({"claim_args": row.claim_args, "holder": row.holder} if row else {}),
                **({} if row else _into_pool(project, subject, case)),
            }
        )
    return {"items": items}


def _cases_to_run(found: list[advice.Advice]) -> dict[Case | Feature, Case]:
    """A case stands for itself, and a feature's weightiest accepted case for the feature."""
    features = {
        item.subject.pk: item.subject for item in found if isinstance(item.subject, Feature)
    }
    accepted = Case.objects.filter(feature__in=features, status=Case.Status.ACCEPTED).defer("steps")
    by_weight = sorted(accepted, key=lambda case: (PRIORITY_POINTS[case.priority], -case.pk))
    chosen: dict[Case | Feature, Case] = {
        features[case.feature_id or 0]: case for case in by_weight
    }
    return chosen | {item.subject: item.subject for item in found if isinstance(item.subject, Case)}


def _into_pool(project: Project, subject: Case | Feature, case: Case | None) -> dict[str, Any]:
    if case:
        run = {"ref": case.ref, "assignee": ANY_AGENT, "purpose": "run"}
        return {"pool_operation": "assign_case", "pool_args": run}
    new_case = {
        "project": project.key,
        "title": f"Cover {subject}",
        "feature": str(subject),
        "automation": Case.Automation.AUTOMATED.value,
    }
    return {"pool_operation": "create_case", "pool_args": new_case}
