"""A runner as replies and pages show it. One that is killed cannot say that it is gone."""

from datetime import datetime
from typing import Any

from operations.fields import WithExtras
from runners.models import Runner, State

SILENT = "It stopped reporting: it was killed, or its machine is asleep or offline."


def as_of(runner: Runner, now: datetime) -> Any:
    if now < runner.gone_at:
        return WithExtras(runner, state=runner.reported_state)
    reason = runner.reason if runner.reported_state == State.GONE else SILENT
    return WithExtras(
        runner, state=State.GONE.value, reason=reason, retry_at=None, stuck=False, task_ids=[]
    )
