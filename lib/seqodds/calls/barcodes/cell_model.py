"""The posterior over what a cell carries: one sequence or two, among spots that are not all its own."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.cell_evidence import CANDIDATES, OTHER, SISTER, SLOTS, CellEvidence
from seqodds.calls.barcodes.learn_kernels import OBSERVED, RECURRENT, UNIFORM

# A spot that is not background is the cell's own; or strayed from a neighbour; or came from any cell of the screen;
# or shows a recurrent unlisted sequence that belongs to no cell, as an artefact of the chemistry does.
OWN, STRAY, AMBIENT, ARTEFACT = range(4)
_BACKGROUND, _EMPTY = OWN, ARTEFACT + 1  # the other columns of `_Inference.foreign`

# Two infections, or an outline around two cells, also make more spots, so the share of mixed cells is learned for
# cells of one, two, three and more.
_SIZE_CLASSES = (1.5, 2.5, 3.5)

# Pseudocounts, which decide only where a screen has few cells with several spots.
_PRIOR_SPOTS = np.array([192, 4, 1, 3])  # so many, that one odd cell in a small tile does not move them
_PRIOR_ORIGINS = np.array([2, 2, 0.5, 0.1, 0.5, 0.5])
_PRIOR_CELLS, _PRIOR_MIXED = 10, 1
_PRIOR_BACKGROUND = 1.0

_SPLITS = (0.2, 0.5, 0.8)  # of a doubly infected cell's own spots show its first sequence, each as likely
_FURTHER_SHARE = 0.05  # of them show a third; without it, triple infections would pass for ambient spots
_MOST_ROUNDS, _CONVERGED = 200, 5e-4  # change in every share, far below its sampling error
_TINY = 1e-30  # within the range of float32

_PAIRS = [(first, second, split) for (first, second), split in product(combinations(range(SLOTS), 2), _SPLITS)]
_FIRST, _SECOND = np.array([pair[:2] for pair in _PAIRS]).T
_SLOT = np.eye(SLOTS + 1, dtype=np.float32)  # the last stands for any cell nearby
# The states: each slot alone, then each two in each split. For each, the shares of the slots among the own spots.
_STATES = np.array(
    [*_SLOT[:SLOTS]]
    + [(1 - _FURTHER_SHARE) * (w * _SLOT[a] + (1 - w) * _SLOT[b]) + _FURTHER_SHARE * _SLOT[-1] for a, b, w in _PAIRS]
)
_CARRIES = (_STATES[:, :SLOTS] > 0).astype(float)
# The part of the double states in which all own spots happen to show one candidate.
_ONE_SIDED = np.array([(1 - _FURTHER_SHARE) * w * _SLOT[slot] for slot, w in product(range(CANDIDATES), _SPLITS)])


class CellPosterior(NamedTuple):
    sole: np.ndarray  # (cells, CANDIDATES) that the cell carries it, and none of its own spots shows anything else
    carried: np.ndarray  # (cells, CANDIDATES) that the cell carries it, alone or not
    mixed: np.ndarray  # (cells,) that it carries several sequences
    unlisted: np.ndarray  # (cells,) that it carries a sequence that is not in the library


class _Inference(NamedTuple):
    priors: np.ndarray  # (cells, SLOTS)
    foreign: np.ndarray  # (spots, 5) scaled, weighted likelihoods: background, each source but OWN, and an empty spot
    own: np.ndarray  # (spots, SLOTS + 1) the same for OWN, under each slot and any cell nearby
    by_state: np.ndarray  # (spots, states) their sum in each state
    log_evidence: np.ndarray  # (cells,)
    posterior: np.ndarray  # (cells, states)


@dataclass(frozen=True)
class CellModel:
    origins: np.ndarray  # (ORIGINS,) shares of the cells' sequences
    sources: np.ndarray  # (4,) shares of the spots that are not background
    mixed_rates: np.ndarray  # (size classes,) shares of the cells that carry more than one sequence
    background_scale: float  # the odds of background in cells, over those among all reads

    @classmethod
    def before_learning(cls) -> "CellModel":
        mixed_rates = np.full(len(_SIZE_CLASSES) + 1, _PRIOR_MIXED / _PRIOR_CELLS)
        return cls(_PRIOR_ORIGINS / _PRIOR_ORIGINS.sum(), _PRIOR_SPOTS / _PRIOR_SPOTS.sum(), mixed_rates, 1.0)

    @classmethod
    def learned(cls, cells: CellEvidence) -> "CellModel":
        """By expectation-maximisation."""
        model = cls.before_learning()
        for _ in range(_MOST_ROUNDS):
            before, model = model, model._improved(cells)
            if np.abs(model._shares() - before._shares()).max() < _CONVERGED:
                break
        return model

    def posterior(self, cells: CellEvidence, listed: int) -> CellPosterior:
        """The first `listed` sequences of the prior are the library's."""
        found = self._infer(cells)
        priors, posterior = found.priors, found.posterior
        one_sided = _log_products(found.own @ _ONE_SIDED.T + found.foreign.sum(axis=1, keepdims=True), cells.sizes)
        with_another = 2 * self._mixed_rate(cells) * priors * (priors.sum(axis=1, keepdims=True) - priors)
        one_sided += _log(with_another[:, :CANDIDATES] / len(_SPLITS)).repeat(len(_SPLITS), axis=1)
        unnoticed = np.exp(one_sided - found.log_evidence[:, None]).reshape(len(priors), CANDIDATES, -1).sum(axis=2)
        carried = posterior @ _CARRIES[:, :CANDIDATES]

        is_listed = np.zeros(priors.shape)
        is_listed[:, :CANDIDATES] = cells.candidates < listed
        of_library = [UNIFORM, OBSERVED, SISTER]
        is_listed[:, OTHER] = (
            cells.priors[:, of_library, OTHER] @ self.origins[of_library] / priors[:, OTHER].clip(_TINY)
        )
        all_listed = np.column_stack([is_listed, is_listed[:, _FIRST] * is_listed[:, _SECOND]])
        sole = np.minimum(posterior[:, :CANDIDATES] + unnoticed, carried)
        return CellPosterior(sole, carried, posterior[:, SLOTS:].sum(axis=1), 1 - (posterior * all_listed).sum(axis=1))

    def _infer(self, cells: CellEvidence) -> _Inference:
        priors, mixed_rate = self.origins @ cells.priors, self._mixed_rate(cells)
        if_other = cells.if_other @ self.origins / priors[:, OTHER].clip(_TINY).repeat(cells.sizes)
        if_cell_here = cells.if_origin @ self.origins
        if_cell_anywhere = cells.if_origin[:, :SISTER] @ self.origins[:SISTER] / self.origins[:SISTER].sum()
        own = self.sources[OWN] * np.column_stack([cells.likelihoods, if_other, if_cell_here])
        foreign = np.column_stack(
            [
                self.background_scale * cells.background_odds * cells.if_background,
                self.sources[STRAY] * ((1 - cells.unseen) * cells.if_stray + cells.unseen * if_cell_here),
                self.sources[AMBIENT] * if_cell_anywhere,
                self.sources[ARTEFACT] * cells.if_origin[:, RECURRENT],
                cells.if_empty,
            ]
        )
        scale = (own.sum(axis=1) + foreign.sum(axis=1))[:, None]
        own, foreign = (own / scale).astype(np.float32), (foreign / scale).clip(_TINY).astype(np.float32)
        by_state = own @ _STATES.T + foreign.sum(axis=1, keepdims=True)
        singles = priors * (1 - mixed_rate + mixed_rate * priors)  # one infection, or two with the same sequence
        doubles = 2 * mixed_rate / len(_SPLITS) * priors[:, _FIRST] * priors[:, _SECOND]
        log_joint = _log(np.column_stack([singles, doubles])) + _log_products(by_state, cells.sizes)
        peak = log_joint.max(axis=1, keepdims=True)
        joint = np.exp(log_joint - peak)
        total = joint.sum(axis=1, keepdims=True)
        return _Inference(priors, foreign, own, by_state, (peak + np.log(total))[:, 0], joint / total)

    def _mixed_rate(self, cells: CellEvidence) -> np.ndarray:
        return self.mixed_rates[_size_class(cells), None]

    def _improved(self, cells: CellEvidence) -> "CellModel":
        found, size_class = self._infer(cells), _size_class(cells)
        per_likelihood = (found.posterior.astype(np.float32).repeat(cells.sizes, axis=0) / found.by_state).sum(axis=1)
        foreign = per_likelihood[:, None] * found.foreign.astype(float)

        odds = self.background_scale * cells.background_odds
        expected = (odds / (1 + odds)) @ (1 - foreign[:, _EMPTY]) / self.background_scale
        scale = (foreign[:, _BACKGROUND].sum() + _PRIOR_BACKGROUND) / (expected + _PRIOR_BACKGROUND)

        per_prior = found.posterior @ _CARRIES / found.priors.clip(_TINY)
        origins = _PRIOR_ORIGINS + self.origins * np.einsum("cos,cs->o", cells.priors, per_prior)

        rate = self._mixed_rate(cells)
        mixed = 1 - (found.posterior[:, :SLOTS] * (1 - rate) / (1 - rate + rate * found.priors)).sum(axis=1)
        mixed_cells, all_cells = (np.bincount(size_class, weights, len(self.mixed_rates)) for weights in (mixed, None))
        mixed_rates = (mixed_cells + _PRIOR_MIXED) / (all_cells + _PRIOR_CELLS)
        return CellModel(origins / origins.sum(), self._improved_sources(cells, foreign), mixed_rates, float(scale))

    def _improved_sources(self, cells: CellEvidence, foreign: np.ndarray) -> np.ndarray:
        """From each spot's posteriors. In a small cell a foreign spot cannot be told from a second infection, unless
        it can be traced to a neighbour, so there only those count.
        """
        copies = (1 - foreign[:, _BACKGROUND] - foreign[:, _EMPTY]).clip(0)
        in_large = (_size_class(cells) == len(_SIZE_CLASSES)).repeat(cells.sizes)
        if_traced = (1 - cells.unseen) * cells.if_stray
        is_traced = if_traced / (if_traced + cells.unseen * (cells.if_origin @ self.origins) + _TINY)
        counts = np.r_[
            foreign[:, STRAY] @ np.where(in_large, 1, is_traced), foreign[in_large, AMBIENT:_EMPTY].sum(axis=0)
        ]
        chances = np.r_[copies @ np.where(in_large, 1, 1 - cells.unseen), [copies[in_large].sum()] * 2]
        shares = (counts + _PRIOR_SPOTS[STRAY:]) / (chances + _PRIOR_SPOTS.sum())
        sources = np.r_[max(1 - shares.sum(), _TINY), shares]
        return sources / sources.sum()

    def _shares(self) -> np.ndarray:
        return np.array([*self.origins, *self.sources, *self.mixed_rates, 1 / (1 + self.background_scale)])


def _size_class(cells: CellEvidence) -> np.ndarray:
    return np.searchsorted(_SIZE_CLASSES, cells.copies)


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values.clip(np.finfo(float).tiny))


def _log_products(terms: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(spots, states) -> (cells, states)."""
    return np.add.reduceat(np.log(terms), np.cumsum(sizes) - sizes, dtype=float)
