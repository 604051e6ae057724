"""Runs the targets in a child process, whose CPU time and memory the system caps."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.fuzz import trials

WALL_SECONDS = 3_600 * trials.TIMES
"""Only for a wait that uses no CPU. The usual limit would fail on a busy machine."""
pytestmark = [pytest.mark.slow, pytest.mark.timeout(WALL_SECONDS)]

TARGETS = sorted(Path(__file__).with_name("targets").glob("fuzz_*.py"))


def run_targets(*options):
    options = (f"--timeout={WALL_SECONDS}", *options)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--ds=tests.settings",
        "-q",
        "--tb=short",
        *options,
        *TARGETS,
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-2_000:]


@pytest.mark.only_on("sqlite")
def test_every_target():
    run_targets()


@pytest.mark.only_on("postgresql")
def test_the_targets_that_store_what_they_read():
    run_targets("-m", "on_both")


def test_a_hang_is_a_fault_even_in_code_that_catches_every_error(monkeypatch):
    monkeypatch.setattr(trials, "CPU_SECONDS_EACH", 0.01)
    tried = trials.Trials("any")
    with tried.of("forty letters"), suppress(Exception):
        re.match("(a+)+b", "a" * 40)
    assert ["Hang" in fault for fault in tried.faults.values()] == [True]
