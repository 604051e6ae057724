"""A workspace with one of everything, and for each operation a call that works there."""

import json
from datetime import timedelta

from intake.models import GitHubSync
from operations.runner import perform
from tests.footprints.samples import edit, footprint
from tests.support.factories import make_api
from workspaces.actors import Actor
from workspaces.api.members import create_invitation

# Never contacted: nothing sends deliveries in these tests.
WEBHOOK_URL = "https://hooks.example.com/dibs"
PROJECT, ISSUE, CASE = {"project": "WEB"}, {"ref": "WEB-1"}, {"ref": "WEB-T1"}
FREE_TASK, HELD_TASK = {"task_id": "bug:WEB-1"}, {"task_id": "bug:WEB-2", "generation": 1}

# The least that each call needs, from the table in docs/access.md.
READ, WORK, BUILD, MANAGE, ADMIN = "read", "work", "build", "manage", "admin"
HOLDER, NO_KEY = "holder", "no key"


def furnish(boss, clock):
    """Returns {operation: (what it needs, arguments)}, and the Api that holds the work."""
    holder = make_api(name="holder", member__user__username="hal")
    for status in ("open", "open", "in_review", "open", "open"):
        boss.pool_issue(status=status, feature="Cart", labels=["ui"])
    lapsed = {"claim_id": holder.start_work(target="WEB-4")["claim"]["claim_id"]}
    clock.advance(days=3)
    claim = {"claim_id": holder.start_work(target="WEB-5")["claim"]["claim_id"]}
    holder.claim_task(task_id="bug:WEB-2")
    holder.report_footprint(footprint=footprint(edit("cart.py", 1)))
    runner = {"runner_id": "run-1", "machine": "box", "client": "claude", "state": "gone"}
    holder.report_runner(**runner, **PROJECT)
    supervised = {**HELD_TASK, "token": "made-up-by-the-runner"}
    holder.supervise_lease(**supervised)
    holder.record_attempt(**supervised, branch="dibs/WEB-2", commit="3f9a1c2", finished=True)
    for _ in range(2):
        boss.update(boss.claim_task(task_id=boss.pool_issue())["lease"], "complete", commit="abc")
    landing = {"task_id": "merge:WEB-6", "generation": 1, "problem": "conflict"}
    for ref in ("WEB-6", "WEB-7"):
        boss.review_issue(ref=ref, verdict="approve")
        holder.claim_task(task_id=f"merge:{ref}")
    holder.report_landing(task_id="merge:WEB-7", generation=1, problem="push_refused")
    alert = {"alert_id": boss.list_landing_alerts(**PROJECT)["items"][0]["alert_id"]}
    boss.create_case(**PROJECT, title="A case", automation="automated")
    boss.record_test_result(**CASE, status="failed", message="boom")
    boss.assign_case(**CASE, assignee="any_agent")
    boss.connect_github(**PROJECT, repository="acme/web", token="t", api_url="https://api.invalid")
    GitHubSync.objects.update(wait_until=clock.now + timedelta(hours=1))  # So it calls nobody.
    report = b'<testsuite><testcase name="a"/></testsuite>'
    boss.upload_report(**PROJECT, file=report, progress="p1")
    feature = {"feature_id": boss.list_features(**PROJECT)["items"][0]["id"]}
    initiative = {"initiative_id": boss.create_initiative(name="Launch", projects=["WEB"])["id"]}
    webhook = {"webhook_id": boss.create_webhook(url=WEBHOOK_URL)["id"]}
    delivery = {**webhook, "delivery_id": boss.ping_webhook(**webhook)["id"]}
    invited = perform(create_invitation, Actor.person(boss.agent.member), {"role": "qa"})
    issues = json.dumps([{"number": 1, "title": "Imported"}]).encode()

    def each(needs, arguments, *names):
        return dict.fromkeys(names, (needs, arguments))

    examples = {
        **each(READ, {}, "list_agent_inbox", "list_holds", "list_projects", "list_initiatives"),
        **each(READ, {}, "whoami", "get_settings", "list_members", "list_agents", "get_digest"),
        **each(READ, PROJECT, "get_project", "list_issues", "list_cases", "list_features"),
        **each(READ, PROJECT, "whats_changed_since", "what_should_i_test_next", "list_reports"),
        **each(READ, PROJECT, "export_issues", "export_cases"),
        **each(READ, CASE, "get_case", "list_results", "list_assignments"),
        "list_runners": (READ, {}),
        "report_runner": (WORK, {**runner, "runner_id": "run-2"}),
        "dismiss_runner": (MANAGE, {"runner_id": "run-1"}),
        "get_task": (READ, FREE_TASK),
        "search_issues": (READ, {"q": "WEB-1", "project": "WEB"}),
        "get_issue": (READ, ISSUE),
        "list_comments": (READ, {"target": "WEB-1"}),
        "add_comment": (WORK, {"target": "WEB-2", "text": "Use euros"}),
        **each(WORK, {}, "read_messages", "get_footprint_status", "list_overlaps"),
        "report_footprint": (WORK, {"footprint": footprint(edit("cart.py", 1))}),
        "reserve_paths": (HOLDER, {"paths": ["src/**"]}),
        "get_claim": (READ, claim),
        "get_feature": (READ, feature),
        "get_initiative": (READ, initiative),
        "get_progress": (READ, {**PROJECT, "progress": "p1"}),
        "claim_task": (WORK, FREE_TASK),
        "claim_next_task": (WORK, PROJECT),
        "start_work": (WORK, {"target": "WEB-1"}),
        **each(WORK, {**PROJECT, "title": "New"}, "create_issue", "create_case"),
        **each(WORK, ISSUE, "update_issue", "delete_issue"),
        "split_issue": (WORK, {**ISSUE, "children": [{"title": "A part"}]}),
        "update_case": (WORK, CASE),
        "delete_case": (MANAGE, CASE),
        **each(WORK, feature, "update_feature", "delete_feature"),
        "send_back_issue": (WORK, {"ref": "WEB-3", "note": "Not yet"}),
        "review_issue": (MANAGE, {"ref": "WEB-3", "verdict": "approve"}),
        "accept_issue": (MANAGE, {"ref": "WEB-3"}),
        "confirm_merge": (WORK, {"ref": "WEB-3", "commit": "3f9a1c2"}),
        "report_landing": (HOLDER, landing),
        "list_landing_alerts": (READ, PROJECT),
        "dismiss_landing_alert": (MANAGE, alert),
        "record_test_result": (WORK, {**CASE, "status": "passed"}),
        "attach_spec": (WORK, {**CASE, "spec": "a.py"}),
        "triage_failure": (WORK, {**CASE, "failure_kind": "flaky"}),
        "assign_case": (WORK, {**CASE, "assignee": "any_agent"}),
        "update_assignment": (WORK, {"ref": "WEB-A1", "status": "done"}),
        "create_feature": (WORK, {**PROJECT, "name": "Search"}),
        "record_commit": (WORK, {**PROJECT, "sha": "abc"}),
        "record_deploy": (WORK, {**PROJECT, "sha": "abc", "environment": "staging"}),
        "upload_report": (WORK, {**PROJECT, "file": report, "run": "2"}),
        "import_issues": (WORK, {**PROJECT, "file": issues}),
        "import_cases": (WORK, {**PROJECT, "file": b"title,steps\nA case,Pay\n"}),
        "create_project": (BUILD, {"key": "API", "name": "API"}),
        "create_initiative": (BUILD, {"name": "Next", "projects": ["WEB"]}),
        **each(BUILD, initiative, "update_initiative", "delete_initiative"),
        "update_project": (MANAGE, {**PROJECT, "name": "Shop"}),
        "revoke_lease": (MANAGE, HELD_TASK),
        "request_release": (MANAGE, claim),
        "dismiss_claim": (MANAGE, lapsed),
        **each(MANAGE, FREE_TASK, "requeue_task", "update_task"),
        "requeue_tasks": (MANAGE, {"task_ids": ["bug:WEB-1"]}),
        **each(
            ADMIN, {}, "update_settings", "list_log", "export_log", "list_keys", "list_webhooks"
        ),
        **each(ADMIN, PROJECT, "delete_project", "get_github_connection", "disconnect_github"),
        **each(ADMIN, PROJECT, "list_github_deliveries", "sync_github"),
        "connect_github": (ADMIN, {**PROJECT, "repository": "acme/web"}),
        "update_member": (ADMIN, {"username": "hal", "role": "qa"}),
        "remove_member": (ADMIN, {"username": "hal"}),
        "update_agent": (ADMIN, {"name": "holder", "disabled": True}),
        "revoke_key": (ADMIN, {"key_id": holder.agent.keys.get().pk}),
        "revoke_invitation": (ADMIN, {"invitation_id": invited["invitation_id"]}),
        "create_webhook": (ADMIN, {"url": WEBHOOK_URL}),
        **each(ADMIN, webhook, "get_webhook", "update_webhook", "delete_webhook", "ping_webhook"),
        "list_deliveries": (ADMIN, webhook),
        "resend_delivery": (ADMIN, delivery),
        "update_task_lease": (HOLDER, {**HELD_TASK, "action": "release"}),
        **each(HOLDER, supervised, "supervise_lease", "record_attempt"),
        "update_work": (HOLDER, {**claim, "action": "release"}),
        "report_usage": (HOLDER, {**HELD_TASK, "cost_usd": 0.25}),
        "report_claim_usage": (HOLDER, {**claim, "output_tokens": 10}),
        "append_log": (HOLDER, {**HELD_TASK, "offset": 0, "text": "Testing"}),
        "append_claim_log": (HOLDER, {**claim, "offset": 0, "text": "Testing"}),
        "get_costs": (READ, {}),
        "get_task_log": (READ, HELD_TASK),
        "get_claim_log": (READ, claim),
        "create_key": (NO_KEY, {"agent": "child"}),
        "create_invitation": (NO_KEY, {"role": "qa"}),
    }
    return examples, holder
