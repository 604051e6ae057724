"""Fills the database that DIBS_* names with pooled issues, and prints a key for each client."""

import random
import sys
from datetime import timedelta

from dibs.server.launcher import server

BATCH = 5_000
CLIENTS = 8
PRIORITIES = ["critical", "high", "high", "medium", "medium", "medium", "", "", "low", "low"]
RARE = 50
"""Spec gaps, and low-priority issues labelled `rare`: filters whose rows rank near the bottom."""


def fill(tasks: int) -> list[str]:
    from django.db import connection, transaction
    from django.utils import timezone

    from operations.bulk import insert_rows
    from tracker import cases, projects
    from tracker.models import Counter, Issue
    from tracker.numbering import take_refs
    from tracker.reconciling import reconcile
    from tracker.search import indexing
    from workspaces import keys
    from workspaces.actors import Actor
    from workspaces.models import User, Workspace

    workspace = Workspace.objects.create(slug="default", name="Default", max_leases_per_agent=1_000)
    member = workspace.members.create(user=User.objects.create_user("ana"), role="owner")
    actor, now, choice = Actor.person(member), timezone.now(), random.Random(1)
    with transaction.atomic():
        project = projects.create(actor, {"key": "WEB", "name": "Web"}, now)
        for _ in range(RARE):
            gap = {"title": "A case", "automation": "automated", "priority": "low"}
            cases.create(actor, project, gap, now)
    for start in range(RARE, tasks, BATCH):
        with transaction.atomic():
            refs = take_refs(project, Counter.Kind.ISSUE, min(BATCH, tasks - start))
            issues = [
                Issue(
                    workspace=workspace,
                    project=project,
                    ref=ref,
                    title=f"The fault in {ref}",
                    priority=choice.choice(PRIORITIES),
                    labels=["ui"] if choice.random() < 0.2 else [],
                    any_agent=True,
                    updated_at=now - timedelta(seconds=choice.randrange(10**7)),
                )
                for ref in refs
            ]
            for issue in issues[:RARE] if start == RARE else ():
                issue.priority, issue.labels = "low", ["rare"]
            insert_rows(issues)
            indexing.add(issues)
            reconcile(actor, now, issues=[issue.pk for issue in issues])
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would within a minute
    agents = [workspace.agents.create(member=member, name=f"agent{n}") for n in range(CLIENTS)]
    return [keys.issue(agent, "manage")[1] for agent in agents]


if __name__ == "__main__":
    with server():
        print(*fill(int(sys.argv[1])))
