"""Moves what an attempt left in a worktree to a branch, and puts the worktree back as it was.

A branch, because every worktree shares the stash, and another agent could pop it.
"""

import shutil
from pathlib import Path

from dibs.runner.baseline import Baseline
from dibs.runner.git import GitError

# Putting .gitignore back can reveal more files, among them another .gitignore.
MOST_ROUNDS = 5


class Leftovers:
    def __init__(self, before: Baseline, name: str) -> None:
        self.branch = ""
        """Where they are, if anything had to be saved."""
        self.moved_commits = False
        self._before = before
        self._name = name
        self._git = before.git
        self._trees = before.git.with_index(before.scratch / "trees")

    def put_aside(self, *, keep_commits: bool) -> None:
        """Nothing is removed before it is on the branch, which has only the attempt's own edits."""
        before, git = self._before, self._git
        operations = before.operations_now()
        if set(before.operations) - set(operations):
            raise GitError(f"The command ended a {before.operations[0]} that it had not begun.")
        head, staged = git.head(), before.staged_now()
        base = head if keep_commits else self._return_point()
        files, index = (self._rebased(tree, base) for tree in (before.files, before.staged))

        saved = head
        if staged:
            saved = self._saved(saved, index, staged, "Staged changes")
        saved = self._saved(saved, files, before.mirror.tree(), "Uncommitted changes")
        abandoned = [] if keep_commits else self._abandoned_commits(head, base)
        self.moved_commits = bool(abandoned)
        if saved != head or abandoned:
            self._keep(saved, abandoned)

        for operation in operations:
            if operation not in before.operations:
                git(operation, "--quit")
        self._restore_files(files, saved)
        if staged != index or base != before.head:
            self._restore_index(index, base)
        if not keep_commits:
            self._return_to(base)

    def _return_point(self) -> str:
        """The first commit, unless the branch has moved on and its upstream has the same."""
        before = self._before
        tip, upstream, _ = self._first_branch()
        if tip in ("", before.head) or not upstream:
            return before.head
        is_published = self._git("merge-base", tip, upstream, check=False) == tip
        return tip if is_published else before.head

    def _first_branch(self) -> tuple[str, str, bool]:
        """Its tip, its upstream, and whether another worktree has checked it out since."""
        fields = "--format=%(refname)%00%(objectname)%00%(upstream)%00%(worktreepath)"
        listed = self._git("for-each-ref", fields, self._before.branch or "HEAD")
        name, *facts = listed.split("\n")[0].split("\0")
        if not name or name != self._before.branch:
            return "", "", False
        tip, upstream, worktree = facts
        return tip, upstream, bool(worktree) and Path(worktree).resolve() != self._git.root

    def _abandoned_commits(self, head: str, base: str) -> list[str]:
        """The tips that going back to `base` would leave without a name."""
        tip, _, is_taken = self._first_branch()
        tips = [] if is_taken else [tip]
        if not self._git.branch():
            tips += [self._git("rev-list", "-1", head, "--not", "--branches", "--remotes")]
        return [each for each in dict.fromkeys(tips) if each not in ("", base)]

    def _rebased(self, tree: str, base: str) -> str:
        """What was uncommitted before the attempt and is not in `base`, on top of it."""
        before, git = self._before, self._git
        if base == before.head or not tree:
            return tree
        old, new = git.tree_of(before.head), git.tree_of(base)
        committed, changes = git.changes(old, new), git.changes(old, tree)
        return self._trees.overlay(new, {p: changes[p] for p in changes if p not in committed})

    def _saved(self, parent: str, old_tree: str, new_tree: str, what: str) -> str:
        """A commit on `parent` with the changes between the trees, or `parent` if it has them."""
        git = self._git
        parent_tree = git.tree_of(parent)
        tree = self._trees.overlay(parent_tree, git.changes(old_tree or parent_tree, new_tree))
        if tree == parent_tree:
            return parent
        return git.commit(tree, parent, message=f"{what} of {self._name}")

    def _keep(self, commit: str, others: list[str]) -> None:
        git = self._git
        tips = git("merge-base", "--independent", *filter(None, [commit, *others])).split()
        if tips != [commit]:
            message = f"Commits of {self._name}"
            commit = git.commit(git.tree_of(commit), *tips, message=message)
        self.branch = self.branch or f"dibs-aside/{self._name}-{commit[:7]}"
        git("update-ref", "-m", "dibs run: put aside", f"refs/heads/{self.branch}", commit)

    def _restore_files(self, files: str, saved: str) -> None:
        before = self._before
        for round_number in range(MOST_ROUNDS):
            if (now := before.mirror.tree()) == files:
                return
            if round_number:
                saved = self._saved(saved, files, now, "Ignored files")
                self._keep(saved, [self.branch] if self.branch else [])
            before.mirror.git("read-tree", "-m", "-u", now, files)
        raise GitError(f"Files in {self._git.root} keep changing.")

    def _restore_index(self, tree: str, base: str) -> None:
        before = self._before
        if base != before.head or not before.saved_index.exists():
            self._git("read-tree", "--reset", tree)
            return
        draft = before.folder / "index.lock"
        draft.touch(exist_ok=False)  # As git itself replaces it.
        shutil.copy2(before.saved_index, draft)
        draft.replace(before.folder / "index")

    def _return_to(self, base: str) -> None:
        branch, git = self._before.branch, self._git
        tip, _, is_taken = self._first_branch()
        why = ("-m", "dibs run: back to where the attempt began")
        if not branch or is_taken:
            if git.branch() or git.head() != base:
                git("update-ref", *why, "--no-deref", "HEAD", base)
            return
        if tip != base:
            git("update-ref", *why, *([branch, base] if base else ["-d", branch]))
        if git.branch() != branch:
            git("symbolic-ref", *why, "HEAD", branch)
