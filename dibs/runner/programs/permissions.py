"""The shell commands that a client may run without asking, where it has no sandbox to rely on."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

# Nothing here pushes, or leaves the branch.
GIT = ("status", "diff", "log", "show", "add", "commit", "mv", "rm", "restore")
# A model runs single tests as it works, and these can do no more than the check itself.
TESTS = (
    *("make test", "make check", "make lint"),
    *("pytest", "python -m pytest", "python3 -m pytest", "uv run pytest"),
    *("python -m unittest", "python3 -m unittest"),
    *("npm test", "npm run test", "npm run lint", "pnpm test", "yarn test"),
    *("go test", "cargo test", "dotnet test", "mvn test", "./gradlew test", "bundle exec rspec"),
)
SIMPLE_COMMAND = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|()\n])+""", re.S)
REDIRECTIONS = re.compile(r"""(?:(?:^|\s+)\d?[<>]+&?\s*[^\s'"]+)+$""")
PLAIN_WORDS = re.compile(r"[\w./-]+(?: [\w./:=-]+)*")


def allowed_commands(lines: Iterable[str | None]) -> list[str]:
    """How they may begin. Clients judge each part of `cd web && npm test` by itself."""
    parts = (part.strip() for line in lines if line for part in SIMPLE_COMMAND.findall(line))
    wanted = filter(None, (REDIRECTIONS.sub("", part) for part in parts))
    return [*dict.fromkeys([*wanted, *TESTS, *(f"git {verb}" for verb in GIT)])]


def as_script(check: str | None, folder: Path) -> str | None:
    """A plain command that runs the check, if that has syntax for which a client may refuse it."""
    if not check or PLAIN_WORDS.fullmatch(check) or sys.platform == "win32":
        return None
    script = folder / "check.sh"
    script.write_bytes(os.fsencode(f"{check}\n"))
    return shlex.join(["sh", str(script)])
