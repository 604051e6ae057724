"""Database work from async code."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from typing import Any, TypeVar

from django.db import close_old_connections

from operations.outages import refusing_outages

T = TypeVar("T")


class Lane:
    """Threads for one kind of work, which queues for them in order of arrival."""

    def __init__(
        self, name: str, threads: int, permit: AbstractContextManager[Any] | None = None
    ) -> None:
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix=f"dibs-{name}")
        self._permit = permit or nullcontext()
        self.length = 0
        """The calls that are running or waiting."""

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function in a thread, then return its connection. An outage is a `Refusal`."""

        def call() -> T:
            with self._permit, refusing_outages():
                try:
                    return function(*arguments)
                finally:
                    close_old_connections()

        loop = asyncio.get_running_loop()
        self.length += 1
        try:
            return await loop.run_in_executor(self._executor, copy_context().run, call)
        finally:
            self.length -= 1


in_thread = Lane("async", 8).run
