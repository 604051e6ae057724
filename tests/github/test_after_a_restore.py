import pytest

from hosting.backup.outbox import doubt_what_github_shows
from tests.fuzz.stored import undone


@pytest.mark.on_both
def test_a_comment_no_longer_tells_of_what_was_lost(writing, alpha, repo):
    repo.open(labels=["agent"])
    writing.sync()
    alpha.update(alpha.claim_task(task_id="bug:WEB-1")["lease"], "release")
    writing.sync()
    at_the_backup = [comment.body for comment in repo.thread(1)]
    with undone():
        alpha.claim_task(task_id="bug:WEB-1")
        writing.sync()
    assert [comment.body for comment in repo.thread(1)] != at_the_backup
    doubt_what_github_shows()
    writing.sync()
    assert [comment.body for comment in repo.thread(1)] == at_the_backup
