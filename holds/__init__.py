"""What leases and claims share: the hold, its holder, and what earlier holders left."""
