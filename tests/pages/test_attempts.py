from django.utils import timezone

from tests.pages.looking import text_of
from workspaces.models import Workspace

RED = {"branch": "dibs/WEB-1-3f9a1c", "commit": "1234567890ab", "check_output": "<b>2 failed"}


def checked(api, task_id, *, passed, **record):
    lease = api.claim_task(task_id=task_id)["lease"]
    quoted = {"task_id": task_id, "generation": lease["generation"], "token": "t" * 16}
    api.supervise_lease(**quoted, check_command="make test")
    api.record_attempt(**quoted, **record, check_passed=passed, finished=True)
    api.update(lease, "complete" if passed else "release")


def test_the_reviewer_sees_each_attempts_commit_and_check(ana, boss, alpha, beta):
    task_id = boss.pool_issue()
    checked(alpha, task_id, passed=False, **RED)
    checked(beta, task_id, passed=True, commit="abcdef0123", diffstat="a | 1 +\n1 file changed")

    green = ("Check passed", "abcdef01", "1 file changed")
    for path in ("/issues/WEB-1", f"/tasks/{task_id}"):
        page = ana.get(path, follow=True)
        for shown in (*green, "Check failed", "12345678", RED["branch"], "make test"):
            assert shown in text_of(page)
        assert "&lt;b&gt;2 failed" in page.text
    assert all(shown in text_of(ana.get("/board")) for shown in green)


def test_attempts_are_counted_whatever_their_generations(signed_in, boss, alpha, clock):
    task_id = boss.pool_issue()
    alpha.update(alpha.claim_task(task_id=task_id)["lease"], "release")
    Workspace.objects.update(restored_at=timezone.now())
    generation = alpha.claim_task(task_id=task_id)["lease"]["generation"]
    clock.advance(hours=1)
    alpha.claim_task(task_id=task_id, resume_generation=generation)

    page = text_of(signed_in("ana").get("/issues/WEB-1"))
    assert (
        generation > 5_000_000 and "attempt 3" not in page and f"attempt {generation}" not in page
    )
    for shown in ("ended attempt 1", "began attempt 2", "resumed attempt 2", "attempt 2, since"):
        assert shown in page
