"""A workspace with something of everything, made through the API on a moved clock."""

from holds.footprints.models import Footprint
from tests.footprints.samples import edit, footprint
from tests.support.factories import make_api

LABELS = {
    "abandoned": "Abandoned",
    "idle": "Held, idle",
    "execution_expired": "Execution expired",
    "cancelling": "Cancelling",
    "recovery_required": "Recovery required",
    "integrating": "Integrating",
    "in_execution": "In execution",
}
AWKWARD_TITLES = [
    "結帳頁面在輸入優惠碼之後會重複扣款，並且不會顯示任何錯誤訊息" * 6,
    "لا يعمل زر الدفع عند تغيير اللغة (iOS 19)",
    "Оплата " + "W" * 600,
    "<img src=x onerror=alert(1)> {{ title }} & co",
]
DESCRIPTION = """\
## What happens
The total is **wrong** once `apply_coupon()` has run twice. See https://example.com/runs/7

| Basket | Expected | Shown |
|---|---|---|
| Two books | 18.00 | 16.20 |

```
AssertionError: {long}
```
""".format(long="expected 1800, got 1620; " * 12)


def claim_in_every_state(boss, holder, clock, targets):
    """`targets` gives, for each state, the projects and issues to leave in it."""

    def start(state):
        claims = []
        for target in targets[state]:
            reply = holder.start_work(target=target, client="claude-code", branch=f"feat/{target}")
            holder.work(reply["claim"], "plan", phases=["Design", "Build", "Verify"], phase="Build")
            claims.append(reply["claim"])
        return claims

    start("abandoned")
    clock.advance(hours=50)
    start("idle")
    clock.advance(minutes=20)
    for state, seconds in (("execution_expired", 90), ("cancelling", 0)):
        for claim in start(state):
            boss.request_release(claim_id=claim["claim_id"], reason="The plan changed")
        clock.advance(seconds=seconds)
    for claim in start("recovery_required"):
        holder.work(claim, "failure", note="The migration conflicts with main")
    for claim in start("integrating"):
        holder.work(claim, "integrating")
    for claim in start("in_execution"):
        holder.work(claim, "update", note="The schema is **done**.")
    clock.advance(seconds=12)


def seven_states(boss, holder, clock, prefix="P"):
    """A project and an issue in each state, and an initiative of those projects."""
    targets = {}
    for number, (state, label) in enumerate(LABELS.items()):
        key = f"{prefix}{number}"
        boss.create_project(key=key, name=f"Payments, part {number}", lead="ana")
        issue = boss.create_issue(project="WEB", title=f"Refund {len(label)} orders", kind="story")
        targets[state] = [key, issue["ref"]]
    initiative = boss.create_initiative(name="Checkout", projects=[k for k, _ in targets.values()])
    claim_in_every_state(boss, holder, clock, targets)
    return targets, f"/initiatives/{initiative['id']}"


def attempt(agent, task_id, action, **arguments):
    agent.update(agent.claim_task(task_id=task_id, client="codex")["lease"], action, **arguments)


def park(boss, agent, clock, **fields):
    task_id = boss.pool_issue(**fields)
    for _ in range(3):
        clock.advance(hours=1)
        attempt(agent, task_id, "release", failed=True, note="The build needs a licence key")
    return task_id


def fail_together(boss, cases=5, error="Connection refused"):
    """Cases that fail with one error, and the id of their group's task."""
    failure = f'<failure message="{error}">at connect()</failure>'
    entries = "".join(f'<testcase name="{error} {n}">{failure}</testcase>' for n in range(cases))
    boss.upload_report(project="WEB", file=f"<testsuite>{entries}</testsuite>".encode())
    return next(task for task in boss.inbox(source="failure_triage") if "-G" in task)


def busy_day(boss, clock, prefix="P"):
    """Fills the workspace, and returns the address of a page of each kind."""
    agent = make_api(name=f"{prefix}-builder")
    parked = park(boss, agent, clock, title="Upgrade the PDF renderer")
    targets, flow = seven_states(boss, agent, clock, prefix)
    boss.update_project(project=f"{prefix}0", name=AWKWARD_TITLES[0], paused=True)
    asked, done, cooling, snoozed, *_ = [
        boss.pool_issue(title=title, priority=priority, labels=["checkout", "界面" * 50])
        for title, priority in zip(
            AWKWARD_TITLES * 2, ["critical", "high", "medium", "low"] * 2, strict=True
        )
    ]
    attempt(agent, asked, "release", question="Should a coupon apply before tax, or after?")
    attempt(agent, done, "complete", note="Fixed, with a test", links=["https://example.com/pr/9"])
    attempt(agent, cooling, "release", failed=True)
    boss.update_task(task_id=snoozed, snoozed_until="2031-01-01T00:00:00Z")
    rich = boss.pool_issue(
        title="A coupon is applied twice",
        description=DESCRIPTION,
        repro_command="pytest tests/test_coupons.py -k twice",
        repro_links=["https://example.com/" + "log/" * 60],
        feature="Coupons",
        due_at="2030-01-01T00:00:00Z",
    )
    boss.pool_issue(title="Show the saving on the receipt", blocked_by=[rich[4:]])
    boss.create_issue(project="WEB", title="Tidy the logs", assignee=f"agent:{agent.agent}")
    attempt(agent, rich, "release", note="It is in `cart.py`.", branch="fix/coupon")
    agent.session("s" * 200).claim_task(task_id=rich, client="cursor")
    agent.claim_next_task(client="claude-code", ttl_seconds=7200)
    long_path = f"{prefix}/{'checkout_' * 20}/cart.py"
    agent.reserve_paths(paths=["db/**"])
    for session, digest, line in (("s" * 200, "aaaa", 1), (agent.session_id, "bbbb", 9)):
        files = edit(long_path, 10, digest), edit(f"{prefix}.md", line), edit(f"db/{digest}", 1)
        agent.session(session).report_footprint(footprint=footprint(*files), branch="fix/coupon")
    group = fail_together(boss, error=f"{prefix} refused the connection")
    for task_id, cost in [(done, 1.25), (rich, None)]:
        first = {"task_id": task_id, "generation": 1}
        agent.report_usage(**first, cost_usd=cost, output_tokens=12_345, model="m" * 200)
        agent.append_log(**first, offset=9, text=f"{DESCRIPTION}\n{'x' * 500}")
    boss.update_agent(name=agent.agent.name, daily_budget_usd=1, daily_budget_tokens=10**6)
    views = ("all", "assigned", "waiting", "parked")
    return {
        "board": "/board",
        "needs-you": "/needs-you",
        "leases": "/leases",
        "claims": "/claims",
        "overlaps": "/overlaps",
        "footprint": f"/footprints/{Footprint.objects.order_by('pk').last().hold_id}",
        "inbox": "/inbox",
        **{f"inbox-{view}": f"/inbox?view={view}" for view in views},
        "group": f"/tasks/{group}",
        "log": f"/tasks/{rich}/log?generation=1",
        "costs": "/costs",
        "issues": "/issues",
        "issue": f"/issues/{rich[4:]}",
        "issue-parked": f"/issues/{parked[4:]}",
        "issue-asked": f"/issues/{asked[4:]}",
        "issue-in-review": f"/issues/{done[4:]}",
        "review": f"/issues/{done[4:]}/review",
        "issue-form": f"/issues/{rich[4:]}/edit",
        "projects": "/projects",
        "project": "/projects/WEB",
        "project-claimed": f"/projects/{targets['in_execution'][0]}",
        "project-form": "/projects/new",
        "initiatives": "/initiatives",
        "flow": flow,
        "initiative-form": f"{flow}/edit",
    }
