"""Holds a checked file's records on disk, and hands them out in batches."""

import pickle
import tempfile
import time
from collections.abc import Iterator
from typing import Generic, TypeVar

Record = TypeVar("Record")

BATCH_SECONDS = 0.2
SMALLEST_BATCH = 100
LARGEST_BATCH = 1_000
BATCH_BYTES = 2_000_000
IN_MEMORY_BYTES = 4_000_000


class Spool(Generic[Record]):
    """One record for each key, in the order in which the keys first came."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        self._size = 0

    def __enter__(self) -> "Spool[Record]":
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def __getitem__(self, key: str) -> Record:
        start, size = self._places[key]
        self._file.seek(start)
        record: Record = pickle.loads(self._file.read(size))
        return record

    def __setitem__(self, key: str, record: Record) -> None:
        if self._file.tell() != self._size:
            self._file.seek(self._size)
        size = self._file.write(pickle.dumps(record, pickle.HIGHEST_PROTOCOL))
        self._places[key] = (self._size, size)
        self._size += size

    def batches(self, keys: list[str] | None = None) -> Iterator[list[Record]]:
        """Each is sized by how long the last one took to store, whatever the machine's speed."""
        batch: list[Record] = []
        wanted, size = SMALLEST_BATCH, 0
        for key in self._places if keys is None else keys:
            batch.append(self[key])
            size += self._places[key][1]
            if len(batch) >= wanted or size >= BATCH_BYTES:
                started = time.perf_counter()
                yield batch
                fitting = len(batch) * BATCH_SECONDS / max(time.perf_counter() - started, 1e-6)
                wanted = int(max(SMALLEST_BATCH, min(fitting, 2 * wanted, LARGEST_BATCH)))
                batch, size = [], 0
        if batch:
            yield batch
