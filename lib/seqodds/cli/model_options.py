"""For the options that choose another model than alignment."""

import argparse
from collections.abc import Collection
from typing import Any

_ALWAYS = ("help", "query", "output", "seed", "threads", "quiet")


def refuse_others(args: argparse.Namespace, flag: str, allowed: Collection[str]) -> None:
    """Stop at any option that this model would ignore."""
    for action in args.parser._actions:
        if action.dest not in (*_ALWAYS, *allowed) and getattr(args, action.dest, action.default) != action.default:
            args.parser.error(f"{(action.option_strings or [action.metavar])[-1]} does not go with {flag}")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The options that were set. The others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}
