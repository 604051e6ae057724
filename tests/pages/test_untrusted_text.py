import pytest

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
