"""`dibs demo`: sample data, and simulated agents that work on it through the API."""
