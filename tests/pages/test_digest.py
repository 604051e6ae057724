import pytest

from inbox.digest import history
from pages.work import pool_chart
from tests.pages.looking import accessibility_faults, queries_for, scrolls_sideways, text_of


def work_for_an_hour(clock, boss, agent):
    tasks = [boss.pool_issue(title="<b>Bold</b> claim") for _ in range(3)]
    history.sample()
    clock.advance(hours=1)
    endings = [("complete", {}), ("release", {"failed": True}), ("release", {"question": "Why?"})]
    for task, (action, arguments) in zip(tasks, endings, strict=True):
        agent.update(agent.claim_task(task_id=task)["lease"], action, **arguments)


def test_the_page_sums_up_a_period_in_a_fixed_number_of_queries(clock, ana, boss, alpha, beta):
    assert "too few counts" in text_of(ana.get("/digest"))
    work_for_an_hour(clock, boss, alpha)
    few = queries_for(ana, "/digest")
    clock.advance(days=2)
    work_for_an_hour(clock, boss, beta)
    assert queries_for(ana, "/digest?last=7d") == few
    assert "4 waiting for a person 1 failed 0 expired 1 done" in text_of(ana.get("/digest"))
    week = ana.get("/digest?last=7d")
    assert "alpha 2 1 0 1 beta 2 1 0 1" in text_of(week)
    assert ("<polygon" in week.text, "<b>Bold" in week.text) == (True, False)


def test_a_chosen_period_is_in_the_readers_zone(clock, ana, boss, alpha):
    work_for_an_hour(clock, boss, alpha)
    address = "/digest?last=7d&since=2030-03-04T10:30&until=2030-03-04T11:30"
    assert "0 done" in text_of(ana.get(address))
    ana.cookies["dibs_zone"] = "Europe/Berlin"
    assert "1 done" in text_of(ana.get(address))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=soon", "valid date"),
        ("since=2030-01-02T00:00&until=2030-01-01T00:00", "begin before it ends"),
        ("project=NOPE", "valid choice"),
    ],
)
def test_a_bad_period_is_explained(ana, query, cause):
    response = ana.get(f"/digest?{query}")
    assert (response.status_code, cause in text_of(response)) == (400, True)


def test_the_chart_stacks_its_parts_on_a_round_scale():
    empty = dict.fromkeys(history.PARTS, 0)
    chart = pool_chart.draw(
        [
            empty | {"at": "2030-01-01T00:00Z", "held": 1, "ready": 2},
            empty | {"at": "2030-01-01T01:00Z", "ready": 1},
        ]
    )
    [ready] = [layer for layer in chart.layers if layer.label == "Ready"]
    assert chart.levels == [4, 2, 0]
    assert ready.outline == "0.0,250.0 1000.0,750.0 1000.0,1000.0 0.0,750.0"


@pytest.mark.only_on("sqlite")
def test_the_page_is_accessible_and_fits_a_phone(clock, browse, boss, alpha):
    work_for_an_hour(clock, boss, alpha)
    page = browse("/digest")
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)
