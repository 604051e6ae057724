"""The commands that run on the server. Only these load Django."""

SERVER_COMMANDS = {
    "serve": "dibs.server.serve:serve",
    "init": "dibs.server.init:init",
    "user": "dibs.server.admin_commands:user",
    "key": "dibs.server.admin_commands:key",
    "worker": "dibs.server.background:worker",
    "beat": "dibs.server.background:beat",
    "sweep": "dibs.server.background:sweep",
    "backup": "dibs.server.backups:backup",
    "restore": "dibs.server.backups:restore",
    "verify": "dibs.server.admin_commands:verify",
    "manage": "dibs.server.admin_commands:manage",
    "demo": "dibs.server.demo.command:demo",
}
