"""Ending a person's lock-out, and their sessions."""

from axes.utils import reset
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.utils import timezone

from workspaces import account_log
from workspaces.models import User


class EndsLockOut:
    """Listed among the password validators, whom Django tells of a new password by any route."""

    def validate(self, password: str, user: User | None = None) -> None:
        """Any password ends it."""

    def get_help_text(self) -> str:
        return "A new password ends a lock-out."

    def password_changed(self, password: str, user: User) -> None:
        reset(username=user.username)
        account_log.record_password(user)


def sign_out_everywhere(user: User) -> None:
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
