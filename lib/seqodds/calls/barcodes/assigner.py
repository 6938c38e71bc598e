"""Give reads their barcodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.learn import learn
from seqodds.calls.barcodes.learn_kernels import OBSERVED, RECOMBINANT, UNIFORM
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.recombinants import Recombinants, Recombination
from seqodds.calls.barcodes.search import LeaveOneOut, distinct_rows
from seqodds.errors import UsageError, option


class ReadEvidence(NamedTuple):
    """What a cell needs to know of its reads. Likelihoods are ratios to that of a uniformly random sequence."""

    found: np.ndarray  # (reads, KEPT) the likeliest of the prior's sequences, or -1
    posteriors: np.ndarray  # (reads, KEPT)
    evidence: np.ndarray  # (reads,) the weighted likelihood of everything
    if_sequence: np.ndarray  # the part of it that is the prior's sequences'
    if_background: np.ndarray
    background_odds: np.ndarray
    if_recombinant: np.ndarray
    legibility: np.ndarray


@dataclass(frozen=True)
class Assignments:
    """Each (reads,). A barcode is its place in the library, or -1 for none."""

    barcode: np.ndarray  # the candidate, if it is likely enough
    candidate: np.ndarray  # the likeliest barcode
    probability: np.ndarray  # the candidate's
    runner_up: np.ndarray
    runner_up_probability: np.ndarray
    no_library_probability: np.ndarray
    recombinant_probability: np.ndarray
    recombinant: np.ndarray  # (2, reads) barcodes that have its first and its second part, if it is likely enough
    reads: ReadEvidence


@dataclass(frozen=True)
class Sample:
    """Some of the reads, to learn from."""

    odds: np.ndarray  # (reads, cycles, 4) coded
    numbers: np.ndarray  # their places among all reads, rising


class Assigner:
    """Posteriors over (barcodes, cycles) `codes`, under a prior that is learned from the sample.

    With `first_cycles`, the barcodes have two parts that may recombine, and the second starts after so many cycles.
    """

    def __init__(
        self,
        codes: np.ndarray,
        sample: Sample,
        min_probability: float = MIN_PROBABILITY,
        threads: int | None = None,
        first_cycles: int | None = None,
    ) -> None:
        if not 0 <= min_probability <= 1:
            raise UsageError(f"{option('min_probability')} must be from 0 to 1, not {min_probability}")
        self.codes, self.sample, self.min_probability = codes, sample, min_probability
        self.recombinants = None if first_cycles is None else Recombinants(codes, first_cycles)
        first, which = distinct_rows(codes)
        self.multiplicity = np.bincount(which)
        if_recombinant = self.recombination(sample.odds).likelihood
        self.fit, self.no_library_share = learn(codes[first], self.multiplicity, sample.odds, if_recombinant, threads)
        last = np.zeros_like(first)
        np.maximum.at(last, which, np.arange(len(codes)))
        # A place after the unlisted sequences serves -1.
        padding = (0, len(self.fit.prior.weights) + 1 - len(first))
        self._first, self._last = (np.pad(places, padding, constant_values=-1) for places in (first, last))
        self._each = np.pad(1 / self.multiplicity, padding, constant_values=1)
        self.is_recombinant = np.zeros(len(self._each), bool)  # a clone that has recombined is a recurrent sequence
        if self.recombinants:
            self.is_recombinant[len(first) : -1] = self.recombinants.include(self.fit.prior.sequences[len(first) :])

    @property
    def recombination_rate(self) -> float:
        """Among the reads whose parts are both in the library."""
        shares, weights = self.fit.shares, self.fit.prior.weights
        recombined = shares[RECOMBINANT] + weights @ self.is_recombinant[:-1]
        return float(recombined / (recombined + shares[UNIFORM] + shares[OBSERVED]))

    def assign(self, odds: np.ndarray, numbers: np.ndarray) -> Assignments:
        """For the coded (reads, cycles, 4) `odds` of the reads at these places among all. Threads may share this."""
        fit, features, recombination = self.fit, self.fit.background.features(odds), self.recombination(odds)
        outside = fit.outside_prior(features, recombination.likelihood)
        matches = fit.prior.search(odds, outside, self.own_weights(numbers), self._each, self.min_probability)
        is_listed = self._first[matches.found] >= 0
        listed_first = np.argsort(~is_listed, axis=1, kind="stable")[:, :2]
        found = np.take_along_axis(matches.found, listed_first, axis=1)
        barcodes, probabilities, is_tied = self.best_two(
            found, np.take_along_axis(matches.posteriors, listed_first, axis=1)
        )
        recombined = fit.shares[RECOMBINANT] * recombination.likelihood / matches.evidence
        recombined += (matches.posteriors * self.is_recombinant[matches.found]).sum(axis=1)
        return Assignments(
            np.where((probabilities[0] >= self.min_probability) & ~is_tied, barcodes[0], -1),
            barcodes[0],
            probabilities[0],
            barcodes[1],
            probabilities[1],
            matches.unlisted,
            recombined,
            np.where(recombined >= max(self.min_probability, 0.5), [recombination.first, recombination.second], -1),
            ReadEvidence(
                matches.found,
                matches.posteriors,
                matches.evidence,
                (matches.evidence - outside).clip(0),
                fit.background.likelihood(features),
                fit.background.prior_odds(features),
                recombination.likelihood,
                features.legibility,
            ),
        )

    def best_two(self, sequences: np.ndarray, posteriors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From (rows, 2) sequences of the prior: (2, rows) barcodes and their probabilities, and which rows are tied.

        Barcodes that agree in every sequenced cycle share their probability equally, and none is preferred.
        """
        barcodes, twin = self._first[sequences.T], self._last[sequences[:, 0]]
        probabilities = np.where(barcodes >= 0, posteriors.T * self._each[sequences.T], 0)
        is_tied = twin != barcodes[0]
        barcodes[1, is_tied], probabilities[1, is_tied] = twin[is_tied], probabilities[0, is_tied]
        return barcodes, probabilities, is_tied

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

    def recombination(self, odds: np.ndarray) -> Recombination:
        return self.recombinants.match(odds) if self.recombinants else Recombination.none(len(odds))

    def own_weights(self, numbers: np.ndarray) -> LeaveOneOut:
        """What the reads at these places among all added to the prior, if they were in the sample."""
        own = LeaveOneOut.none(len(numbers))
        places = np.searchsorted(self.sample.numbers, numbers)
        sampled = np.flatnonzero(np.searchsorted(self.sample.numbers, numbers, "right") > places)
        for column, values in zip(own, self.fit.own.of(places[sampled]), strict=True):
            column[sampled] = values
        return own
