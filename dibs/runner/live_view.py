"""A runner in a terminal: a row for each agent, redrawn in place under the lines that scroll by."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from dibs.commands.output import UNSAFE, one_line, span
from dibs.runner.job import Job
from dibs.runner.screen import SharedScreen
from dibs.runner.status import RunningTask, Status

COLOURS = {"working": "blue", "backing_off": "yellow"}
REDRAW_SECONDS = 0.25
WIDEST = 400
ROWS_KEPT_FREE = 3


class LiveView(SharedScreen):
    def __init__(self, agents: int) -> None:
        super().__init__(as_json=False)
        self._agents = agents
        self._status = Status()
        self._last_lines: dict[str, str] = {}
        self._console = Console(stderr=True)
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        self._console.show_cursor()  # Ctrl-Z or a kill would leave the shell without one.
        threading.Thread(target=self._keep_drawing, name="dibs-view", daemon=True).start()

    def started(self, task_id: str, title: str) -> None:
        """Its row shows that."""

    def show(self, status: Status) -> None:
        self._status = status

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    @contextmanager
    def showing(self, job: Job, task_id: str) -> Iterator[Job]:
        with super().showing(job, task_id) as shown:
            yield shown
        self._last_lines.pop(task_id, None)

    def _output(self, task_id: str, line: str) -> None:
        self._last_lines[task_id] = line[:WIDEST]

    def _print(self, line: str, *, err: bool) -> None:
        try:
            self._console.print(Text(_safe(line, len(line))))
        except OSError:
            self.is_closed = True

    def _keep_drawing(self) -> None:
        with suppress(OSError):
            while self._live.is_started:
                if not _is_in_background():
                    self._live.refresh()
                time.sleep(REDRAW_SECONDS)

    def _draw(self) -> Group:
        if _is_in_background():
            return Group()
        status, (width, height) = self._status, self._console.size
        rows = [self._heading(status)]
        if status.reason:
            rows.append(Text(_safe(status.reason), "yellow"))
        room = max(height - len(rows) - ROWS_KEPT_FREE, 1)
        id_width = max((len(work.task_id) for work in status.work), default=0)
        rows += [self._row(work, id_width, width) for work in sorted(status.work)[:room]]
        if len(status.work) > room:
            rows.append(Text(f"and {len(status.work) - room} more", "dim"))
        for row in rows:  # One that wrapped would not be wiped by the next drawing.
            row.truncate(max(width - 1, 1), overflow="ellipsis")
        return Group(*rows)

    def _heading(self, status: Status) -> Text:
        state = status.state.replace("_", " ").capitalize()
        if status.retry_at:
            state += f", next try in {span(max(status.retry_at - time.monotonic(), 0))}"
        figures = f"{status.completed} completed, {status.failed} failed"
        return Text.assemble(
            (state, f"bold {COLOURS.get(status.state, '')}"),
            f"  {len(status.work)} of {self._agents} agents busy, {figures}",
        )

    def _row(self, work: RunningTask, id_width: int, width: int) -> Text:
        minutes, seconds = divmod(int(time.monotonic() - work.started_at), 60)
        title = Text(_safe(work.title))
        title.truncate(max(width // 3, 20), overflow="ellipsis", pad=True)
        return Text.assemble(
            (f"{work.agent:>3} ", "dim"),
            (_safe(work.task_id).ljust(id_width), "bold"),
            f" {minutes:>3}:{seconds:02} ",
            title,
            (f"  {_safe(self._last_lines.get(work.task_id, ''))}", "dim"),
        )


def _is_in_background() -> bool:
    """As after `&` or `bg`, when drawing would wipe out what is being typed."""
    with suppress(OSError):
        return sys.platform != "win32" and os.tcgetpgrp(sys.stderr.fileno()) != os.getpgrp()
    return False


def _safe(text: str, width: int = WIDEST) -> str:
    return UNSAFE.sub("\ufffd", one_line(text, width))
