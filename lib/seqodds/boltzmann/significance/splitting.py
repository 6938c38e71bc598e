"""Tails by multilevel splitting, for a null that cannot be tilted but has moves that leave it as it is.

A population of inputs climbs to the threshold. At each level the better half is kept, copied, and moved about above
that level. The p-value is the product of the shares kept. Its variance comes from the family tree (Chan and Lai 2013):
the fewer of the first inputs that have descendants at the end, the less certain it is.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate, from_counts
from seqodds.boltzmann.significance.sampling import Streams
from seqodds.boltzmann.significance.tails import Effort
from seqodds.threads import ordered_map, spans

_FIRST_DRAWS, _FEWEST_DRAWS = 256, 20
_COUNTABLE = 0.005  # a p-value above which counting is the cheaper way
_FEWEST_SCORINGS = 2500  # in a budget; with fewer, splitting gets no deeper than counting
_FEWEST, _MOST = 40, 200_000  # inputs in a population
_DRAWN_PER_MOVED = 4  # the first population is larger, since a draw is cheaper than a move
_VARIANCE_PER_NAT = 2.8  # of ln p, times the population: the ideal is 1.4, and moves mix only in part
_MOST_KINSHIP = 0.25  # past this, few families are left to show the variance, so each input founds a new one
_STANDARD_ERRORS = 2.1  # for a 95% interval, allowing for the error of the variance
_LEVELS_IN_RESERVE = 4  # near the highest possible score, the last steps are far harder than those before
_PIECE_SECONDS = 0.02
_SPENT = 0.97  # the share of the budget that is planned for, since the depth is a forecast


class Chain(Protocol):
    """A null, a score, and a Markov chain. Inputs are the rows of an array. Methods are called from several threads."""

    @property
    def lowest(self) -> float:
        """No input scores less."""

    @property
    def null_cost(self) -> float:
        """Nominal seconds to score one input."""

    @property
    def scorings_per_move(self) -> float:
        """Roughly."""

    def draw_null(self, count: int, rng: np.random.Generator) -> np.ndarray: ...

    def score(self, inputs: np.ndarray) -> np.ndarray: ...

    def move(
        self, inputs: np.ndarray, scores: np.ndarray, level: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """New inputs, their scores, and the scorings made. The null, given a score of `level` or more, must be kept."""


@dataclass(frozen=True)
class _Tail:
    log_p: float
    variance: float  # of log_p
    scorings: int
    is_reached: bool = True  # if not, it is the tail of a lower threshold

    def estimate(self, precision: float) -> Estimate:
        # The estimate of p is unbiased, so its logarithm is low by half of its variance. A run that misses a rare way
        # up also understates that variance, so the upper end allows for twice as much.
        error, variance = math.sqrt(self.variance), max(self.variance, 1e-12)
        low, high = self.log_p - _STANDARD_ERRORS * error, self.log_p + _STANDARD_ERRORS * error + variance
        if not self.is_reached:
            return Estimate(high, -math.inf, high, math.inf, 0.0, self.scorings, "splitting", False).at_most(0.0)
        precise = error <= precision
        return Estimate(self.log_p, low, high, error, 1 / variance, self.scorings, "splitting", precise).at_most(0.0)

    def pooled(self, other: "_Tail") -> "_Tail":
        if not other.is_reached:
            return self
        scorings = np.array([self.scorings, other.scorings])
        logs = np.log(scorings / scorings.sum()) + np.array([self.log_p, other.log_p])
        log_p = float(np.logaddexp(*logs))
        return _Tail(log_p, float(np.exp(2 * (logs - log_p)) @ [self.variance, other.variance]), int(scorings.sum()))


class _Sampler:
    """Draws and moves, in pieces that do not depend on the number of threads, and what is left of the budget."""

    def __init__(self, chain: Chain, effort: Effort) -> None:
        self.chain, self._streams, self._threads = chain, Streams(effort.seed), effort.threads
        self.rng = self._streams.take(1)[0]
        self.allowed, self.scorings = effort.budget / chain.null_cost, 0

    @property
    def left(self) -> float:
        return _SPENT * self.allowed - self.scorings

    def draw(self, count: float) -> tuple[np.ndarray, np.ndarray]:
        def work(piece: tuple[slice, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
            inputs = self.chain.draw_null(piece[0].stop - piece[0].start, piece[1])
            return inputs, self.chain.score(inputs)

        pieces = self._pieces(math.ceil(count), 1)
        inputs, scores = zip(*ordered_map(work, pieces, self._threads if len(pieces) > 1 else 1), strict=True)
        self.scorings += math.ceil(count)
        return np.concatenate(inputs), np.concatenate(scores)

    def move(self, inputs: np.ndarray, scores: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        def work(piece: tuple[slice, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, int]:
            return self.chain.move(inputs[piece[0]], scores[piece[0]], level, piece[1])

        pieces = self._pieces(len(scores), self.chain.scorings_per_move)
        moved, found, made = zip(*ordered_map(work, pieces, self._threads if len(pieces) > 1 else 1), strict=True)
        self.scorings += max(sum(made), len(scores))  # even a chain that cannot move must come to an end
        return np.concatenate(moved), np.concatenate(found)

    def _pieces(self, count: int, scorings_each: float) -> list[tuple[slice, np.random.Generator]]:
        pieces = spans(count, max(round(_PIECE_SECONDS / self.chain.null_cost / scorings_each), 4))
        return list(zip(pieces, self._streams.take(len(pieces)), strict=True))


def split_tails(chain: Chain, thresholds: Iterable[float], effort: Effort) -> list[Estimate]:
    """P(score ≥ threshold) for each threshold. They share their samples."""
    wanted = [float(threshold) for threshold in thresholds]
    found = dict.fromkeys(wanted, Estimate.exact(0.0))
    if waiting := sorted(threshold for threshold in found if threshold > chain.lowest):
        sampler = _Sampler(chain, effort)
        scores = _count(sampler, waiting[-1], effort.precision)
        found |= {threshold: _counted(scores, threshold, effort.precision) for threshold in waiting}
        if _should_split(sampler, scores, waiting[-1]):
            waiting = [threshold for threshold in waiting if not found[threshold].precise]
            for threshold, tail in zip(waiting, _split(sampler, scores, waiting, effort.precision), strict=True):
                estimates = tail.estimate(effort.precision), found[threshold]
                found[threshold] = min(estimates, key=lambda each: (each.relative_error, each.log_high))
    return [found[threshold] for threshold in wanted]


def _should_split(sampler: _Sampler, scores: np.ndarray, threshold: float) -> bool:
    is_rare = np.mean(scores >= threshold) < _COUNTABLE
    return bool(is_rare and sampler.left >= _FEWEST_SCORINGS)


def _count(sampler: _Sampler, threshold: float, precision: float) -> np.ndarray:
    """Scores under the null, drawn for as long as that is the cheaper way to settle the threshold."""
    scores = sampler.draw(np.clip(sampler.left, _FEWEST_DRAWS, _FIRST_DRAWS))[1]
    while sampler.left >= 1 and not _should_split(sampler, scores, threshold):
        if _counted(scores, threshold, precision).precise:
            break
        needed = len(scores) / (np.count_nonzero(scores >= threshold) + 0.5) / precision**2
        more = min(np.clip(needed - len(scores), len(scores) / 10, 3 * len(scores)), sampler.left, _MOST)
        scores = np.concatenate([scores, sampler.draw(more)[1]])
    return scores


def _counted(scores: np.ndarray, threshold: float, precision: float) -> Estimate:
    estimate = from_counts(int(np.count_nonzero(scores >= threshold)), len(scores))
    if not estimate.effective_samples:
        return replace(estimate, log_p=estimate.log_high, precise=False)
    return replace(estimate, precise=estimate.relative_error <= precision)


def _split(sampler: _Sampler, pilot: np.ndarray, thresholds: list[float], precision: float) -> list[_Tail]:
    """Climb again for as long as the last threshold lacks precision and a climb of some worth can be afforded."""
    if not thresholds:
        return []
    tails = list(_climb(sampler, pilot, thresholds, precision**2))
    while (last := tails[-1]).is_reached and last.variance > precision**2 and sampler.left > last.scorings / 3:
        variance = min(1 / (1 / precision**2 - 1 / last.variance), 3 * last.variance)
        tails = list(map(_Tail.pooled, tails, _climb(sampler, pilot, thresholds, variance)))
    return tails


def _climb(sampler: _Sampler, pilot: np.ndarray, thresholds: list[float], variance_wanted: float) -> Iterator[_Tail]:
    """One population's estimate for each of the ascending thresholds."""
    start, waiting = sampler.scorings, list(thresholds)
    log_p = banked = 0.0
    level, move_cost = -math.inf, sampler.chain.scorings_per_move

    def population(scores: np.ndarray) -> int:
        remaining = _nats_to(thresholds[-1], scores, -log_p)
        affordable = sampler.left / (move_cost * (remaining / math.log(2) + _LEVELS_IN_RESERVE))
        return int(np.clip(min(_VARIANCE_PER_NAT * (remaining - log_p) / variance_wanted, affordable), _FEWEST, _MOST))

    def tail(is_kept: np.ndarray) -> _Tail:
        variance = banked + _variance(families[is_kept], founders)
        return _Tail(log_p + math.log(is_kept.mean()), variance, sampler.scorings - start)

    size = population(pilot)
    inputs, scores = sampler.draw(_DRAWN_PER_MOVED * size)
    families, founders = np.arange(len(scores)), len(scores)
    while True:
        ordered = np.sort(scores)
        higher = ordered[ordered > level]
        if len(higher):
            level = max(ordered[-(min(size, len(scores)) // 2)], higher[0])
        while waiting and waiting[0] <= level:
            yield tail(scores >= waiting.pop(0))
        reached = tail(scores >= level)
        if not waiting or sampler.scorings > sampler.allowed:
            yield from (replace(reached, is_reached=False) for _ in waiting)
            return
        size, before = population(scores), sampler.scorings
        chosen = np.resize(sampler.rng.permutation(np.flatnonzero(scores >= level)), size)
        log_p, families = reached.log_p, families[chosen]
        inputs, scores = sampler.move(inputs[chosen], scores[chosen], level)
        move_cost = (sampler.scorings - before) / size
        if _kinship(families) > _MOST_KINSHIP:
            banked, families, founders = banked + _variance(families, founders), np.arange(size), size


def _kinship(families: np.ndarray) -> float:
    """The chance that two inputs, drawn with replacement, have the same founder."""
    return float(np.sum((np.bincount(families) / len(families)) ** 2))


def _variance(families: np.ndarray, founders: int) -> float:
    """Of ln p. The correction lets it grow without limit as one family takes over, but for a single last input."""
    kinship = min(_kinship(families), 1 - 1 / founders)
    return math.log((1 - 1 / founders) / (1 - kinship))


def _nats_to(threshold: float, scores: np.ndarray, nats_so_far: float) -> float:
    """A forecast of −ln of the share that will reach the threshold, for a tail between exponential and normal."""
    middle = np.median(scores)
    excess = float(np.maximum(scores - middle, 0).mean()) * 2
    if not excess:
        return 1.0
    if_exponential = max(threshold - middle, 0) / excess
    return math.log(2) + if_exponential + if_exponential**2 / (6 * nats_so_far + 8)
