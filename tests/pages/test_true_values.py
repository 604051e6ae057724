"""A page shows what is stored, and a form gives it back as it was."""

import os
import re
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from hosting import verify
from pages.frame.forms import Words
from pages.frame.wording import in_plain_words
from tests.pages.looking import text_of
from tracker.models import Feature, Issue, Project

pytestmark = pytest.mark.usefixtures("clock")


def upload(client, content, kind="issues", **fields):
    file = SimpleUploadedFile("list.csv", content)
    return client.post(f"/projects/WEB/upload?kind={kind}", {"file": file, **fields})


@pytest.mark.parametrize("button", [{}, {"store": "1"}])
def test_an_uploads_table_shows_what_is_stored_and_not_what_the_file_says(ana, boss, button):
    boss.import_issues(project="WEB", file=b"id,title,priority,due\nA-1,Pay,low,")
    boss.update_issue(ref="WEB-1", title="Pay by card", priority="high")
    file = b"id,title,priority,due\nA-1,Pay,medium,2030-05-01\nA-2,Ship,,"
    shown = text_of(upload(ana, file, **button))
    assert "WEB-1 Pay by card Open High Due" in shown and "Ship Open New" in shown


def test_an_uploads_advice_is_in_the_words_of_the_form(ana, boss):
    boss.create_case(project="WEB", title="Pay")
    boss.pool_issue()
    exported = {
        what: ana.get(f"/projects/WEB/{what}.csv").getvalue() for what in ("issues", "cases")
    }
    boss.import_issues(project="WEB", file=b"id,title\n1,Pay\n2,Ship")
    for content, kind, advice in [
        (b"title,due\nPay,01/02/2030", "issues", "Choose their order under Dates"),
        (exported["cases"], "issues", "Upload it under Test cases"),
        (exported["issues"], "cases", "Upload it under Issues"),
        ("title\nGröße".encode("cp1252"), "issues", "choose it under Encoding"),
        ("title\nPay".encode("utf-16le"), "issues", "choose UTF-16 under Encoding"),
        (b"id,title\n1,Other\n2,Things", "issues", "under Match by"),
        (b"title,confidential\nPay,yes", "issues", "Ticking “Include confidential issues”"),
    ]:
        shown = text_of(upload(ana, content, kind))
        assert advice in shown
        assert not re.search(r"\w_\w|\(--", shown)


def test_no_reader_names_a_flag_that_the_page_would_repeat(settings):
    for path in (settings.ROOT / "intake").rglob("*.py"):
        joined = re.sub(r'"\n\s+f?"', "", path.read_text()).replace("{by}", "id")
        assert "(--" not in in_plain_words(joined), path


@pytest.mark.slow
def test_a_file_that_was_edited_after_it_was_chosen_is_not_blamed_on_the_server(
    browse, boss, tmp_path
):
    file = tmp_path / "list.csv"
    file.write_text("title\nPay")
    page = browse("/projects/WEB/upload", tolerate=["ERR_UPLOAD_FILE_CHANGED"])
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.locator("#outcome")).to_contain_text("Preview")
    file.write_text("title\nPay\nShip")
    os.utime(file, (1, 1))
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("has changed or moved since you chose it")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.locator("#outcome")).to_contain_text("2 to create")


def test_a_key_is_connected_only_while_it_works(ana, boss, alpha):
    alpha.whoami()
    key = alpha.agent.keys.get()
    address = f"/settings/keys/{key.pk}"
    assert "alpha is connected" in text_of(ana.get(address))
    boss.update_agent(name="alpha", disabled=True)
    disabled = text_of(ana.get(address))
    boss.revoke_key(key_id=key.pk)
    revoked = ana.get(address)
    assert "alpha is disabled" in disabled and "This key was revoked" in text_of(revoked)
    assert "is connected" not in disabled + revoked.text
    assert 'id="first-call"' in revoked.text  # Or a page that is open would keep its last word.


def test_a_due_date_is_the_same_day_everywhere_and_a_due_time_is_the_readers(clock, ana, boss):
    boss.import_issues(project="WEB", file=b"title,due date\nPay,2030-03-05")
    ana.cookies["dibs_zone"] = "America/Los_Angeles"
    clock.advance(hours=40)
    page = text_of(ana.get("/issues/WEB-1"))
    assert "Due 5 Mar " in page and "Overdue" not in page
    assert 'value="2030-03-05T00:00"' in ana.get("/issues/WEB-1/edit").text
    boss.update_issue(ref="WEB-1", assignee="any_agent")
    clock.advance(hours=10, minutes=59)
    assert "overdue" not in (text_of(ana.get("/issues/WEB-1")) + text_of(ana.get("/inbox"))).lower()
    clock.advance(minutes=1)
    assert "Due 5 Mar Overdue" in text_of(ana.get("/issues/WEB-1"))
    assert "26 WEB-1 Pay +18 No priority set +8 Overdue" in text_of(ana.get("/inbox"))
    for typed, shown in (
        ("2030-03-08T16:00", "Due 8 Mar, 16:00"),
        ("2030-03-09T00:00", "Due 9 Mar "),
    ):
        ana.post("/issues/WEB-1/edit", {"title": "Pay", "due_at": typed})
        assert shown in text_of(ana.get("/issues/WEB-1"))
        assert f'value="{typed}"' in ana.get("/issues/WEB-1/edit").text


def test_an_upgrade_keeps_a_typed_time_a_time_and_a_day_a_day(clock, ana, boss):
    typed = {"due_at": "2030-03-09T00:00", "assignee": "any_agent"}
    ana.post("/issues/new", {"project": "WEB", "title": "Typed", "kind": "bug", **typed})
    boss.pool_issue(due_at="2030-03-09")
    upload(ana, b"title,due date\nPay,2030-03-09", store="1")
    for title in "AB":
        boss.create_case(project="WEB", title=title)
    ana.post("/cases/WEB-T1/assign", {"purpose": "run", **typed})
    boss.assign_case(ref="WEB-T2", assignee="any_agent", due_at="2030-03-09")
    import_module("inbox.migrations.0007_due_days").tell_times_from_days(apps, None)
    assert list(verify.faults()) == []
    ana.cookies["dibs_zone"] = "America/Los_Angeles"
    for path in ("/issues/WEB-1", "/cases/WEB-T1", "/tasks/assignment:WEB-A1"):
        assert "Due 8 Mar, 16:00" in text_of(ana.get(path))
    for path in ("/issues/WEB-2", "/issues/WEB-3", "/cases/WEB-T2", "/settings/logs?target=WEB-T2"):
        assert "Due 9 Mar " in text_of(ana.get(path))


def test_a_label_with_a_comma_stays_one_label():
    labels, field = ["a, b", '5" screen', '"quoted"', 'x", "y', "plain"], Words()
    assert field.to_python(f"{field.prepare_value(labels)}, new") == [*labels, "new"]


@pytest.mark.on_both
def test_a_features_name_ignores_case(boss):
    boss.create_issue(project="WEB", title="Pay", feature="Übersicht")
    assert (
        boss.create_case(project="WEB", title="Pay", feature="übersicht")["feature"] == "Übersicht"
    )
    assert boss.create_feature(project="WEB", name="ÜBERSICHT")["name"] == "Übersicht"
    boss.import_issues(project="WEB", file=b"id,title,feature\nA-1,One,Cart\nA-2,Two,cart")
    assert [str(feature) for feature in Feature.objects.order_by("pk")] == ["Übersicht", "Cart"]
    moved = boss.import_issues(project="WEB", file=b"id,title,feature\nA-1,One,CART\nA-2,Two,Pay")
    assert (moved["updated"], moved["warnings"]) == (1, [])
    cart = Feature.objects.get(name="Cart").pk
    boss.refused("conflict").update_feature(feature_id=cart, name="pay")
    assert boss.update_feature(feature_id=cart, name="CART")["name"] == "CART"


def test_features_that_were_stored_in_two_cases_each_keep_their_work(boss):
    for name in ("Checkout", "checkout"):
        feature = Feature.objects.create(project=Project.objects.get(), name=name)
    for name in ("checkout", "Checkout", "CHECKOUT"):
        boss.create_issue(project="WEB", title="Pay", feature=name)
    named = Issue.objects.order_by("pk").values_list("feature__name", flat=True)
    assert list(named) == ["checkout", "Checkout", "Checkout"]
    assert boss.update_feature(feature_id=feature.pk, name="checkout", description="Kept")
