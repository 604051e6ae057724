"""A project that is connected to the stand-in."""

import json

from tests.github.repository import sha
from tests.intake.hook import Hook
from tracker.models import Issue


class Connected:
    def __init__(self, boss, github, project="WEB", has_token=True, **options):
        self.boss, self.github, self.project, self.has_token = boss, github, project, has_token
        options |= {"token": github.token, "api_url": github.url} if has_token else {}
        self.hook = Hook(boss, project, **options)

    def try_sync(self):
        return self.boss.sync_github(project=self.project)

    def sync(self):
        """What it did, without the counts that are 0."""
        reply = self.try_sync()
        assert not self.github.departures, self.github.departures[0]
        assert reply["problem"] is None, reply["problem"]
        return {name: count for name, count in reply["did"].items() if count}

    def deliver(self, events=None):
        """These, or all that the repository has not yet sent. Returns the summaries."""
        if events is None:
            events, self.github.repo.events = self.github.repo.events, []
        replies = [self.hook.post(name, json.dumps(payload).encode()) for name, payload in events]
        assert all(reply.status_code == 200 for reply in replies)
        return [reply.json()["summary"] for reply in replies]

    def hear(self):
        return self.sync() if self.has_token else self.deliver()

    def row(self, number):
        mine = Issue.objects.filter(project__key=self.project)
        return mine.get(origins__key__endswith=f"#{number}")

    def issue(self, number):
        return self.boss.get_issue(ref=self.row(number).ref)

    def thread(self, number):
        return [(each["author"], each["text"]) for each in self.issue(number)["comments"]]

    def offered(self):
        """The numbers on GitHub of the issues in the inbox."""
        refs = [task.partition(":")[2] for task in self.boss.inbox(project=self.project, limit=100)]
        found = Issue.objects.filter(ref__in=refs).values_list("source_id", flat=True)
        return sorted(int(key.rpartition("#")[2]) for key in found)

    def hand_in(self, agent, ref, branch="fix", note="Done.", commit=None):
        """Lease it, push a commit, and complete."""
        lease = agent.claim_task(task_id=f"bug:{ref}")["lease"]
        commit = commit or sha(f"{ref} {lease['generation']}")
        self.github.repo.push_branch(branch, commit)
        agent.update(lease, "complete", branch=branch, commit=commit, note=note)
        return commit
