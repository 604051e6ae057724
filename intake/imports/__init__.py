"""Storing what the readers find. A whole file is checked first, outside any transaction, and
then written in batches short enough that nobody waits for long."""
