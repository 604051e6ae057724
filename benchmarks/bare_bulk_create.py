"""Run by `intake.py` in a scratch server's shell: empties the tables that an upload filled, and
prints the seconds (clock, then CPU) to build and `bulk_create` the same rows in one transaction.
"""

import time

from django.core.management.color import no_style
from django.db import connection, transaction

from inbox.models import Task, TaskLabel
from intake.models import IssueOrigin
from tracker.models import Case, Change, Issue, IssueTerms, Result

MODELS = (Issue, IssueTerms, IssueOrigin, Case, Result, Change, Task, TaskLabel)

stored = {model: list(model._default_manager.order_by("pk").values()) for model in MODELS}
tables = [model._meta.db_table for model in MODELS]
connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, allow_cascade=True))
started, cpu = time.perf_counter(), time.process_time()
with transaction.atomic():
    for model, rows in stored.items():
        for start in range(0, len(rows), 1_000):
            model._default_manager.bulk_create(model(**row) for row in rows[start : start + 1_000])
print(time.perf_counter() - started, time.process_time() - cpu)
