"""The program's entry. It imports nothing until Ctrl-C can be answered quietly."""

INTERRUPTED = 130  # the exit status after SIGINT


def main() -> None:
    try:
        from .cli import run_command

        run_command()
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None


if __name__ == "__main__":
    main()
