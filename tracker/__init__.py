"""The tracked work: projects, issues, test cases, results, commits and the change feed."""
