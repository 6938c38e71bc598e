"""Find the cycles of a read that are much worse than those around them.

A healthy read grows slowly worse, and its last cycles faster, because they see bases that are never read. So a cycle
is bad if its calls are far less sure than those *after* it. Against those *before* it, that proves nothing: its light
must show a fault as well. Cycles already found are left out of both comparisons, so a run of any length is found whole.

Sureness is the entropy of the calibrated probabilities, which is the same whichever model made the calls.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seqodds.qc.faults import channel_steps
from seqodds.qc.light import signal_trend
from seqodds.qc.records import Symptom
from seqodds.qc.tally import has_low_diversity, model_curve
from seqodds.qc.totals import Totals, median, ratio

_MISSING_EXCESS = 0.1  # share of the clusters, over that of the read's usual cycle
_LEVEL_VARIANCE, _SPREAD_VARIANCE, _JITTER_VARIANCE = 0.3, 0.6, 0.1  # for each cluster behind the measure
# How far a cycle must exceed its neighbours: by a factor, by a difference, and in standard errors.
_WORSE = {"times": 1.25, "by": 0.003, "z": 3}  # entropy, where the light shows a symptom too
_FAR_WORSE = {"times": 2, "by": 0.02, "z": 5}  # entropy alone
_SEVERE = {"times": 3, "by": 0.2, "z": 5}  # entropy in an amplicon
_DIMMER = {"by": np.log(1.4), "z": 3}  # log signal
_NOISIER = {"by": np.log(1.5), "z": 3}  # log scatter of the dark channels
_UNEVEN = {"times": 2.5, "by": 0.12, "z": 3}  # brightness jitter
_MORE_DIM, _FAR_MORE_DIM = {"times": 1.4, "by": 0.03, "z": 3}, {"times": 2, "by": 0.03, "z": 5}  # share of dim clusters
_LEAST_DIM_AREA = 0.02  # of the tile, in the model's own map


@dataclass(frozen=True)
class Suspect:
    cycle: int  # within the read, from 0
    symptom: Symptom
    neighbours: list[int]  # the nearest sound cycles, nearest first
    channel: int | None = None  # the dim one


def find_bad_cycles(read: Totals) -> list[Suspect]:
    """Cycles on the two sides of a step in one channel were imaged differently, so they are not compared."""
    steps = [(step.cycle or 1) - 1 for step in channel_steps(read)]
    evidence = _Evidence(read)
    bounds = pairwise(sorted({0, *steps, len(read["reads"])}))
    return [suspect for start, stop in bounds for suspect in _among(range(start, stop), read, evidence)]


def _among(cycles: range, read: Totals, evidence: "_Evidence") -> list[Suspect]:
    missing = 1 - ratio(read["called"], read["reads"])
    usual = np.quantile(missing, 0.25)
    margin = np.maximum(_MISSING_EXCESS, 5 * np.sqrt((missing + usual) / 2 / read["reads"]))
    is_missing = (missing > usual + margin) | (missing >= 0.5)
    found: dict[int, Symptom] = {t: "missing" for t in cycles if is_missing[t]}

    def sweep(order: Iterable[int], fewest: int, most: int, needs_symptom: bool) -> None:
        sound: list[int] = []
        for t in (t for t in order if t not in found):
            symptom = evidence.symptom(t, sound[-most:]) if len(sound) >= fewest else None
            if symptom and not (needs_symptom and symptom == "uncertain"):
                found[t] = symptom
            else:
                sound.append(t)

    def described(t: int) -> Suspect:
        """Against the nearest cycles that are sound, now that those are known."""
        if is_missing[t]:
            return Suspect(t, found[t], [])
        nearest = sorted((other for other in cycles if other not in found), key=lambda other: abs(other - t))[:3]
        symptom = evidence.symptom(t, nearest)
        symptom = found[t] if symptom is None or symptom == "uncertain" else symptom
        return Suspect(t, symptom, nearest, evidence.dim_channel(t, nearest))

    sweep(cycles, fewest=2, most=2, needs_symptom=True)
    for t in [t for t in found if not is_missing[t]]:
        # Where quality falls fast, any cycle is worse than those before it. The very last is no measure of that.
        later = next((later for later in range(t, cycles.stop - 1) if later not in found), None)
        if later is not None and not evidence.is_worse(t, [later], times=1, by=0, z=0):
            del found[t]
    sweep(reversed(cycles), fewest=1, most=5, needs_symptom=False)
    return [described(t) for t in sorted(found)]


class _Series:
    """A mean for each cycle, higher being worse, and the variance of that mean."""

    def __init__(self, total: np.ndarray, squares: np.ndarray, count: np.ndarray) -> None:
        means = ratio(total, count)
        self._means = np.nan_to_num(means).tolist()
        self._variances = np.nan_to_num(ratio(np.maximum(ratio(squares, count) - means**2, 0), count - 1), nan=1e9)

    @classmethod
    def known(cls, means: np.ndarray, variance: float, count: np.ndarray) -> "_Series":
        return cls(count * means, count * (means**2 + variance), count)

    def exceeds(self, t: int, neighbours: list[int], *, by: float, z: float, times: float = 1) -> bool:
        other = sorted(neighbours, key=self._means.__getitem__)[len(neighbours) // 2]
        here, usual = self._means[t], self._means[other]
        variance = self._variances[t] + self._variances[other]
        return here >= times * usual and here - usual >= by and (here - usual) ** 2 >= z * z * variance


class _Evidence:
    def __init__(self, read: Totals) -> None:
        self._entropy = _Series(read["calibrated_entropy"], read["calibrated_entropy_squares"], read["called"])
        # The better half of the clusters are otherwise nearly faultless, so a small patch shows among them.
        self._strong_entropy = _Series(
            read["strong_calibrated_entropy"], read["strong_calibrated_entropy_squares"], read["strong_called"]
        )
        self._dim = _Series(read["dim"], read["dim"], read["sampled"])
        self._dim_area = ratio(read["dim_area"], read["reads"])
        self._has_low_diversity = has_low_diversity(read)
        self._gain = model_curve(read, "gain")
        level, step = signal_trend(read)
        decay = min(np.nan_to_num(step), 0)
        spread = np.log(np.fmax(ratio(read["spread"], read["sampled"]), 1e-3))
        # The variances are those of the logarithm of a median, for each cluster behind it.
        self._darkness = _Series.known(np.arange(len(level)) * decay - level, _LEVEL_VARIANCE, read["sampled"])
        self._noise = _Series.known(spread, _SPREAD_VARIANCE, read["sampled"])
        # Without positions, the model can describe a dim patch only as brightness that jumps between clusters.
        jitter = model_curve(read, "brightness_jitter")
        self._jitter = _Series.known(
            np.zeros(len(level)) if jitter is None else jitter, _JITTER_VARIANCE, read["sampled"]
        )

    def symptom(self, t: int, neighbours: list[int]) -> Symptom | None:
        """What is wrong with a cycle, if anything."""
        if not self.is_worse(t, neighbours, **_WORSE):
            return None
        # Where all clusters read the same bases, light and errors differ from cycle to cycle with those bases alone.
        is_severe = self._dim_area[t] > 0 or self._entropy.exceeds(t, neighbours, **_SEVERE)
        if self._has_low_diversity and not is_severe:
            return None
        if self.dim_channel(t, neighbours) is not None:
            return "dim_channel"
        if self._dim_area[t] >= _LEAST_DIM_AREA:
            return "partly_dim"
        if self._darkness.exceeds(t, neighbours, **_DIMMER):
            return "dim"
        if self._noise.exceeds(t, neighbours, **_NOISIER):
            return "noisy"
        is_uneven = self._jitter.exceeds(t, neighbours, **_UNEVEN)
        # A last cycle is uneven anyway, so that alone proves nothing
        if self._dim.exceeds(t, neighbours, **(_MORE_DIM if is_uneven else _FAR_MORE_DIM)):
            return "partly_dim"
        return "uncertain" if self.is_worse(t, neighbours, **_FAR_WORSE) else None

    def dim_channel(self, t: int, neighbours: list[int]) -> int | None:
        """The channel, if any, that lost over half its gain beside the others."""
        if self._gain is None:
            return None
        relative = ratio(self._gain[t], median(self._gain[neighbours], axis=0))
        return int(relative.argmin()) if relative.min() < 0.5 * np.sort(relative)[1] else None

    def is_worse(self, t: int, neighbours: list[int], times: float, by: float, z: float) -> bool:
        return self._entropy.exceeds(t, neighbours, times=times, by=by, z=z) or self._strong_entropy.exceeds(
            t, neighbours, times=2 * times, by=by, z=z
        )
