"""Two people see time pass together, with the background jobs that it brings."""

import pytest
from playwright.sync_api import expect

from leases.models import Lease


@pytest.mark.slow
def test_both_see_a_lease_expire_and_the_worker_records_it(team, boss, alpha):
    alpha.claim_task(task_id=boss.pool_issue())
    pages = [team.open("/leases", name) for name in ("ana", "dev")]
    for page in pages:
        expect(page.locator("time.countdown")).to_have_count(1)

    team.wait(hours=1)

    assert Lease.objects.get().outcome == "expired"
    for page in pages:
        assert 0 <= page.evaluate("Date.now()") / 1000 - team.clock.now.timestamp() < 600
        expect(page.locator("time.countdown")).to_have_count(0)
