from tracker.admin import records, work

__all__ = ["records", "work"]
