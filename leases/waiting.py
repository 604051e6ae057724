"""Waiting for work without a thread or a connection each.

One watcher per process looks at the pool four times a second while anyone waits, and wakes one
waiter for each free task. Looking, rather than listening for news, covers every way that a task
becomes free: other processes, expiries, the end of a cool-down, a raised budget and a new day.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone

from holds.costs import budgets
from holds.holder import Holder
from holds.models import Hold
from inbox import pool
from inbox.api.inbox import pool_filter
from inbox.availability import ANYONE, CAUSES, RESERVED, Taker, is_free
from inbox.models import Source, Task
from leases import picking
from leases.api.leases import claim_next_task
from operations.operation import Arguments, Operation
from operations.refusal import Refusal
from operations.runner import validated
from operations.threads import in_thread
from workspaces import keys
from workspaces.actors import Actor
from workspaces.models import Agent

LOOK_EVERY_SECONDS = 0.25
LOOK_AGAIN_SECONDS = 0.01
HEAD_START_SECONDS = 0.25
"""How long a woken caller has to take its task, before the next is woken for it too."""


@dataclass(eq=False)
class Waiter:
    agent: Agent
    filters: list[pool.Filter]
    passed_over: dict[str, datetime]
    """The tasks that it will not be given, and until when."""
    session_id: str = ""
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    has_tried: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self) -> None:
        self.waiters: list[Waiter] = []
        self.stopping = False
        """Set when the server shuts down: every waiter gets its empty answer at once."""
        self._loop: asyncio.Task[None] | None = None

    def stop_on_signals(self) -> None:
        """Call once the server has set its own handlers. It tells the application of a shutdown
        only after the last request has ended, which is too late for those that wait."""

        def stop(servers_own: Callable[..., Any], *arguments: Any) -> None:
            self.stopping = True
            servers_own(*arguments)

        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, partial(stop, handler))

    async def wait(self, waiter: Waiter, seconds: float) -> bool:
        """True when a task may be free for the waiter; False when its time is up."""
        self.waiters.append(waiter)
        if self._loop is None or self._loop.done():
            self._loop = asyncio.create_task(self._watch())
        try:
            await asyncio.wait_for(waiter.woken.wait(), seconds)
        except TimeoutError:
            return False
        finally:
            self.waiters.remove(waiter)
        return not self.stopping

    async def _watch(self) -> None:
        woke_any = False
        while self.waiters:
            # A woken caller may be refused, at its cap for one, and leave the task to the next.
            await asyncio.sleep(LOOK_AGAIN_SECONDS if woke_any else LOOK_EVERY_SECONDS)
            try:
                woke_any = await self._wake(list(self.waiters))
            except Refusal:
                woke_any = False
                for waiter in self.waiters:  # each one's own attempt tells it of the outage
                    waiter.woken.set()

    async def _wake(self, waiters: list[Waiter]) -> bool:
        due = waiters if self.stopping else await in_thread(worth_waking, waiters)
        for waiter in due:
            waiter.woken.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(HEAD_START_SECONDS):
                for waiter in due:
                    await waiter.has_tried.wait()
        return bool(due)


watcher = Watcher()


async def wait_for_work(
    op: Operation,
    given: Arguments,
    output: Any,
    authorization: str,
    perform: Callable[[Operation, Actor, Arguments], Any],
) -> Any:
    """Takes over a REST or MCP call with its first output, and gives its last.

    A claim_next_task that found nothing is performed again until it finds work or its
    `wait_seconds` are over. Cancel this when the caller goes away, and it is granted nothing.
    """
    if op is not claim_next_task or not given.get("wait_seconds"):
        return output
    # A key may be revoked during a wait, so each step reads it afresh.
    find_actor = partial(keys.authenticate, authorization)
    started = time.monotonic()
    while output["lease"] is None and not watcher.stopping:
        seconds, waiter = await in_thread(_as_waiter, find_actor, given)
        left = started + seconds - time.monotonic()
        if waiter is None or left <= 0 or not await watcher.wait(waiter, left):
            break
        try:
            output = await in_thread(lambda: perform(op, find_actor(), given))
        finally:
            waiter.has_tried.set()
    if output["lease"] is None and not watcher.stopping:
        actor = await in_thread(find_actor)
        if budgets.any_is_spent(actor.workspace, timezone.now()):
            # Only a call that does not wait is told when a budget is why there is nothing.
            return await in_thread(perform, op, actor, {**given, "wait_seconds": 0})
    return output


def worth_waking(waiters: list[Waiter]) -> list[Waiter]:
    """For each free task, the waiter that has waited longest among those who may have it."""
    chosen = _share_out(waiters)
    # A task that arrived between two filters' queries was hidden from those who waited longer.
    if chosen and any(waiter.filters != waiters[0].filters for waiter in waiters):
        chosen = {task: waiter for task, waiter in _share_out(waiters).items() if task in chosen}
    return list(chosen.values())


def _share_out(waiters: list[Waiter]) -> dict[tuple[int, str], Waiter]:
    now = timezone.now()
    enough = len(waiters) + max((len(waiter.passed_over) for waiter in waiters), default=0)
    with_own_work = _agents_with_work(waiters, now)
    overruns = list(budgets.overruns_in({waiter.agent.workspace for waiter in waiters}, now))
    reservers = set(Hold.objects.reserving(now).values_list("agent", "session_id"))
    offers: dict[tuple[int, pool.Filter, Taker], list[str]] = {}
    chosen: dict[tuple[int, str], Waiter] = {}
    for waiter in waiters:
        workspace, spent = waiter.agent.workspace, budgets.binding(overruns, waiter.agent)
        taker = Taker(waiter.agent.pk, waiter.session_id)
        source = waiter.filters[0].source
        spent = budgets.Spent() if source == Source.MERGE else spent
        if taker not in reservers and source != Source.REVIEW:
            taker = ANYONE  # These share one list.
        for wanted in waiter.filters:
            has_none = wanted.agent_id and wanted.agent_id not in with_own_work
            if has_none or spent.stops(wanted.project_id):
                continue
            if (place := (workspace.pk, wanted, taker)) not in offers:
                tasks = pool.ranked(workspace, wanted, now, taker=taker)
                tasks = tasks.exclude(project__in=spent.projects)
                offers[place] = list(tasks.values_list("task_id", flat=True)[:enough])
            free = (
                task_id
                for task_id in offers[place]
                if (workspace.pk, task_id) not in chosen
                and waiter.passed_over.get(task_id, now) <= now
            )
            if task_id := next(free, None):
                chosen[workspace.pk, task_id] = waiter
                break
    return chosen


def _agents_with_work(waiters: list[Waiter], now: datetime) -> set[int | None]:
    """One query in place of one for each waiting agent, few of which have work of their own."""
    agents = {wanted.agent_id for waiter in waiters for wanted in waiter.filters} - {None}
    own = Task.objects.filter(is_free(now, CAUSES - {RESERVED}), agent__in=agents)
    return set(own.values_list("agent", flat=True).distinct())


def _as_waiter(find_actor: Callable[[], Actor], given: Any) -> tuple[float, Waiter | None]:
    arguments = validated(claim_next_task, given)
    if not arguments.get("wait_seconds"):
        return 0, None
    actor = find_actor()
    holder = Holder.of(actor, arguments)
    places = picking.places_to_look(
        pool_filter(actor, arguments), holder, arguments.get("assigned", "")
    )
    passed_over = picking.passed_over(holder, timezone.now())
    return arguments["wait_seconds"], Waiter(holder.agent, places, passed_over, holder.session_id)
