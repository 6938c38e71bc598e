"""Reads that are copies of no common sequence: how their bases run, and how common they are at each legibility."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.search_kernels import composition_likelihoods
from seqodds.calls.odds import ODDS_OF_CODE

ONE_BASE = 4.0  # the legibility of a read with one sure base

_COMPOSITION_PRIOR = 5  # barcodes with each base, so that a small library's composition is nearly uniform
_FAVOURED_SHARE = 0.7  # of the cycles of debris that is brightest in one channel show that channel's base
_PRIOR_READS = np.array([20, 20, 0.5, 0.5, 0.5, 0.5])  # uniform, like the library, and rich in each base
_FIRST_ODDS = 0.4  # a neutral start; the fit does not depend on it
_STRATUM_READS, _MOST_STRATA = 100, 40  # enough reads to measure a share, and enough strata to part spots from junk
_SURELY = 0.05  # the quantile of a stratum's share that the strata below it must reach
_LOGITS = np.arange(-12, 12.1, 0.25)  # the grid on which a share is integrated, and to which evidence is rounded


class Features(NamedTuple):
    """Likelihoods of reads, each as a ratio to that of a uniformly random sequence."""

    by_composition: np.ndarray  # (reads, compositions)
    legibility: np.ndarray  # (reads,) that of the called sequence: 1 for all N, and 4 ** cycles for a sure read


@dataclass(frozen=True)
class Background:
    """Junk spots are dim and read poorly, so their share is learned apart for each stratum of legibility."""

    compositions: np.ndarray  # (compositions, cycles, 4)
    shares: np.ndarray  # (compositions,)
    edges: np.ndarray  # (strata - 1,) of legibility
    odds: np.ndarray  # (strata,) of background against a copy of a common sequence

    @classmethod
    def before_learning(cls, barcodes: np.ndarray) -> "Background":
        counts = np.array([np.bincount(column, minlength=4)[:4] for column in barcodes.T]) + _COMPOSITION_PRIOR
        rich = np.where(np.eye(4), _FAVOURED_SHARE, (1 - _FAVOURED_SHARE) / 3)
        compositions = np.broadcast_arrays(0.25, counts / counts.sum(axis=1, keepdims=True), *rich)
        return cls(np.array(compositions), _PRIOR_READS / _PRIOR_READS.sum(), np.empty(0), np.array([_FIRST_ODDS]))

    def features(self, odds: np.ndarray) -> Features:
        features = Features(np.empty((len(odds), len(self.shares))), np.empty(len(odds)))
        composition_likelihoods(np.ascontiguousarray(odds), ODDS_OF_CODE, self.compositions, *features)
        return features

    def likelihood(self, reads: Features) -> np.ndarray:
        return reads.by_composition @ self.shares

    def prior_odds(self, reads: Features) -> np.ndarray:
        return self.odds[np.searchsorted(self.edges, reads.legibility)]

    def refit(self, reads: Features, if_copy: np.ndarray) -> "Background":
        """Given each read's likelihood were it a copy of a common sequence."""
        legible = np.sort(reads.legibility[reads.legibility >= ONE_BASE])
        strata = min(max(len(legible) // _STRATUM_READS, 1), _MOST_STRATA)
        edges = np.unique([ONE_BASE, *legible[np.arange(1, strata) * len(legible) // strata]])
        likelihood = self.likelihood(reads)
        stratum = np.searchsorted(edges, reads.legibility)
        share = _shares_by_stratum(stratum, likelihood / (likelihood + if_copy), len(edges) + 1)
        odds = share / (1 - share)
        counts = _PRIOR_READS + self.shares * (1 / (likelihood + if_copy / odds[stratum]) @ reads.by_composition)
        return replace(self, shares=counts / counts.sum(), edges=edges, odds=odds)


def _shares_by_stratum(stratum: np.ndarray, at_even_odds: np.ndarray, strata: int) -> np.ndarray:
    """The posterior mean share of background, under Jeffreys' prior, from each read's posterior at even prior odds.

    Expectation-maximisation would crawl just where it matters: among reads that each say little.
    """
    grid = 1 / (1 + np.exp(-_LOGITS))
    rounded = np.searchsorted((grid[1:] + grid[:-1]) / 2, at_even_odds)
    counts = np.bincount(stratum * len(grid) + rounded, minlength=strata * len(grid)).reshape(strata, -1)
    log_posterior = counts @ np.log(np.outer(grid, grid) + np.outer(1 - grid, 1 - grid)) + np.log(grid * (1 - grid)) / 2
    posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
    posterior /= posterior.sum(axis=1, keepdims=True)
    # Among faint reads the least bias of the calls outweighs the evidence, so none is taken for purer than better ones.
    surely = grid[(posterior.cumsum(axis=1) < _SURELY).sum(axis=1)]
    return np.maximum(posterior @ grid, np.maximum.accumulate(surely[::-1])[::-1])
