"""Judges a night from the remote and the API alone. An agent's log says which edits it made."""

import re
import subprocess
from collections import Counter

from tests.night.run import CHECK, issues

MARK = re.compile(r"edit-\d+-[0-9a-f]{8}")


class Checker:
    def __init__(self, client, remote, folder):
        """`folder` is where it may clone."""
        subprocess.run(["git", "clone", "-q", remote, folder], check=True)
        self.client, self.clone = client, folder
        self.branches = self._git("branch", "-r", "--no-merged=main", "--format=%(refname)").split()
        self.issues = {issue["ref"]: issue for issue in issues(client)}
        self.attempts = {ref: client.get_task(f"bug:{ref}")["attempts"] for ref in self.issues}
        self.edits = {mark for ref in self.issues for mark in self._edits_of(ref)}

    def violations(self):
        found = {
            "red_in_review": [*self._red_in_review()],
            "mixed_branch": [*self._mixed_branches()],
            "lost_edit": sorted(self.edits - self._marks_in(*self.branches)),
            "default_branch_changed": self._git("ls-files", "shop/discount_*").split(),
            "failed_by_a_limit": [
                ref
                for ref, attempts in self.attempts.items()
                if any(each["failed"] and "with 75" in each["note"] for each in attempts)
            ],
        }
        return {promise: cases for promise, cases in found.items() if cases}

    def figures(self):
        attempts = [each for of_one in self.attempts.values() for each in of_one]
        return {
            "issues": dict(Counter(issue["status"] for issue in self.issues.values())),
            "attempts": dict(Counter("failed" if a["failed"] else a["state"] for a in attempts)),
            "red checks": sum(bool(a["check"] and not a["check"]["passed"]) for a in attempts),
            "edits": len(self.edits),
            "branches": len(self.branches),
        }

    def _red_in_review(self):
        for ref, attempts in self.attempts.items():
            commits = [each["commit"] for each in attempts if each["state"] == "completed"]
            if self.issues[ref]["status"] == "in_review" and not commits:
                yield f"{ref} is in review without a completed attempt"
            yield from (f"{ref} at {each}" for each in commits if not self._is_green(ref, each))
        self._git("checkout", "-q", "main")

    def _is_green(self, ref, commit):
        """On the remote, with the task's work in it, and passing here too."""
        return commit and all(
            subprocess.run(script, shell=True, cwd=self.clone, capture_output=True).returncode == 0
            for script in (
                f"git branch -r --contains {commit} | grep -q . && git checkout -q {commit}",
                f"test -f shop/discount_{ref.removeprefix('WEB-')}.py",
                f"PYTHONDONTWRITEBYTECODE=1 {CHECK}",
            )
        )

    def _mixed_branches(self):
        for branch in self.branches:
            own = f"shop/discount_{re.search(r'WEB-([0-9]+)', branch)[1]}."
            touched = self._git("log", "-m", "--format=", "--name-only", f"origin/main..{branch}")
            yield from (f"{branch}: {path}" for path in touched.split() if not path.startswith(own))

    def _edits_of(self, ref):
        for attempt in self.attempts[ref]:
            quoted = {"task_id": f"bug:{ref}", "generation": attempt["generation"]}
            yield from MARK.findall(self.client.call("get_task_log", **quoted)["text"])

    def _marks_in(self, *branches):
        return set(MARK.findall(self._git("grep", "-h", "edit-", *branches)))

    def _git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.clone, text=True)
