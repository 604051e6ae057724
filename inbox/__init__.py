"""The tasks that the tracked work makes, their order, and which of them may be taken."""
