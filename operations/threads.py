"""Database work from async code."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from django.db import close_old_connections

T = TypeVar("T")
THREADS = 8

_executor = ThreadPoolExecutor(THREADS, thread_name_prefix="dibs-async")


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a thread, then return its connection to the pool."""

    def call() -> T:
        try:
            return function(*arguments)
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_executor, copy_context().run, call)
