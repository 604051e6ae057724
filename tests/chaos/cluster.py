"""The servers of a fault run. It starts each one itself, on loopback, and harms no others."""

import http.client
import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.chaos.clock import Clock
from tests.chaos.faults import Fault
from tests.chaos.relay import Relay
from tests.support.installation import Installation
from tests.support.migrated import ROOT, SQLITE_FILE
from tests.support.services import UNPRIVILEGED, PgBouncer, Postgres, Redis, eventually, free_port

RELEASE = "5913eda"
START_SECONDS = 600
POOL_SIZE = 20
LONGEST_SILENCE = 8
"""Enough for a web process to give up on its database, and a client on its call."""
MAKE_KEYS = """
import json
from workspaces import keys
from workspaces.models import Agent, Member, User, Workspace
workspace = Workspace.objects.create(slug="default", name="Default")
user = User.objects.create(username="ana")
member = Member.objects.create(workspace=workspace, user=user, role="owner")
made = lambda name: Agent.objects.create(workspace=workspace, member=member, name=name)
print(json.dumps({{name: keys.issue(made(name), scope)[1] for name, scope in {scopes}.items()}}))
"""


class Node:
    """One supervised process, with its own clock and its own relays."""

    def __init__(self, folder, arguments, env):
        folder.mkdir()
        self.clock, self.arguments, self.process = Clock(folder / "clock"), arguments, None
        self.site = Installation(folder, command=self.clock.command, **env)
        self.relays = {}

    def revive(self, tree, journal):
        if self.process and self.process.poll() is not None:
            # Only a process that finds no database as it starts may give up.
            if "Error: Cannot use the database" not in (log := self.process.log.read_text()):
                journal.add("exit", log=str(self.process.log), ending=log[-500:])
            self.process = None
        if not self.process:
            self.site.env["PYTHONPATH"] = str(tree)
            self.process = self.site.start(*self.arguments)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


class Cluster(ExitStack):
    """On PostgreSQL: web processes, a worker, beat, PgBouncer and Redis. On SQLite: one process."""

    def start(self, folder, journal, database, plan, tree=ROOT):
        self.folder, self.journal, self.plan, self.tree = folder, journal, plan, tree
        self.site, self.postgres, self._lock = Installation(folder), None, threading.Lock()
        self.nodes, self.webs = {}, {}
        if database == "postgresql":
            self._start_stores()
        for number in range(plan.web_processes if self.postgres else 1):
            port = free_port()
            web = self.webs[port] = self._add_node(f"web{number}", "serve", "--port", str(port))
            web.relays["clients"] = self._relay(port)
        for name in ("worker", "beat") if self.postgres else ():
            self._add_node(name, name)
        self.ports = [web.relays["clients"].port for web in self.webs.values()]

    @property
    def faults(self):
        webs, helpers = [*self.webs.values()], [self.nodes.get(n) for n in ("worker", "beat")]
        everywhere = [
            Fault("web process killed", "processes", partial(self.kill_one, webs)),
            Fault("clients split from a web process", "front", partial(_split, webs, "clients")),
            Fault("a clock steps", "clocks", self.step_a_clock),
        ]
        if not self.postgres:
            return [
                *everywhere,
                Fault("database frozen", "processes", self.lock_sqlite),
                Fault("disk full", "processes", self.fill_the_disk_of_sqlite),
            ]
        return [
            *everywhere,
            Fault("clocks differ", "clocks", self.part_the_clocks),
            Fault("worker killed", "processes", partial(self.kill_one, helpers[:1])),
            Fault("beat killed", "processes", partial(self.kill_one, helpers[1:])),
            Fault("PostgreSQL crashed", "database", self.crash_postgres),
            Fault("database frozen", "database", self.freeze_postgres),
            Fault("disk full", "database", self.fill_the_disk_of_postgres),
            Fault("Redis killed", "Redis", self.kill_redis),
            *(
                Fault(f"{who} split from {what}", f"to {what}", partial(_split, nodes, what))
                for who, nodes in (("web process", webs), ("worker or beat", helpers))
                for what in ("PostgreSQL", "Redis")
            ),
        ]

    def serve(self, scopes, from_release=False):
        """Returns a key of that scope for each agent."""
        self._use(_unpack_release(self.folder / "release") if from_release else self.tree)
        self.site.run("manage", "migrate")
        made = self.site.run("manage", "shell", "-v0", "-c", MAKE_KEYS.format(scopes=scopes))
        self.wait_until_whole()
        return json.loads(made.stdout)

    def keep_running(self):
        """Starts what is missing, as a supervisor would."""
        with self._lock:
            for node in self.nodes.values():
                node.revive(self.site.env["PYTHONPATH"], self.journal)

    def wait_until_whole(self):
        def is_whole():
            self.keep_running()
            time.sleep(0.2)
            return all(map(_is_ready, self.webs))

        eventually(is_whole, START_SECONDS, "the web processes")

    def upgrade(self):
        """Today's processes all start at once on the release's database, and migrate it."""
        for node in self.nodes.values():
            node.site.stop()
            node.process = None
        self._use(self.tree)
        self.wait_until_whole()

    def restore(self, let_work_happen):
        backup, began = self.folder / "backup", time.time()
        self.site.run("backup", str(backup))
        let_work_happen()
        with self._lock:
            for node in self.nodes.values():
                node.kill()
            self._lose_the_database()
            self.site.run("restore", str(backup))
            self.journal.add("restore", backup_began=began, reopened=time.time())
        self.wait_until_whole()

    def kill_one(self, nodes, random):
        with self._lock:
            random.choice(nodes).kill()
        self.wait_until_whole()

    def crash_postgres(self, random):
        """An immediate stop writes no checkpoint, so the start recovers from the log."""
        self.postgres.stop("immediate")
        time.sleep(random.uniform(0, 2))
        self._start_postgres()

    def freeze_postgres(self, random):
        with self.postgres.frozen():
            time.sleep(_a_silence(random))

    def lock_sqlite(self, random):
        with closing(sqlite3.connect(self.folder / "home" / SQLITE_FILE, timeout=120)) as other:
            other.execute("BEGIN EXCLUSIVE")
            time.sleep(_a_silence(random))

    def fill_the_disk_of_sqlite(self, random):
        pid = self.nodes["web0"].process.pid
        _limit_files([pid], 4096)
        time.sleep(random.uniform(1, 3))
        _limit_files([pid], "unlimited")

    def fill_the_disk_of_postgres(self, random):
        """Unable to write its log, it panics, and cannot recover until there is room."""
        with psycopg.connect(self.postgres.url) as connection:
            pids = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
        _limit_files([self.postgres.pid, *pids], 4096, user=UNPRIVILEGED)
        time.sleep(random.uniform(1, 3))
        with suppress(subprocess.CalledProcessError):
            self.postgres.stop("immediate")
        self._start_postgres()

    def kill_redis(self, random):
        self.redis.stop()
        time.sleep(random.uniform(0, 3))
        self.redis.start()

    def part_the_clocks(self, random):
        with self._skewing() as most:
            for web in self.webs.values():
                web.clock.set(random.uniform(-most, most))
            time.sleep(random.uniform(3, 7))

    def step_a_clock(self, random):
        clock = random.choice([*self.webs.values()]).clock
        with self._skewing() as most:
            for direction in random.sample([1, -1, 1, -1], 4):
                clock.set(direction * random.uniform(0, most))
                time.sleep(random.uniform(0.5, 1.5))

    @contextmanager
    def _skewing(self):
        began, most = time.time(), self.plan.clock_error
        yield most
        for web in self.webs.values():
            web.clock.set(0)
        self.journal.add("skew", began=began, ended=time.time(), seconds=2 * most)

    def _start_stores(self):
        self.postgres = Postgres(durable=True)
        self.callback(self.postgres.remove)
        self._lose_the_database()
        self.pooler = self.enter_context(closing(PgBouncer(self.postgres.url, POOL_SIZE)))
        self.redis = Redis()
        self.callback(lambda: self.redis.stop())

    def _start_postgres(self):
        def has_started():
            with suppress(subprocess.CalledProcessError):  # Its last processes may still be dying.
                self.postgres.start()
                return True
            return time.sleep(0.5)

        eventually(has_started, START_SECONDS, "PostgreSQL")
        self.wait_until_whole()

    def _add_node(self, name, *arguments):
        env, relays = {"DIBS_HOME": str(self.folder / "home")}, {}
        if self.postgres:
            relays["PostgreSQL"] = self._relay(self.postgres.port)
            relays["Redis"] = self._relay(self.redis.port)
            env["DIBS_DATABASE_URL"] = _database_at(relays["PostgreSQL"].port)
            env["DIBS_REDIS_URL"] = f"redis://127.0.0.1:{relays['Redis'].port}/0"
        node = self.nodes[name] = Node(self.folder / name, arguments, env)
        node.relays |= relays
        self.callback(node.kill)
        return node

    def _relay(self, port):
        return self.enter_context(closing(Relay(port)))

    def _use(self, tree):
        """The release could not work behind PgBouncer."""
        self.site.env["PYTHONPATH"] = str(tree)
        if self.postgres:
            port = urlsplit(self.pooler.url if tree == self.tree else self.postgres.url).port
            self.site.env["DIBS_DATABASE_URL"] = _database_at(port)
            for node in self.nodes.values():
                node.relays["PostgreSQL"].point_at(port)

    def _lose_the_database(self):
        for file in self.folder.glob(f"home/{SQLITE_FILE}*"):
            file.unlink()
        if self.postgres:
            with psycopg.connect(self.postgres.url, autocommit=True) as server:
                server.execute("DROP DATABASE IF EXISTS dibs WITH (FORCE)")
                server.execute("CREATE DATABASE dibs")


def has_release():
    asked = subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True)
    return asked.returncode == 0


def _unpack_release(folder):
    archive = Path(f"{folder}.zip")
    subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def _database_at(port):
    return f"postgresql://dibs@127.0.0.1:{port}/dibs"


def _split(nodes, other_side, random):
    random.choice(nodes).relays[other_side].split(_a_silence(random), random.random() < 0.5)


def _a_silence(random):
    return random.triangular(0.5, LONGEST_SILENCE, 1)


def _limit_files(pids, size, user=None):
    """No write past that many bytes of any file succeeds. Only its own user may limit a process."""
    for pid in pids:
        command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
        done = subprocess.run(command, user=user, cwd=os.sep, capture_output=True, text=True)
        assert done.returncode == 0 or pid != pids[0], done.stderr


def _is_ready(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
