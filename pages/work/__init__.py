"""What several pages read about work: who holds it, what waits for a person, its history."""
