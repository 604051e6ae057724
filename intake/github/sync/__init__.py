"""Polling GitHub with a token, and writing back. No transaction is open while GitHub is asked."""
