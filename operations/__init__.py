"""Operations, the one way to run them, and their adapters. Knows no app."""
