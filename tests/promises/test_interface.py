from difflib import unified_diff

import pytest

from tests.promises.interface import SNAPSHOT, interface


def test_the_snapshot_shows_todays_interface():
    stored, today = SNAPSHOT.read_text("utf-8").splitlines(), interface().splitlines()
    if diff := "\n".join(unified_diff(stored, today, "stored", "today", lineterm="")):
        advice = "If this is meant, run `python -m tests.promises.interface` and commit the result."
        pytest.fail(f"{diff}\n\n{advice}", pytrace=False)
