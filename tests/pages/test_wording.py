"""An error on a page uses the words of its form, and none of the API's."""

import ast
import re
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from pages.frame.wording import in_plain_words
from tests.pages.looking import text_of

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("path", "fields", "said"),
    [
        (
            "/tasks/bug:WEB-1/steer",
            {"until": "2001-01-01T09:00"},
            "Snooze until: Give a time in the future.",
        ),
        (
            "/issues/change",
            {"selected": "WEB-1", "change": "assignee=x"},
            "WEB-1: Assignee: Choose an assignee from the list.",
        ),
        (
            "/issues/new",
            {"project": "WEB", "title": "A", "kind": "bug", "repro_links": "x"},
            "Item 1: Give",
        ),
    ],
)
def test_a_refusal_names_the_field_as_its_form_does(ana, boss, path, fields, said):
    boss.pool_issue()
    assert said in text_of(ana.post(path, fields, follow=True))


@pytest.mark.parametrize(
    ("path", "name", "label"),
    [
        ("/agents/boss/cap", "max_leases", "Its own lease cap"),
        ("/agents/boss/budget", "daily_budget_tokens", "Daily budget in tokens"),
    ],
)
def test_a_refused_limit_comes_back_in_its_field(ana, path, name, label):
    page = ana.post(path, {name: "many"})
    assert page.context["form"].errors == {name: ["Enter a whole number."]}
    assert 'value="many"' in page.text
    said = text_of(page)
    assert re.search(f"{label} .*Enter a whole number", said) and name not in said


def test_an_upload_names_the_field_to_change(ana, boss):
    def upload(content):
        file = SimpleUploadedFile("a.csv", content)
        return text_of(ana.post("/projects/WEB/upload", {"file": file}))

    boss.create_case(project="WEB", title="Pays")
    assert "Choose their order under Dates." in upload(b"title,due date\nA,01/02/2030\n")
    assert "Upload it under Test cases." in upload(ana.get("/projects/WEB/cases.csv").getvalue())
    warned = upload(b"title\ncaf\xe9\n")
    assert "choose it under Encoding" in warned
    left_out = upload(b"Title,Issue ID,URL,State,Confidential\nSecret,1,,Open,Yes\n")
    assert "Ticking “Include confidential issues” brings it in." in left_out


def test_a_person_is_not_told_about_the_scope_of_keys(alpha, signed_in):
    said = text_of(signed_in("dev").get("/settings/logs"))
    assert "Owners and Admins." in said and "scope" not in said


def test_no_message_about_a_file_leaves_a_flag_of_the_command():
    sources = [*ROOT.glob("intake/readers/*.py"), *ROOT.glob("intake/imports/*.py")]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text()))]
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    flagged = [
        text for text in texts if isinstance(text, str) and re.search(r"\(--[a-z-]+\)", text)
    ]
    assert flagged
    assert [text for text in flagged if "(--" in in_plain_words(text)] == []
