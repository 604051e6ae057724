"""What each hold has changed, and whose changes meet. docs/overlaps.md has the rules."""
