"""What each export holds. The readers know an export of ours by these names."""

from operator import attrgetter

from intake.exports.formats import Columns


def _attributes(names: str) -> Columns:
    return {name: attrgetter(name) for name in names.split()}


_FEATURE: Columns = {"feature": lambda row: row.feature and row.feature.name}

ISSUES: Columns = {
    **_attributes("ref title description kind status priority assignee labels due_at"),
    **_FEATURE,
    **_attributes("blocked_by repro_command repro_steps repro_links source_url"),
    **_attributes("created_at updated_at"),
}
CASES: Columns = {
    **_attributes("ref title steps priority status automation spec"),
    **_FEATURE,
    **_attributes("identity created_at updated_at"),
}
LOG = _attributes("at action actor target details")
