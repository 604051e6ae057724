"""The limits that no one argument reaches: what piles up over many calls, or between holders."""

import pytest

from config.operations import OPERATIONS
from dibs.footprints import globs, shape
from dibs.log_limits import HEAD, LONGEST_APPEND, TAIL
from dibs.usage_limits import MAX_COST_USD, MAX_TOKENS
from holds.footprints.models import Reservation
from holds.footprints.recording import MOST_GLOBS, MOST_PATTERNS, MOST_SEARCHING_CHARACTERS
from holds.messages import REPLY_BYTES
from holds.output.models import Chunk
from hosting import verify
from operations.fields import MAX_NOTE
from tests.api.examples import HELD_TASK, furnish
from tests.footprints.samples import edit, footprint
from tracker.comments import MOST_COMMENTS


@pytest.fixture
def holder(trials, boss, clock):
    """Afterwards every route that reads still answers, and the database is sound."""
    examples, holder = furnish(boss, clock)
    yield holder
    for name, (_, arguments) in examples.items():
        if not OPERATIONS[name].writes:
            assert boss.response(name, **arguments).status_code == 200, name
    assert list(verify.faults()) == []


def test_a_log_of_ten_times_what_is_kept(trials, holder):
    with trials.of("log"):
        for offset in range(0, 10 * (HEAD + TAIL), LONGEST_APPEND):
            holder.append_log(**HELD_TASK, offset=offset, text="a" * LONGEST_APPEND)
        assert sum(len(chunk.text) for chunk in Chunk.objects.all()) == HEAD + TAIL


def test_a_thread_of_ten_times_what_a_holder_is_shown(trials, boss, holder):
    said, heard = 10 * MOST_COMMENTS, []
    for number in range(said):
        with trials.of("comment"):
            boss.add_comment(target="WEB-2", text="🎉" * (MAX_NOTE if number % 20 == 0 else 9))
    with trials.of("messages"):
        last = []
        while messages := holder.read_messages(heard=last)["messages"]:
            assert sum(len(each["text"].encode()) for each in messages) <= REPLY_BYTES
            heard += (last := [each["id"] for each in messages])
        assert len(heard) == len(set(heard)) == said


def test_many_attempts_that_each_report_the_most(trials, boss, holder):
    boss.update_settings(daily_budget_usd=10 * MAX_COST_USD)
    for _ in range(10):
        with trials.of("usage"):
            lease = holder.claim_task(task_id=boss.pool_issue())["lease"]
            most = dict.fromkeys(("input_tokens", "cached_tokens", "output_tokens"), MAX_TOKENS)
            holder.report_usage(
                task_id=lease["task_id"], generation=1, cost_usd=MAX_COST_USD, **most
            )
            holder.update(lease, "release")
    holder.refused("over_budget").claim_task(task_id="bug:WEB-1")


def test_two_full_footprints_that_clash_in_every_hunk(trials, alpha, holder):
    alpha.claim_task(task_id="bug:WEB-1")
    for api, digest in ((alpha, "aaaa"), (holder, "bbbb")):
        hunks = [[3 * n, 1, 1, digest] for n in range(shape.MOST_HUNKS // shape.MOST_FILES)]
        files = [edit(f"src/{n}.py", 1, digest, hunks=hunks) for n in range(shape.MOST_FILES)]
        with trials.of("footprint"):
            api.report_footprint(footprint=footprint(*files))
    files[0]["hunks"] = [*hunks, [99, 1, 1, digest]]
    holder.refused("invalid").report_footprint(footprint=footprint(*files))
    assert len(alpha.list_overlaps(limit=100)["items"]) == 100


def test_the_most_globs_against_the_most_and_deepest_paths(trials, alpha, holder):
    alpha.claim_task(task_id="bug:WEB-1")
    folders = "".join(f"d{depth}/" for depth in range(shape.MOST_PATH_DEPTH - 1))
    files = [edit(f"{folders}{n}.py", 1) for n in range(shape.MOST_FILES)]
    alpha.report_footprint(footprint=footprint(*files))

    def wanted(patterns, start="**/"):
        endings = ",".join("abcdefghijklmnop"[: patterns // MOST_GLOBS])
        return [f"{start}*{n}.{{{endings}}}" for n in range(MOST_GLOBS)]

    with trials.of("globs"):
        holder.refused("invalid").reserve_paths(paths=wanted(MOST_GLOBS * globs.MOST_ALTERNATIVES))
        holder.refused("invalid").reserve_paths(paths=wanted(MOST_PATTERNS, "**/*/" * 30))
        assert not Reservation.objects.exists()
        holder.reserve_paths(paths=wanted(MOST_PATTERNS))
        holder.refused("invalid").reserve_paths(paths=["one-more"])


def test_globs_that_almost_match_at_every_depth(trials):
    """As many as a hold may have, against the most and deepest paths."""
    glob = "**/" + "*/" * (shape.MOST_PATH_DEPTH // 2) + "[x]"
    most = MOST_SEARCHING_CHARACTERS // globs.count_searching_characters(glob)
    with trials.of(glob):
        for _ in range(most * shape.MOST_FILES):
            assert not globs.matches(glob, "d/" * (shape.MOST_PATH_DEPTH - 1) + "a.py")
