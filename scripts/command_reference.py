"""Print docs/commands.md from the commands' own options: python scripts/command_reference.py > docs/commands.md"""

import argparse
from collections.abc import Iterator

from seqodds.cli.main import build_parser

INTRODUCTION = """\
# Command reference

Every command takes `--threads N` (default: the usable cores) and `--quiet`, and gives the same result on any number of
threads. Tables are tab-separated with one header line, and go to standard output unless `-o` is given. Messages go to
standard error. An output [appears whole or not at all](faults.md), and never replaces an input.

| Exit status | |
| --- | --- |
| 0 | Done |
| 1 | Bad input, or a file could not be read or written |
| 2 | Bad options |
| 130, 143, 129 | Interrupted by SIGINT, SIGTERM or SIGHUP |
| 141 | The reader of standard output closed it |
"""


def rows(command: argparse.ArgumentParser) -> Iterator[str]:
    for action in command._actions:
        if action.dest in ("help", "threads", "quiet"):
            continue
        value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
        words = [", ".join(action.option_strings), "" if action.nargs == 0 else f"{value}"]
        usage = " ".join(words).strip() + "..." * (action.nargs in ("+", "*"))
        meaning = (action.help or "") % vars(action)
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{usage}`", meaning)) + " |"


def page() -> str:
    (commands,) = (action.choices for action in build_parser()._actions if action.dest == "command")
    sections = [
        "\n".join(
            [f"## seqodds {name}", "", command.description, "", "| Argument | |", "| --- | --- |", *rows(command), ""]
        )
        for name, command in commands.items()
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    print(page(), end="")
