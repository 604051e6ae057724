"""`--worktree`: a worktree and a branch for each attempt, from the fetch to the push."""
