from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """What the caller chose. `intake.api.uploads` describes each."""

    dry_run: bool = False
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    match_by: str | None = None
    source: str = ""
    pool: bool = False
    link_prefix: str = ""
    include_confidential: bool = False
