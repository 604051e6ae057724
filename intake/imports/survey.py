"""What only the whole file can say of its links. It amends the records before any is stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from intake.imports.plans import RELATIONS
from intake.readers.records import IS_TEMPLATE, IssueRecord, OnHold, Ties
from intake.spool import Spool
from tracker.links import MAX_LEVELS
from tracker.models import Issue

WAITS_FOR_A_CHILD = OnHold("It waits for the first child of another issue to be closed.")
HAS_OTHER_PARTS = OnHold("It has unfinished children that are not under it here.", None, False)


@dataclass
class Family:
    """The file's links, by key."""

    parents: dict[str, str] = field(default_factory=dict)
    children: dict[str, list[str]] = field(default_factory=dict)
    blockers: dict[str, list[str]] = field(default_factory=dict)
    unfinished_children: dict[str, int] = field(default_factory=dict)

    def ancestors(self, key: str) -> Iterator[str]:
        for _ in range(MAX_LEVELS):  # The file may have a cycle.
            if not (key := self.parents.get(key, "")):
                return
            yield key


class Facts(NamedTuple):
    status: str
    is_left_out: bool
    never_blocks: bool
    is_template: bool

    @classmethod
    def of(cls, record: IssueRecord) -> "Facts":
        status, is_left_out = record.fields.get("status", "open"), record.not_work or record.deleted
        return cls(status, bool(is_left_out), record.never_blocks, record.not_work == IS_TEMPLATE)

    @property
    def is_active(self) -> bool:
        return self.status in Issue.UNFINISHED and not self.never_blocks


class Survey:
    """`earlier_aliases` gives the keys of earlier imports by their inner ids."""

    def __init__(
        self, spool: Spool[IssueRecord], earlier_aliases: Callable[[], dict[str, str]]
    ) -> None:
        self._spool, self._earlier_aliases = spool, earlier_aliases
        self._linked: dict[str, None] = {}
        self._withheld: dict[str, IssueRecord] = {}
        self._facts: dict[str, Facts | None] = {}
        self._all_children: dict[str, list[str]] = defaultdict(list)
        self._family = Family()

    def note(self, record: IssueRecord) -> None:
        fields = record.fields
        names_others = record.ties and record.ties.names_others
        if names_others or fields.get("blocked_by") or any(map(fields.get, RELATIONS)):
            self._linked[record.key] = None

    def note_withheld(self, record: IssueRecord) -> None:
        """It is not imported, but it still blocks, and is still a part of its parent."""
        status, parent = record.fields.get("status", "open"), record.fields.get("parent", "")
        self._withheld[record.key] = IssueRecord(
            record.line,
            record.key,
            {"title": "", "status": status, "parent": parent},
            alias=record.alias,
            not_work="withheld",
        )

    def settle(self) -> Family:
        for key in list(self._linked):
            self._amend(key, self._name_by_key)
        for key, record in self._withheld.items():
            self._all_children[self._key_for(record, record.fields["parent"])].append(key)
        for key in self._linked:
            self._amend(key, self._follow_parent)
        for key in self._linked:
            self._amend(key, self._settle_blockers)
        for key, children in self._all_children.items():
            if key in self._spool:
                self._settle_children(key, children)
        return self._family

    def _amend(self, key: str, step: Callable[[IssueRecord], object]) -> None:
        record = self._spool[key]
        if step(record):
            self._spool[key] = record

    def _facts_of(self, key: str) -> Facts | None:
        if key not in self._facts:
            record = self._spool[key] if key in self._spool else self._withheld.get(key)
            self._facts[key] = Facts.of(record) if record else None
        return self._facts[key]

    def _is_left_out(self, key: str) -> bool:
        return bool((facts := self._facts_of(key)) and facts.is_left_out)

    def _is_active(self, key: str) -> bool:
        return bool((facts := self._facts_of(key)) and facts.is_active)

    def _name_by_key(self, record: IssueRecord) -> bool:
        fields, ties = record.fields, record.ties
        given = fields.copy()
        if parent := fields.get("parent"):
            fields["parent"] = self._family.parents[record.key] = self._key_for(record, parent)
        if keys := fields.get("blocked_by"):
            fields["blocked_by"] = sorted({self._key_for(record, key) for key in keys})
        for parent in filter(None, (fields.get("parent"), *(ties.other_parents if ties else ()))):
            self._all_children[parent].append(record.key)
        for child in ties.children if ties else ():
            if (child := self._key_for(record, child)) in self._spool:
                self._amend(child, lambda each: self._adopt(each, record.key))
        return fields != given

    def _adopt(self, child: IssueRecord, parent: str) -> bool:
        if "parent" in child.fields:
            return False
        child.fields["parent"] = self._family.parents[child.key] = parent
        self._linked[child.key] = None
        self._all_children[parent].append(child.key)
        return True

    def _key_for(self, record: IssueRecord, name: str) -> str:
        """A link may give an inner id, a title, or a repository that the file's keys lack."""
        if not name or name in self._spool or name in self._withheld:
            return name
        if record.ties and (mention := record.ties.mentions.get(name)):
            bare = name[name.rfind("#") :]
            is_it = bare in self._spool and self._spool[bare].fields["title"] == mention.title
            return bare if is_it else name
        return self.key_of(name)

    def key_of(self, name: str) -> str:
        return name if name in self._spool else self._aliases.get(name.casefold(), name)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        by_id, by_title = self._earlier_aliases(), {}
        for record in chain(map(self._spool.__getitem__, self._spool), self._withheld.values()):
            by_id[record.alias.casefold()] = record.key
            title = record.fields["title"].casefold()
            by_title[title] = "" if title in by_title else record.key
        return {title: key for title, key in by_title.items() if key} | by_id

    def _follow_parent(self, record: IssueRecord) -> bool:
        given = (record.not_work, record.fields.copy())
        above = map(self._facts_of, self._family.ancestors(record.key))
        if any(facts and facts.is_template for facts in above):
            record.not_work = IS_TEMPLATE
            self._facts.pop(record.key, None)
        for name in RELATIONS:
            if (key := record.fields.get(name)) and self._is_left_out(key):
                record.fields[name] = ""
        if (parent := record.fields.get("parent")) and not record.not_work:
            self._family.children.setdefault(parent, []).append(record.key)
        return given != (record.not_work, record.fields)

    def _settle_blockers(self, record: IssueRecord) -> bool:
        ties, given = record.ties or Ties(), record.fields.get("blocked_by", [])
        if not (given or record.ties):
            return False
        awaited = (child for key in ties.after_children_of for child in self._children_of(key))
        keys = [key for key in sorted({*given, *awaited}) if self._can_block(key, record)]
        if "blocked_by" in record.fields:
            record.fields["blocked_by"] = [key for key in keys if not self._is_left_out(key)]
            self._family.blockers[record.key] = record.fields["blocked_by"]
        if absent := [key for key in keys if self._is_left_out(key) and self._is_active(key)]:
            record.on_hold["waits"] = OnHold(f"It waits for {absent[0]}, which is not imported.")
        elif any(map(self._has_only_active_children, ties.after_a_child_of)):
            record.on_hold["waits"] = WAITS_FOR_A_CHILD
        ties.open_elsewhere = [k for k in keys if k in ties.mentions and k not in self._spool]
        return bool(record.ties or absent or record.fields["blocked_by"] != given)

    def _children_of(self, key: str) -> list[str]:
        return self._all_children.get(key, [])

    def _can_block(self, key: str, record: IssueRecord) -> bool:
        if facts := self._facts_of(key):
            # A parent waits for all beneath it without being told.
            return not facts.never_blocks and record.key not in self._family.ancestors(key)
        mention = record.ties and record.ties.mentions.get(key)
        return not mention or mention.is_open

    def _has_only_active_children(self, key: str) -> bool:
        children = self._children_of(key)
        return bool(children) and all(map(self._is_active, children))

    def _settle_children(self, key: str, children: list[str]) -> None:
        unfinished = set(filter(self._is_active, children))
        self._family.unfinished_children[key] = len(unfinished)
        elsewhere = unfinished.difference(self._family.children.get(key, ()))
        if any(child in self._withheld or not self._is_left_out(child) for child in elsewhere):
            record = self._spool[key]
            record.on_hold["parts"] = HAS_OTHER_PARTS
            self._spool[key] = record
