#!/usr/bin/env python
"""Django's commands, from a checkout. An installed Dibs has `dibs manage`."""

from dibs.server.admin_commands import manage

if __name__ == "__main__":
    manage(prog_name="manage.py")
