"""An author, a reviewer and a lander round one repository."""

import threading
from functools import cached_property

from dibs.client import Client
from dibs.plugin.checkout import Checkout
from dibs.plugin.holder import Holder
from dibs.plugin.session import Session
from dibs.runner.job import Job
from dibs.runner.landing.attempt import Landing
from dibs.runner.landing.queue import Queue
from dibs.runner.worktrees.repository import Repository


class Team:
    def __init__(self, site, boss, author, reviewer):
        self.site, self.boss, self.author, self.reviewer = site, boss, author, reviewer

    @cached_property
    def desk(self):
        """Another clone, in which authors and people work."""
        return self.site.clone()

    def hand_in(self, script, *, title="Fix a", push=True, cwd=None):
        """File an issue, and complete it on a branch from the first commit. Returns its commit."""
        task_id, cwd = self.boss.pool_issue(title=title), cwd or self.desk
        lease, branch = self.author.claim_task(task_id=task_id)["lease"], task_id[4:]
        self.site.sh(
            f"git checkout -qb {branch} main; {script}; git add -A; git commit -qm Work;"
            f"git checkout -q main; {f'git push -q origin {branch}' if push else ''}",
            cwd,
        )
        commit = self.site.git("rev-parse", branch, cwd=cwd)
        self.author.update(lease, "complete", branch=branch, commit=commit)
        return commit

    def approve(self):
        grant = self.reviewer.claim_next_task(source="review")
        quoted = {"ref": grant["task"]["ref"], "generation": grant["lease"]["generation"]}
        self.reviewer.review_issue(**quoted, verdict="approve")

    def approved(self, script, **options):
        commit = self.hand_in(script, **options)
        self.approve()
        return commit

    def pushing(self, script):
        """A script with which a person commits to the remote's main."""
        git = "git -c user.name=Ana -c user.email=ana@example.com"
        return (
            f"(cd {self.desk} && git fetch -q && git checkout -q origin/main && {script} &&"
            f" git add -A && {git} commit -qm Mine && git push -q origin HEAD:main)"
        )

    def land(self, verify="true", *, setup=None, timeout=60):
        """One landing, as the lander's loop makes it, in this process."""
        with Client() as client:
            session = Session.for_process(Checkout(), client.login.identity, None, "run")
            client.session_id = session.id
            filters = {"project": "WEB", "source": "merge"}
            queue = Queue(client, filters, Repository(Checkout()), backoff=1, is_loop=False)
            grant = queue.next_for(session, wait=False)
            job = Job(None, timeout, None, False, True, setup, verify, stderr=None)
            holder = Holder(client, session)
            return Landing(holder, grant, job, threading.Event(), queue=queue).run()

    def issue(self, ref="WEB-1"):
        return self.boss.get_issue(ref=ref)

    def state(self, ref="WEB-1"):
        issue = self.issue(ref)
        return (
            "approved" if issue["status"] == "in_review" and issue["approved"] else issue["status"]
        )

    def thread(self, ref="WEB-1"):
        comments = self.boss.get_task(task_id=f"bug:{ref}")["task"]["comments"]
        return "\n".join(str(value) for each in comments for value in each.values())

    def main(self):
        return self.site.remote("rev-parse", "main")
