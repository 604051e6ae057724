"""The night's short form, and proof that its checker can fail."""

import pytest

from tests.night.checker import Checker
from tests.night.run import Night, Plan


@pytest.mark.slow
@pytest.mark.only_on("sqlite")
def test_nothing_red_is_reviewed_no_branch_is_mixed_and_no_edit_is_lost(installation, tmp_path):
    plan = Plan(agents=4, tasks=8, timeout=6, ttl_seconds=5)
    with Night(plan, installation, tmp_path) as night:
        night.work()
        checker = Checker(night.lead, night.remote, tmp_path / "clone")
        assert checker.violations() == {}
        figures = checker.figures()
        assert figures["issues"] == {"in_review": 7, "open": 1}
        assert figures["attempts"].keys() >= {"completed", "failed", "released", "expired"}
        assert figures["red checks"] >= 2 and figures["edits"] >= 16

        crashed, hopeless = (checker.attempts[ref][-1] for ref in ("WEB-2", "WEB-8"))
        overwrite = ("update-ref", f"refs/heads/{crashed['branch']}", hopeless["commit"])
        night.machines["attic"].git(*overwrite, cwd=night.remote)
        broken = Checker(night.lead, night.remote, tmp_path / "spoilt").violations()
        assert broken.keys() == {"red_in_review", "mixed_branch", "lost_edit"}
