"""A GitHub token at rest. The key comes from the server's secret key, which no backup holds."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from intake.models import GitHubConnection


def keep(connection: GitHubConnection, token: str) -> None:
    """Set the connection's token, for its present `api_url` alone. "" removes it."""
    connection.sealed_token = token and _cipher(connection).encrypt(token.encode()).decode()
    connection.token_digest = token and salted_hmac("github token", token).hexdigest()


def of(connection: GitHubConnection) -> str | None:
    """None if it was stored under another secret key, or for another address."""
    try:
        return _cipher(connection).decrypt(connection.sealed_token).decode()
    except InvalidToken:
        return None


def _cipher(connection: GitHubConnection) -> Fernet:
    key = salted_hmac("github token key", connection.api_url, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
