"""`clock.py FILE ARGUMENTS`: the `dibs` command, with Django's clock off by the seconds in FILE."""

import mmap
import struct
import sys
from datetime import timedelta
from pathlib import Path

SECONDS = struct.Struct("d")


class Clock:
    def __init__(self, path):
        path.write_bytes(SECONDS.pack(0))
        self.command = (sys.executable, "-P", __file__, str(path))
        self._offset = _shared(path)

    def set(self, seconds):
        self._offset[0] = seconds


def _shared(path):
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), SECONDS.size)).cast("d")


def _run_dibs(offset):
    from django.utils import timezone

    from dibs.__main__ import main

    true_now = timezone.now
    timezone.now = lambda: true_now() + timedelta(seconds=offset[0])
    main()


if __name__ == "__main__":
    _run_dibs(_shared(Path(sys.argv.pop(1))))
