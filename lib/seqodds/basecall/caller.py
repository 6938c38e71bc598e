"""From tiles to calls, with either model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from seqodds.basecall.bases import called_bases
from seqodds.basecall.full import model as full
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.lanes import by_cluster, spread_sample
from seqodds.basecall.options import DEFAULTS, CallOptions
from seqodds.basecall.pooling import pooled_tile
from seqodds.basecall.seraphim import model as seraphim
from seqodds.calls.quality import entropies, error_probabilities
from seqodds.calls.records import NO_POSITIONS_NOTE, ReadCalls, TileCalls
from seqodds.errors import InputError
from seqodds.intensities.reads import parse_reads
from seqodds.intensities.tile import Tile
from seqodds.threads import ordered_map, spans

log = logging.getLogger("seqodds")

MAX_READ_CYCLES = 1000
_REPORT_SAMPLE = 500


def call_tiles(
    tiles: Iterable[Tile],
    options: CallOptions = DEFAULTS,
    *,
    pool: Iterable[Tile] | None = None,
    threads: int | None = None,
) -> Iterator[TileCalls]:
    """Call tiles one at a time. With `pool`, usually a second pass over the same tiles, all share one fit."""
    pooled = None if pool is None else _learn_pooled(pooled_tile(pool), options, threads)
    for tile in tiles:
        # The same values, laid out for calling, so that a large tile is not held twice.
        if tile.channels == 4:
            tile.intensities = by_cluster(tile.intensities, threads).transpose(1, 2, 0)
        yield call_tile(tile, options, threads=threads, pooled=pooled)
        del tile  # before the next is read


def call_tile(
    tile: Tile,
    options: CallOptions = DEFAULTS,
    *,
    threads: int | None = None,
    pooled: Sequence[Parameters] | None = None,
) -> TileCalls:
    if options.model == "seraphim" and tile.dyes is not None:
        raise InputError("the published model needs one channel for each base; use the full model with a dye map")
    reads = _read_cycles(tile, options)
    log.info("%s: calling %s clusters × %d cycles", tile.identity, f"{tile.clusters:,}", tile.cycles)
    notes = []
    if tile.positions is None:
        notes.append(NO_POSITIONS_NOTE)
        log.warning("%s: %s", tile.identity, notes[-1])
    with threadpool_limits(1):  # a threaded BLAS would sum in an order that depends on the machine
        calls = [
            _call_read(tile, cycles, is_index, options, threads, pooled[number] if pooled else None)
            for number, (cycles, is_index) in enumerate(reads)
        ]
    if any("copy_share" in read.parameters for read in calls):
        notes.append("nearby spots often read the same template, so each call also draws on its likely copies")
        log.info("%s: %s", tile.identity, notes[-1])
    sample = spread_sample(tile.clusters, _REPORT_SAMPLE)
    raw = tile.intensities[:, :, sample].astype(np.float32)
    return TileCalls(
        tile.identity, options.model, calls, sample, raw, tile.positions, tile.annotations, tile.dyes, notes
    )


def _learn_pooled(tile: Tile, options: CallOptions, threads: int | None) -> list[Parameters]:
    with threadpool_limits(1):
        return [
            full.fit_tile(by_cluster(tile.intensities[cycles]), tile.positions, tile.dyes, threads).parameters
            for cycles, _ in _read_cycles(tile, options)
        ]


def _read_cycles(tile: Tile, options: CallOptions) -> list[tuple[slice, bool]]:
    reads = [(tile.cycles, False)] if options.reads is None else parse_reads(options.reads)
    lengths = [length for length, _ in reads]
    if sum(lengths) != tile.cycles:
        raise InputError(
            f"{tile.identity} has {tile.cycles} cycles, but the reads {options.reads} add up to {sum(lengths)}"
        )
    if max(lengths) > MAX_READ_CYCLES:
        raise InputError(f"{tile.identity}: a read of {max(lengths):,} cycles is over the limit of {MAX_READ_CYCLES:,}")
    ends = np.cumsum(lengths)
    return [(slice(end - length, end), is_index) for end, (length, is_index) in zip(ends, reads, strict=True)]


def _call_read(
    tile: Tile, cycles: slice, is_index: bool, options: CallOptions, threads: int | None, pooled: Parameters | None
) -> ReadCalls:
    rows = by_cluster(tile.intensities[cycles], threads)
    odds, values, parameters = full.call(rows, tile.positions, tile.dyes, options, threads, pooled)
    if options.model == "full":
        bases = called_bases(odds, rows, threads)
        values["entropy"] = _per_read(entropies, threads, odds)
        values["expected_errors"] = _per_read(error_probabilities, threads, bases, odds)
        return ReadCalls(bases, odds, values, parameters, is_index)

    # The published model makes the calls. Its posteriors know nothing of phasing or neighbours, so the chance that
    # each call is right is the full model's.
    model = seraphim.fit(rows, options.prior)
    raw_odds, own_values = seraphim.call(model, rows, threads)
    bases = called_bases(raw_odds, rows, threads)
    own_values["expected_errors"] = _per_read(error_probabilities, threads, bases, odds)
    return ReadCalls(bases, odds, own_values, parameters | model.parameters(), is_index, raw_odds)


def _per_read(per_base: Callable[..., np.ndarray], threads: int | None, *arrays: np.ndarray) -> np.ndarray:
    def sums(span: slice) -> np.ndarray:
        return per_base(*(array[span] for array in arrays)).sum(axis=1)

    return np.concatenate(list(ordered_map(sums, spans(len(arrays[0]), 4096), threads)))
