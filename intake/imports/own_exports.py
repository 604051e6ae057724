"""An export that comes back to the project that it was made from."""

from collections.abc import Iterator
from datetime import time
from typing import TYPE_CHECKING, Any

from intake.imports.identity import Entry, ask
from intake.imports.plans import Plan
from intake.imports.what_may_change import as_remembered, is_older, remembered_form
from intake.readers import cells
from intake.readers.problems import quoted
from intake.readers.text import paragraphs, plain_title
from intake.spool import Spool

if TYPE_CHECKING:
    from intake.imports.importer import Importer

UNDATED = "differs from this row, which has no updated_at to show that it is the newer"
REFS_AT_ONCE = 500


def recognise(importer: "Importer", spool: Spool[Any]) -> dict[str, int]:
    """The id of each record's row, by ref. A ref is believed if the title or the time agrees,
    because another server has the same refs, and a sheet's own ids may look like them."""
    own, unlike = {}, []
    for record, row in _by_ref(importer, spool):
        if _likeness(record, row):
            own[row.ref] = row.pk
        elif not record.created_at or record.created_at.date() == row.created_at.date():
            unlike.append((Entry(record.key, record.fields["title"], record.line), row))
    if importer.options.match_by == "id" and own:
        return own | {row.ref: row.pk for _, row in unlike}
    if own and unlike and importer.options.match_by != "title":
        entry, row = unlike[0]
        doubt = f"{row.ref} is {quoted(row.title)} in Dibs, and {quoted(entry.title)} here."
        ask(entry, doubt, id="they are the same, renamed", title="this row is new", otherwise="")
    return own


def brought_by_an_export(importer: "Importer", new: dict[str, Entry]) -> dict[str, int]:
    """Issues that came in another project's export, by the ids that their first source gave."""
    if not (new and hasattr(importer.model, "source_id")) or importer.format == "dibs":
        return {}
    exported = importer.origin_model.objects.filter(project=importer.project, source="dibs")
    rows = exported.values_list("row__source_id", "row__title", "row").iterator()
    return {
        key: row
        for key, title, row in rows
        if key in new and new[key].name == plain_title(remembered_form(title))
    }


def compare(plan: Plan, exported: dict[str, Any]) -> None:
    """What an export first held is known only while the row has not changed since."""
    given, exported_at = plan.record.fields, plan.record.updated_at
    # Saving the file again may have changed its line ends, and a sheet's cells are tidied.
    differing = [name for name in given if given[name] != exported.get(name)]
    given |= {n: exported[n] for n in differing if _is_same_text(given[n], exported.get(n))}
    current = as_remembered(exported)
    if exported_at and not is_older(exported_at, plan.row.updated_at):
        plan.before = plan.before | current
    elif not plan.origin or plan.origin.source_updated_at != exported_at:
        plan.before = plan.before | as_remembered(given)
        if any(plan.before.get(name, value) != value for name, value in current.items()):
            why = "changed after this export" if exported_at else UNDATED
            plan.warnings.append(f"{plan.row.ref} {why}, so it was left.")


def _is_same_text(cell: Any, stored: Any) -> bool:
    """White space aside, and the apostrophe that keeps a cell from being a formula."""
    if not (isinstance(cell, str) and isinstance(stored, str)):
        return False
    words = paragraphs(stored).split()
    return words in (paragraphs(cell).split(), paragraphs(cells.restore(cell)).split())


def _by_ref(importer: "Importer", spool: Spool[Any]) -> Iterator[tuple[Any, Any]]:
    """Each record with the row that has its ref, unless an earlier import explains either better.

    With enough of its columns deleted, an export looks like anybody's sheet.
    """
    project, prefix = importer.project, f"{importer.project.key}-"
    if not (importer.is_sheet or importer.format == "dibs"):
        return
    refs = [key for key in spool if key.startswith(prefix)]
    formats = "^(csv|json)" if importer.is_sheet else "^dibs"
    origins = importer.origin_model.objects.filter(project=project, source__regex=formats)
    known = origins.filter(key__startswith=prefix).values_list("key", "row") if refs else ()
    earlier = {key: row for key, row in known if key in spool}
    taken = set(earlier.values())
    rows = importer.model.objects.only("ref", "title", "created_at", "updated_at")
    for start in range(0, len(refs), REFS_AT_ONCE):
        some = refs[start : start + REFS_AT_ONCE]
        rivals = rows.in_bulk({earlier[ref] for ref in some if earlier.get(ref)})
        for row in rows.filter(workspace=project.workspace_id, ref__in=some):
            record, rival = spool[row.ref], rivals.get(earlier.get(row.ref))
            if row.ref in earlier or row.pk in taken:
                to_beat = _likeness(record, rival) if rival and rival != row else 0
                if importer.is_sheet or _likeness(record, row) <= to_beat:
                    continue
            yield record, row


def _likeness(record: Any, row: Any) -> int:
    return _has_its_time(record, row) + _is_same_text(record.fields["title"], row.title)


def _has_its_time(record: Any, row: Any) -> bool:
    """A sheet's rows may share a date that has no time."""
    given = record.created_at or record.updated_at
    stored = row.created_at if record.created_at else row.updated_at
    return bool(given == stored and given.time() != time())
