import pytest

from hosting.verify import faults
from tests.support.factories import make_api

ONE, TWO, MERGED = "1" * 40, "2" * 40, "f" * 40
REF = {"ref": "WEB-1"}


class Team:
    """WEB has `agent_review`, and WEB-2 waits for WEB-1. Each method is one step of WEB-1."""

    def __init__(self, boss, author, reviewer):
        self.boss, self.author, self.reviewer = boss, author, reviewer
        self.lander = make_api(name="lander", member__user__username="lee")
        boss.update_project(project="WEB", agent_review=True)
        boss.pool_issue(description="The brief")
        boss.pool_issue(blocked_by=["WEB-1"])

    @property
    def issue(self):
        return self.boss.get_issue(**REF)

    def build(self, by=None, **work):
        by, work = by or self.author, {"branch": "fix", "commit": ONE, **work}
        by.update(by.claim_task(task_id="bug:WEB-1")["lease"], "complete", **work)

    def to_review(self, **options):
        """Takes the review, and returns what its verdict quotes."""
        lease = self.reviewer.claim_task(task_id="review:WEB-1", **options)["lease"]
        return {**REF, "generation": lease["generation"]}

    def review(self, verdict="approve", **more):
        return self.reviewer.review_issue(**self.to_review(), verdict=verdict, **more)

    def to_land(self, **options):
        lease = self.lander.claim_next_task(source="merge", **options)["lease"]
        return {**REF, "generation": lease["generation"], "commit": MERGED}

    def fail_to_land(self, problem, task_id="merge:WEB-1", **more):
        lease = self.lander.claim_task(task_id=task_id)["lease"]
        report = {"task_id": task_id, "generation": lease["generation"], "problem": problem, **more}
        reply = self.lander.report_landing(**report)
        assert self.lander.report_landing(**report)["already_done"]
        return reply

    def offered(self):
        """To an agent that has done nothing but land."""
        sources = ({}, {"source": "review"}, {"source": "merge"})
        return [task for source in sources for task in self.lander.inbox(**source)]

    def logged(self, action):
        return self.boss.list_log(action=action)["items"]

    def alerts(self):
        alerts = self.boss.list_landing_alerts(project="WEB")["items"]
        return [(alert["issue"], alert["problem"]) for alert in alerts]


@pytest.fixture
def team(clock, boss, alpha, beta):
    yield Team(boss, alpha, beta)
    assert list(faults()) == []
