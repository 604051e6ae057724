"""The model of leases and claims, with parents, blockers, holds and duplicates besides."""

import pytest
from django.db import connection

from tests.inbox.test_state_machine import WEIGHTS, Model, answer

STEPS = 700
MORE_WEIGHTS = {"set_parent": 4, "set_blockers": 2, "set_hold": 2, "set_original": 1.5}


class FamilyModel(Model):
    priorities = ("high", "medium", "low", "medium", "high")

    def line(self, issue):
        return [issue, *self.line(issue.parent)] if issue.parent else [issue]

    def unfinished_line(self, issue):
        return [each for each in self.line(issue) if each is issue or not each.is_closed]

    def has_unfinished_children(self, issue):
        return any(each.parent is issue and not each.is_closed for each in self.issues)

    def is_undone(self, issue):
        blockers = [blocker for each in self.unfinished_line(issue) for blocker in each.blockers]
        return self.has_unfinished_children(issue) or not all(b.is_closed for b in blockers)

    def is_waiting(self, issue):
        return self.is_undone(issue) or any(each.on_hold for each in self.unfinished_line(issue))

    def score(self, issue):
        is_urgent = any(each.is_open and issue in each.blockers for each in self.issues)
        return super().score(issue) + 8 * is_urgent

    def has_cycle(self):
        """Were all the work open, could it be finished in some order?"""
        started, finished = set(), set()
        for _ in range(2 * len(self.issues)):
            for issue in self.issues:
                if issue.parent in (None, *started) and finished.issuperset(issue.blockers):
                    started.add(issue)
                children = {each for each in self.issues if each.parent is issue}
                if issue in started and children <= finished:
                    finished.add(issue)
        return len(finished) < len(self.issues)

    def edit(self, issue, **fields):
        return answer(self.boss.update_issue, ref=issue.ref, **fields)

    def other(self):
        return self.random.choice([*self.issues, None, None])

    def set_parent(self, issue, holder):
        parent, before = self.other(), issue.parent
        got = self.edit(issue, parent=parent and parent.ref)
        if parent is before:
            return got, "ok"
        issue.parent = parent
        is_too_late = parent and not parent.is_open and not issue.is_closed
        if (has_cycle := self.has_cycle()) or is_too_late:
            issue.parent = before
            return got, "invalid" if has_cycle else "conflict"
        issue.updated = self.now
        return got, "ok"

    def set_blockers(self, issue, holder):
        named, before = [blocker for blocker in [self.other()] if blocker], issue.blockers
        got = self.edit(issue, blocked_by=[blocker.ref for blocker in named])
        issue.blockers = {blocker.original or blocker for blocker in named}
        if self.has_cycle():
            issue.blockers = before
            return got, "invalid"
        if issue.blockers != before:
            issue.updated = self.now
        return got, "ok"

    def set_hold(self, issue, holder):
        if issue.on_hold or self.random.random() < 0.2:
            issue.on_hold, issue.updated = not issue.on_hold, self.now
        return self.edit(issue, on_hold="Later" if issue.on_hold else None), "ok"

    def set_original(self, issue, holder):
        if issue.original:
            got = self.edit(issue, duplicate_of=None)
            self.set_status(issue, "open")
            issue.forgotten = len(issue.leases)
            return got, "ok"
        named = self.random.choice(self.issues)
        original, got = named.original or named, self.edit(issue, duplicate_of=named.ref)
        before = {each: each.blockers for each in self.issues if issue in each.blockers}
        for waiter in before:
            waiter.blockers = waiter.blockers - {issue} | {original} - {waiter}
        if original is issue or self.has_cycle():
            for waiter, blockers in before.items():
                waiter.blockers = blockers
            return got, "invalid"
        self.set_status(issue, "cancelled")
        for each in self.issues:
            if issue in (each, each.original):
                each.original = original
        return got, "ok"

    def check_what_is_shown(self):
        super().check_what_is_shown()
        rows = self.boss.list_issues(project="WEB")["items"]
        for row, issue in zip(rows, self.issues, strict=True):
            assert (row["parent"], row["duplicate_of"], set(row["blocked_by"])) == (
                issue.parent and issue.parent.ref,
                issue.original and issue.original.ref,
                {blocker.ref for blocker in issue.blockers},
            )


@pytest.mark.slow
def test_random_operations_on_families_agree_with_the_model(clock, boss, alpha, beta):
    seed = ("sqlite", "postgresql").index(connection.vendor)
    model = FamilyModel(seed, clock, boss, [alpha, alpha.session("s2"), beta])
    seen = model.run(STEPS, WEIGHTS | MORE_WEIGHTS | {"close_or_reopen": 4})
    assert seen.keys() >= {"work_not_done", "invalid", "conflict", "not_in_pool", "lease_withdrawn"}
