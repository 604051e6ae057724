"""A run: agents work while faults strike; then the inbox is worked off and the end state read."""

import threading
import time
from collections import defaultdict
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from random import Random

from tests.chaos.agents import SHORTEST_TTL, Agent, Lore, unique
from tests.chaos.caller import PATIENCE_SECONDS, Caller, Mishaps
from tests.chaos.cluster import Cluster
from tests.chaos.faults import ALONE, Fault, schedule
from tests.chaos.history import Journal, name_of
from tests.chaos.shop import RUNNERS, Shop
from tests.support.migrated import ROOT
from tests.support.services import eventually

READERS = 4
ATTEMPT_FIELDS = ("kind", "generation", "agent", "note", "usage", "started_at", "ended_at")


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    agents: int = 50
    operations: int = 200_000
    faults: int = 1_000
    """0 is each kind once."""
    ttl_seconds: int = 20
    web_processes: int = 3

    @property
    def names(self):
        return [f"agent{number}" for number in range(self.agents)]

    @property
    def scopes(self):
        return dict.fromkeys([*self.names, "lead"], "manage") | dict.fromkeys(RUNNERS, "work")

    @property
    def clock_error(self):
        """Either way, so two clocks can differ by more than a lease lasts."""
        return 0.75 * self.ttl_seconds


class Crowd:
    """The agents of the project WEB, which has no repository. The seed fixes their dice."""

    def __init__(self, plan, keys, ports, journal):
        self.plan, self.journal, self.mishaps, self.lore = plan, journal, Mishaps(), Lore()
        self.agents = []
        for number, name in enumerate(plan.names):
            dice, uses_mcp = Random(f"{plan.seed} {name}"), number % 10 == 1
            caller = Caller(name, keys[name], ports, journal, self.mishaps, dice, uses_mcp)
            roles = {"follows_feed": number % 5 == 0, "is_treasurer": number == 0}
            self.agents.append(Agent(caller, self.lore, plan.ttl_seconds, **roles))
        self.first = self.agents[0].caller

    @property
    def faults(self):
        return [
            Fault("replies dropped", "clients", partial(self.suffer, "dropped reply", 10)),
            Fault("agents frozen", "clients", partial(self.suffer, "frozen agent", 3)),
        ]

    def suffer(self, mishap, times, random):
        suffered = self.mishaps.suffered
        enough = suffered[mishap] + times
        self.mishaps.order(mishap, times)
        eventually(lambda: suffered[mishap] >= enough, PATIENCE_SECONDS, mishap)

    def begin(self):
        self.first.call("create_project", key="WEB", name="Web")

    def use_todays_features(self, manager):
        manager.read("update_project", review_unblocks=True)
        self.lore.is_upgraded = True

    def lift_budgets(self):
        for agent in self.agents:
            for scope in agent.scopes:
                agent.set_budget(scope, None)

    def see_background_work_return(self, keep_running):
        """Nobody may take this task, so only beat and a worker can record its lease's expiry."""
        issue = self.first.call("create_issue", title=unique(), assignee="any_agent").reply
        task_id = f"bug:{issue['ref']}"
        self.first.call("claim_task", task_id=task_id, session_id="s", ttl_seconds=SHORTEST_TTL)

        def is_recorded():
            keep_running()
            time.sleep(0.5)
            return self.first.read("list_log", action="lease.expired", target=task_id)["items"]

        eventually(is_recorded, 300, "an expiry to be recorded in the background")

    def settle(self):
        """Work off the inbox, and read the end state into the history."""
        self.lift_budgets()
        for agent in self.agents:
            agent.release_unseen_claims()
        # Every lease left behind has expired by then, so its task must be on offer.
        deadline = time.time() + self.plan.ttl_seconds + self.plan.clock_error
        while time.time() < deadline and self.first.read("list_holds", project="WEB")["leases"]:
            time.sleep(0.25)
        self._requeue_what_crashed_three_holders()
        for _ in range(self.journal.counts["call"]):
            if not self.agents[0].finish_the_next_task():
                break
        for agent in filter(lambda agent: agent.follows_feed, self.agents):
            eventually(lambda agent=agent: not agent.follow_feed(), 300, "the feed's end")
        self._read_the_end_state()

    def close(self):
        for agent in self.agents:
            agent.caller.is_dismissed = True
            agent.caller.close()

    def _requeue_what_crashed_three_holders(self):
        """The promise lets these, and only these, wait for longer than a run lasts."""
        for issue in [*self.first.read_all("list_issues", status="open")]:
            task = self.first.read("get_task", task_id=f"bug:{issue['ref']}")["task"]
            leases = [past["state"] for past in task["attempts"] if past["kind"] == "lease"]
            if leases[-3:] == ["expired"] * 3:
                self.first.call("requeue_task", task_id=task["task_id"])

    def _read_the_end_state(self):
        changes = self.first.read_all("whats_changed_since", "changes", consumer="afterwards")
        self.journal.add("feed", changes=[*map(name_of, changes)])
        self.journal.add("costs", **self.first.read("get_costs", project="WEB", limit=1)["totals"])
        names = ("ref", "title", "status")
        issues = [{n: issue[n] for n in names} for issue in self.first.read_all("list_issues")]
        readers = self.agents[:READERS]
        shares = [(each.caller, issues[n :: len(readers)]) for n, each in enumerate(readers)]
        for reading in [_in_a_thread(self._read_issues, *share) for share in shares]:
            reading.result()

    def _read_issues(self, caller, issues):
        for issue in issues:
            task = caller.read("get_task", task_id=f"bug:{issue['ref']}")["task"]
            thread = task["comments"]
            if task["comment_count"] > len(thread):
                thread = caller.read_all("list_comments", target=issue["ref"])
            attempts = [{name: past[name] for name in ATTEMPT_FIELDS} for past in task["attempts"]]
            comments = [comment["text"] for comment in thread]
            self.journal.add("issue", **issue, attempts=attempts, comments=comments)


class Run(ExitStack):
    """Servers, agents and the shop in one folder. `tree` has the code that is on trial."""

    def __init__(self, folder, database, plan, tree=ROOT, tell=lambda text: None):
        super().__init__()
        self.folder, self.database, self.plan, self.tree = folder, database, plan, tree
        self.tell, self._is_over, self._due = tell, threading.Event(), {}

    def start(self, from_release):
        plan, journal = self.plan, self.enter_context(closing(Journal(self.folder)))
        self.journal, self.cluster = journal, self.enter_context(Cluster())
        self.cluster.start(self.folder, journal, self.database, plan, self.tree)
        keys, ports = self.cluster.serve(plan.scopes, from_release), self.cluster.ports
        self.crowd = self.enter_context(closing(Crowd(plan, keys, ports, journal)))
        self.crowd.lore.is_upgraded = not from_release
        self.crowd.begin()
        lead = Caller("lead", keys["lead"], ports, journal, Mishaps(), Random(plan.seed))
        self.callback(lead.close)
        self.callback(setattr, lead, "is_dismissed", True)
        self.shop = self.enter_context(
            Shop(self.folder, lead, keys, plan.ttl_seconds // 2 + 3, self.tree)
        )
        self.callback(self._is_over.set)

    @property
    def operations(self):
        return self.journal.counts["call"]

    def work_under_faults(self):
        """The seed fixes the order of faults in each lane. Timing is the machine's."""
        plan, kinds = self.plan, [*self.cluster.faults, *self.shop.faults, *self.crowd.faults]
        upgrade, restore = (
            Fault("upgrade", ALONE, self._upgrade),
            Fault("restore", ALONE, self.restore),
        )
        faults = schedule(kinds, upgrade, restore, plan.faults or len(kinds) + 2, Random(plan.seed))
        # The release has a share of the run to itself. Then faults are evenly spread.
        first = max(100, plan.operations // 50)
        due = [
            (first + (plan.operations - first) * n // len(faults), f) for n, f in enumerate(faults)
        ]
        working = [_in_a_thread(self._work, agent) for agent in self.crowd.agents]
        for _, phase in groupby(due, key=lambda each: each[1].lane == ALONE):
            lanes = defaultdict(list)
            for count, fault in phase:
                lanes[fault.lane].append((count, fault))
            _await([_in_a_thread(self._strike_in_turn, *lane) for lane in lanes.items()], working)
        _await([_in_a_thread(self._reach, plan.operations)], working)
        self._is_over.set()
        _await(working)
        self.journal.add("calm", at=time.time())
        self.cluster.wait_until_whole()
        self.crowd.lift_budgets()

    def restore(self, random):
        def let_work_happen():
            self.shop.stock_up()
            self._reach(self.operations + 3 * self.plan.agents)

        self.shop.stock_up()
        self.cluster.restore(let_work_happen)

    def _upgrade(self, random):
        self.cluster.upgrade()
        self.crowd.use_todays_features(self.shop.lead)
        self.shop.open()

    def _work(self, agent):
        while not self._is_over.is_set():
            agent.step()
            # Agents that are far ahead of the faults leave the processor to those.
            if self.operations > min(self._due.copy().values(), default=self.operations):
                self._is_over.wait(agent.random.uniform(0, self.plan.agents / 10))

    def _strike_in_turn(self, lane, faults):
        for count, fault in faults:
            self._due[lane] = count + self.plan.operations // 50
            self._reach(count)
            self.journal.add("fault", name=fault.name, at=time.time())
            self.tell(
                f"fault {self.journal.counts['fault']} at operation {self.operations}: {fault.name}"
            )
            fault.strike(Random(f"{self.plan.seed} {count}"))
        del self._due[lane]

    def _reach(self, count):
        seen, seen_at = self.operations, time.monotonic()
        while self.operations < count:
            assert not self._is_over.wait(0.1), "The run is over"
            if self.operations != seen:
                seen, seen_at = self.operations, time.monotonic()
            assert time.monotonic() < seen_at + PATIENCE_SECONDS, f"Stalled at operation {seen}"


def _in_a_thread(job, *arguments):
    """A daemon, so that a run which has failed does not wait for it."""
    future, job = Future(), partial(job, *arguments)

    def work():
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _await(futures, watched=()):
    """Raises at once what any of either raises."""
    while True:
        done, _ = wait([*futures, *watched], 0.2, FIRST_EXCEPTION)
        for future in done:
            future.result()
        if done.issuperset(futures):
            return
