"""An export, imported into a fresh project, gives the same data and the same inbox."""

import json
import random
import re
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from intake.exports import columns
from tests.intake.files import counts
from tests.intake.test_exports import FORMATS, export
from tests.support.api import Refused
from tracker.models import Assignment, Block, Case, Comment, Feature, Issue

WHERE = {"id", "workspace", "project"}
ASSIGNEE = {"any_agent", "assignee_agent", "assignee_member"}
# For each model: its export's columns, and the fields that travel another way or need not travel.
CARRIED = {
    # How often it has come back is like the state of a task.
    Issue: (columns.ISSUES, ASSIGNEE | {"setbacks"}),
    Case: (columns.CASES, set()),
    # Only open ones are exported, and those have no result.
    Assignment: (columns.ASSIGNMENT, ASSIGNEE | {"ref", "case", "status", "result"}),
    # An imported comment is known again by its time and text.
    Comment: (columns.COMMENT, {"issue", "case", "source_id", "source_updated_at"}),
    Feature: (("name", "description"), {"created_at"}),
    Block: ((), {"issue", "blocker"}),
}
TEXTS = ["Cart", '=1+1, "x"; y', "@home", "'-2", "Été 😀", "[1]", "12", "none", "yes", "Total"]
PROSE = [*TEXTS, "", "  - a\r\n- b\n\n", "\tGo"]
ASSIGNEES = ["any_agent", "any_agent", "agent:boss", "user:ana", None]


@pytest.mark.parametrize("model", CARRIED)
def test_no_field_is_left_out_of_the_exports(model):
    exported, otherwise = CARRIED[model]
    assert {field.name for field in model._meta.fields} - WHERE - otherwise <= set(exported)


def test_nothing_new_hangs_on_an_issue_or_a_case_unnoticed():
    """Export a new model too, or name it here and in the docs as one that stays behind."""
    history = {"Result", "Hold", "Task", "IssueTerms", "IssueOrigin", "CaseOrigin"}
    history |= {"Submitter", "LandingAlert", "PullRequest", "PullLink", "GitHubWrite"}
    related = {
        field.related_model
        for model in CARRIED
        for field in model._meta.get_fields(include_hidden=True)
        if field.auto_created and field.is_relation
    }
    assert {model.__name__ for model in related - CARRIED.keys()} == history


def fill(api, clock, seed):
    chance = random.Random(seed)
    pick = chance.choice

    def some(odds, **given):
        return {name: value for name, value in given.items() if chance.random() < odds}

    def due():
        return (timezone.now() + timedelta(hours=chance.randrange(-50, 50))).isoformat()

    features = [f"{text} {n}" for n, text in enumerate(chance.sample(TEXTS, 5))]
    for name in features:
        api.create_feature(project="WEB", name=name, description=pick(PROSE))
    cases, issues = [], []
    for _ in range(8):
        clock.advance(seconds=1.5)
        case = api.create_case(
            project="WEB",
            title=pick(TEXTS),
            steps=pick(PROSE),
            automation=pick(Case.Automation.values),
            **some(0.4, feature=pick(features[:3]), priority="high", spec="a.py::b"),
        )
        cases.append(ref := case["ref"])
        for _ in range(chance.randrange(4)):
            clock.advance(seconds=1)
            purpose = pick(Assignment.Purpose.values)
            made = api.assign_case(
                ref=ref, assignee=pick(ASSIGNEES), purpose=purpose, **some(0.5, due_at=due())
            )
            api.update_assignment(ref=made["ref"], **some(0.2, status="done"))
        status = pick(Case.Status.values)
        api.update_case(ref=ref, **some(0.3, needs_reverify=True, steps="Edited", status=status))
    for _ in range(16):
        clock.advance(seconds=1.5)
        issue = api.create_issue(
            project="WEB",
            title=pick(TEXTS),
            description=pick(PROSE),
            kind=pick(Issue.Kind.values),
            assignee=pick(ASSIGNEES),
            labels=chance.sample([*TEXTS, "blocked", "P0"], 2),
            **some(0.4, feature=pick(features[1:4]), priority="low", due_at=due()),
            **some(0.3, repro_command=pick(TEXTS), repro_steps=pick(PROSE)),
            **some(0.2, on_hold=pick(TEXTS), repro_links=["https://ci.test/?a=1,2"]),
        )
        issues.append(issue["ref"])
    api.delete_issue(ref=issues.pop(3))
    for ref in chance.sample(issues, len(issues)):
        clock.advance(seconds=1)
        links = {"parent": pick(issues), "blocked_by": chance.sample(issues, 2)}
        edits = some(0.35, **links, discovered_from=pick(issues + cases))
        edits |= some(0.15, duplicate_of=pick(issues), status=pick(Issue.Status.values))
        for name, value in edits.items():
            with suppress(Refused):  # Chance makes cycles.
                api.update_issue(ref=ref, **{name: value})
    # What only imports and agents' chains write.
    rows = [*Issue.objects.order_by("pk"), *Case.objects.order_by("pk")]
    for row in chance.choices(rows, k=8):
        clock.advance(seconds=1)
        about = {type(row).__name__.lower(): row}
        about |= some(0.5, question=True) and {"question": True, **some(0.5, awaits_answer=True)}
        Comment.objects.create(project=row.project, author=pick(TEXTS), text=pick(TEXTS), **about)
    Issue.objects.filter(ref=pick(issues)).update(source_id="SHOP-7", place_in_chain=2)
    Issue.objects.filter(ref=pick(issues)).update(
        branch="-fix",
        commit="0123456",
        merged_commit="1e5",
        merged_at=timezone.now(),
        merge_default_branch=True,
    )
    held = Issue.objects.exclude(on_hold="").filter(children=None).order_by("pk")
    Issue.objects.filter(pk__in=held[:1]).update(
        holds_children=False, on_hold_until=timezone.now() + timedelta(days=9)
    )


def state(api, key):
    """Read from the models, not by the export. Refs become places, as numbers may have gaps."""
    where = {"project__key": key}
    rows = {
        Issue: Issue.objects.filter(**where),
        Case: Case.objects.filter(**where),
        Assignment: Assignment.objects.filter(status="open", **where).order_by("case", "pk"),
        Comment: Comment.objects.filter(**where).order_by("created_at"),
        Feature: Feature.objects.filter(**where).order_by("name"),
        Block: Block.objects.filter(issue__project__key=key).order_by("issue", "blocker"),
    }
    rows = {
        model: list(found if found.ordered else found.order_by("pk"))
        for model, found in rows.items()
    }
    places = {
        row.ref: f"{model.__name__} {place}"
        for model in (Issue, Case, Assignment)
        for place, row in enumerate(rows[model])
    }
    ignored = {(Feature, "created_at"), (Comment, "source_id")}
    data = {
        model.__name__: [
            {
                field.name: str(getattr(row, field.name))
                for field in model._meta.fields
                if field.name not in WHERE and (model, field.name) not in ignored
            }
            for row in found
        ]
        for model, found in rows.items()
    }
    inbox = api.list_agent_inbox(project=key, limit=100)["tasks"]
    data["inbox"] = [(task["task_id"], task["score"]) for task in inbox]
    return json.loads(re.sub(rf"{key}-[TA]?\d+", lambda ref: places[ref[0]], json.dumps(data)))


@pytest.mark.parametrize(
    ("seed", "format"), [(1, "csv"), *((n, ("csv", "json")[n % 2]) for n in range(2, 8))]
)
@pytest.mark.slow
def test_a_fresh_project_gets_the_same_data_and_inbox(clock, boss, seed, format):
    fill(boss, clock, seed)
    boss.create_project(key="NEW", name="A copy")
    original = state(boss, "WEB")
    files = {what: export(boss, what, format=format) for what in ("cases", "issues")}
    for project, outcome in (("NEW", "created"), ("NEW", "unchanged"), ("WEB", "unchanged")):
        for what, file in files.items():
            reply = boss.call(f"import_{what}", project=project, file=file)
            assert (counts(reply), reply["warnings"]) == ({outcome: reply["records"]}, [])
        assert state(boss, project) == original
    assert original["inbox"]


@pytest.fixture
def asked(boss):
    boss.create_project(key="NEW", name="A copy")
    boss.create_feature(project="WEB", name="Cart", description="First")
    boss.create_case(project="WEB", title="Add", feature="Cart")
    boss.update_case(ref="WEB-T1", needs_reverify=True)
    boss.assign_case(ref="WEB-T1", assignee="any_agent")


@FORMATS
def test_an_export_brings_back_nothing_that_was_finished_since(boss, asked, format):
    file = export(boss, "cases", format=format)
    boss.import_cases(project="NEW", file=file)
    for key in ("WEB", "NEW"):
        boss.update_assignment(ref=f"{key}-A1", status="done")
        Case.objects.update(reverify_cause="")
        Feature.objects.update(description="Second")
        assert counts(boss.import_cases(project=key, file=file)) == {"unchanged": 1}
    assert not boss.inbox()
    assert not Case.objects.exclude(reverify_cause="")
    assert not Feature.objects.exclude(description="Second")


def test_a_later_export_brings_new_descriptions_and_assignments(boss, asked):
    boss.import_cases(project="NEW", file=export(boss, "cases"))
    Feature.objects.filter(project__key="WEB").update(description="Second")
    boss.assign_case(ref="WEB-T1", assignee="any_agent", purpose="write_spec")
    assert counts(boss.import_cases(project="NEW", file=export(boss, "cases"))) == {"updated": 1}
    assert sorted(boss.inbox(project="NEW")) == ["assignment:NEW-A1", "assignment:NEW-A2"]
    assert Feature.objects.get(project__key="NEW").description == "Second"


def test_what_cannot_be_carried_is_named(boss, asked):
    boss.create_feature(project="NEW", name="Cart", description="Ours")
    (row,) = json.loads(export(boss, "cases", format="json"))
    row["assignments"] += [{"assignee": "agent:gone"}, {"purpose": "dance"}, *row["assignments"]]
    file = json.dumps([row | {"unused_features": [7]}]).encode()
    dry = boss.import_cases(project="NEW", file=file, dry_run=True)
    warnings = boss.import_cases(project="NEW", file=file)["warnings"]
    assert warnings == dry["warnings"]
    for warning, word in zip(warnings, ("dance", "JSON list", "agent:gone", "keeps"), strict=True):
        assert word in warning
    assert boss.inbox(project="NEW") == ["assignment:NEW-A1"]
