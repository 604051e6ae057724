"""A press that arrives while another write is uncommitted waits for it, and then judges."""

from functools import partial

import pytest

from pages.frame import seen
from tests.pages.busy_day import attempt
from tests.pages.looking import text_of
from tests.support.races import staged
from tracker.models import Case, Issue, Project

pytestmark = pytest.mark.usefixtures("transactional_db")


def test_archiving_against_a_new_lease(ana, boss, alpha):
    task_id = boss.pool_issue()
    fields = {"status": "archived", "seen": seen.token("project_holders", Project.objects.get())}
    archive = partial(ana.post, "/projects/WEB/change", fields, follow=True)
    _, page = staged(partial(alpha.claim_task, task_id=task_id), archive)
    assert "such as alpha" in text_of(page) and Project.objects.get().status == "active"


def test_accepting_against_sending_back(ana, boss, alpha):
    attempt(alpha, boss.pool_issue(), "complete")
    fields = {"seen": seen.token("version", Issue.objects.get())}
    accept = partial(ana.post, "/issues/WEB-1/accept", fields, follow=True)
    _, page = staged(partial(boss.send_back_issue, ref="WEB-1", note="No test"), accept)
    assert "WEB-1 is open now" in text_of(page)


def test_two_requests_for_cover(signed_in, boss, alpha):
    boss.create_feature(project="WEB", name="Search")
    fields = {"title": "Cover Search", "feature": "Search"}
    address = "/projects/WEB/test-next/pool"
    staged(*(partial(signed_in(name).post, address, fields) for name in ("ana", "dev")))
    assert Case.objects.count() == 1
