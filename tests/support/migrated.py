"""Empty, migrated databases. `dibs manage migrate` runs once, and the others are copies."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import django
import psycopg

from dibs.files import FileLock
from tests.support.installation import Installation
from tests.support.services import new_database

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".pytest_cache/migrated"
SQLITE_FILE = "dibs.sqlite3"


def copy_sqlite(home):
    """Put the database into that DIBS_HOME."""
    template = CACHE / f"{_template_name()}.sqlite3"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(str(CACHE / "lock"), wait=120):  # Parallel workers wait for the first.
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                Installation(folder).run("manage", "migrate")
                Path(folder, "home", SQLITE_FILE).replace(template)
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copy(template, home / SQLITE_FILE)


def copy_postgres(server_url):
    """The URL of a new database on that server."""
    template = _template_name()
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute("SELECT pg_advisory_lock(1)")  # Parallel workers share the server.
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [template]).rowcount:
            url = new_database(server_url)
            with tempfile.TemporaryDirectory() as folder:
                Installation(folder, url).run("manage", "migrate")
            server.execute(f"ALTER DATABASE {url.rpartition('/')[2]} RENAME TO {template}")
    return new_database(server_url, template)


def _template_name():
    """It changes with any migration, so a template left by an earlier run is never stale."""
    digest = hashlib.sha256(django.__version__.encode())
    for pattern in ("[a-z]*/migrations/*.py", "[a-z]*/*/migrations/*.py"):
        for path in sorted(ROOT.glob(pattern)):
            digest.update(path.name.encode() + path.read_bytes())
    return f"migrated_{digest.hexdigest()[:16]}"
