"""From in review to landed: verdicts, and the merge queue's reports."""
