"""Write a calls file. docs/calls-format.md describes the format, and `reader` reads it."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np

from seqodds import __version__
from seqodds.calls.records import ReadCalls, TileCalls
from seqodds.calls.safe_hdf5 import hdf5_writer
from seqodds.errors import UsageError
from seqodds.outputs import PathLike, atomic_output

FORMAT = "seqodds-calls"
FORMAT_VERSION = 1
_MOST_CHUNK_ROWS = 8192


def write_calls(path: PathLike, tiles: Iterable[TileCalls], provenance: Mapping[str, object]) -> None:
    """Write tiles as they come, keeping none. `provenance` is stored as JSON, with paths cut to their last part."""
    with atomic_output(path) as partial:
        if not partial.is_file():
            raise UsageError(f"{path}: a calls file cannot be written to a pipe or a device")
        with hdf5_writer(partial) as write:
            write(_write_header, provenance)
            for tile in tiles:
                write(_write_tile, tile)
                del tile  # or it stays in memory while the next is called


def chunk_rows(rows: int) -> int:
    """Rows in each checksummed piece of an array: about equal pieces, since HDF5 pads the last."""
    return math.ceil(rows / math.ceil(rows / _MOST_CHUNK_ROWS)) if rows else 1


def _write_header(file: h5py.File, provenance: Mapping[str, object]) -> None:
    _set_text(file, format=FORMAT, provenance=json.dumps(_portable({**provenance, "version": __version__})))
    file.attrs["format_version"] = FORMAT_VERSION
    file.create_group("tiles")


def _write_tile(file: h5py.File, tile: TileCalls) -> None:
    group = file.create_group(f"tiles/{len(file['tiles'])}")
    _set_text(group, **asdict(tile.identity), model=tile.model, notes=json.dumps(tile.notes))
    for name in ("positions", "dyes", "sample_clusters", "sample_intensities"):
        _write_array(group, name, getattr(tile, name))
    _write_named(group, "annotations", tile.annotations)
    for number, read in enumerate(tile.reads):
        _write_read(group.create_group(f"reads/{number}"), read)


def _write_read(group: h5py.Group, read: ReadCalls) -> None:
    group.attrs["is_index"] = np.uint8(read.is_index)
    _set_text(group, faults=json.dumps([_portable(asdict(fault)) for fault in read.faults]))
    for name in ("bases", "odds", "raw_odds"):
        _write_array(group, name, getattr(read, name))
    _write_named(group, "cluster_values", read.cluster_values)
    _write_named(group, "parameters", read.parameters)


def _write_named(parent: h5py.Group, name: str, arrays: Mapping[str, np.ndarray]) -> None:
    group = parent.create_group(name, track_order=True)
    for key, values in arrays.items():
        _write_array(group, quote(key, safe=""), values)


def _write_array(group: h5py.Group, name: str, values: np.ndarray | None) -> None:
    if values is None:
        return
    values = np.asarray(values)
    if values.dtype.kind in "OSTU":
        values = _fixed_text(values)
    if values.ndim == 0:
        group.attrs[name] = values  # HDF5 has no checksum for a dataset of one number, but has for an attribute
    elif values.size == 0:
        group.create_dataset(name, data=values)
    else:
        group.create_dataset(name, data=values, chunks=(chunk_rows(len(values)), *values.shape[1:]), fletcher32=True)


def _set_text(group: h5py.Group, **texts: str) -> None:
    for name, text in texts.items():
        group.attrs[name] = _fixed_text(np.array(text))


def _fixed_text(values: np.ndarray) -> np.ndarray:
    """Text of fixed width, because HDF5 keeps text of varying width outside its checksums."""
    encoded = utf8(values)
    return encoded.astype(h5py.string_dtype("utf-8", max(encoded.itemsize, 1)))


def utf8(values: np.ndarray) -> np.ndarray:
    """Any array of text -> an array of byte strings."""
    try:
        return np.asarray(values.tolist() if values.dtype.kind == "T" else values, dtype="S")
    except UnicodeEncodeError:  # the cast above is far faster, but knows only ASCII
        return np.asarray(np.strings.encode(np.array(values.tolist(), dtype=str), "utf-8", "replace"))


def _portable(value: Any) -> Any:
    """What JSON can hold, without the folders of the machine that made the file."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and Path(value).is_absolute()):
        return Path(value).name
    if isinstance(value, Mapping):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
