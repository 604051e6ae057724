"""What runs beside an editor: sessions and their holds, the hook, and MCP on stdio."""

# Set by `dibs run --with`, whose model works on one task that the runner holds for it.
ONE_TASK = "DIBS_ONE_TASK"
# Set by `dibs run`: the file in which its task's messages arrive.
MESSAGES = "DIBS_MESSAGES"
# After the name of a session's file: the folder with its messages.
MAILBOX = ".mail"
