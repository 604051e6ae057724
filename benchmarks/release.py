"""The last release, out of git's history, to be measured beside this code."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.http_load import ROOT

LAST_RELEASE = "5913eda"


@contextmanager
def last_release() -> Iterator[Path]:
    """A folder with its source, and those of its locked requirements that differ from ours."""
    with tempfile.TemporaryDirectory(prefix="dibs-release-") as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        if lacking := _locked(folder) - _locked(ROOT):
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
            subprocess.run([*install, "--target", folder, *lacking], check=True)
        yield folder


def _locked(source: Path) -> set[str]:
    return set((source / "requirements.lock").read_text().splitlines())
