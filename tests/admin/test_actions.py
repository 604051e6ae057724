from django.contrib.auth.models import Permission

from claims.models import Claim
from inbox.models import Task
from leases.models import Lease
from tracker.models import Issue
from workspaces.models import Key


def test_revoking_a_lease_tells_its_holder_why(operator, boss, alpha):
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    said = operator.act("revoke_leases", Lease.objects.get(), reason="Wrong branch")
    assert said == ["Revoke leases: done for 1 of 1."]
    assert "Wrong branch" in str(alpha.refused("lease_withdrawn").update(lease, "heartbeat"))


def test_requesting_release_and_dismissing(operator, boss, alpha, clock):
    boss.pool_issue()
    alpha.start_work(target="WEB")
    clock.advance(days=3)
    alpha.start_work(target="WEB-1")
    operator.force_login(operator.user, "django.contrib.auth.backends.ModelBackend")
    lapsed, live = Claim.objects.order_by("pk")
    refusal, total = operator.act("dismiss_lapsed_claims", lapsed, live)
    assert "Only a lapsed claim" in refusal and "1 of 2" in total
    assert Claim.objects.get(dismissed=True) == lapsed
    operator.act("request_release", live)
    assert boss.get_claim(claim_id=live.pk)["claim"]["state"] == "cancelling"


def test_requeueing_a_question_needs_its_answer(operator, boss, alpha):
    task_id = boss.pool_issue()
    alpha.update(alpha.claim_task(task_id=task_id)["lease"], "release", question="Which tax?")
    assert "needs an answer" in operator.act("requeue_tasks", Task.objects.get())[0]
    operator.act("requeue_tasks", Task.objects.get(), answer="VAT")
    assert boss.inbox() == [task_id]


def test_revoking_a_key_and_disabling_an_agent(operator, boss, alpha, beta):
    beta.claim_task(task_id=boss.pool_issue())
    operator.act("revoke_keys", Key.objects.get(agent=alpha.agent))
    operator.act("disable_agents", beta.agent)
    alpha.refused("unauthenticated").whoami()
    assert boss.list_holds()["leases"] == []


def test_deleting_in_bulk_runs_the_operation(operator, boss, alpha):
    boss.pool_issue()
    lease = alpha.claim_task(task_id=boss.pool_issue())["lease"]
    operator.act("delete_issues", *Issue.objects.all())
    alpha.refused("lease_withdrawn").update(lease, "heartbeat")
    assert not Issue.objects.exists()


def test_staff_who_may_only_view_can_do_nothing(operator, boss, alpha):
    alpha.claim_task(task_id=boss.pool_issue())
    operator.user.is_superuser = False
    operator.user.save()
    operator.user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    chosen = {"action": "revoke_leases", "_selected_action": Lease.objects.get().pk, "confirmed": 1}
    operator.post(operator.url(Lease, "changelist"), chosen)
    assert operator.open_form(Issue.objects.get())(status="done").status_code == 403
    assert len(boss.list_holds()["leases"]) == 1
