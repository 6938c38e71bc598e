"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` only if the block ends without error.

    It ends in the same suffix, for writers that go by it. Enter several in one `ExitStack`, and close their
    writers first, so that none appears unless all were written.
    """
    given = Path(path)
    if given.exists() and not given.is_file() and not given.is_dir():
        yield given  # a pipe or a device cannot be replaced
        return
    final = given.resolve()
    if final.is_dir():
        raise IsADirectoryError(0, "is a folder, not a file", str(given))
    partial = final.with_name(f".partial-{secrets.token_hex(6)}{given.suffix}")
    try:
        partial.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, partial)
        yield partial
        partial.replace(final)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(given)
        raise
    finally:
        partial.unlink(missing_ok=True)
