"""`python -m tests.chaos postgresql|sqlite`: the fault run in full."""

import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from tests.chaos.checks import holds, money, violations
from tests.chaos.checks.remote import Remote
from tests.chaos.history import REMOTE, History
from tests.chaos.run import Plan, Run

SIZES = {"postgresql": (Plan.operations, Plan.faults), "sqlite": (50_000, 250)}
STARTED = time.monotonic()


@click.group()
def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Its servers must go with it.


def full_run(database):
    operations, faults = SIZES[database]

    @main.command(database)
    @click.option("--seed", default=Plan.seed, show_default=True)
    @click.option("--agents", default=Plan.agents, show_default=True)
    @click.option("--operations", default=operations, show_default=True)
    @click.option("--faults", default=faults, show_default=True, help="0 is each kind once.")
    @click.option("--keep", is_flag=True, help="Leave its folder even if it passes.")
    def command(keep, **options):
        plan, folder = Plan(**options), Path(tempfile.mkdtemp(prefix="dibs-chaos-"))
        tell(f"{plan} on {database}. A run that fails leaves its logs and history in {folder}")
        with Run(folder, database, plan, tell=tell) as run:
            run.start(from_release=True)
            run.work_under_faults()
            tell(f"The faults are over, at operation {run.operations}")
            run.shop.finish()
            run.crowd.see_background_work_return(run.cluster.keep_running)
            run.crowd.settle()
            verified = run.cluster.site.run("verify", check=False)
        tell(f"suffered by clients: {dict(run.crowd.mishaps.suffered)}")
        tell(f"dibs verify: {verified.stdout[-3000:]}{verified.stderr}".strip())
        if not is_sound(folder) or verified.returncode:
            sys.exit(1)
        if not keep:
            shutil.rmtree(folder)
        tell("Every promise was kept.")


for name in SIZES:
    full_run(name)


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def judge(folder):
    """Check the history and the remote that a run has left."""
    sys.exit(not is_sound(folder))


def is_sound(folder):
    history = History(folder)
    broken = violations(history)
    for name, figure in figures(history, Remote(folder / REMOTE)).items():
        tell(f"{name}: {figure}")
    for promise, cases in broken.items():
        tell(f"BROKEN, {promise}, {len(cases)} times:\n" + "\n".join(cases[:10]))
    return not broken


def figures(history, remote):
    calls = [call for call in history.calls if call.answered < history.calm_at]
    done = Counter(call.operation for call in history.kept if call.took_effect)
    return {
        "operations under faults": len(calls),
        "of those, sent more than once": sum(call.tries > 1 for call in calls),
        "between a backup and its restore": sum(call.doubtful for call in calls),
        "with clocks apart": sum(call.skew > 0 for call in calls),
        "faults": (len(history.faults), dict(Counter(each["name"] for each in history.faults))),
        "refusals": dict(Counter(call.refusal for call in calls if call.refusal)),
        "holds": sum(map(len, holds.holds_by_issue(history.calls).values())),
        "issues": len(history.issues),
        "changes": len(history.feed),
        "comments": done["add_comment"],
        "usage reports": done["report_usage"] + done["report_claim_usage"],
        "requests for work over a spent budget": len([*money.asked_over_budget(history)]),
        "landings": len(remote.landings),
        "pushes": len(remote.moves),
        "most memory, in MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def tell(text):
    click.echo(f"{time.monotonic() - STARTED:5.0f} s  {text}")


if __name__ == "__main__":
    main()
