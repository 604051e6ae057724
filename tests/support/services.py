"""Throw-away PostgreSQL and Redis servers on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60, what="the condition"):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return found


def accepts_connections(port):
    try:
        socket.create_connection(("127.0.0.1", port), timeout=1).close()
    except OSError:
        return False
    return True


def postgres_folder():
    """Debian keeps the server's programs off the PATH."""
    found = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3])
    )
    initdb = found[-1] if found else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    def __init__(self, durable=False):
        self.programs = postgres_folder()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="dibs-postgres-"))
        self.url = f"postgresql://dibs@127.0.0.1:{self.port}/postgres"
        self.options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self.options += " -c max_connections=200" + ("" if durable else " -c fsync=off")
        if UNPRIVILEGED:
            shutil.chown(self.folder, UNPRIVILEGED)
        self._run("initdb", "-U", "dibs", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", self.options)

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    @property
    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    @contextmanager
    def frozen(self):
        """Every connection stays open, new ones are accepted, and nothing answers."""
        pids = [self.pid]

        def tell(number):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        try:
            with psycopg.connect(self.url) as connection:
                tell(signal.SIGSTOP)
                pids += [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
            tell(signal.SIGSTOP)
            yield
        finally:
            tell(signal.SIGCONT)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=UNPRIVILEGED, cwd="/", stdout=subprocess.DEVNULL)


def new_database(server_url, copy_of="template1"):
    """The URL of a new database on that server: empty, or a copy of the one named."""
    name = f"dibs_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of}")
    return f"{server_url.rpartition('/')[0]}/{name}"


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class PgBouncer:
    """In transaction mode, before one database. Transactions take its connections in turn."""

    def __init__(self, database_url, pool_size):
        self.folder = Path(tempfile.mkdtemp(prefix="dibs-pgbouncer-"))
        self.folder.chmod(0o755)
        port, behind = free_port(), urlsplit(database_url)
        self.url = f"postgresql://dibs@127.0.0.1:{port}{behind.path}"
        (self.folder / "users").write_text('"dibs" ""')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={behind.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
            f"default_pool_size = {pool_size}\nserver_round_robin = 1\nserver_login_retry = 1\n"
        )
        self.process = subprocess.Popen(
            [pgbouncer_program(), "--quiet", "ini"], cwd=self.folder, user=UNPRIVILEGED
        )
        eventually(lambda: accepts_connections(port), what="PgBouncer")

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            command, cwd=tempfile.gettempdir(), stdout=subprocess.DEVNULL
        )
        eventually(lambda: accepts_connections(self.port), what="Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
