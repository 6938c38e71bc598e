"""Choosing clusters, and moving them between rows of their own and vector lanes."""

import numpy as np

from seqodds.basecall.quads import LANES, QUAD, quad, total
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, convert, load, store, transpose, where
from seqodds.threads import ordered_map, spans


def by_cluster(intensities: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """(cycles, channels, clusters) -> (clusters, cycles, 4), in which a cluster can be fetched from anywhere at
    little cost. Channels beyond the tile's own are zero. An array that is already so laid out is not copied."""
    cycles, channels, clusters = intensities.shape
    view = intensities.transpose(2, 0, 1)
    if (
        channels == 4
        and view.strides[1:] == (4 * view.itemsize, view.itemsize)
        and view.dtype in (np.int16, np.float32)
    ):
        return view
    rows = np.zeros((clusters, cycles, 4), np.int16 if intensities.dtype == np.int16 else np.float32)

    def copy(span: slice) -> None:
        rows[span, :, :channels] = view[span]

    list(ordered_map(copy, spans(clusters, 256), threads))
    return rows


@kernel(inline=True)
def _four_rows(rows: np.ndarray, members: np.ndarray, at: int, start: int) -> Vec:
    first, second = load(rows, (members[at], start), LANES), load(rows, (members[at + 1], start), LANES)
    return quad(first, second, load(rows, (members[at + 2], start), LANES), load(rows, (members[at + 3], start), LANES))


@kernel(inner=True)
def rows_to_lanes(rows: np.ndarray, members: np.ndarray, at: int, lanes: np.ndarray) -> None:
    """Fill (width, LANES) from the rows of `members[at : at + LANES]`."""
    width = len(lanes)
    if width < LANES:
        for lane in range(LANES):
            for k in range(width):
                lanes[k, lane] = rows[members[at + lane], k]
        return
    for step in range(0, width, LANES):
        start = min(step, width - LANES)
        square = quad(
            _four_rows(rows, members, at, start),
            _four_rows(rows, members, at + 4, start),
            _four_rows(rows, members, at + 8, start),
            _four_rows(rows, members, at + 12, start),
        )
        store(lanes, start, transpose(square))


@kernel
def _to_lanes(rows: np.ndarray, members: np.ndarray, lanes: np.ndarray, blocks: np.ndarray) -> None:
    for block in range(len(blocks)):
        rows_to_lanes(rows, members, block * LANES, lanes)
        for t in range(blocks.shape[1]):
            x = convert(load(lanes, 4 * t, QUAD), np.float32)
            store(blocks, (block, t), where(total(x - x) == 0, x, 0.0))  # x - x is NaN unless x is finite


def to_lanes(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """From `by_cluster`, to (blocks, cycles, 4, LANES) float32 with a missing cycle as zeros."""
    cycles = rows.shape[1]
    blocks = np.empty((len(members) // LANES, cycles, 4, LANES), np.float32)
    _to_lanes(rows.reshape(len(rows), -1), members, np.empty((4 * cycles, LANES), rows.dtype), blocks)
    return blocks


def as_codes(words: np.ndarray) -> np.ndarray:
    """(...) int32 -> (..., 4) uint8: the kernels keep a base's four codes in one word."""
    return words.view(np.uint8).reshape(*words.shape, 4)


def as_words(codes: np.ndarray) -> np.ndarray:
    return codes.view(np.int32)[..., 0]


def spread_sample(clusters: int, size: int) -> np.ndarray:
    """At most `size` indices, evenly spread, since files list clusters in order of position."""
    size = min(size, clusters)
    return np.arange(size) * clusters // size


def padded(members: np.ndarray, group: int = 1) -> np.ndarray:
    """Repeat the last `group` clusters to fill the lanes."""
    return np.concatenate([members, np.tile(members[-group:], -len(members) % LANES // group)]).astype(np.int64)


def from_lanes(blocks: np.ndarray, clusters: int) -> np.ndarray:
    """(blocks, ..., LANES) -> (clusters, ...)."""
    return np.moveaxis(blocks, -1, 1).reshape(-1, *blocks.shape[1:-1])[:clusters]
