import json

import pytest

from dibs.plugin.hook_input import HookInput
from tests.agent import hook_events


@pytest.mark.parametrize("path", ["a\0b", "\ud800", "a/" * 100_000], ids=range(3))
def test_a_path_that_no_system_has_is_passed_over(path):
    payload = hook_events.edit("/repo") | {"cwd": path, "workspace_roots": [path, "/repo"]}
    event = HookInput(json.dumps(payload | {"file_path": path}).encode(), "codex")
    assert event.is_edit and event.folders == ["/repo"]
