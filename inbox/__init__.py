"""What is in the pool, its order, claiming a task, and the companion reads."""
