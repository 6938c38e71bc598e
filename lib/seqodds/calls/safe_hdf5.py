"""Write HDF5 so that a full disk or an interrupt is an ordinary exception.

HDF5 cannot recover from a write that fails: it crashes the process later. So it is never told of one.
"""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

_HDF5_VERSION = ("v110", "v110")  # the oldest that puts a checksum on all of its own structures


class _QuietFile(io.FileIO):
    """Keeps a failure to write in `error`, and reports success."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data)
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return 0


@contextmanager
def hdf5_writer(path: Path) -> Iterator[Callable[..., None]]:
    """Yield `write(function, *arguments)`, which calls `function(file, *arguments)` on a new HDF5 file."""
    opened: list[h5py.File] = []

    def sheltered(work: Callable[[], object]) -> None:
        try:
            with ThreadPoolExecutor(1) as thread:  # only the main thread is interrupted
                thread.submit(work).result()
        finally:
            if disk.error:
                raise OSError(disk.error.errno, disk.error.strerror, str(path))

    with _QuietFile(path, "w+") as disk:
        try:
            sheltered(lambda: opened.append(h5py.File(disk, "w", libver=_HDF5_VERSION)))
            yield lambda function, *arguments: sheltered(lambda: function(opened[0], *arguments))
        finally:
            sheltered(lambda: [file.close() for file in opened])
