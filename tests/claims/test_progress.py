"""Plans, phases and published updates."""

import pytest
from django.db.models.signals import post_init

from holds.models import Hold
from tests.claims.reading import actions, read


def test_the_stage_follows_the_plan(alpha, claim):
    def stage_after(action, **arguments):
        return alpha.work(claim, action, **arguments)["claim"]["stage"]

    assert claim["stage"] is None
    assert stage_after("plan", phases=["Design", "Build", "Ship"]) == "Design"
    assert stage_after("next_phase") == "Build"
    assert stage_after("plan", phases=["Build", "Test", "Ship"]) == "Build"
    assert stage_after("next_phase", phase="Ship") == "Ship"
    assert "phase" in alpha.refused("invalid").work(claim, "next_phase")["errors"]
    assert "phase" in alpha.refused("invalid").work(claim, "next_phase", phase="Party")["errors"]
    assert read(alpha, claim)["stage"] == "Ship"


def test_a_projects_plan_outlives_the_claim(alpha, beta):
    claim = alpha.start_work(target="WEB")["claim"]
    alpha.work(claim, "plan", phases=["Design", "Build"], phase="Build")
    alpha.work(claim, "release")
    following = beta.start_work(target="WEB")["claim"]
    assert (following["phases"], following["stage"]) == (["Design", "Build"], "Build")


def test_moving_on_keeps_a_plan_that_a_person_edited(boss, alpha):
    claim = alpha.start_work(target="WEB")["claim"]
    alpha.work(claim, "plan", phases=["Design", "Ship"])
    boss.update_project(project="WEB", phases=["Design", "Audit", "Ship"])
    assert alpha.work(claim, "next_phase")["claim"]["stage"] == "Audit"
    project = boss.get_project(project="WEB")
    assert (project["phases"], project["current_phase"]) == (["Design", "Audit", "Ship"], "Audit")


def test_updates_are_kept_and_bare_edits_are_not(alpha, claim):
    alpha.work(claim, "edit")
    alpha.work(claim, "update", note="Cart done")
    updates = alpha.get_claim(claim_id=claim["claim_id"])["updates"]
    assert [(update["action"], update["note"]) for update in updates] == [("update", "Cart done")]
    assert actions() == ["started"]


@pytest.mark.parametrize(
    ("action", "arguments", "field"),
    [
        ("plan", {}, "phases"),
        ("plan", {"phases": []}, "phases"),
        ("update", {}, "note"),
        ("merged", {}, "commit"),
        ("edit", {"phases": ["Build"]}, "phases"),
        ("release", {"close": True}, "close"),
        ("merged", {"commit": "abc1234", "close": True, "keep_open": True}, "keep_open"),
        ("dance", {}, "action"),
    ],
)
def test_a_bad_update_names_its_field_and_changes_nothing(clock, alpha, action, arguments, field):
    claim = alpha.start_work(target="WEB")["claim"]
    clock.advance(minutes=1)
    assert list(alpha.refused("invalid").work(claim, action, **arguments)["errors"]) == [field]
    assert read(alpha, claim) == claim


def test_a_report_reads_no_earlier_claims(boss, alpha, issue):
    def holds_read():
        claim, read = alpha.start_work(target=issue)["claim"], []

        def count(instance, **signal):
            read.extend([instance] if isinstance(instance, Hold) else [])

        post_init.connect(count)
        alpha.work(claim, "edit")
        post_init.disconnect(count)
        alpha.work(claim, "release")
        return len(read)

    assert holds_read() == holds_read() == holds_read()
