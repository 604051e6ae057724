"""Links, made once every issue of the file exists: first families, then blockers.

An issue with links gets its assignee last, so no agent is offered it while one is missing.
"""

from collections.abc import Callable, Iterator

from intake.imports.blockers import BlockerLinker
from intake.imports.issues import IssueImporter
from intake.imports.link_batches import LinkBatches
from intake.imports.plans import Plan
from intake.imports.relatives import RelativeLinker
from intake.readers.records import IssueRecord

Graph = dict[str, list[str]]
Store = Callable[[list[IssueRecord]], list[Plan]]


class Linker:
    def __init__(self, importer: IssueImporter) -> None:
        self._batches = LinkBatches(importer)
        self.relatives = RelativeLinker(self._batches)
        self._parents: Graph = {}
        self._awaited: Graph = {}

    def note(self, plan: Plan) -> None:
        """Call it for each record that was stored."""
        self._batches.note(plan)
        self.relatives.note(plan)
        key = plan.record.key
        if plan.needs_relatives:
            self._parents[key] = [plan.record.fields.get("parent", "")]
        if plan.needs_blockers:
            self._awaited[key] = plan.record.fields.get("blocked_by", [])

    def passes(self) -> Iterator[tuple[Store, list[str]]]:
        """How to store a batch, and the keys to take in that order. Finish each before the next."""
        yield self.relatives.store, _awaited_first(self._parents)[0]
        due: Graph = {key: [] for key in self.relatives.pooled_with_parent} | self._awaited
        parents = self.relatives.parents
        graph = due | {key: [parent, *due.get(key, ())] for key, parent in parents.items()}
        order, closing = _awaited_first(graph)
        yield BlockerLinker(self._batches, closing).store, [key for key in order if key in due]


def _awaited_first(graph: Graph) -> tuple[list[str], set[tuple[str, str]]]:
    """The keys, each after those that it waits for, and the links that would each close a cycle."""
    finished: dict[str, None] = {}
    closing = set()
    for start in graph:
        path = {} if start in finished else {start: iter(graph[start])}
        while path:
            key = next(reversed(path))
            awaited = next(path[key], None)
            if awaited is None:
                finished[path.popitem()[0]] = None
            elif awaited in path:
                closing.add((key, awaited))
            elif awaited in graph and awaited not in finished:
                path[awaited] = iter(graph[awaited])
    return list(finished), closing
