from typing import Any

from django.db import models

from tracker.models.issues import Issue


class TermsField(models.TextField):
    """Terms with spaces between them, which PostgreSQL reads as a tsvector."""

    def db_type(self, connection: Any) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"


class IssueTerms(models.Model):
    """What `tracker.search` finds an issue by. The migration that made it made its index.

    On SQLite triggers feed that index, and a migration that alters this table must make them anew.
    """

    issue = models.OneToOneField(Issue, models.CASCADE, related_name="+")
    terms = TermsField()

    class Meta:
        verbose_name_plural = "issue terms"

    def __str__(self) -> str:
        return f"Terms of {self.issue}"
