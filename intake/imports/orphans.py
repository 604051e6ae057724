"""Children from earlier files whose parent is in this one, as when an export comes in pages."""

from collections.abc import Iterator

from intake.imports.issues import IssueImporter
from intake.imports.plans import AWAITED_PARENT
from intake.imports.survey import Survey
from intake.readers.records import IssueRecord
from intake.spool import SMALLEST_BATCH, Spool


class Orphans:
    """Make it before the file is stored, so that their parents are not pooled without them."""

    def __init__(self, importer: IssueImporter, survey: Survey, spool: Spool[IssueRecord]) -> None:
        self._importer, self._survey, self._spool = importer, survey, spool
        parents = {record.fields["parent"] for record in self._find()}
        for parent in parents:
            importer.family.children.setdefault(parent, [])
        self._are_any = bool(parents)

    def batches(self) -> Iterator[list[IssueRecord]]:
        """Found afresh, since storing the file may have changed their keys."""
        found = list(self._find()) if self._are_any else []
        return (found[at : at + SMALLEST_BATCH] for at in range(0, len(found), SMALLEST_BATCH))

    def _find(self) -> Iterator[IssueRecord]:
        origins = self._importer.origins().filter(remembered__has_key=AWAITED_PARENT)
        for key, remembered in origins.values_list("key", "remembered"):
            parent = self._survey.key_of(remembered[AWAITED_PARENT])
            speaks_for_itself = key in self._spool and "parent" in self._spool[key].fields
            if parent in self._spool and not speaks_for_itself:
                yield IssueRecord(0, key, {"title": remembered.get("title", ""), "parent": parent})
