"""The commands that run on the server. Only these load Django."""

SERVER_COMMANDS: dict[str, str] = {}
