"""Proof that the checker can fail: real processes run a copy of the code that lacks one rule."""

import shutil
import time

import pytest

from tests.chaos.agents import SESSION
from tests.chaos.checks import violations
from tests.chaos.checks.remote import LOG_RESOLUTION
from tests.chaos.history import History
from tests.chaos.run import Plan, Run
from tests.support import migrated

MERGER = "dibs/runner/landing/merger.py"
BACKUPS = "dibs/server/backups.py"


def push_after_the_review(run):
    run.shop.open()
    run.shop.file("is added to")
    run.shop.finish()


def kill_a_lander_after_its_push(run):
    shop = run.shop
    shop.open()
    with shop.caught("push", lambda: shop.file("is right")) as (lander, _):
        shop.kill_runner(lander)
    shop.finish()


def delay_a_blockers_landing(run):
    shop, filed = run.shop, []
    shop.open()

    def file_both():
        filed.append(shop.file("is right", blocker=shop.file("is right")))

    with shop.caught("check", file_both):
        shop.wait_until(filed[0]["ref"], lambda issue: issue["status"] != "open")
        time.sleep(LOG_RESOLUTION)
    shop.finish()


def wake_a_runner_that_was_overtaken(run):
    shop = run.shop
    shop.open()
    with shop.caught("build", lambda: shop.file("is interrupted")) as (builder, ref):
        shop.stop_runner(builder)
    shop.wait_until(ref, lambda issue: issue["status"] != "open")
    shop.wake_runner(builder)
    shop.finish()


def lease_on_both_sides_of_a_restore(run):
    first, second = run.crowd.agents

    def lease(agent):
        if found := agent.call("claim_next_task", **SESSION).reply["lease"]:
            agent.update(found, "release")

    run.cluster.site.run("backup", str(run.folder / "backup"))
    first.file_issue()
    run.cluster.restore(lambda: lease(first))
    lease(second)
    run.crowd.settle()


RULES = {
    "merge the approved commit": (
        [(MERGER, 'self._task["commit"] or "",', 'published.tips[self._task["branch"]],')],
        push_after_the_review,
        "unapproved_landing",
    ),
    "push the commit that was checked": (
        [
            (
                MERGER,
                "_push(trunk, base, result,",
                "_push(trunk, base, self._repository.git.commit(f'{result}^{{tree}}',"
                " base.commit, approved, message=f'Again: {self._task[\"title\"]}'),",
            )
        ],
        push_after_the_review,
        "unchecked_landing",
    ),
    "do not merge what is on main": (
        [
            (MERGER, "if git.contains(base.commit, approved):", "if False:"),
            (MERGER, 'if git("write-tree") == git.tree_of(base.commit):', "if False:"),
        ],
        kill_a_lander_after_its_push,
        "double_landing",
    ),
    "an issue in review still blocks": (
        [("tracker/obstacles.py", "review_unblocks=False", "review_unblocks=True")],
        delay_a_blockers_landing,
        "grant_before_landing",
    ),
    "a stale runner pushes beside": (
        [
            ("dibs/runner/worktrees/worktree.py", "may_advance and push(", "push("),
            ("dibs/runner/worktrees/repository.py", '("push", "--porcelain",', '("push", "-f",'),
        ],
        wake_a_runner_that_was_overtaken,
        "lost_push",
    ),
    "a backup replaces the last": (
        [(BACKUPS, "Path(draft).replace(path)", "path.exists() or Path(draft).replace(path)")],
        lease_on_both_sides_of_a_restore,
        "lost_by_restore",
    ),
    "a restore skips lost numbers": (
        [(BACKUPS, "serials.skip_lost_numbers()", "pass")],
        lease_on_both_sides_of_a_restore,
        "lost_by_restore",
    ),
}


def copy_the_code(tree, edits):
    packages = [each.parent for each in migrated.ROOT.glob("*/__init__.py")]
    for folder in (*packages, migrated.ROOT / "static", migrated.ROOT / "templates"):
        if folder.name != "tests":
            shutil.copytree(folder, tree / folder.name)
    for name, rule, without in edits:
        code = (tree / name).read_text()
        assert code.count(rule) == 1, f"{name} has changed. Take its rule out in another way."
        (tree / name).write_text(code.replace(rule, without))
    return tree


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("rule", RULES)
def test_the_checker_names_the_rule(tmp_path, rule):
    edits, tempt, broken = RULES[rule]
    tree = copy_the_code(tmp_path / "code", edits)
    migrated.copy_sqlite(tmp_path / "home")
    with Run(tmp_path, "sqlite", Plan(agents=2, ttl_seconds=5), tree) as run:
        run.start(from_release=False)
        tempt(run)
    assert list(violations(History(tmp_path)))[:1] == [broken]
