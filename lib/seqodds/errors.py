"""The failures that a user can mend. Each message is one line that names the cause."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Spelling = Callable[[str, object], str]  # an argument's name, and a value or None -> how the user would give it


class SeqOddsError(Exception):
    exit_status = 1


class InputError(SeqOddsError, ValueError):
    """The data is broken, of the wrong kind, ambiguous, or past a stated limit."""


class UsageError(SeqOddsError, ValueError):
    """The options make no sense, whatever the data."""

    exit_status = 2


def as_argument(name: str, value: object) -> str:
    return f"{name}=" + ("" if value is None else f'"{value}"' if isinstance(value, str) else str(value))


def as_flag(name: str, value: object) -> str:
    return f"--{name.replace('_', '-')}" + ("" if value is None or value is True else f" {value}")


_spellings: list[Spelling] = [as_argument]  # not a context variable, which worker threads would not inherit


def option(name: str, value: object = None) -> str:
    """An option as this user would give it: `alphabet="dna"` in Python, and `--alphabet dna` to a command.

    Call it where the message is made, not at import.
    """
    return _spellings[-1](name, value)


@contextmanager
def options_spelled(spelling: Spelling) -> Iterator[None]:
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
