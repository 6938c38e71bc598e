"""An input file, on disk or inside an archive, compressed or not."""

import codecs
import errno
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any, cast

from xopen import xopen

from seqodds.errors import InputError

MAX_READ_BYTES = 16 << 30  # of a file that is expanded in memory
_HEAD_LETTERS = 1 << 16  # holds a whole row of 8,000 numbers


@dataclass(frozen=True, eq=False)
class InputFile:
    path: PurePath  # a Path on disk; for a member of an archive, the archive's path and then the member's name
    stored_bytes: int
    open_stored: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def on_disk(cls, path: Path) -> "InputFile":
        size = path.stat().st_size
        if path.is_dir():
            raise InputError(f"{path}: is a folder, not a file")
        if not path.is_file():
            raise InputError(f"{path}: not a regular file; it is read more than once, so a pipe will not do")
        return cls(path, size, lambda: path.open("rb"))

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn the complaints of decompressors into one line about this file."""
        try:
            yield
        except EOFError:
            raise self.error("truncated: the compressed data stops short") from None
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decompressor and archive library has kinds of its own
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise  # the system's fault, not the content's
            raise self.error(f"truncated or damaged: {error}") from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        # xopen trusts a file's extension over its content, so it gets a stream without a name.
        with (
            self.blamed(),
            self.open_stored() as stored,
            xopen(_Nameless(cast(Any, stored)), "rb", threads=0) as stream,
        ):
            yield stream

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(512)

    def is_compressed(self) -> bool:
        head = self.head
        with self.blamed(), self.open_stored() as stored:
            return stored.read(len(head)) != head

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The content as text, with every kind of line end read as one."""
        with self.open() as stream:
            content = io.BufferedReader(cast(Any, stream))
            # Spreadsheets and PowerShell write UTF-16, always with a byte-order mark.
            is_wide = content.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(content, "utf-16" if is_wide else "utf-8-sig", errors="replace") as text:
                yield text

    def first_lines(self) -> list[str]:
        """The lines near the start; the last may be cut short."""
        with self.open_text() as text:
            return text.read(_HEAD_LETTERS).split("\n")

    def first_line(self) -> str:
        """The first line that is not blank."""
        return next(filter(None, map(str.lstrip, self.first_lines())), "")

    def read(self, limit: int) -> bytes:
        """The whole content, if it is no longer than `limit`."""
        pieces, size = [], 0
        with self.open() as stream:
            while piece := stream.read(1 << 22):
                pieces.append(piece)
                if (size := size + len(piece)) > limit:
                    raise self.error(f"longer than the limit of {limit:,} bytes")
        return b"".join(pieces)


class _Nameless(io.BufferedReader):
    name = None
