"""A project's repository on GitHub. Its webhook and `sync` store news through the same modules."""
