"""Simulated microscope images of a field of in-situ spots, with its nuclei and cell labels."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree

from seqodds.errors import UsageError
from seqodds.intensities.tile import Tile
from seqodds.simulate import optics
from seqodds.simulate.settings import Settings
from seqodds.simulate.spots import Barcodes, add_brightness_noise, channel_names, spot_light
from seqodds.threads import random_stream

MAX_SIDE = 4096  # pixels

_CELL_RADIUS = 0.45  # of the spacing of the grid on which the cells lie, so that most touch
_CELL_JITTER = 0.15  # of that spacing
_NUCLEUS_RADIUS = 0.5  # of the cell's
_CAMERA_OFFSET = 0.5  # of the brightness
_MAX_ROTATION = 0.3  # degrees
_CHANNEL_OFFSET = 0.5  # pixels, as a standard deviation
_REACH = 4  # blurs


@dataclass(frozen=True)
class Field:
    tile: Tile  # each spot's own light, and its place and cell in the first cycle
    bases: np.ndarray  # (spots, cycles)
    labels: np.ndarray  # (side, side)


def simulate_field(settings: Settings, barcodes: Barcodes, seed: int, number: int, threads: int | None) -> Field:
    rng, margin = random_stream(seed, "field", number), math.ceil(settings.drift + _REACH * settings.blur)
    inner = math.ceil(optics.tile_side(settings))
    if (side := inner + 2 * margin) > MAX_SIDE:
        raise UsageError(f"the images would be {side:,} pixels wide; the limit is {MAX_SIDE:,}")
    across = max(1, round(math.sqrt(settings.clusters / settings.spots_per_cell)))
    spacing = inner / across
    centres = margin + spacing * (np.indices((across, across)).reshape(2, -1).T + 0.5)
    centres += spacing * rng.uniform(-_CELL_JITTER, _CELL_JITTER, centres.shape)
    distances, nearest = KDTree(centres).query(np.indices((side, side))[::-1].reshape(2, -1).T)
    labels = np.where(distances < max(_CELL_RADIUS * spacing, 1), nearest + 1, 0).reshape(side, side)
    pixels = rng.permutation(np.argwhere(labels))[np.arange(settings.clusters) % np.count_nonzero(labels)]
    cells = labels[tuple(pixels.T)]
    positions = (pixels[:, ::-1] + rng.uniform(-0.5, 0.5, pixels.shape)).round(2).astype(np.float32)
    tile, bases = spot_light(settings, barcodes, cells, positions, cells - 1, rng, seed, number, threads)
    add_brightness_noise(tile, 0.0, settings, rng)
    return Field(tile, bases, labels.astype(np.uint16 if len(centres) < 2**16 else np.uint32))


def cycle_images(field: Field, settings: Settings, seed: int) -> Iterator[np.ndarray]:
    """For each cycle, (1 + channels, side, side) uint16 with the nuclei first."""
    tile, side = field.tile, len(field.labels)
    assert tile.positions is not None
    rng = random_stream(seed, "images", int(tile.identity.tile))
    is_inside = field.labels == ndimage.grey_erosion(field.labels, 3)
    depth = ndimage.distance_transform_edt(is_inside & (field.labels > 0))
    cell_brightness = rng.lognormal(0, settings.brightness_spread, int(field.labels.max()) + 1)[field.labels]
    nuclei, cytoplasm = (
        ndimage.gaussian_filter(settings.brightness * cell_brightness * where, settings.blur)
        for where in (depth > (1 - _NUCLEUS_RADIUS) * depth.max(), settings.background * (field.labels > 0))
    )
    offsets = rng.normal(0, _CHANNEL_OFFSET, (tile.channels, 2))
    for cycle, light in enumerate(tile.intensities):
        angle = math.radians(rng.uniform(-_MAX_ROTATION, _MAX_ROTATION)) * bool(cycle)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        shift = rng.uniform(-settings.drift, settings.drift, 2) * bool(cycle) + side / 2 * (1 - turn.sum(axis=1))
        # ndimage maps from the new image to the old, and puts rows first: the two transpositions cancel.
        stain, background = (
            ndimage.affine_transform(image, turn, -turn @ shift[::-1], order=1) for image in (nuclei, cytoplasm)
        )
        places = tile.positions @ turn.T + shift
        spots = [_render(places + offsets[k], light[k], settings.blur, side) for k in range(tile.channels)]
        image = np.array([stain, *(background + spots)])
        noise = np.hypot(settings.noise * settings.brightness, settings.signal_noise * image)
        image += _CAMERA_OFFSET * settings.brightness + noise * rng.standard_normal(image.shape)
        yield np.rint(image).clip(0, 2**16 - 1).astype(np.uint16)


def _render(places: np.ndarray, heights: np.ndarray, blur: float, side: int) -> np.ndarray:
    steps = np.arange(-math.ceil(_REACH * blur), math.ceil(_REACH * blur) + 1)
    x, y = pixels = np.rint(places.T).astype(int)[..., None] + steps
    across, down = np.exp(-0.5 * ((pixels - places.T[..., None]) / blur) ** 2) * ((pixels >= 0) & (pixels < side))
    image = np.zeros((side, side))
    for row, weights in zip(y.T % side, down.T * heights, strict=True):
        np.add.at(image, (row[:, None], x % side), weights[:, None] * across)
    return image


def field_files(field: Field, settings: Settings, seed: int) -> Iterator[tuple[str, bytes]]:
    """An ImageJ TIFF for each cycle, with its channels named, and one of cell labels."""
    stem, names = f"tile{field.tile.identity.tile}", ["DAPI", *channel_names(settings)]
    tifffile.imwrite(content := io.BytesIO(), field.labels)
    yield f"{stem}_cells.tif", content.getvalue()
    for cycle, image in enumerate(cycle_images(field, settings, seed), 1):
        tifffile.imwrite(content := io.BytesIO(), image, imagej=True, metadata={"axes": "CYX", "Labels": names})
        yield f"{stem}_cycle{cycle}.tif", content.getvalue()
