"""Wiring: settings, URLs, the ASGI entry, Celery and the list of operations. No rules."""
