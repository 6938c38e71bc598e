"""Give reads their barcodes."""

from dataclasses import dataclass

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.learn import learn
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search import LeaveOneOut, distinct_rows
from seqodds.errors import UsageError, option


@dataclass(frozen=True)
class Assignments:
    """Each (reads,). A barcode is its place in the library, or -1 for none."""

    barcode: np.ndarray  # the candidate, if it is likely enough
    candidate: np.ndarray  # the likeliest barcode
    probability: np.ndarray  # the candidate's
    runner_up: np.ndarray
    runner_up_probability: np.ndarray
    no_library_probability: np.ndarray


@dataclass(frozen=True)
class Sample:
    """Some of the reads, to learn from."""

    odds: np.ndarray  # (reads, cycles, 4) coded
    numbers: np.ndarray  # their places among all reads, rising


class Assigner:
    """Posteriors over (barcodes, cycles) `codes`, under a prior that is learned from the sample."""

    def __init__(
        self, codes: np.ndarray, sample: Sample, min_probability: float = MIN_PROBABILITY, threads: int | None = None
    ) -> None:
        if not 0 <= min_probability <= 1:
            raise UsageError(f"{option('min_probability')} must be from 0 to 1, not {min_probability}")
        self.codes, self.sample, self.min_probability = codes, sample, min_probability
        first, which = distinct_rows(codes)
        self.multiplicity = np.bincount(which)
        self.fit = learn(codes[first], self.multiplicity, sample.odds, threads)
        last = np.zeros_like(first)
        np.maximum.at(last, which, np.arange(len(codes)))
        # A place after the unlisted sequences serves -1.
        padding = (0, len(self.fit.prior.weights) + 1 - len(first))
        self._first, self._last = (np.pad(places, padding, constant_values=-1) for places in (first, last))
        self._each = np.pad(1 / self.multiplicity, padding)

    def assign(self, odds: np.ndarray, numbers: np.ndarray) -> Assignments:
        """For the coded (reads, cycles, 4) `odds` of the reads at these places among all. Threads may share this."""
        matches = self.fit.prior.search(odds, self._own(numbers), self._each, self.min_probability)
        best, second = matches.found[:, 0], matches.found[:, 1]
        candidate, twin = self._first[best], self._last[best]
        probability = matches.posteriors[:, 0] * self._each[best]
        # Barcodes that agree in every sequenced cycle share their probability equally, and none is preferred.
        is_tied = twin != candidate
        return Assignments(
            np.where((probability >= self.min_probability) & ~is_tied, candidate, -1),
            candidate,
            probability,
            np.where(is_tied, twin, self._first[second]),
            np.where(is_tied, probability, matches.posteriors[:, 1] * self._each[second]),
            matches.totals[:, 0],
        )

    def held_out_bases(self, odds: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(reads, cycles) truth to check calls against, and the probability of each.

        A base is that of the barcode assigned with its own cycle hidden, or ANY_BASE if none is.
        """
        bases, probabilities = np.empty(odds.shape[:2], np.uint8), np.empty(odds.shape[:2])
        for cycle in range(odds.shape[1]):
            hidden = odds.copy()
            hidden[:, cycle] = 0
            found = self.assign(hidden, numbers)
            bases[:, cycle] = np.where(found.barcode < 0, ANY_BASE, self.codes[found.barcode, cycle])
            probabilities[:, cycle] = found.probability
        return bases, probabilities

    def _own(self, numbers: np.ndarray) -> LeaveOneOut:
        own = LeaveOneOut.none(len(numbers))
        places = np.searchsorted(self.sample.numbers, numbers)
        sampled = np.flatnonzero(np.searchsorted(self.sample.numbers, numbers, "right") > places)
        own.sequences[sampled], own.weights[sampled] = self.fit.own.of(places[sampled])
        return own
