#!/usr/bin/env python3
"""Prints docs/commands.md, from the help of the built program."""

import os
import re
import subprocess
from pathlib import Path

BIN = Path(os.environ.get("LITEFIT_BIN", Path(__file__).parents[1] / "build/bin"))
INTRODUCTION = """\
<!-- Written by scripts/list_commands.py. Edit tools/litefit and run `make docs`. -->

# Commands

Results go to standard output; progress and warnings go to standard error. The exit status is 0 when the job is \
done, 1 when it can't be, and 2 for wrong usage. An output file is whole or absent.

The Python package adds [`verify`](python.md#verifying-in-the-real-runtime) and \
[`profile`](targets.md#measuring-your-machine), which need the real runtime."""


def get_help(*command: str) -> str:
    text = subprocess.check_output([BIN / "litefit", *command, "--help"], text=True)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def main() -> None:
    listing = get_help().partition("Subcommands:")[2].partition("\n\n")[0]
    parts = [INTRODUCTION]
    for command in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        summary, _, usage = get_help(command).partition("\n")
        parts += [f"## litefit {command}", f"{summary}.", f"```\n{usage}\n```"]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
