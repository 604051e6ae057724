"""Git in bytes, with a deadline: in the user's checkout, or in a scratch repository beside it."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from dibs.runner.git import SETTINGS, GitError

LONGEST_SECONDS = 60
# Other variables, as git sets for its hooks, would point at another repository or index.
INHERITED = ("GIT_CONFIG", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES", "GIT_LFS")
SUBMODULE = "160000"
THROW_AWAY = ("core.compression=0", "core.fsync=none", "fastimport.unpackLimit=0")


class Entry(NamedTuple):
    """What is at a path. The blob is empty while the content has not been read."""

    mode: str
    blob: str


Entries = dict[bytes, Entry]
Side = dict[bytes, Entry | None]
"""One side of a change, with None where a path is absent."""


@dataclass(frozen=True)
class Git:
    root: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()

    def __call__(self, *arguments: str, given: bytes = b"", check: bool = True) -> bytes:
        """Its output. Without `check`, a command that fails gives none."""
        try:
            done = subprocess.run(
                ["git", *(word for each in self.settings for word in ("-c", each)), *arguments],
                cwd=self.root,
                env=self._environment,
                input=given,
                capture_output=True,
                timeout=LONGEST_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"Cannot run git in {self.root}: {error}") from None
        if done.returncode and check:
            complaint = done.stderr.decode(errors="replace").strip()
            raise GitError(f"`git {arguments[0]}` failed in {self.root}: {complaint}")
        return b"" if done.returncode else done.stdout

    def lines(self, *arguments: str) -> list[str]:
        """Empty if it fails."""
        return os.fsdecode(self(*arguments, check=False)).splitlines()

    def fields(self, *arguments: str, given: Iterable[bytes] = ()) -> list[bytes]:
        """For commands with `-z`."""
        return self(*arguments, given=b"".join(each + b"\0" for each in given)).split(b"\0")[:-1]

    def with_index(self, path: Path) -> "Git":
        return Git(self.root, {**self.variables, "GIT_INDEX_FILE": str(path)}, self.settings)

    @cached_property
    def _environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(INHERITED)
        }
        return {**inherited, **SETTINGS, **self.variables}


@contextmanager
def scratch_repository(objects: Path, object_format: str) -> Iterator[Git]:
    """It reads the checkout's objects, and knows nothing of anyone's settings or attributes."""
    with TemporaryDirectory(prefix="dibs-footprint-") as folder:
        alone = {"GIT_DIR": folder, "HOME": folder, "XDG_CONFIG_HOME": folder}
        alone |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        alone |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_COUNT": "0"}
        git = Git(Path(folder), alone | {"GIT_CONFIG_PARAMETERS": ""}, THROW_AWAY)
        git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        Path(folder, "objects/info/alternates").write_bytes(os.fsencode(objects))
        yield git


def raw_changes(fields: list[bytes]) -> Iterator[tuple[bytes, Entry | None, bytes, Entry | None]]:
    """From `--raw -z`: each change's old path and entry, and its new ones."""
    rest = iter(fields)
    for line in rest:
        old_mode, mode, old_blob, blob, status = line.decode().removeprefix(":").split()
        old_path = next(rest)
        path = next(rest) if status.startswith("R") else old_path
        yield old_path, entry(old_mode, old_blob), path, entry(mode, blob)


def entry(mode: str, blob: str) -> Entry | None:
    return Entry(mode, blob) if int(mode) else None
