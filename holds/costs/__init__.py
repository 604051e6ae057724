"""What attempts cost, and the budgets that limit it."""
