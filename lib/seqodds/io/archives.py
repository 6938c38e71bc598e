"""The files of a tar or zip, read in place. Nothing is ever written under a member's name."""

import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from seqodds.errors import InputError
from seqodds.io.files import InputFile
from seqodds.io.paths import is_hidden

MAX_EXPANSION = 100  # times the archive's size; real data shrinks about threefold
FREE_EXPANSION_BYTES = 1 << 30  # any archive may reach this
MAX_MEMBERS = 2_000_000


def is_archive(file: InputFile) -> bool:
    return _is_zip(file) or file.head[257:262] == b"ustar"


@contextmanager
def members(archive: InputFile) -> Iterator[list[InputFile]]:
    """All but folders and hidden files, readable until the block ends."""
    with ExitStack() as stack:
        with archive.blamed():
            stream = stack.enter_context(_seekable(archive))
            files = _zip_members(archive, stream) if _is_zip(archive) else _tar_members(archive, stream)
        _check_expansion(archive, sum(file.stored_bytes for file in files))
        yield [file for file in files if not is_hidden(file.path.relative_to(archive.path))]


def _is_zip(file: InputFile) -> bool:
    return file.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def _seekable(archive: InputFile) -> Iterator[IO[bytes]]:
    """Each step back in compressed data starts over, so that is expanded once, to a temporary file with no name."""
    if isinstance(archive.path, Path) and not archive.is_compressed():
        with archive.open_stored() as stored:
            yield stored
        return
    with tempfile.TemporaryFile() as expanded:
        with archive.open() as stream:
            while piece := stream.read(1 << 20):
                _check_expansion(archive, expanded.tell() + len(piece))
                expanded.write(piece)
        expanded.seek(0)
        yield expanded


def _zip_members(archive: InputFile, stream: IO[bytes]) -> list[InputFile]:
    opened = zipfile.ZipFile(stream)
    entries = [entry for entry in opened.infolist() if not entry.filename.endswith("/")]
    _check_count(archive, len(entries))
    if any(entry.flag_bits & 1 for entry in entries):
        raise archive.error("protected by a password; unpack it first")
    return [
        InputFile(_path(archive, entry.filename), entry.file_size, partial(opened.open, entry)) for entry in entries
    ]


def _tar_members(archive: InputFile, stream: IO[bytes]) -> list[InputFile]:
    opened = tarfile.TarFile(fileobj=stream)
    regular: dict[str, tarfile.TarInfo] = {}
    files: dict[PurePath, InputFile] = {}  # as in tar itself, a later member replaces its namesake
    for count, entry in enumerate(opened, 1):
        _check_count(archive, count)
        if entry.size < 0:
            raise archive.error("damaged: a member has a negative size")
        if entry.isreg():
            regular[entry.name] = entry
        if not entry.isdir():
            content = regular.get(entry.linkname if entry.islnk() else entry.name)
            path = _path(archive, entry.name)
            files[path] = InputFile(path, content.size if content else 0, partial(_open_entry, opened, content, path))
    # tarfile takes a cut between members, or a damaged header, for the end.
    stream.seek(opened.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise archive.error("truncated or damaged: the tar archive lacks its end")
    return list(files.values())


def _open_entry(opened: tarfile.TarFile, entry: tarfile.TarInfo | None, path: PurePath) -> IO[bytes]:
    if entry is None or (stream := opened.extractfile(entry)) is None:
        raise InputError(f"{path}: a link, not a file; make the archive with 'tar -h'")
    return stream


def _path(archive: InputFile, name: str) -> PurePath:
    return PurePath(archive.path, name.replace("\\", "/").lstrip("/"))


def _check_count(archive: InputFile, count: int) -> None:
    if count > MAX_MEMBERS:
        raise archive.error(f"holds more than the limit of {MAX_MEMBERS:,} files")


def _check_expansion(archive: InputFile, size: int) -> None:
    limit = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * archive.stored_bytes)
    if size > limit:
        raise archive.error(f"expands past the limit of {limit:,} bytes; if you trust it, unpack it first")
