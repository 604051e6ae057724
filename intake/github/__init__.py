"""A GitHub webhook for each project: issues, pushes, merges and deploys as they happen."""
