from tracker.admin import intake, records, work

__all__ = ["intake", "records", "work"]
