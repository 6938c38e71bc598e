"""The pixels of one field at a time: its cycles, and its image of cell labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from seqodds.errors import InputError, option
from seqodds.images.channels import NUCLEI, Channels
from seqodds.images.formats import MAX_PIXELS, open_images
from seqodds.images.layout import MAX_CYCLES, FieldFiles, Place
from seqodds.images.measurement import Cycle
from seqodds.io.files import InputFile
from seqodds.io.paths import natural_key


@dataclass(frozen=True)
class FieldSource:
    files: FieldFiles
    position: int  # among the stage positions in each file
    place: Place


def field_sources(fields: Sequence[FieldFiles]) -> Iterator[FieldSource]:
    """A file with several stage positions holds as many fields, which are numbered from 1."""
    for files in fields:
        with open_images(next(iter(files.cycles[min(files.cycles)].values()))[0]) as images:
            positions = len(images)
        well, tile = files.place
        for position in range(positions):
            name = tile if positions == 1 else f"{tile}_{position + 1}".lstrip("_")
            yield FieldSource(files, position, (well, name))


def read_cycles(source: FieldSource, count: int, channels: Channels, names: Sequence[str]) -> list[Cycle | None]:
    """None where a cycle lacks a file. `names` are the channels in the names of all files."""
    cycles: list[Cycle | None] = []
    pixels = 0
    for number in range(count):
        files = source.files.cycles.get(number, {})
        found = _read_cycle(files, source.position, channels, names) if files else []
        first = next(iter(files.values()))[0] if files else None
        if first and len(found) > 1 and count > 1:
            raise first.error(f"holds {len(found)} time points; give one file of all cycles, or a file for each")
        cycles += found or [None]
        pixels += sum(plane.size for cycle in found for plane in cycle.planes)
        if first and (pixels > MAX_PIXELS or len(cycles) > MAX_CYCLES):
            raise first.error(f"its field is over the limit of {MAX_PIXELS:,} pixels or {MAX_CYCLES} cycles")
    return cycles


def _read_cycle(
    files: dict[str, list[InputFile]], position: int, channels: Channels, names: Sequence[str]
) -> list[Cycle]:
    """One cycle, or all those of a file with a time axis."""
    first = next(iter(files.values()))[0]
    if "" in files:
        pixels, own = _projected(files[""], position, channels.counts)
        if pixels.shape[1] == 1:
            example = option("pattern", "{cycle}/{channel}.tif")
            raise first.error(f"has one channel; for a file per channel give {example}, or leave this file out")
        roles = _roles(first, channels, own, is_ordered=True)
        by_role = dict(zip(roles, pixels.swapaxes(0, 1), strict=True))
    else:
        is_numbered = len({re.sub("[0-9]+", "0", name) for name in names}) == 1
        roles = _roles(first, channels, names, is_ordered=is_numbered)
        by_role = {
            role: _one_channel(files[name], position)
            for name, role in zip(names, roles, strict=True)
            if name in files and role in (*channels.measured, NUCLEI)
        }
        if any(role not in by_role for role in channels.measured):
            return []
        if len({pixels.shape for pixels in by_role.values()}) > 1:
            raise first.error("differs in size from another channel of its cycle")
    return [
        Cycle([by_role[role][time] for role in channels.measured], by_role[NUCLEI][time] if NUCLEI in by_role else None)
        for time in range(len(by_role[channels.measured[0]]))
    ]


def channel_names(fields: Sequence[FieldFiles]) -> list[str]:
    return sorted({name for each in fields for cycle in each.cycles.values() for name in cycle}, key=natural_key)


def _roles(file: InputFile, channels: Channels, names: Sequence[str], *, is_ordered: bool) -> list[str]:
    try:
        return channels.roles(names, is_ordered=is_ordered)
    except InputError as error:
        raise file.error(str(error)) from None


def _one_channel(files: Sequence[InputFile], position: int) -> np.ndarray:
    """(times, height, width). A grey image may have been saved as three equal colours."""
    pixels = _projected(files, position, {1})[0]
    if not all(np.array_equal(pixels[:, 0], other) for other in pixels.swapaxes(0, 1)[1:3]):
        raise files[0].error(f"has {pixels.shape[1]} channels or colours, where one was expected")
    return pixels[:, 0]


def _projected(files: Sequence[InputFile], position: int, channel_counts: set[int]) -> tuple[np.ndarray, list[str]]:
    """(times, channels, height, width), the maximum over the files; and each channel's name, or else its number."""

    def read(file: InputFile) -> tuple[np.ndarray, list[str]]:
        with open_images(file) as images:
            if position >= len(images):
                raise file.error(f"has {len(images)} stage positions, fewer than the first cycle")
            pixels, names = images[position].read(channel_counts), images[position].channel_names
        count = pixels.shape[1]
        return pixels, names[:count] if len(names) >= count and all(names) else [str(n + 1) for n in range(count)]

    def higher(a: tuple[np.ndarray, list[str]], b: tuple[np.ndarray, list[str]]) -> tuple[np.ndarray, list[str]]:
        if a[0].shape != b[0].shape:
            raise files[0].error("differs in size from another of its z-planes")
        return np.maximum(a[0], b[0]), a[1]

    return reduce(higher, map(read, files))


def read_labels(file: InputFile, shape: tuple[int, ...]) -> np.ndarray:
    """(height, width): each pixel's cell, and 0 outside cells."""
    labels = _one_channel([file], 0)
    if labels.shape != (1, *shape):
        size = " × ".join(map(str, labels.shape[:0:-1] if len(labels) == 1 else labels.shape[::-1]))
        raise file.error(f"has {size} pixels, but the first cycle has {shape[1]} × {shape[0]}; segment that image")
    labels = labels[0]
    if labels.min() < 0 or (labels.dtype.kind == "f" and (labels != np.rint(labels)).any()):
        raise file.error("not cell labels, which are whole numbers, with 0 outside cells")
    if np.mean(labels[:, 1:] == labels[:, :-1]) < 0.5:
        raise file.error("not cell labels, as most pixels differ from the next; give the segmentation, not the stain")
    if labels.max() in (255, 65535) and not labels[labels < labels.max()].any():
        raise file.error("is a mask of two values; give labels, in which each cell has a number of its own")
    return labels
