"""The `dibs` command's entry point."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        # Editors wait for the hook after every tool call, and take any exit status but 0 as a
        # reason to block or complain. So it goes round click, and nothing can make it fail.
        try:
            from dibs.plugin.hook import run_hook

            run_hook(arguments[1] if len(arguments) > 1 else "")
        finally:
            os._exit(0)

    # What start-up imports lives until exit. Collecting among it is a tenth of a short command.
    gc.disable()
    from dibs.commands import cli, load_command

    load_command(arguments[0] if arguments else "")
    gc.freeze()
    gc.enable()
    cli(prog_name="dibs")


if __name__ == "__main__":
    main()
