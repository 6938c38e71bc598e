"""A quick look for slips, from the brightest dye of each cycle. What it finds are only suspects, to be tested.

Strands out of step light the last base and the next one. That share of the light grows slowly along a read, so a step
in it marks a slip; and where most strands stall, a cycle repeats the last one's call.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqodds.basecall.neighbours import Grid
from seqodds.basecall.strands.model import StrandModel
from seqodds.basecall.strands.spots import Spots
from seqodds.kernels.jit import kernel

_WINDOW = 6  # cycles to each side of a step
_LEAST_STEP = 0.06  # share of the strands; the steady rates take up smaller ones
_LEAST_STEP_ALIKE = 0.18  # with few templates, whose colours do not average out
_SIGNIFICANT = 5.5  # standard errors, for thousands of comparisons
_LEAST_REPEATS = 0.3  # above the usual share of calls that repeat the last
_REGION_SIZES = (40, 400)  # clusters of the sample
_MOTIF_LENGTHS = (2, 3, 4, 5)
_MOST_JUMPS = 8
_UNEVEN_SD = 0.03  # of the share of strands behind at the end of the read, between clusters
_LEAST_RESTART = 0.03  # share of the strands that a new primer must put back in step
_SHORTEST_READ, _MOST_RESTARTS = 4, 3
_INDEX_WORD, _FEW_WORDS = 4, 5  # cycles, and how many times fewer such words an index has than the other cycles
_FORETOLD = 0.55  # chance that clusters with the same word of an index also share another cycle's base
_ANOTHER_READ = 25  # the F statistic that a further restart needs
_LIT_QUANTILE = 0.65  # of the summed light: typical of the three bases that are not dark
_CHANCE_VARIANCE = 0.2  # of whether one spot repeats a base, about 1/4 × 3/4
_SIGNIFICANT_NEARBY = _SIGNIFICANT - 1.5  # once a cycle is suspect, a cell needs less evidence


class SuspectJump(NamedTuple):
    cycle: int
    centres: np.ndarray | None  # (regions, 2), or None for the whole tile
    side: float  # of those regions


@dataclass
class Screen:
    """Each is (T, n). The shares are zero where their weights are."""

    bases: np.ndarray
    behind: np.ndarray  # share of the light that shows the last base
    behind_weights: np.ndarray  # where that differs from this one
    out_of_step: np.ndarray  # share that shows the last base or the next
    weights: np.ndarray  # where all three differ
    clarity: np.ndarray  # 0 for a missing cycle, and toward 1 for a bright one

    @classmethod
    def of(cls, model: StrandModel, spots: Spots) -> "Screen":
        """The model need not reach as far as the spots."""
        optics, channels = model.optics, model.channels
        unmix = np.linalg.inv(np.median(optics.mixing(), axis=0))[:channels, :channels] / optics.unit[:channels, None]
        # Onto the bases: least squares, for two or three colours.
        to_bases = unmix @ np.linalg.pinv(model.dyes)
        floor = (optics.offsets()[:, :channels].mean(axis=0) @ to_bases).astype(np.float32)
        amounts = to_bases.T.astype(np.float32) @ spots.intensities[:, :channels] - floor[:, None]
        if model.is_dark.any():
            lit = amounts.sum(axis=1)
            amounts[:, model.is_dark] = (np.quantile(lit, _LIT_QUANTILE, axis=0) - lit)[:, None]
        bases, results = np.empty(spots.state.shape, np.int32), np.zeros((5, *spots.state.shape), np.float32)
        noise = np.sqrt(np.median(model.noise_variance())) * model.typical
        _measure(amounts, spots.measured, float(noise), bases, *results)
        return cls(bases, *results)

    def jumps(self, positions: np.ndarray | None, has_many_templates: bool) -> list[SuspectJump]:
        """In the order of their cycles."""
        cycles, count = self.bases.shape
        if cycles < 3:
            return []
        is_repeat = np.vstack([np.zeros((1, count), bool), self.bases[1:] == self.bases[:-1]])
        both = self.clarity * np.vstack([np.zeros((1, count), np.float32), self.clarity[:-1]])
        shares = np.stack([((self.bases == base) * self.clarity).sum(axis=1) for base in range(4)]) + 1e-6
        shares /= shares.sum(axis=0)
        usual = np.r_[0, (shares[:, 1:] * shares[:, :-1]).sum(axis=0)].astype(np.float32)
        excess = (is_repeat - usual[:, None]) * both * has_many_templates
        grids = [] if positions is None else [Grid.over(positions, size) for size in _REGION_SIZES if count > 3 * size]
        found = []
        for grid in (None, *grids):
            sums = _by_region(np.stack([self.out_of_step * self.weights, self.weights, excess, both]), grid)
            step, error = _steps(sums[0], sums[1], self._variance())
            step -= np.median(step, axis=0) * (cycles > 3 * _WINDOW)  # the steady rates' part
            step_score = np.where(step > (_LEAST_STEP if has_many_templates else _LEAST_STEP_ALIKE), step / error, 0)
            repeats = sums[2] / (sums[3] + 1)
            # Spots of one cell or colony repeat together, which shows in the other cycles.
            others = ((repeats**2).sum(axis=0) - repeats**2) / (cycles - 2)
            repeat_score = np.where(
                repeats > _LEAST_REPEATS, repeats / np.sqrt(np.maximum(others, _CHANCE_VARIANCE / (sums[3] + 1))), 0
            )
            found.append((grid, np.maximum(step_score, 2 * repeat_score * (repeat_score > _SIGNIFICANT))))
        suspects: list[SuspectJump] = []
        while len(suspects) < _MOST_JUMPS:
            peaks = np.max([score.max(axis=1) for _, score in found], axis=0)
            if peaks[cycle := int(peaks.argmax())] < _SIGNIFICANT:
                break
            suspects.append(_locate(cycle, found))
            for _, score in found:
                score[max(cycle - _WINDOW + 1, 0) : cycle + _WINDOW] = 0
        return sorted(suspects, key=lambda suspect: suspect.cycle)

    def motifs(self, known: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """The best of each length, leaving out the stretches around the known ones."""
        step, error = _steps(self.out_of_step * self.weights, self.weights, self._variance())
        precision = error**-2
        for motif in known:
            is_near = np.cumsum(self._words(len(motif)) == _word(motif), axis=0)
            padded = np.pad(is_near, [(_WINDOW + 1, _WINDOW), (0, 0)], mode="edge")
            precision *= padded[2 * _WINDOW + 1 :] == padded[: len(is_near)]
        step -= ((step * precision).sum(axis=1) / (precision.sum(axis=1) + 1e-9))[:, None]
        found = []
        for length in _MOTIF_LENGTHS:
            words = self._words(length).ravel()
            mass, total = (np.bincount(words, x.ravel(), 4**length + 1)[:-1] for x in (precision, step * precision))
            score = np.where(total > _LEAST_STEP * mass, total / np.sqrt(mass + 1e-9), 0)
            if score[word := int(score.argmax())] > _SIGNIFICANT + 1:
                found.append((score[word], tuple(word >> 2 * k & 3 for k in reversed(range(length)))))
        return [motif for _, motif in sorted(found, reverse=True)]

    def lag_by_cluster(self, cycles: slice | np.ndarray = slice(None)) -> np.ndarray:
        """(n,) the share of strands behind by the end of the read, beyond the tile's usual share."""
        usual, weights = self._behind_by_cycle()[0].astype(np.float32), self.behind_weights[cycles]
        age = (np.arange(1, len(usual) + 1, dtype=np.float32) / len(usual))[cycles]
        return age @ ((self.behind[cycles] - usual[cycles, None]) * weights) / (age**2 @ weights + 0.5)

    def is_lag_uneven(self) -> bool:
        """Whether two sets of cycles, which share no bases, agree on which clusters lag."""
        if len(self.bases) < 2 * _WINDOW:
            return False
        place = np.arange(len(self.bases)) % 8
        products = self.lag_by_cluster(place < 3) * self.lag_by_cluster((place > 3) & (place < 7))
        return bool(products.mean() > max(_UNEVEN_SD**2, 4 * products.std() / np.sqrt(len(products))))

    def restarts(self) -> list[int]:
        """The cycles, from 0, at which the strands are plainly all in step again, as when a new read begins."""
        behind, mass = self._behind_by_cycle()
        if not (index := self._index_cycles()):
            return self._restarts_in(behind, mass)
        # The colours of a few indexes do not average out, and would hide the reads on either side.
        starts = self._restarts_in(behind, mass * ~np.isin(np.arange(len(mass)), index))
        starts = starts or self._restarts_in(behind, mass)
        apart = [t for t in starts if not index.start - _SHORTEST_READ < t < index.stop + _SHORTEST_READ]
        if len(apart) == len(starts):
            return starts
        ends = [t for t in (index.start, index.stop) if _SHORTEST_READ <= t <= len(mass) - _SHORTEST_READ]
        return sorted(apart + ends)

    def _index_cycles(self) -> range:
        """The stretch, if any, in which far fewer words are read than elsewhere, as in an index."""
        words = self._words(_INDEX_WORD)[_INDEX_WORD:]
        if len(words) < _SHORTEST_READ:
            return range(0)
        collisions = np.array([_collisions(row) for row in words])
        core = int(collisions.argmax())
        if collisions[core] < _FEW_WORDS * np.median(collisions):
            return range(0)
        is_foretold = [_collisions(4 * words[core] + row) > _FORETOLD * collisions[core] for row in self.bases]
        free = np.r_[-1, np.flatnonzero(np.logical_not(is_foretold)), len(self.bases)]
        return range(int(free[free < core].max()) + 1, int(free[free > core].min()))

    def _restarts_in(self, behind: np.ndarray, mass: np.ndarray) -> list[int]:
        cycles, noise = len(mass), self._variance() / 3  # that of `behind`, which has fewer terms
        places = np.arange(_SHORTEST_READ, cycles - _SHORTEST_READ + 1)
        if len(places) < _SHORTEST_READ or np.count_nonzero(mass) < cycles / 2:
            return []
        seen, (step, error) = np.flatnonzero(mass), np.zeros((2, cycles))
        step[seen], error[seen] = _steps((behind * mass)[seen], mass[seen], noise)
        if not (-step > np.maximum(_LEAST_RESTART, _SIGNIFICANT * error))[places].any():
            return []

        def sawtooth(starts: list[int]) -> tuple[float, np.ndarray]:
            age = np.arange(cycles) - np.maximum.accumulate(np.arange(cycles) * np.isin(np.arange(cycles), starts))
            design, root = np.c_[np.vander(age / cycles, 4), np.linspace(0, 1, cycles)], np.sqrt(mass)
            line = design @ np.linalg.lstsq(design * root[:, None], behind * root)[0]
            return float(mass @ (behind - line) ** 2), line

        def with_one_more(starts: list[int]) -> list[int]:
            free = [t for t in places.tolist() if all(abs(t - start) >= _SHORTEST_READ for start in starts)]
            return min(([*starts, t] for t in free), key=lambda trial: sawtooth(trial)[0], default=starts)

        starts = [int(places[step[places].argmin()])]
        for _ in range(_MOST_RESTARTS - 1):
            trial = with_one_more(starts)
            trial = with_one_more(trial[1:])  # the oldest is placed again, given the others
            if sawtooth(starts)[0] - (after := sawtooth(trial)[0]) < _ANOTHER_READ * max(after / cycles, noise):
                break
            starts = trial
        starts = with_one_more(starts[1:])
        misfit, line = sawtooth(starts)
        drop = max(line[start - 1] - line[start] for start in starts)
        is_plain = drop > max(_LEAST_RESTART, np.ptp(line) / 3) and misfit < sawtooth([])[0] / 3
        return sorted(starts) if is_plain else []

    def _behind_by_cycle(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean share, and its weight."""
        mass = self.behind_weights.sum(axis=1).astype(float)
        return np.einsum("tn,tn->t", self.behind, self.behind_weights) / (mass + 1e-6), mass

    def _variance(self) -> float:
        some = slice(None, None, max(1, self.weights.shape[1] // 300))
        weights, values = self.weights[:, some], self.out_of_step[:, some]
        usual = (values * weights).sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 1e-6)
        return float((weights * (values - usual) ** 2).sum() / max(np.count_nonzero(weights), 1)) + 1e-4

    def _words(self, length: int) -> np.ndarray:
        """(T, n): the bases before each cycle as a number, or 4^length where there are too few."""
        words = np.full(self.bases.shape, 4**length)
        if (count := len(words) - length) > 0:
            words[length:] = sum(self.bases[k : k + count] << 2 * (length - 1 - k) for k in range(length))
        return words


def _word(motif: tuple[int, ...]) -> int:
    return sum(base << 2 * k for k, base in enumerate(reversed(motif)))


def _collisions(words: np.ndarray) -> float:
    """The chance that two clusters read the same word."""
    return float(((np.bincount(words) / len(words)) ** 2).sum())


def _by_region(values: np.ndarray, grid: Grid | None) -> np.ndarray:
    """(..., n) -> (..., regions)"""
    if grid is None:
        return values.sum(axis=-1, keepdims=True)
    sums = np.zeros((*values.shape[:-1], grid.rows * grid.columns), np.float32)
    _add_by_region(values.reshape(-1, values.shape[-1]), grid.cells, sums.reshape(-1, sums.shape[-1]))
    return sums


def _steps(totals: np.ndarray, weights: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of the cycles from each on, less that of those before it; and its standard error."""
    cycles = len(totals)
    gap = np.arange(cycles) - np.arange(cycles)[:, None]
    before, after = (((low <= gap) & (gap < low + _WINDOW)).astype(np.float32) for low in (-_WINDOW, 0))
    early, late = before @ weights + 1e-6, after @ weights + 1e-6
    return after @ totals / late - before @ totals / early, np.sqrt(variance * (1 / early + 1 / late))


def _locate(cycle: int, found: list[tuple[Grid | None, np.ndarray]]) -> SuspectJump:
    for grid, score in found:
        is_struck = score[cycle] > (_SIGNIFICANT if grid is None else _SIGNIFICANT_NEARBY)
        if grid is None and is_struck.any():
            return SuspectJump(cycle, None, 0)
    grid, score = max(found[1:], key=lambda each: (each[1][cycle] > _SIGNIFICANT_NEARBY).mean())
    assert grid is not None
    row, column = np.divmod(np.flatnonzero(score[cycle] > _SIGNIFICANT_NEARBY), grid.columns)
    return SuspectJump(cycle, grid.origin + (np.stack([column, row], axis=1) + 0.5) * grid.side, grid.side)


@kernel
def _add_by_region(values: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    for k in range(len(values)):
        for i in range(len(regions)):
            sums[k, regions[i]] += values[k, i]


@kernel
def _measure(
    amounts: np.ndarray,
    measured: np.ndarray,
    noise: float,
    bases: np.ndarray,
    behind: np.ndarray,
    behind_weights: np.ndarray,
    out_of_step: np.ndarray,
    weights: np.ndarray,
    clarity: np.ndarray,
) -> None:
    cycles, _, count = amounts.shape
    level = np.zeros(count, np.float32)
    for t in range(cycles):
        for i in range(count):
            a, c, g, u = amounts[t, 0, i], amounts[t, 1, i], amounts[t, 2, i], amounts[t, 3, i]
            bases[t, i] = int(c > a) if max(a, c) >= max(g, u) else 2 + int(u > g)
            level[i] += (max(a, c, g, u) - min(a, c, g, u)) * measured[t, i] / cycles
    for t in range(cycles):
        for i in range(count):
            clarity[t, i] = measured[t, i] * level[i] ** 4 / (level[i] ** 4 + (4 * noise) ** 4)
            if not 0 < t < cycles - 1:
                continue
            last, now, following = bases[t - 1, i], bases[t, i], bases[t + 1, i]
            if last == now or not (measured[t - 1, i] and measured[t + 1, i]):
                continue
            own, lag, lead = amounts[t, now, i], amounts[t, last, i], amounts[t, following, i]
            all_differ = following not in (last, now)
            unlit = amounts[t, 0, i] + amounts[t, 1, i] + amounts[t, 2, i] + amounts[t, 3, i] - own
            unlit = unlit - lag - lead if all_differ else (unlit - lag) / 2
            lag, lead, light = lag - unlit, lead - unlit, max(level[i], noise)
            weight = clarity[t, i] * (1 - all_differ / 4)
            behind[t, i], behind_weights[t, i] = min(max(lag / light, -1), 1), weight
            if all_differ:
                light = max(own - unlit + lag + lead, light / 2)
                out_of_step[t, i], weights[t, i] = min(max((lag + lead) / light, -1), 1), clarity[t, i]
