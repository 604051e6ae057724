"""What can go wrong with a request. Each message is fit to show to a person."""

from datetime import datetime


class Trouble(Exception):
    pass


class Away(Trouble):
    """It may pass by itself. A write may or may not have happened."""


class Limited(Trouble):
    def __init__(self, until: datetime | None) -> None:
        """Without `until`, GitHub has not said how long."""
        super().__init__("The token's rate limit is used up. Dibs waits, and then goes on.")
        self.until = until


class Unusable(Trouble):
    """No request will work until a person has changed the token, the name or the address."""


class Declined(Trouble):
    """GitHub declined this request, and may well take others."""


class Forbidden(Declined):
    pass


class Missing(Declined):
    pass


class Moved(Trouble):
    def __init__(self, location: str) -> None:
        super().__init__("The repository moved during the sync. The next one follows it.")
        self.location = location
