"""A bare remote, read with git and from its logs of each branch's moves."""

import subprocess
from typing import NamedTuple

NOTHING = "0" * 40
LOG_RESOLUTION = 1


class Move(NamedTuple):
    branch: str
    old: str
    new: str
    at: int
    """In whole seconds, rounded down."""

    def is_after(self, moment):
        return moment < self.at + LOG_RESOLUTION


class Commit(NamedTuple):
    tree: str
    parents: list[str]
    subject: str

    @property
    def title(self):
        return self.subject.partition(": ")[2]


class Remote:
    def __init__(self, folder):
        self.folder, self.moves, self.commits = folder, [], {}
        logs = folder / "logs/refs/heads"
        for log in filter(lambda path: path.is_file(), logs.rglob("*")):
            for line in log.read_text().splitlines():
                old, new, *_, at, _ = line.partition("\t")[0].split()
                self.moves.append(Move(str(log.relative_to(logs)), old, new, int(at)))
        for line in self.git("log", "--branches", "--reflog", "--format=%H|%T|%P|%s").splitlines():
            name, tree, parents, subject = line.split("|", 3)
            self.commits[name] = Commit(tree, parents.split(), subject)
        self.on_a_branch = set(self.git("rev-list", "--branches").split())
        self.landings = [m for m in self.moves if m.branch == "main" and m.old != NOTHING]

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout.strip()

    def contains(self, commit, ancestor):
        return self.git("merge-base", commit, ancestor) == ancestor
