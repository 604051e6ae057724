"""People, roles, agents, keys, settings and Logs."""
