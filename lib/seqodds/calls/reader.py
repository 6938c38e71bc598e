"""Read a calls file: a tile at a time, or a part of one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import h5py
import numpy as np

from seqodds.calls.records import Fault, ReadCalls, TileCalls
from seqodds.calls.store import FORMAT, FORMAT_VERSION, chunk_rows
from seqodds.errors import InputError
from seqodds.intensities.tile import TileIdentity
from seqodds.outputs import PathLike, protect_input
from seqodds.threads import spans

_ALL = slice(None)


class StoredTile:
    """What is known of a tile without loading its arrays, and the means to load them."""

    def __init__(self, path: Path, file: h5py.File, number: int) -> None:
        self._path, self._file, self._name = path, file, f"tiles/{number}"
        with self._group() as group:
            self.identity = TileIdentity(**{part.name: _text(group, part.name) for part in fields(TileIdentity)})
            self.model = _text(group, "model")
            self.notes: list[str] = json.loads(_text(group, "notes"))
            self.has_positions = "positions" in group
            reads = [group[f"reads/{read}"] for read in range(len(group["reads"]))]
            self.clusters: int = len(reads[0]["bases"])
            self.cycles: tuple[int, ...] = tuple(read["bases"].shape[1] for read in reads)
            self.is_index = tuple(bool(read.attrs["is_index"]) for read in reads)

    def load(self) -> TileCalls:
        with self._group() as group:
            return TileCalls(
                identity=self.identity,
                model=self.model,
                reads=self.reads(),
                sample_clusters=_array(group["sample_clusters"]),
                sample_intensities=_array(group["sample_intensities"]),
                positions=self.positions(),
                annotations=self.annotations(),
                dyes=_optional(group, "dyes"),
                notes=list(self.notes),
            )

    def positions(self) -> np.ndarray | None:
        with self._group() as group:
            return _optional(group, "positions")

    def annotations(self, clusters: slice = _ALL) -> dict[str, np.ndarray]:
        with self._group() as group:
            return _named(group["annotations"], clusters)

    def reads(self, clusters: slice = _ALL, *, parameters: bool = True, raw_odds: bool = True) -> list[ReadCalls]:
        """Every read of some clusters. To save time, `parameters` and `raw_odds` can be left on disk."""
        with self._group() as group:
            return [
                ReadCalls(
                    bases=_array(read["bases"], clusters),
                    odds=_array(read["odds"], clusters),
                    cluster_values=_named(read["cluster_values"], clusters),
                    parameters=_named(read["parameters"]) if parameters else {},
                    is_index=is_index,
                    raw_odds=_optional(read, "raw_odds", clusters) if raw_odds else None,
                    faults=_faults(read) if parameters else [],
                )
                for number, is_index in enumerate(self.is_index)
                for read in [group[f"reads/{number}"]]
            ]

    def pieces(self) -> list[slice]:
        """Runs of a few thousand clusters, cut where the file is, for work in little memory."""
        return spans(self.clusters, chunk_rows(self.clusters))

    @contextmanager
    def _group(self) -> Iterator[h5py.Group]:
        if not self._file:
            raise ValueError(f"{self._path} has been closed")
        with _reading(self._path):
            yield self._file[self._name]


class CallsFile:
    """A sequence of `TileCalls`, each loaded when asked for. `tiles` describes them without loading any."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{path}: is a folder or a pipe, not a calls file")
        self.path.open("rb").close()  # the system says more plainly than HDF5 why a file cannot be opened
        protect_input(path)
        foreign = InputError(f"{path}: not a calls file; 'seqodds call' makes one from intensities")
        with _reading(self.path):
            if not h5py.is_hdf5(self.path):
                raise foreign
            # Calls files are replaced whole and never changed, so they need no lock, which network disks may lack.
            # With the usual driver, that choice would keep the user's own h5py from opening the file meanwhile.
            self._file = h5py.File(self.path, "r", driver="stdio", locking=False, rdcc_nbytes=0)
            attributes = self._file.attrs
            if "format" not in attributes or not np.array_equal(attributes["format"], FORMAT.encode()):
                self.close()
                raise foreign
            self.format_version = int(attributes["format_version"])
            if self.format_version > FORMAT_VERSION:
                self.close()
                raise InputError(
                    f"{path}: has calls format {self.format_version}, from a newer SeqOdds; "
                    f"this one reads up to format {FORMAT_VERSION}, so upgrade it"
                )
            self.provenance: dict[str, Any] = json.loads(_text(self._file, "provenance"))
            self.tiles = [StoredTile(self.path, self._file, number) for number in range(len(self._file["tiles"]))]

    @property
    def identities(self) -> list[TileIdentity]:
        return [tile.identity for tile in self.tiles]

    @property
    def clusters(self) -> int:
        return sum(tile.clusters for tile in self.tiles)

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, number: int) -> TileCalls:
        return self.tiles[number].load()

    def __iter__(self) -> Iterator[TileCalls]:
        return map(StoredTile.load, self.tiles)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<CallsFile {self.path.name}: {len(self)} tiles, {self.clusters} clusters>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()


def open_calls(path: PathLike) -> CallsFile:
    """Open a calls file. It closes at the end of a `with` block, or when it is no longer used.

    >>> open_calls("test-data/run_calls.h5")
    <CallsFile run_calls.h5: 2 tiles, 400 clusters>
    """
    return CallsFile(path)


def stored_tiles(paths: Iterable[PathLike]) -> Iterator[StoredTile]:
    """The tiles of many files in order, with one file open at a time: use each tile before asking for the next."""
    for path in paths:
        with open_calls(path) as calls:
            yield from calls.tiles


def _faults(read: h5py.Group) -> list[Fault]:
    faults = []
    for stored in json.loads(_text(read, "faults")) if "faults" in read.attrs else []:
        fault = Fault(**{part.name: stored[part.name] for part in fields(Fault)})
        faults.append(replace(fault, region=stored["region"] and tuple(stored["region"])))
    return faults


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:  # h5py uses them all for damage
        raise InputError(f"{path}: the calls file is truncated or damaged; copy or make it again") from error


def _text(group: h5py.Group, name: str) -> str:
    return group.attrs[name].decode()


def _array(dataset: h5py.Dataset, rows: slice = _ALL) -> np.ndarray:
    return _decoded(dataset[rows])


def _decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "S":
        return values
    try:
        return values.astype(str)
    except UnicodeDecodeError:  # the cast is far faster, but knows only ASCII
        return np.strings.decode(values, "utf-8")


def _optional(group: h5py.Group, name: str, rows: slice = _ALL) -> np.ndarray | None:
    return _array(group[name], rows) if name in group else None


def _named(group: h5py.Group, rows: slice = _ALL) -> dict[str, np.ndarray]:
    arrays = {unquote(name): _array(group[name], rows) for name in group}
    return arrays | {unquote(name): _decoded(np.asarray(value)) for name, value in group.attrs.items()}
