"""Find the few pairs of a large run that may be as rare as a cut-off, without aligning or keeping the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.pairwise.hits import Role
from seqodds.boltzmann.models.pairwise.random_pairs.pair_fit import PairFit
from seqodds.boltzmann.models.pairwise.random_pairs.saddlepoint import FREE_ENDS, TailTable, log_ungapped_floor
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.group_scores import GROUP, UNKNOWN, Packed, group_scores
from seqodds.io.sequences import Record
from seqodds.progress import progress
from seqodds.threads import ordered_map, spans

_FEWEST_PAIRS, _FEWEST_TARGETS = 2000, 8  # for a screen to pay
_LONGEST = 100_000  # letters: the profile of a group takes about 2 kB for each
_QUERIES_AT_ONCE = 4096
_CANDIDATES_AT_ONCE = 100_000
_DRIFT = 0.1  # in ln p: how far a row's fitted value may yet move, as the fit goes on learning


@dataclass(frozen=True, eq=False)
class _Readings:
    """Every strand or frame of some records, without its masked letters."""

    codes: list[np.ndarray]
    records: np.ndarray  # the place of each one's record
    lengths: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def of(cls, records: list[Record], order: np.ndarray, role: Role, judge: Significance) -> "_Readings":
        found = [(place, r) for place in order.tolist() for r in judge.reader.readings(records[place], role)]
        found = [(place, reading) for place, reading in found if len(reading.tested)]
        sides = [judge.side(reading) for _, reading in found]
        places, lengths = np.array([place for place, _ in found], int), np.array([side.length for side in sides], int)
        return cls([reading.tested for _, reading in found], places, lengths, np.array([s.frequencies for s in sides]))


def can_screen(queries: list[Record], targets: list[Record], scoring: Scoring) -> bool:
    is_large = len(queries) * len(targets) >= _FEWEST_PAIRS and len(targets) >= _FEWEST_TARGETS
    fits = all(len(record.letters) <= _LONGEST for side in (queries, targets) for record in side)
    return is_large and fits and scoring.mode in FREE_ENDS


def screen(
    queries: list[Record], targets: list[Record] | None, judge: Significance, fit: PairFit, log_cutoff: float
) -> np.ndarray:
    """(pairs, 2), in order: those whose p-value may reach the cut-off. With no `targets`, each two queries once.

    Each strand or frame is screened by itself, since a pair's p-value is at least that of its best.
    """
    others = queries if targets is None else targets
    # Lanes hold sequences of like length. Within one file the shorter of a pair is in a lane, so little is padded.
    by_length = np.argsort([-len(record.letters) for record in others], kind="stable")
    matrix = judge.scoring.matrix
    is_triangle = targets is None and judge.scoring.mode != "semiglobal" and np.array_equal(matrix, matrix.T)
    rows = _Readings.of(queries, by_length if is_triangle else np.arange(len(queries)), "query", judge)
    lanes = _Readings.of(others, by_length, "target", judge)
    if not (rows.codes and lanes.codes):
        return np.empty((0, 2), int)
    ranks = np.argsort(by_length) if is_triangle else np.arange(len(others))
    lengths, frequencies = np.append(rows.lengths, lanes.lengths), np.vstack([rows.frequencies, lanes.frequencies])
    records, kept = np.append(rows.records, lanes.records), [np.empty((0, 2), int)]
    for found in _batched(_candidates(rows, lanes, ranks if targets is None else None, judge, log_cutoff)):
        if is_triangle:  # as they will be asked again, so that no anchor is sampled twice
            turned = records[found[:, 0]] > records[found[:, 1]]
            found[turned, :2] = found[turned, 1::-1]
        is_known = found[:, 2] != UNKNOWN
        table = TailTable(judge.scoring, False, lengths, frequencies, found[is_known, :2], found[is_known, 2])
        kept.append(records[found[~is_known, :2]])
        for places, prediction in fit.predictions(table, log_cutoff):
            is_final = (prediction.shortfall <= 1) & judge.effort.shares_fit
            least = np.where(is_final, prediction.log_p - _DRIFT, prediction.log_p_low - _DRIFT)
            kept.append(records[table.sides[places[~(least > log_cutoff)]]])
    pairs = np.vstack(kept)
    return np.unique(np.sort(pairs, axis=1) if targets is None else pairs, axis=0)


def _candidates(
    rows: _Readings, lanes: _Readings, ranks: np.ndarray | None, judge: Significance, log_cutoff: float
) -> Iterator[np.ndarray]:
    """(candidates, 3): a row's reading, a lane's counted on from those, and their score.

    With `ranks`, only pairs whose row's record ranks below the lane's are wanted.
    """
    packed, scoring = Packed.of(rows.codes), judge.scoring
    log_count = math.log(-math.log1p(-math.exp(min(log_cutoff, -1e-9)))) if log_cutoff > -30 else log_cutoff

    def needed(group: slice) -> int:
        if ranks is None:
            return len(rows.codes)
        return int(np.searchsorted(ranks[rows.records], ranks[lanes.records[group]].max()))

    def work(block: tuple[slice, slice]) -> np.ndarray:
        span, group = block
        scores = group_scores(packed[span], lanes.codes[group], scoring)
        wanted = np.ones(scores.shape, bool)
        if ranks is not None:
            wanted = ranks[rows.records[span], None] < ranks[lanes.records[group]]
        if scoring.mode == "local":
            sides = (rows.lengths[span], rows.frequencies[span]), (lanes.lengths[group], lanes.frequencies[group])
            wanted &= (scores > 0) & (log_ungapped_floor(scoring, *sides, scores) <= log_count)
        row, lane = np.nonzero(wanted)
        advance(rows.lengths[span].sum() * lanes.lengths[group].sum())
        return np.column_stack([row + span.start, lane + group.start + len(rows.codes), scores[row, lane]])

    groups = [(group, needed(group)) for group in spans(len(lanes.codes), GROUP)]
    cells = sum(int(packed.starts[count]) * int(lanes.lengths[group].sum()) for group, count in groups)
    blocks = ((span, group) for group, count in groups for span in spans(count, _QUERIES_AT_ONCE))
    with progress("screening", cells, "cells") as advance:
        yield from ordered_map(work, blocks, judge.effort.threads)


def _batched(parts: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = []
    count = 0
    for part in parts:
        held.append(part)
        if (count := count + len(part)) >= _CANDIDATES_AT_ONCE:
            yield np.vstack(held)
            held, count = [], 0
    if held:
        yield np.vstack(held)
