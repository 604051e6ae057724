"""Importing issues and cases. `files` runs an import from start to finish."""
