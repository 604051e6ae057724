"""Finding issues by their words, on each database's full-text index."""
