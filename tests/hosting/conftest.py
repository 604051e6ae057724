import pytest

from holds.models import Hold
from hosting.backup import schema


@pytest.fixture
def restorable(db):
    """PostgreSQL's counters do not roll back, and these tests move one to their clock's year."""
    last_id = schema.last_id(Hold)
    yield
    schema.set_last_id(Hold, last_id or 1)
