import pytest


@pytest.fixture
def lease(clock, boss, alpha):
    return alpha.claim_task(task_id=boss.pool_issue())["lease"]


def quoted(lease):
    return {"task_id": lease["task_id"], "generation": lease["generation"]}


def report(api, lease, **totals):
    return api.report_usage(**quoted(lease), **totals)["usage"]
