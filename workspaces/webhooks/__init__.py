"""Outgoing webhooks: rows written with the log entry they announce, and sent by Celery."""
