"""Outputs that appear whole or not at all, together, and never in place of an input."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from seqodds.errors import UsageError

PathLike = str | os.PathLike[str]

_HIDDEN = ".partial-"
_FileId = tuple[int, int]  # device and inode, which links share


def path_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """One path or many, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@dataclass
class _Batch:
    cleanup: ExitStack
    inputs: set[_FileId] = field(default_factory=set)
    replaced: dict[_FileId, Path] = field(default_factory=dict)
    claimed: set[Path] = field(default_factory=set)
    partials: set[Path] = field(default_factory=set)
    finished: dict[Path, Path] = field(default_factory=dict)  # each partial, and where it goes

    def claim(self, given: Path, final: Path) -> None:
        if final in self.claimed:
            raise UsageError(f"{given} is named for two outputs")
        self.claimed.add(final)
        if file := _file_id(final):
            self.replaced[file] = given
            self.refuse_overwriting(file)

    def refuse_overwriting(self, file: _FileId) -> None:
        if file in self.inputs and file in self.replaced:
            raise UsageError(f"{self.replaced[file]} is an input, and would be overwritten; name another output")

    def publish(self) -> None:
        """Move every output into place or, if that fails midway, put back what was there."""
        with ExitStack() as undo:
            for partial, final in self.finished.items():
                earlier = _hidden_beside(final)
                self.cleanup.callback(_remove, earlier)
                if os.path.lexists(final):
                    with suppress(OSError):  # not every file system has hard links
                        os.link(final, earlier, follow_symlinks=False)
                    undo.callback(_move_back, earlier, final)
                else:
                    undo.callback(_move_back, final, partial)
                partial.replace(final)
            undo.pop_all()


_open_batch: ContextVar[_Batch | None] = ContextVar("outputs", default=None)


@contextmanager
def together() -> Iterator[_Batch]:
    """Outputs written within appear when the outermost such block ends without error. Each output is one itself."""
    if batch := _open_batch.get():
        yield batch
        return
    with ExitStack() as cleanup:
        batch = _Batch(cleanup)
        cleanup.callback(_open_batch.reset, _open_batch.set(batch))
        yield batch
        batch.publish()


def protect_input(path: PathLike) -> None:
    """Refuse any output of the open batch, begun or to come, that would replace this file."""
    if (batch := _open_batch.get()) and (file := _file_id(Path(path))):
        batch.inputs.add(file)
        batch.refuse_overwriting(file)


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path to write to, with the same suffix, which replaces `path` only if all goes well."""
    given = Path(path)
    with together() as batch:
        if given in batch.partials or _is_stream(given):
            yield given
            return
        final = Path(os.path.realpath(given))
        if final.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a folder, not a file", str(given))
        batch.claim(given, final)
        partial = _hidden_beside(final, given.suffix[:20])
        batch.partials.add(partial)
        batch.cleanup.callback(_remove, partial)
        try:
            partial.touch(exist_ok=False)
            if final.exists():
                shutil.copymode(final, partial)
            yield partial
        except OSError as error:
            if error.filename == str(partial):
                error.filename = str(given)
            raise
        batch.finished[partial] = final


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield a hidden folder, whose entries go into `path` only if all goes well. A new folder appears in one step."""
    final = Path(os.path.realpath(path))
    nearest = next(place for place in (final, *final.parents) if place.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "is a file, not a folder", str(path if nearest == final else nearest))
    with together() as batch:
        try:
            hidden = Path(batch.cleanup.enter_context(tempfile.TemporaryDirectory(prefix=_HIDDEN, dir=nearest)))
        except OSError as error:
            error.filename = str(path)
            raise
        partial = hidden / final.relative_to(nearest)
        partial.mkdir(parents=True, exist_ok=True)
        yield partial
        for entry in sorted(hidden.iterdir()):
            batch.claim(nearest / entry.name, nearest / entry.name)
            batch.finished[entry] = nearest / entry.name


def _is_stream(path: Path) -> bool:
    """A pipe, a device or a descriptor such as /dev/stdout cannot be replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd"))


def _hidden_beside(path: Path, suffix: str = "") -> Path:
    return path.with_name(f"{_HIDDEN}{secrets.token_hex(6)}{suffix}")


def _file_id(path: Path) -> _FileId | None:
    try:
        status = path.stat()
    except OSError:  # whoever opens it will say why
        return None
    return status.st_dev, status.st_ino


def _move_back(source: Path, destination: Path) -> None:
    with suppress(OSError):
        source.replace(destination)


def _remove(path: Path) -> None:
    with suppress(OSError):  # it may never have been made, and the first error is the one to tell
        path.unlink()
