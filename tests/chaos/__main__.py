"""`python -m tests.chaos postgresql|sqlite`: the fault run in full."""

import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from tests.chaos import checker
from tests.chaos.cluster import Cluster
from tests.chaos.run import Plan, Run


@click.command()
@click.argument("database", type=click.Choice(["postgresql", "sqlite"]))
@click.option("--seed", default=Plan.seed, show_default=True)
@click.option("--agents", default=Plan.agents, show_default=True)
@click.option("--operations", default=Plan.operations, show_default=True)
@click.option("--faults", default=Plan.faults, show_default=True)
def main(database, **options):
    plan, started = Plan(**options), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="dibs-chaos-"))

    def tell(text):
        click.echo(f"{time.monotonic() - started:5.0f} s  {text}")

    tell(f"{plan} on {database}. A run that fails leaves its logs and history in {folder}")
    with Cluster() as cluster:
        cluster.start(folder, database, plan.web_processes)
        run = Run(plan, cluster.serve(plan.names), cluster.ports)
        try:
            run.work_under(cluster.faults, cluster.wait_until_whole, tell)
            cluster.wait_until_whole()
            run.see_background_work_return()
            run.settle()
        finally:
            (folder / "history.json").write_text(json.dumps(asdict(run.history)))
        verified = cluster.site.run("verify", check=False)
    for name, figure in figures(run).items():
        tell(f"{name}: {figure}")
    broken = checker.violations(run.history)
    for promise, cases in broken.items():
        tell(f"BROKEN, {promise}, {len(cases)} times:\n" + "\n".join(cases[:10]))
    tell(f"dibs verify: {verified.stdout}{verified.stderr}".strip())
    if broken or verified.returncode:
        sys.exit(1)
    shutil.rmtree(folder)
    tell("Every promise was kept.")


def figures(run):
    calls = run.history.calls[: run.operations]
    return {
        "operations under faults": len(calls),
        "of those, sent more than once": sum(call.tries > 1 for call in calls),
        "faults": dict(run.struck),
        "suffered by clients": dict(run.mishaps.suffered),
        "refusals": dict(Counter(call.refusal for call in calls if call.refusal)),
        "holds": sum(map(len, checker.holds_by_issue(run.history).values())),
        "issues": len(run.history.issues),
        "changes": len(run.history.feed),
    }


if __name__ == "__main__":
    main()
