"""What running a server needs: probes, metrics, logs, retention and backups."""
