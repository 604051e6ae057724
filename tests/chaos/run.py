"""A run: agents work while faults strike; then the inbox is worked off and the end state read."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from tests.chaos.agents import SHORTEST_TTL, Agent, unique
from tests.chaos.caller import Caller, Mishaps
from tests.chaos.history import History
from tests.support.services import eventually

STALL_SECONDS = 300
MISHAPS = {"replies dropped": ("dropped reply", 10), "agents frozen": ("frozen agent", 3)}


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    agents: int = 50
    operations: int = 20_000
    faults: int = 100
    ttl_seconds: int = 20
    web_processes: int = 3

    @property
    def names(self):
        return [f"agent{number}" for number in range(self.agents)]


class Run:
    """The seed fixes the order of faults and each agent's dice. Timing is the machine's."""

    def __init__(self, plan, keys, ports):
        self.plan, self.random = plan, Random(plan.seed)
        self.history, self.mishaps, self.struck = History(), Mishaps(), Counter()
        self.callers, self.agents, open_issues = [], [], {}
        for number, (name, key) in enumerate(keys.items()):
            dice, uses_mcp = Random(f"{plan.seed} {name}"), number % 10 == 1
            caller = Caller(name, key, ports, self.history, self.mishaps, dice, uses_mcp)
            self.callers.append(caller)
            self.agents.append(Agent(caller, open_issues, plan.ttl_seconds, number % 5 == 0))
        self.call = self.callers[0].call

    def work_under(self, server_faults, recover, tell=lambda text: None):
        """Faults come evenly spread over the operations, each kind in turn."""
        kinds = [*server_faults, *MISHAPS]
        schedule = list(islice(cycle(kinds), self.plan.faults))
        self.random.shuffle(schedule)
        self.call("create_project", key="WEB", name="Web")
        done = threading.Event()

        def work(agent):
            while not done.is_set():
                agent.step()

        def wait_for(count):
            def reached():
                for stopped in filter(lambda future: future.done(), working):
                    stopped.result()
                return len(self.history.calls) >= count

            eventually(reached, STALL_SECONDS, f"operation {count}")

        with ThreadPoolExecutor(len(self.agents)) as threads:
            working = [threads.submit(work, agent) for agent in self.agents]
            try:
                gap = self.plan.operations // (len(schedule) + 1)
                for number, kind in enumerate(schedule, 1):
                    wait_for(number * gap)
                    tell(f"fault {number} at operation {len(self.history.calls)}: {kind}")
                    if kind in MISHAPS:
                        self.mishaps.order(*MISHAPS[kind])
                    else:
                        server_faults[kind](self.random)
                        recover()
                    self.struck[kind] += 1
                wait_for(self.plan.operations)
            finally:
                done.set()
        for future in working:
            future.result()
        self.operations = len(self.history.calls)
        self.mishaps.pending.clear()

    def see_background_work_return(self):
        """Nobody may take this task, so only beat and a worker can record its lease's expiry."""
        issue = self.call("create_issue", title=unique(), assignee="any_agent").reply
        task_id = f"bug:{issue['ref']}"
        self.call("claim_task", task_id=task_id, session_id="s", ttl_seconds=SHORTEST_TTL)

        def is_recorded():
            time.sleep(0.5)
            return self.call("list_log", action="lease.expired", target=task_id).reply["items"]

        eventually(is_recorded, STALL_SECONDS, "an expiry to be recorded in the background")

    def settle(self):
        """Work off the inbox, and read the end state into the history."""
        for agent in self.agents:
            agent.release_unseen_claims()
        # Every lease left behind has expired by then, so its task must be on offer.
        deadline = time.time() + self.plan.ttl_seconds
        while time.time() < deadline and self.call("list_holds").reply["leases"]:
            time.sleep(0.25)
        self._requeue_what_crashed_three_holders()
        for _ in range(2 * len(self.history.of("create_issue"))):
            if not self.agents[0].finish_the_next_task():
                break
        for agent in filter(lambda agent: agent.followed is not None, self.agents):
            eventually(lambda agent=agent: not agent.follow_feed(), STALL_SECONDS, "the feed's end")
        history = self.history
        history.issues = self._all("list_issues", "items")
        changes = self._all("whats_changed_since", "changes", consumer="afterwards")
        history.feed = [change["ref"] for change in changes]
        for issue in history.issues:
            task = self.call("get_task", task_id=f"bug:{issue['ref']}").reply["task"]
            history.attempts[issue["ref"]] = task["attempts"]
        for caller in self.callers:
            caller.close()

    def _requeue_what_crashed_three_holders(self):
        """The promise lets these, and only these, wait for longer than a run lasts."""
        for issue in self._all("list_issues", "items", status="open"):
            task = self.call("get_task", task_id=f"bug:{issue['ref']}").reply["task"]
            leases = [past["state"] for past in task["attempts"] if past["kind"] == "lease"]
            if leases[-3:] == ["expired"] * 3:
                self.call("requeue_task", task_id=task["task_id"])

    def _all(self, operation, rows, **arguments):
        found = []
        for _ in range(len(self.history.calls)):
            page = self.call(operation, limit=100, **arguments).reply
            found += page[rows]
            if not page.get("has_more", page["next_cursor"]):
                return found
            arguments["cursor"] = page["next_cursor"]
        raise AssertionError(f"{operation} has no last page")
