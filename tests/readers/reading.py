import io
import json

from intake.readers import read_cases, read_issues, read_report
from intake.readers.records import Skipped


def as_file(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


class Read:
    """A file read to its end."""

    def __init__(self, reading):
        self.format = reading.format
        self.all = list(reading.records)
        self.records = [record for record in self.all if not isinstance(record, Skipped)]
        self.warnings = reading.warnings.as_list()

    def values(self, name):
        return [record.fields.get(name, "absent") for record in self.records]


def issues(content, **options):
    return Read(read_issues(as_file(content), **options))


def cases(content):
    return Read(read_cases(as_file(content)))


def report(content, **options):
    return Read(read_report(as_file(content), **options))
