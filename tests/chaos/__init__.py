"""The fault run. docs/guarantees.md gives its method; `make chaos` runs it in full."""
