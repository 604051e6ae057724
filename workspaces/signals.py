"""News for the apps above, sent inside the transaction that made it true."""

from django.dispatch import Signal

agent_disabled = Signal()
"""With `actor` and `agent`: its holds must end."""

key_revoked = Signal()
"""With `actor`, `agent` and the `reach` of its other keys: the holds beyond that must end."""

idle_time_changed = Signal()
"""With `actor`, whose workspace has the new value."""

membership_ended = Signal()
"""With `actor` and `member`: their rights and their work must go. Sent again when they return."""

budget_changed = Signal()
"""With `actor` and `owner`: the workspace, project or agent that has the new budget."""
