"""The loop of `dibs run`. One thread leases the tasks and hands them to the agents.

So the limit on tasks, the count of failures and a pause hold for the whole runner, without locks.
"""

import signal
import time
from collections import Counter
from dataclasses import dataclass

from dibs.client import DibsError
from dibs.commands.base import ERROR, NO_WORK, REFUSED
from dibs.commands.output import span
from dibs.runner.agents import Agents, Ending
from dibs.runner.pace import FAILURES_IN_A_ROW, Pace
from dibs.runner.presence import Presence
from dibs.runner.screen import Screen
from dibs.runner.signals import Signals
from dibs.runner.status import Status
from dibs.runner.supply import Supply, is_worth_waiting_out

LOOK_EVERY_SECONDS = 1
LONGEST_RETRY_PAUSE = 10
HANDOVER_SECONDS = 3
STATUSES = {"completed": 0, "released": 0, "lost": REFUSED}


@dataclass(frozen=True)
class Plan:
    repeats: bool
    """Otherwise each agent makes one attempt."""
    waits_for_work: bool
    outlasts_failures: bool
    max_tasks: int | None
    backoff: float


class Crew:
    def __init__(
        self, plan: Plan, agents: Agents, supply: Supply, screen: Screen, presence: Presence
    ) -> None:
        self._plan = plan
        self._agents = agents
        self._supply = supply
        self._screen = screen
        self._presence = presence
        self._pace = Pace(plan.backoff)
        self._results: Counter[str] = Counter()
        self._error: Exception | None = None
        self._gave_up = ""
        self._ask_at = 0.0
        self._refusal, self._refusals = "", 0
        self._signals = Signals(self._on_signal)

    def run(self) -> int:
        """Work to the end of the plan, and give the exit status."""
        try:
            if self._plan.repeats:
                self._work_on()
            else:
                self._work_once()
        except Exception as error:
            self._error = self._error or error
        self._let_agents_finish()
        is_cut_short = self._plan.repeats and self._must_stop
        self._presence.leave(self._why_it_stops() or "It finished.", finished=not is_cut_short)
        if self._signals.received:
            return 128 + self._signals.received
        if self._error:
            raise self._error
        if self._plan.repeats:
            return ERROR if is_cut_short else 0
        if not self._results:
            self._screen.note("no work.")
        return max((STATUSES.get(result, ERROR) for result in self._results), default=NO_WORK)

    def _work_once(self) -> None:
        while self._agents.next_idle and not self._must_stop and self._start_another(wait=False):
            pass

    def _work_on(self) -> None:
        was_empty = False
        while not self._must_stop and self._tasks_done != self._plan.max_tasks:
            self._publish()
            if not self._may_start_another():
                until = max(self._ask_at, self._pace.paused_until) - time.monotonic()
                self._take_endings(until if 0 < until < LOOK_EVERY_SECONDS else LOOK_EVERY_SECONDS)
                continue
            # While a task runs, its ending must be seen at once: it may pause the runner, or
            # free other work. So only an idle runner waits on the server, or finds it empty.
            is_idle = not self._agents.running
            try:
                # A wait hides a spent budget until it ends, so a plain question comes first.
                was_empty = not self._start_another(
                    wait=is_idle and was_empty and self._plan.waits_for_work
                )
            except DibsError as error:
                was_empty = False
                self._wait_out(error)
            else:
                self._refusal, self._refusals = "", 0
                if was_empty and is_idle and not self._plan.waits_for_work:
                    return
                self._ask_at = time.monotonic() + LOOK_EVERY_SECONDS if was_empty else 0
            self._take_endings(0)

    def _may_start_another(self) -> bool:
        running, now = self._agents.running, time.monotonic()
        return (
            self._agents.next_idle is not None
            and self._tasks_done + len(running) != self._plan.max_tasks
            and now >= self._ask_at
            and self._pace.allows_another([work.started_at for work in running], now)
        )

    def _start_another(self, *, wait: bool) -> bool:
        """Whether there was a task."""
        session = self._agents.next_idle
        assert session
        if not (grant := self._supply.next_for(session, wait=wait)):
            return False
        if self._plan.repeats:
            self._see_out(grant["lease"]["task_id"])
        if self._signals.received or self._pace.is_in_outage(time.monotonic()):
            self._supply.give_back(session, grant["lease"])
        else:
            self._agents.start(session, grant, self._signals.interrupted)
        return True

    def _see_out(self, task_id: str) -> None:
        """An agent that has just released this task may be about to say why."""
        deadline = time.monotonic() + HANDOVER_SECONDS
        self._take_endings(0)
        while any(work.task_id == task_id for work in self._agents.running):
            if time.monotonic() >= deadline or self._signals.received:
                return
            self._take_endings(LOOK_EVERY_SECONDS)

    def _wait_out(self, error: DibsError) -> None:
        """It asks again well before `available_at`, since a person may lift the limit."""
        if not is_worth_waiting_out(error):
            raise error
        if str(error) != self._refusal and not self._signals.received:
            self._screen.note(f"{error} Trying again.")
        self._refusal, self._refusals = str(error), self._refusals + 1
        self._ask_at = time.monotonic() + min(2 ** min(self._refusals, 10), LONGEST_RETRY_PAUSE)

    def _let_agents_finish(self) -> None:
        said = ""
        while self._agents.running and not self._signals.is_out_of_patience:
            if (why := self._why_it_stops()) != said:
                said = why
                self._screen.note(f"{why} {self._what_is_left()}")
            self._publish()
            self._take_endings(LOOK_EVERY_SECONDS)
        for work in self._agents.running:
            self._screen.note(f"{work.task_id} is not saved or released. Its lease will expire.")
        self._publish()

    def _take_endings(self, seconds: float) -> None:
        for ending in self._agents.endings(seconds):
            self._ask_at = 0
            if ending.outcome:
                self._note_outcome(ending)
            error = ending.error
            if self._plan.repeats and isinstance(error, DibsError) and is_worth_waiting_out(error):
                self._supply.defer(ending.work.task_id)
                self._wait_out(error)
            else:
                self._error = self._error or error

    def _note_outcome(self, ending: Ending) -> None:
        work, outcome, pace, now = ending.work, ending.outcome, self._pace, time.monotonic()
        assert outcome
        self._results[outcome.result] += 1
        self._screen.ended(work.task_id, outcome)
        if not self._plan.repeats or self._must_stop:
            return
        paused_until = pace.paused_until
        pace.note(outcome, work.started_at, now)
        if outcome.result == "deferred":
            self._supply.defer(work.task_id)
        elif outcome.result == "failed" and pace.failures == FAILURES_IN_A_ROW:
            if not self._plan.outlasts_failures:
                self._gave_up = pace.reason
                self._screen.note(f"stopping after {pace.failures} failures in a row.")
                return
            self._screen.note(
                f"{pace.failures} failures in a row. Trying one task at a time until one succeeds."
            )
        if pace.paused_until > max(paused_until, now + 1):
            self._screen.note(f"backing off for {span(pace.paused_until - now)}.")

    def _publish(self) -> None:
        pace, running = self._pace, tuple(self._agents.running)
        trouble = pace.reason if pace.needs_a_person else ""
        status = Status(
            state="working" if running else "waiting",
            reason=self._why_it_stops() or self._refusal or trouble,
            stuck=pace.needs_a_person and not self._must_stop,
            work=running,
            completed=self._results["completed"],
            failed=self._results["failed"],
        )
        if time.monotonic() < pace.paused_until and not self._must_stop:
            status = status._replace(
                state="backing_off", reason=pace.reason, retry_at=pace.paused_until
            )
        self._screen.show(status)
        self._presence.show(status)

    @property
    def _tasks_done(self) -> int:
        return self._results.total() - self._results["deferred"]

    @property
    def _must_stop(self) -> bool:
        return bool(self._why_it_stops())

    def _why_it_stops(self) -> str:
        if self._signals.received:
            return f"Stopped by {signal.Signals(self._signals.received).name}."
        if self._error:
            return str(self._error) or repr(self._error)
        return self._gave_up or ("Its output was closed." if self._screen.is_closed else "")

    def _what_is_left(self) -> str:
        if not self._signals.received:
            return "Letting the tasks that are running finish."
        hint = " Press Ctrl-C again to hurry." if self._signals.received == signal.SIGINT else ""
        return f"Saving and releasing the tasks.{hint}"

    def _on_signal(self) -> None:
        self._agents.wake()
        self._supply.hang_up()
