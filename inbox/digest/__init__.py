"""What the agents did in a period, and how the pool moved meanwhile."""
