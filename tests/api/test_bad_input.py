import json

import pytest

from tracker.models import Issue

ISSUES = "/api/v1/projects/WEB/issues"


def problem(response, status, code):
    assert response["Content-Type"] == "application/problem+json"
    assert (response.status_code, response.json()["code"]) == (status, code), response.json()
    return response.json()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("title", ""),
        ("title", None),
        ("title", 7),
        ("title", "x" * 1001),
        ("title", "nul\x00"),
        ("title", "half \ud83d"),
        ("description", "x" * 256_001),
        ("priority", "urgent"),
        ("priority", "\ud83d"),
        ("kind", ["bug"]),
        ("labels", "ui"),
        ("labels", [["ui"]]),
        ("labels", ["ui"] * 101),
        ("due_at", "tomorrow"),
        ("due_at", "0001-01-01T00:00:00+14:00"),
        ("assignee", "somebody"),
        ("repro_links", ["javascript:alert(1)"]),
        ("colour", "red"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_field_is_named_and_nothing_is_stored(boss, field, value):
    refusal = boss.refused("invalid").create_issue(project="WEB", **{"title": "x", field: value})
    assert list(refusal["errors"]) == [field]
    assert field in refusal["detail"]
    assert not Issue.objects.exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"title": "x",\n oops}', "line 2"),
        (b"[]", "JSON object"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b'{"a":' * 33 + b"1" + b"}" * 33, "32 levels"),
        (b"[" * 500_000, "32 levels"),
        (b'{"title": ' + b"9" * 5_000 + b"}", "not valid JSON"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused_with_its_cause(boss, body, cause):
    assert cause in problem(boss.raw("POST", ISSUES, body), 400, "invalid")["detail"]


def test_a_body_over_a_megabyte_is_too_large(boss):
    problem(boss.raw("POST", ISSUES, json.dumps({"title": "x" * 2**20})), 413, "too_large")


def test_text_is_stored_exactly(boss):
    text = "  <b>'; DROP TABLE 表; --</b> 🎉\r\n\t%s {x} "
    assert boss.create_issue(project="WEB", title="x", description=text)["description"] == text


def test_wrong_routes_methods_and_hosts_get_problems(boss):
    problem(boss.raw("POST", "/api/v1/nowhere"), 404, "not_found")
    problem(boss.raw("PUT", ISSUES), 405, "method_not_allowed")
    assert boss.raw("OPTIONS", ISSUES)["Allow"] == "GET, POST, HEAD"
    problem(boss.raw("GET", "/api/v1/inbox?limit=101"), 400, "invalid")
    problem(boss.raw("GET", "/api/v1/inbox?limit=1&limit=2"), 400, "invalid")
    problem(boss.raw("GET", "/api/v1/issues/WEB-%001"), 400, "invalid")
    problem(boss.raw("GET", "/api/v1/projects?cursor=x"), 400, "invalid")
    problem(boss.raw("POST", ISSUES, '{"title": "x", "project": "API"}'), 400, "invalid")
    refusal = problem(boss.raw("GET", "/api/v1/inbox", Host="other.test"), 400, "invalid")
    assert "DIBS_PUBLIC_URL" in refusal["detail"]


def test_lists_page_to_a_null_cursor(boss):
    refs = [boss.create_issue(project="WEB", title="x")["ref"] for _ in range(4)]
    first = boss.list_issues(project="WEB", limit=2)
    last = boss.list_issues(project="WEB", limit=2, cursor=first["next_cursor"])
    assert [issue["ref"] for issue in first["items"] + last["items"]] == refs
    assert last["next_cursor"] is None
