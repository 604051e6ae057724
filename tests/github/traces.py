"""Rows such as a sync leaves, for tests of pages. No server is called."""

from datetime import timedelta

from django.utils import timezone

from intake.models import GitHubConnection, GitHubFact, GitHubSync


def leave_traces_of_a_sync(boss, key):
    boss.connect_github(project=key, repository="acme/shop", token="t", api_url="https://a.invalid")
    connection, now = GitHubConnection.objects.get(project__key=key), timezone.now()
    GitHubSync.objects.filter(connection=connection).update(
        tried_at=now,
        synced_at=now,
        did={"issues_created": 3, "comments": 2},
        limit_left=4_990,
        limit_resets_at=now + timedelta(hours=1),
        wait_until=now + timedelta(hours=1),
        problem="The token may not read commits: it needs the permission Contents (read).",
        needs_a_person=True,
    )
    sync, issue = connection.sync, connection.project.issues.order_by("pk").first()
    number = connection.pulls.count() + 1
    results = {
        "statuses": {
            state: {"state": state, "url": ""} for state in ("success", "failure", "pending")
        }
    }
    pull = connection.pulls.create(
        number=number, title="<b>Shop</b>", state="open", branch="fix", base="main", results=results
    )
    pull.links.create(issue=issue)
    issue.comments.create(project=issue.project, author="stranger", text="Me too", outsider=True)
    connection.writes.get_or_create(issue=issue)
    sync.pages.create(listing="issues", position=number)
    sync.rereads.create(number=number)
    sync.people.create(login=f"person-{number}", may_write=True, asked_at=now)
    GitHubFact.objects.create(project=connection.project, name=f"review {number}")
