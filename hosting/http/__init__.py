"""HTTP up to Django's door. What waits for a caller waits in the event loop, not in a thread."""
