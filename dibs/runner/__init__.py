"""`dibs run`: works the inbox with a command."""
