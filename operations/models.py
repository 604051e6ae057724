from django.db import models


class Receipt(models.Model):
    """The reply to a write that carried a request id, kept so that a repeat gets it again."""

    identity = models.CharField(max_length=64, unique=True)
    operation = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64)
    # Text, since PostgreSQL's JSON type would reorder the reply's fields.
    reply = models.TextField()
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.operation} {self.identity[:8]}"
