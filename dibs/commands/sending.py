"""Sends files to the server behind one progress bar, which follows them until they are stored."""

import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import click

from dibs.client import Client, DibsError
from dibs.client.base import new_request_id

POLL_SECONDS = 0.25
# Storing takes longer than sending, on all but the slowest networks.
SENDING_SHARE = 0.2


class Uploader:
    def __init__(self, client: Client, files: list[Path], *, quiet: bool) -> None:
        self._client = client
        self._sizes = {file: file.stat().st_size + 1 if file.is_file() else 100 for file in files}
        self._bar: Any = click.progressbar(
            length=sum(self._sizes.values()),
            item_show_func=lambda stage: stage,
            show_eta=False,
            file=sys.stderr,
            hidden=quiet or not sys.stderr.isatty(),
        )
        self._finished = 0

    def __enter__(self) -> "Uploader":
        self._bar.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._bar.__exit__(*exception)

    def send(self, operation: str, path: Path, arguments: dict[str, Any]) -> Any:
        with opened(path) as file, self._following(path, arguments["project"]) as name:
            size = file.seek(0, 2)

            def on_sent(sent: int) -> None:
                self._show(path, SENDING_SHARE * sent / size, "sending")

            reply = self._client.upload(operation, file, on_sent, **arguments, progress=name)
        self._show(path, 1, "done")
        self._finished += self._sizes[path]
        return reply

    @contextmanager
    def _following(self, path: Path, project: str) -> Iterator[str | None]:
        """Gives the name under which the server tells how far it has got, if anyone is watching."""
        if self._bar.hidden:
            yield None
            return
        name, done = new_request_id(), threading.Event()

        def poll() -> None:
            with self._client.with_limits(timeout=2, retries=0) as client:
                while not done.wait(POLL_SECONDS):
                    with suppress(DibsError):
                        now = client.call("get_progress", project=project, progress=name)
                        stored = now["done"] / now["total"] if now["total"] else 0
                        share = SENDING_SHARE + (1 - SENDING_SHARE) * stored
                        self._show(path, share, f"{now['stage']}: {now['done']:,} records")

        poller = threading.Thread(target=poll, daemon=True)
        poller.start()
        try:
            yield name
        finally:
            done.set()
            poller.join()

    def _show(self, path: Path, share: float, stage: str) -> None:
        position = self._finished + int(self._sizes[path] * share)
        self._bar.update(max(position - self._bar.pos, 0), stage)
        self._bar.render_progress()


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file that can be sent again on a retry, also when it is a pipe or `-`."""
    try:
        source = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise DibsError(f"Cannot read {path}: {error.strerror}.") from None
    with source:
        if source.seekable():
            yield source
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy
