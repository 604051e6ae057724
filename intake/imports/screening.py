"""What a source keeps for some of its people: issues that are confidential, or are someone's."""

from collections.abc import Iterator
from dataclasses import replace

from intake.imports.options import Options
from intake.imports.survey import Survey
from intake.readers.records import IssueRecord, Reading, Skipped

CONFIDENTIAL = (
    "Skipped, because it is confidential at its source, and here every member and agent could "
    "read it. include_confidential (--include-confidential) brings it in."
)
ASSIGNEES_UNKNOWN = (
    "This file does not say who is assigned, so the pool may get work that people have. "
    "Export it with the assignees."
)

Issues = Reading[IssueRecord | Skipped]


def screened(reading: Issues, options: Options, survey: Survey) -> Issues:
    def records() -> Iterator[IssueRecord | Skipped]:
        for record in reading.records:
            if isinstance(record, Skipped):
                yield record
            elif record.confidential and not options.include_confidential:
                reading.warnings.add(record.line, CONFIDENTIAL)
                survey.note_withheld(record)
                yield Skipped(record.line, "It is confidential at its source.")
            else:
                is_open = record.fields.get("status", "open") == "open"
                if options.pool and record.taken is None and is_open:
                    reading.warnings.add_once(None, ASSIGNEES_UNKNOWN)
                survey.note(record)
                yield record

    return replace(reading, records=records())
