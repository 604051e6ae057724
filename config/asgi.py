"""The one entry for HTTP."""

import gc
import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup(set_prefix=False)

# These need the apps loaded.
from config.operations import OPERATIONS  # noqa: E402
from hosting.http.application import Application  # noqa: E402

application = Application(OPERATIONS.values())

# What is loaded by now stays for good, so the collector need not walk it again and again.
gc.freeze()
