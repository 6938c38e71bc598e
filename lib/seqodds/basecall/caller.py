"""From tiles to calls, with either model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import accumulate

import numpy as np
from threadpoolctl import ThreadpoolController

from seqodds.basecall.bases import called_bases
from seqodds.basecall.checks import published_model_faults
from seqodds.basecall.known import LibraryTeacher, ReferenceTeacher, Teacher
from seqodds.basecall.lanes import by_cluster, spread_sample
from seqodds.basecall.options import DEFAULTS, CallOptions
from seqodds.basecall.pooling import pooled_tile
from seqodds.basecall.read import Job, JoinedReadsError, PooledFit, call_read, fit_pooled
from seqodds.basecall.seraphim import model as seraphim
from seqodds.calls.quality import entropies, error_probabilities
from seqodds.calls.records import NO_POSITIONS_NOTE, ReadCalls, TileCalls
from seqodds.errors import InputError, option
from seqodds.intensities.reads import parse_reads
from seqodds.intensities.tile import Tile
from seqodds.threads import ordered_map, spans

log = logging.getLogger("seqodds")

MAX_READ_CYCLES = 1000
_REPORT_SAMPLE = 500
_FAILING = "the published model is failing, as it does where most clusters read the same bases"


def call_tiles(
    tiles: Iterable[Tile],
    options: CallOptions = DEFAULTS,
    *,
    pool: Iterable[Tile] | None = None,
    threads: int | None = None,
) -> Iterator[TileCalls]:
    """Call tiles one at a time. With `pool`, usually a second pass over the same tiles, all share one fit."""
    teacher = _teacher(options)
    pooled = None if pool is None else _learn_pooled(pooled_tile(pool), options, teacher, threads)
    for tile in tiles:
        # The same values, laid out for calling, so that a large tile is not held twice.
        if tile.channels == 4:
            tile.intensities = by_cluster(tile.intensities, threads).transpose(1, 2, 0)
        yield _call_tile(tile, options, teacher, threads, pooled)
        del tile  # before the next is read


def call_tile(tile: Tile, options: CallOptions = DEFAULTS, *, threads: int | None = None) -> TileCalls:
    """Call one tile, which can be built from any array of cycles × channels × clusters."""
    return _call_tile(tile, options, _teacher(options), threads, None)


def _teacher(options: CallOptions) -> Teacher | None:
    if options.library is not None:
        return LibraryTeacher(options.library, options.column)
    return None if options.reference is None else ReferenceTeacher(options.reference)


def _one_blas_thread() -> AbstractContextManager[object]:
    """A threaded BLAS would sum in an order that depends on the machine."""
    return _blas().limit(limits=1)


_blas = cache(ThreadpoolController)  # finding the libraries takes longer than calling a small tile


def _call_tile(
    tile: Tile, options: CallOptions, teacher: Teacher | None, threads: int | None, pooled: Sequence[PooledFit] | None
) -> TileCalls:
    if options.model == "seraphim" and tile.dyes is not None:
        raise InputError("the published model needs one channel for each base; use the full model with a dye map")
    reads = _read_cycles(tile, options)
    called = slice(reads[0][0].start, reads[-1][0].stop)
    log.info("%s: calling %s clusters × %d cycles", tile.identity, f"{tile.clusters:,}", called.stop - called.start)
    notes = []
    if tile.positions is None:
        notes.append(NO_POSITIONS_NOTE)
        log.warning("%s: %s", tile.identity, notes[-1])
    calls, may_be_joined = [], (options.reads or tile.reads or options.cycles) is None
    for number, (cycles, is_index) in enumerate(reads):
        job = _job(tile, cycles, options, teacher, threads)
        try:
            with _one_blas_thread():
                read = call_read(job, pooled[number] if pooled else None, may_be_joined)
                calls.append(_with_metrics(read if options.model == "full" else _as_published(read, job), threads))
        except JoinedReadsError as joined:
            raise InputError(
                f"{tile.identity}: phasing starts afresh at cycle {joined.cycle}, as if a new read began there"
                f"; give the run's layout in {option('reads')}, or {tile.cycles} if it is one read"
                f". It looks like {joined.reads}, but check that against the run, since index reads are hard to see"
            ) from None
        calls[-1].is_index = is_index
        if any(fault.kind == "published_model" for fault in calls[-1].faults) and _FAILING not in notes:
            notes.append(_FAILING)
            log.warning("%s: %s; use %s", tile.identity, _FAILING, option("model", "full"))
    sample = spread_sample(tile.clusters, _REPORT_SAMPLE)
    raw = tile.intensities[called][:, :, sample].astype(np.float32)
    return TileCalls(
        tile.identity, options.model, calls, sample, raw, tile.positions, tile.annotations, tile.dyes, notes
    )


def _job(tile: Tile, cycles: slice, options: CallOptions, teacher: Teacher | None, threads: int | None) -> Job:
    return Job(
        by_cluster(tile.intensities[cycles], threads), tile.positions, tile.dyes, options.prior, threads, teacher
    )


def _learn_pooled(tile: Tile, options: CallOptions, teacher: Teacher | None, threads: int | None) -> list[PooledFit]:
    with _one_blas_thread():
        return [fit_pooled(_job(tile, cycles, options, teacher, threads)) for cycles, _ in _read_cycles(tile, options)]


def _read_cycles(tile: Tile, options: CallOptions) -> list[tuple[slice, bool]]:
    """The cycles of each read that is to be called, and whether it is an index."""
    layout = options.reads or tile.reads
    reads = [(tile.cycles, False)] if layout is None else parse_reads(layout)
    ends = list(accumulate(length for length, _ in reads))
    if ends[-1] != tile.cycles:
        raise InputError(f"{tile.identity} has {tile.cycles} cycles, but the reads {layout} add up to {ends[-1]}")
    first, last = options.cycle_range or (1, tile.cycles)
    if last > tile.cycles:
        raise InputError(f"{tile.identity} has only {tile.cycles} cycles; end {option('cycles')} there or before")
    chosen = [
        (slice(max(end - length, first - 1), min(end, last)), is_index)
        for end, (length, is_index) in zip(ends, reads, strict=True)
        if end >= first and end - length < last
    ]
    if (longest := max(cycles.stop - cycles.start for cycles, _ in chosen)) > MAX_READ_CYCLES:
        raise InputError(f"{tile.identity}: a read of {longest:,} cycles is over the limit of {MAX_READ_CYCLES:,}")
    return chosen


def _as_published(read: ReadCalls, job: Job) -> ReadCalls:
    """The published model makes the calls. Its posteriors know nothing of phasing or neighbours, so the chance that
    each call is right stays the full model's."""
    model = seraphim.fit(job.rows, job.prior)
    raw_odds, values = seraphim.call(model, job.rows, job.threads)
    bases = called_bases(raw_odds, job.rows, job.threads)
    faults = read.faults + published_model_faults(bases, read.odds)
    return ReadCalls(bases, read.odds, values, read.parameters | model.parameters(), raw_odds=raw_odds, faults=faults)


def _with_metrics(read: ReadCalls, threads: int | None) -> ReadCalls:
    if "entropy" not in read.cluster_values:
        read.cluster_values["entropy"] = _per_read(entropies, threads, read.odds)
    read.cluster_values["expected_errors"] = _per_read(error_probabilities, threads, read.bases, read.odds)
    return read


def _per_read(per_base: Callable[..., np.ndarray], threads: int | None, *arrays: np.ndarray) -> np.ndarray:
    def sums(span: slice) -> np.ndarray:
        return per_base(*(array[span] for array in arrays)).sum(axis=1)

    return np.concatenate(list(ordered_map(sums, spans(len(arrays[0]), 4096), threads)))
