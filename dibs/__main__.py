"""The `dibs` command's entry point."""


def main() -> None:
    from dibs.commands import cli

    cli(prog_name="dibs")


if __name__ == "__main__":
    main()
