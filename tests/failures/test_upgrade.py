"""Cases, failures and verdicts as 0.1.0 stored them."""

from importlib import import_module

from django.apps import apps

from inbox.models import Task
from tests.failures.runs import REPORTS, errors, fails, junit, kinds, rows, run, upload
from tracker.models import Result, Sighting

OLD_SIGNATURE = "assert # == #"


def upgrade():
    """From rows that know no place, test or order, and whose assertions are all one error."""
    Result.objects.filter(status="failed").update(signature=OLD_SIGNATURE, place="")
    Task.objects.update(signature=OLD_SIGNATURE, variant_of="")
    Sighting.objects.all().delete()
    for step in import_module("inbox.migrations.0005_identify_errors").Migration.operations:
        step.code(apps, None)


def test_a_verdict_passes_on_to_its_own_error_and_not_to_one_misfiled_under_it(clock, alpha):
    flaky, hole = ({"a": fails(f"assert {codes}")} for codes in ("503 == 200", "200 == 403"))
    run(alpha, "c1", flaky)
    alpha.triage_failure(ref="WEB-T1", failure_kind="flaky")
    judged_at = clock.now
    clock.advance(hours=1)
    run(alpha, "c2", hole)
    Result.objects.update(failure_kind="flaky", triaged_at=judged_at)
    Task.objects.update(absence="finished")
    upgrade()
    run(alpha, "c3", flaky)
    run(alpha, "c4", hole)
    assert kinds(alpha)[2:] == ["flaky", None]


def test_groups_form_again_and_commits_keep_their_order(clock, alpha):
    run(alpha, "c1", {"a": ""})
    names = ["a", "b", "c", "d[1]", "d[2]"]
    run(alpha, "c2", {name: fails("assert 1 == 0") for name in names})
    for n, failure in enumerate(Result.objects.filter(status="failed")):
        Result.objects.filter(pk=failure.pk).update(message=f"assert {n} == 9")
    upgrade()
    assert rows(alpha) == {"WEB-T1": 1, "WEB-T2": 1, "WEB-T3": 1, "WEB-G2": 2}
    assert run(alpha, "c1", {"a": ""}, run="again")["fixed"] == 0
    assert run(alpha, "c3", dict.fromkeys(names, ""))["fixed"] == 5


def test_a_case_that_merged_newmans_checks_goes_to_the_one_that_it_showed(alpha):
    error = "wanted 200, got 500 from /orders"
    upload(alpha, junit({"Answers with 200": f'<failure message="{error}"/>'}, "ShopApi"), "c1")
    alpha.update_case(ref="WEB-T1", spec="orders.json")
    alpha.triage_failure(ref="WEB-T1", failure_kind="environment")
    upload(alpha, (REPORTS / "junit-newman-same-name.xml").read_text(), "c2")
    first, _, _ = alpha.list_cases(project="WEB")["items"]
    assert (first["title"], first["spec"]) == (
        "Orders / List orders › Answers with 200",
        "orders.json",
    )
    assert kinds(alpha) == ["environment"] * 2
    assert list(errors(alpha)) == ["Users / Sign in › Answers with 200"]
