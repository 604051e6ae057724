"""The lease: granting it, keeping it, ending it, and waiting for one."""
