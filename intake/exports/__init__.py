"""Issues, cases and Logs as CSV or JSON downloads, streamed so that size costs no memory."""
