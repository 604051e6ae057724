from inbox import tasks as inbox_tasks
from leases import tasks as lease_tasks


def run_upkeep():
    """What beat has a worker do every ten seconds."""
    lease_tasks.record_expiries()
    inbox_tasks.run_upkeep()
