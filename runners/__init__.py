"""What each `dibs run` says of itself, and the ready work that is left when they are gone."""
