from html import unescape

import pytest
from django.utils.html import strip_tags

from pages.frame.markdown import to_html
from tests.pages.busy_day import attempt

REL = 'rel="nofollow noopener noreferrer"'
MARKUP = '"><b>{{ 7 }}'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;"),
        ("List<T> is *odd*", "List&lt;T&gt; is <em>odd</em>"),
        ("[a](javascript:go())", "[a](javascript:go())"),
        ("[a](/logout) [b](mailto:x@example.com)", "[a](/logout) [b](mailto:x@example.com)"),
        ("setup.py", "setup.py"),
        (
            "<http://ü.example/a%20b>",
            f'<a href="http://%C3%BC.example/a%20b" {REL}>http://ü.example/a%20b</a>',
        ),
        ("https://example.com", f'<a href="https://example.com" {REL}>https://example.com</a>'),
        ("![shot](https://example.com/a)", f'<a href="https://example.com/a" {REL}>shot</a>'),
    ],
)
def test_markdown_links_only_to_the_web_and_loads_nothing(text, html):
    assert to_html(text) == f"<p>{html}</p>\n"


def test_what_agents_write_stays_text_on_every_page(ana, boss, alpha):
    texts = dict.fromkeys(("title", "description", "repro_command", "feature"), MARKUP)
    boss.update_project(project="WEB", name=MARKUP, phases=[MARKUP])
    flow = boss.create_initiative(name=MARKUP, projects=["WEB"])["id"]
    attempt(alpha, boss.pool_issue(**texts, labels=[MARKUP]), "release", question=MARKUP)
    holder = alpha.session(MARKUP)
    holder.claim_task(task_id=boss.pool_issue(**texts), client=MARKUP)
    holder.work(holder.start_work(target="WEB", branch=MARKUP)["claim"], "failure", note=MARKUP)
    lists = ("/board", "/inbox?view=parked", "/issues", "/projects", "/initiatives")
    pages = ("/issues/WEB-1", "/issues/WEB-1/edit", "/projects/WEB", f"/initiatives/{flow}")
    for path in (*lists, *pages, f"/issues?q={MARKUP}&label={MARKUP}"):
        html = ana.get(path).text
        assert ("<b>" in html, "&lt;b&gt;{{ 7 }}" in html) == (False, True), path


COSTLY = {
    "wide tables": ("|a" * 256 + "\n" + "|-" * 256 + "\n" + "x\n" * 256 + "\n") * 3,
    "a wide header": "|a" * 63_000 + "\n" + "|-" * 63_000,
    "a long reference, often": f"[a]: https://example.com/{'b' * 20_000}\n\n" + "[a] " * 500,
    "addresses": "http://a.b " * 23_000,
    "brackets": "![" * 128_000,
    "list items": "- <b>\n" * 42_000,
    "nested emphasis": "*a " * 500 + "b" + " a*" * 500,
    "nested quotes": ">" * 200 + " the end",
}


@pytest.mark.parametrize("kind", COSTLY)
def test_a_text_that_costs_too_much_is_shown_whole_as_written(kind):
    html = to_html(COSTLY[kind])
    assert html.count("<") == 2
    assert unescape(strip_tags(html)) == COSTLY[kind]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{'  ' * depth}- a\n" for depth in range(12)) + "\nthe end",
        "| a | b |\n|---|---|\n| `x | y` | the end |",
        "> a | b\n> --|--\n> 1 | 2\n> 1 | 2 | the end",
    ],
)
def test_deep_lists_and_long_rows_lose_no_text(text):
    html = to_html(text)
    assert ("the end" in html, "as-written" in html) == (True, False)


def test_an_impossibly_long_host_stays_text():
    text = f"[a](http://xn--{'ab' * 1_000})"
    assert to_html(text) == f"<p>{text}</p>\n"


def test_a_long_ordinary_text_is_formatted():
    table = "| a | b |\n|---|---|\n" + "| 1 | x \\| y |\n| 2 |\n" * 100
    prose = "Some **words** about the fault, and how it came to be. " * 10 + "\n\n"
    html = to_html(f"{table}\n{prose * 200}```\n{'a | b [c] http://d.e' * 7_000}\n```")
    assert (html.count("<td>"), html.count("<strong>"), html.count("<pre")) == (400, 2_000, 1)


def test_a_page_of_many_costly_notes_formats_some_and_shows_all(ana, boss, alpha):
    boss.pool_issue()
    claim = alpha.start_work(target="WEB-1")["claim"]
    for number in range(12):
        table = "|a" * 80 + "\n" + "|-" * 80 + "\n" + "x\n" * 80
        alpha.work(claim, "plan", phases=["Build"], note=f"{table}\nNote {number}.")
    for _ in range(2):
        html = ana.get("/issues/WEB-1").text
        assert 0 < html.count("<td>") < 50_000
        assert all(f"Note {number}." in html for number in range(12))
