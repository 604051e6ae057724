"""Settings for tests. DIBS_TEST_DATABASE=postgresql starts a throw-away PostgreSQL."""

import atexit
import gc
import os
import shutil
import tempfile

from tests.support import services

# Importing makes little garbage, and looking for it every 700 objects is a tenth of a test.
gc.set_threshold(50_000)

for name in [name for name in os.environ if name.startswith("DIBS_")]:
    if not name.startswith("DIBS_TEST_"):
        del os.environ[name]

os.environ["DIBS_HOME"] = tempfile.mkdtemp(prefix="dibs-tests-")
atexit.register(shutil.rmtree, os.environ["DIBS_HOME"], ignore_errors=True)

WANTS_POSTGRES = os.environ.get("DIBS_TEST_DATABASE") == "postgresql"
# Parallel workers inherit the variable, and so share the server that their parent started.
if WANTS_POSTGRES and "DIBS_TEST_POSTGRES_URL" not in os.environ and services.postgres_folder():
    postgres = services.Postgres()
    atexit.register(postgres.remove)
    os.environ["DIBS_TEST_POSTGRES_URL"] = postgres.url
POSTGRES_URL = os.environ.get("DIBS_TEST_POSTGRES_URL", "") if WANTS_POSTGRES else ""
os.environ["DIBS_DATABASE_URL"] = POSTGRES_URL

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, INSTALLED_APPS  # noqa: E402

INSTALLED_APPS += ["tests.support"]  # for its `flush`
if not POSTGRES_URL:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 2000
# Its lock on the key's row must not be what a staged race waits for.
DIBS_RATE_LIMIT = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
# Playwright keeps an event loop in the test's own thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
