"""TIFF, ImageJ, OME-TIFF and ND2 files, told apart by content, as arrays of (cycles, channels, height, width)."""

import io
import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast
from xml.etree import ElementTree

import numpy as np
import tifffile

from seqodds.io.files import InputFile

MAX_PIXELS = 1 << 32  # in all the planes of a field, or of a file's z-stacks
MIN_SIDE = 16

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ND2_MAGIC = b"\xda\xce\xbe\x0a"


@dataclass(frozen=True)
class Image:
    """The header of one stage position of an open file."""

    file: InputFile
    sizes: list[tuple[str, int]]  # each axis's letter and length
    channel_names: list[str]
    load: Callable[[], np.ndarray]

    def read(self, channel_counts: set[int]) -> np.ndarray:
        """The maximum over z. Writers often mislabel channels, so `channel_counts` says how many to expect."""
        sizes = [(axis, size) for axis, size in self.sizes if size > 1]
        if math.prod(size for _, size in sizes) > MAX_PIXELS:
            raise self.file.error(f"has more than the limit of {MAX_PIXELS:,} pixels; give its fields one by one")
        if min(dict(sizes).get(axis, 0) for axis in "YX") < MIN_SIDE:
            raise self.file.error(f"is not an image of at least {MIN_SIDE} × {MIN_SIDE} pixels")
        axes = self._axes(sizes, channel_counts)
        with self.file.blamed():
            pixels = self.load().reshape([size for _, size in sizes])
        if pixels.dtype.kind not in "buif":
            raise self.file.error(f"holds pixels of type {pixels.dtype}, which are not intensities")
        absent = [axis for axis in "TCZ" if axis not in axes]
        pixels = pixels.reshape(pixels.shape + (1,) * len(absent))
        pixels = pixels.transpose([[*axes, *absent].index(axis) for axis in "ZTCYX"])
        pixels = pixels[0] if len(pixels) == 1 else pixels.max(axis=0)
        return np.nan_to_num(pixels, posinf=0, neginf=0) if pixels.dtype.kind == "f" else pixels

    def _axes(self, sizes: list[tuple[str, int]], channel_counts: set[int]) -> list[str]:
        axes = [axis for axis, _ in sizes]
        others = [place for place, axis in enumerate(axes) if axis not in "YX"]
        if "C" not in axes and others:
            last, count = others[-1], sizes[others[-1]][1]
            if channel_counts == {1} and len(others) == 1 and axes[last] not in "ST":
                axes[last] = "Z"
            elif axes[last] not in "TZ" or (len(others) == 1 and count in channel_counts):
                axes[last] = "C"
        if len(set(axes)) < len(axes) or set(axes) - set("TZCYX"):
            shape = " × ".join(str(size) for _, size in sizes)
            raise self.file.error(f"does not say what its axes ({shape}) are; save it as ImageJ or OME-TIFF")
        return axes


def is_image(file: InputFile) -> bool:
    return file.head.startswith((*_TIFF_MAGIC, _ND2_MAGIC))


@contextmanager
def open_images(file: InputFile) -> Iterator[list[Image]]:
    """An entry for each stage position."""
    if not is_image(file):
        raise file.error("not a TIFF or ND2 image" if file.head else "empty")
    reader = _nd2_images if file.head.startswith(_ND2_MAGIC) else _tiff_images
    is_plain = isinstance(file.path, Path) and not file.is_compressed()
    with file.open_stored() if is_plain else io.BytesIO(file.read(2 * MAX_PIXELS)) as stream, _damage_raised(file):
        with file.blamed():
            images = reader(file, stream)
        yield images


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1


@contextmanager
def _damage_raised(file: InputFile) -> Iterator[None]:
    """tifffile only logs that a file is cut short, and goes on with the planes that it has."""
    logger, complaints = logging.getLogger("tifffile"), _Complaints()
    logger.addHandler(complaints)
    try:
        yield
    finally:
        logger.removeHandler(complaints)
    if complaints.count:
        raise file.error("truncated or damaged: some of its planes cannot be read")


def _tiff_images(file: InputFile, stream: IO[bytes]) -> list[Image]:
    # Metadata may describe a whole set of files. Only this one is read.
    tiff = tifffile.TiffFile(stream, is_mmstack=False, is_ndtiff=False)
    if len(set(re.findall(r'FileName="([^"]*)"', tiff.ome_metadata or ""))) > 1:
        stream.seek(0)
        tiff = tifffile.TiffFile(stream, is_mmstack=False, is_ndtiff=False, is_ome=False)
    series = [each for each in tiff.series if each.shape == tiff.series[0].shape]  # not the thumbnails
    if not series:
        raise file.error("truncated or damaged: it holds no image")
    sizes = list(zip(series[0].axes, series[0].shape, strict=True))
    if tiff.ome_metadata:
        described = ElementTree.fromstring(tiff.ome_metadata).iterfind("{*}Image[1]/{*}Pixels/{*}Channel")
        names = [channel.get("Name") or channel.get("Fluor") or "" for channel in described]
        return [Image(file, sizes, names, each.asarray) for each in series]
    labels = (tiff.imagej_metadata or {}).get("Labels", [])
    names = [label.partition("\n")[0] for label in ([labels] if isinstance(labels, str) else labels)]
    # Planes that were appended one by one are a series each.
    return [Image(file, [("Q", len(series)), *sizes], names, lambda: _joined([each.asarray() for each in series]))]


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.array(arrays)


def _nd2_images(file: InputFile, stream: IO[bytes]) -> list[Image]:
    try:
        import nd2
    except ImportError:
        raise file.error("reading ND2 needs the Python package nd2; install it, or export the file as TIFF") from None
    opened = nd2.ND2File(cast(Any, stream))
    names = []
    with suppress(KeyError, UnboundLocalError):  # nd2 fails so where the optics are not fully described
        names = [channel.channel.name for channel in opened.metadata.channels or []]
    sizes = [(axis, size) for axis, size in opened.sizes.items() if axis != "P"]
    positions = range(opened.sizes["P"]) if "P" in opened.sizes else [None]
    return [Image(file, sizes, names, cast(Any, lambda at=at: np.array(opened.asarray(at)))) for at in positions]
