"""The small private files that several processes share."""

from unittest import mock

import pytest

from dibs import files


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "session.json"
    files.write_json(str(path), {"old": 1})
    with mock.patch("json.dump", side_effect=OSError(28, "No space left")), pytest.raises(OSError):
        files.write_json(str(path), {"new": 2})
    assert list(tmp_path.iterdir()) == [path] and files.read_json(str(path)) == {"old": 1}
