"""The servers of a fault run. It starts each one itself, on loopback, and harms no others."""

import http.client
import json
import time
from contextlib import ExitStack, closing

from tests.support.installation import Installation
from tests.support.services import Postgres, Redis, eventually, free_port

START_SECONDS = 240
MAKE_KEYS = """
import json
from workspaces import keys
from workspaces.models import Agent, Member, User, Workspace
workspace = Workspace.objects.create(slug="default", name="Default")
user = User.objects.create(username="ana")
member = Member.objects.create(workspace=workspace, user=user, role="owner")
agents = [Agent.objects.create(workspace=workspace, member=member, name=name) for name in {names}]
print(json.dumps({{agent.name: keys.issue(agent, "manage")[1] for agent in agents}}))
"""


class Cluster(ExitStack):
    """On PostgreSQL: web processes, a worker, beat and Redis. On SQLite: one `dibs serve`."""

    def start(self, folder, database, web_processes):
        self.faults = {"web process killed": self.kill_web}
        env = {}
        if database == "postgresql":
            self.postgres = Postgres(durable=True)
            self.callback(self.postgres.remove)
            self.redis = Redis()
            self.callback(self.redis.stop)
            env = {"DIBS_DATABASE_URL": self.postgres.url, "DIBS_REDIS_URL": self.redis.url}
            self.faults |= {
                "worker killed": lambda random: self._kill("worker"),
                "beat killed": lambda random: self._kill("beat"),
                "PostgreSQL crashed": self.crash_postgres,
                "Redis killed": self.kill_redis,
            }
        self.site = Installation(folder, **env)
        self.callback(self.site.stop)
        self.ports = [free_port() for _ in range(web_processes if env else 1)]
        self.commands = {port: ("serve", "--port", str(port)) for port in self.ports}
        if env:
            self.commands |= {"worker": ("worker",), "beat": ("beat",)}
        self.running = {}

    def serve(self, agent_names):
        """Returns a key for each agent."""
        self.site.run("manage", "migrate")
        made = self.site.run("manage", "shell", "-v0", "-c", MAKE_KEYS.format(names=agent_names))
        self.wait_until_whole()
        return json.loads(made.stdout)

    def wait_until_whole(self):
        eventually(self._is_whole, START_SECONDS, "the web processes")

    def kill_web(self, random):
        self._kill(random.choice(self.ports))

    def crash_postgres(self, random):
        """An immediate stop writes no checkpoint, so the start recovers from the log."""
        self.postgres.stop("immediate")
        time.sleep(random.uniform(0, 2))
        self.postgres.start()

    def kill_redis(self, random):
        self.redis.stop()
        time.sleep(random.uniform(0, 3))
        self.redis.start()

    def _kill(self, name):
        process = self.running.pop(name)
        process.kill()
        process.wait()

    def _is_whole(self):
        """Starts what is missing, as a supervisor would."""
        for name, command in self.commands.items():
            process = self.running.get(name)
            if process and process.poll() is not None:
                # Only a process that finds no database as it starts may give up.
                assert "Error: Cannot use the database" in (log := process.log.read_text()), log
            if process is None or process.returncode is not None:
                self.running[name] = self.site.start(*command)
        time.sleep(0.1)
        return all(map(_is_ready, self.ports))


def _is_ready(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
