"""Walking a folder, and putting names in the order that people expect."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NoReturn

_WIDEST_NUMBER = 12  # digits


def files_below(folder: Path, without: Path | None = None) -> Iterator[Path]:
    """All but folders, hidden entries and those in `without`. Links are followed, each folder once."""
    visited = {os.path.realpath(without or folder)} - {os.path.realpath(folder)}
    for parent, folders, entries in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(PurePath(name)))
        yield from (Path(parent, name) for name in entries if not is_hidden(PurePath(name)))


def _raise(error: OSError) -> NoReturn:
    raise error


def is_hidden(path: PurePath) -> bool:
    """Within a folder or archive: unfinished outputs, and macOS's `._*` and `__MACOSX`."""
    return any((part.startswith(".") and part != "..") or part == "__MACOSX" for part in path.parts)


def natural_order(path: PurePath) -> list[str]:
    """A sort key that puts 10 after 9."""
    return [natural_key(part) for part in path.parts]


def natural_key(text: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(_WIDEST_NUMBER), text)
