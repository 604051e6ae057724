"""A runner's agents. Each is a session, and so a holder, and makes its attempts in a thread."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

from dibs.client import Client, DibsError, types
from dibs.commands.output import one_line
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session
from dibs.runner.attempt import Attempt
from dibs.runner.job import Job
from dibs.runner.screen import Screen
from dibs.runner.settling import Outcome
from dibs.runner.status import RunningTask
from dibs.runner.workplace import Clearance


class Runnable(Protocol):
    clearance: Clearance

    def run(self) -> Outcome: ...


MakeAttempt = Callable[[Holder, types.Grant, Job, threading.Event], Runnable]


class Ending(NamedTuple):
    work: RunningTask
    outcome: Outcome | None
    error: Exception | None = None


@contextmanager
def living_sessions(identity: str, name: str | None, count: int) -> Iterator[list[Session]]:
    names = [f"{name}-{n}" if name and count > 1 else name for n in range(1, count + 1)]
    sessions = [Session.for_process(Checkout(), identity, each, "run") for each in names]
    with ExitStack() as stack:
        for session in sessions:
            stack.enter_context(session.living())
        yield sessions


class Agents:
    """Only the runner's main thread calls it, apart from `wake`."""

    def __init__(
        self,
        client: Client,
        sessions: list[Session],
        job: Job,
        screen: Screen,
        attempt: MakeAttempt = Attempt,
    ) -> None:
        self._make_attempt = attempt
        self.running: list[RunningTask] = []
        self._client = client
        self._sessions = dict(enumerate(sessions, 1))
        self._job = job
        self._screen = screen
        # The last to finish goes next: after a deferral, its session is offered another task.
        self._idle = list(reversed(self._sessions))
        self._endings: SimpleQueue[Ending | None] = SimpleQueue()

    @property
    def next_idle(self) -> Session | None:
        return self._sessions[self._idle[-1]] if self._idle else None

    def start(self, session: Session, grant: types.Grant, interrupted: threading.Event) -> None:
        agent = next(each for each in self._idle if self._sessions[each] is session)
        title = one_line(grant["task"]["title"])
        work = RunningTask(agent, grant["lease"]["task_id"], title, time.monotonic())
        self._screen.started(work.task_id, title)
        self._idle.remove(agent)
        self.running.append(work)
        arguments = (work, grant, interrupted)
        threading.Thread(target=self._attempt, args=arguments, daemon=True).start()

    def endings(self, seconds: float) -> Iterator[Ending]:
        """Those that there are, after waiting this long for the first."""
        with suppress(Empty):
            while True:
                if ending := self._endings.get(timeout=max(seconds, 0)):
                    self.running.remove(ending.work)
                    self._idle.append(ending.work.agent)
                    yield ending
                seconds = 0

    def wake(self) -> None:
        self._endings.put(None)

    def _attempt(self, work: RunningTask, grant: types.Grant, interrupted: threading.Event) -> None:
        session, outcome = self._sessions[work.agent], None
        try:
            with (
                self._client.with_limits(timeout=30, retries=3) as client,
                self._screen.showing(self._job, work.task_id) as job,
            ):
                client.session_id = session.id
                attempt = self._make_attempt(Holder(client, session), grant, job, interrupted)
                outcome = attempt.run()
            if job.in_loop and not attempt.clearance.is_clear:
                raise DibsError("Stopping, so that no other task starts on those changes.")
        except Exception as error:  # The main thread raises it, once the other agents are done.
            self._endings.put(Ending(work, outcome, error))
        else:
            self._endings.put(Ending(work, outcome))
