"""`python -m tests.night`: the night in full."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import click

from tests.night.checker import Checker
from tests.night.run import Night, Plan
from tests.support.installation import Installation


@click.command()
@click.option("--agents", default=Plan.agents, show_default=True)
@click.option("--tasks", default=Plan.tasks, show_default=True)
def main(**options):
    plan, started = Plan(**options), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="dibs-night-"))

    def tell(text):
        click.echo(f"{time.monotonic() - started:5.0f} s  {text}")

    tell(f"{plan}. A night that fails leaves its logs and repositories in {folder}")
    site = Installation(folder)
    try:
        with Night(plan, site, folder, tell) as night:
            night.work()
            checker = Checker(night.lead, night.remote, folder / "clone")
            broken = checker.violations()
    finally:
        site.stop()
    for name, figure in checker.figures().items():
        tell(f"{name}: {figure}")
    for promise, cases in broken.items():
        tell(f"BROKEN, {promise}, {len(cases)} times:\n" + "\n".join(cases[:10]))
    if broken:
        sys.exit(1)
    shutil.rmtree(folder)
    tell("Every promise was kept.")


if __name__ == "__main__":
    main()
