"""Uploads, exports, GitHub and outgoing webhooks."""

import hashlib
import hmac
import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from playwright.sync_api import expect

from pages import upload as upload_page
from tests.pages.looking import accessibility_faults, text_of
from tracker.models import Case, Issue
from workspaces.webhooks.models import Delivery, Webhook

ISSUES = "title,priority\nCart is empty,high\nПоиск сломан,low\n,low\n".encode()
REPORT = b"""<testsuite name="s"><testcase name="a"/>
<testcase name="b"><failure message="Boom"/></testcase></testsuite>"""


def send(client, kind, content, **fields):
    file = SimpleUploadedFile("file", content)
    return client.post(f"/projects/WEB/upload?kind={kind}", {"file": file, **fields})


def shown(response, name):
    found = re.search(rf'<pre id="{name}">(.*?)</pre>', response.text)
    return found and found[1]


def test_a_report_is_previewed_stored_and_stored_once(ana):
    assert "2 tests 1 passed 1 failed" in text_of(send(ana, "report", REPORT))
    assert not Case.objects.exists()
    send(ana, "report", REPORT, store=1, progress="p1")
    assert ana.get("/projects/WEB/upload/progress/p1").json()["stage"] == "done"
    assert "stored before" in text_of(send(ana, "report", REPORT, store=1))
    assert Case.objects.count() == 2


def test_a_report_from_another_branch_says_that_it_made_no_task(ana):
    shown = text_of(send(ana, "report", REPORT, store=1, branch="topic"))
    assert "make no task" in shown and "on topic" in shown


def test_a_broken_or_huge_file_is_marked_and_stores_nothing(ana, monkeypatch):
    broken = send(ana, "report", REPORT[:-9], store=1, commit="abc123")
    assert "ine 2" in broken.context["form"].errors["file"][0] and "abc123" in broken.text
    monkeypatch.setattr(upload_page, "MAX_UPLOAD_BYTES", 10)
    assert "over the limit" in text_of(send(ana, "report", REPORT, store=1))
    assert not Case.objects.exists()


def test_exports_are_linked_and_import_again_unchanged(ana):
    send(ana, "issues", ISSUES, store=1)
    send(ana, "cases", b"title\nPays\n", store=1)
    links = re.findall(r'href="(/projects/WEB/(\w+)\.\w+)"', ana.get("/projects/WEB/upload").text)
    assert len(links) == 4
    for address, kind in links:
        exported = b"".join(ana.get(address).streaming_content)
        outcome = send(ana, kind, exported).context["outcome"]
        assert outcome["unchanged"] == outcome["records"] > 0, address


def test_choosing_a_file_previews_it_and_one_click_imports_it(browse, boss):
    page = browse("/projects/WEB/upload", tolerate=["400"])

    def choose(content):
        file = {"name": "issues.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("File", exact=True).set_input_files(file)

    choose(REPORT)
    expect(page.locator("#id_file_error")).to_be_visible()
    choose("Title\nBłąd\n".encode("cp1250"))
    expect(page.locator("#id_file_error")).to_contain_text("not valid UTF-8")
    page.get_by_label("Encoding").select_option("windows-1250")
    expect(page.locator("#outcome")).to_contain_text("Błąd")
    page.get_by_label("Encoding").select_option("")
    choose(ISSUES)
    expect(page.locator("#outcome")).to_contain_text("2 to create")
    expect(page.locator("#outcome")).to_contain_text("Поиск сломан")
    assert not Issue.objects.exists() and accessibility_faults(page) == []
    page.get_by_label("Put open").check()
    held = []
    page.route("**/upload", lambda route: held.append(route))
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("2 created")
    expect(page.get_by_role("progressbar")).to_be_hidden()
    assert len(boss.inbox()) == 2


def test_the_github_values_that_are_shown_work_and_deliveries_are_listed(ana):
    address = "/settings/github/WEB"
    wrong = ana.post(address, {"repository": "web", "pool_label": "agent"})
    assert list(wrong.context["form"].errors) == ["repository"]
    made = ana.post(address, {"repository": "acme/web", "pool_label": "agent"}, follow=True)

    def ping(secret):
        body = json.dumps({"zen": "Hi", "repository": {"full_name": "acme/web"}}).encode()
        signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {"X-GitHub-Event": "ping", "X-GitHub-Delivery": secret[:9]}
        headers["X-Hub-Signature-256"] = signature
        url = shown(made, "payload-url")
        return Client().post(url, body, "application/json", headers=headers).status_code

    secret = shown(made, "secret")
    assert ping(secret) < 300
    page = ana.get(address)
    assert secret not in page.text and secret[:9] in text_of(page)
    replaced = shown(ana.post(f"{address}/secret", follow=True), "secret")
    assert ping(secret) == 401 and ping(replaced) < 300
    ana.post(f"{address}/disconnect")
    assert "Not connected" in text_of(ana.get("/settings/github"))


def test_a_webhook_is_made_tested_sent_again_and_deleted(ana):
    typed = {"url": "https://hooks.example.com/T0/private", "format": "standard", "enabled": "on"}
    assert list(ana.post("/settings/webhooks/new", typed).context["form"].errors) == ["events"]
    typed["events"] = ["task.parked"]
    wrong = ana.post("/settings/webhooks/new", typed | {"url": "hooks"})
    assert list(wrong.context["form"].errors) == ["url"]
    made = ana.post("/settings/webhooks/new", typed, follow=True)
    webhook, address = Webhook.objects.get(), made.redirect_chain[0][0]
    assert shown(made, "secret") == webhook.secret
    ana.post(f"{address}/ping")
    Delivery.objects.update(state="failed", attempts=8, error="HTTP 500", next_attempt_at=None)
    page = ana.get(address)
    assert "HTTP 500 8 attempts Failed" in text_of(page)
    assert webhook.secret not in page.text and "private" not in page.text
    ana.post(f"{address}/resend", {"selected": Delivery.objects.get().pk})
    assert Delivery.objects.get().state == "pending"
    hidden = {f"initial-{name}": value for name, value in typed.items()}
    ana.post(f"{address}/edit", typed | hidden | {"events": ["claim.merged"], "enabled": ""})
    assert Webhook.objects.values_list("event_names", "enabled").get() == ("claim.merged", False)
    ana.post(f"{address}/delete")
    assert "No webhooks yet" in text_of(ana.get("/settings/webhooks"))
