"""Nearby spots that read the same template, as the transcripts of one cell do, and so can vouch for each other.

It is used only where neighbours are alike far more often than spots taken at random. So it stays out of a flow
cell, and out of an amplicon, where it would pull a rare variant toward the common base.
"""

from typing import NamedTuple

import numpy as np

from seqodds.basecall.lanes import spread_sample
from seqodds.calls.odds import ODDS_OF_CODE, STEPS_PER_NAT
from seqodds.kernels.jit import kernel
from seqodds.threads import ordered_map, spans

_DIVERGENCES = (0.05, 0.02, 0.005)  # of a copy, per base. Even at the least, a call of Q29 cannot be overturned.
_LEAST_SHARE = 0.1  # of the spots that have a copy nearby
_LEAST_EXCESS = 4  # times the share that have one among as many strangers
_FEWEST_SPOTS = 200


class Copies(NamedTuple):
    priors: np.ndarray  # the chance that a spot's template is that of its first, second... neighbour
    divergence: float


def find_copies(odds: np.ndarray, neighbours: np.ndarray) -> Copies | None:
    """None if spots are seldom copies of their neighbours."""
    if len(odds) < _FEWEST_SPOTS:
        return None
    sample = spread_sample(len(odds), 2000)
    fits = []
    for divergence in _DIVERGENCES:
        ratios = _likelihood_ratios(odds, sample, neighbours.take(sample, axis=1), divergence)
        near = _mixture_weights(ratios)
        if near.sum() < _LEAST_SHARE:
            return None
        fits.append((np.log(near @ ratios + 1 - near.sum()).sum(), divergence, near))
    _, divergence, near = max(fits)
    strangers = np.random.default_rng(0).integers(len(odds), size=(len(neighbours), len(sample)), dtype=np.int32)
    by_chance = _mixture_weights(_likelihood_ratios(odds, sample, strangers, divergence)).sum()
    return Copies(near * (1 - by_chance / near.sum()), divergence) if near.sum() > _LEAST_EXCESS * by_chance else None


def share_evidence(odds: np.ndarray, neighbours: np.ndarray, copies: Copies, threads: int | None) -> np.ndarray:
    """New coded odds, (spots, cycles, 4). A missing cycle stays unknown."""
    shared, (priors, divergence) = np.empty_like(odds), copies

    def work(span: slice) -> None:
        spots, near = np.arange(span.start, span.stop), np.ascontiguousarray(neighbours[:, span])
        weights = priors[:, None] * _likelihood_ratios(odds, spots, near, divergence)
        _mix(odds, spots, near, weights / (weights.sum(axis=0) + 1 - priors.sum()), divergence, shared)

    list(ordered_map(work, spans(len(odds), 8192), threads))
    return shared


def _mixture_weights(ratios: np.ndarray) -> np.ndarray:
    weights = np.full(len(ratios), 0.5 / len(ratios))
    for _ in range(15):
        joint = weights[:, None] * ratios
        weights = (joint / (joint.sum(axis=0) + 1 - weights.sum())).sum(axis=1) / (ratios.shape[1] + 20)
    return weights


@kernel(inline=True)
def _probabilities(odds: np.ndarray, spot: int, t: int, blur: float) -> tuple[float, float, float, float]:
    a, c, g, u = (
        ODDS_OF_CODE[odds[spot, t, 0]],
        ODDS_OF_CODE[odds[spot, t, 1]],
        ODDS_OF_CODE[odds[spot, t, 2]],
        ODDS_OF_CODE[odds[spot, t, 3]],
    )
    scale = (1 - blur) / (a + c + g + u)
    return a * scale + blur / 4, c * scale + blur / 4, g * scale + blur / 4, u * scale + blur / 4


@kernel
def _likelihood_ratios(odds: np.ndarray, spots: np.ndarray, others: np.ndarray, divergence: float) -> np.ndarray:
    """(others, spots): of one template against two unrelated ones. Zero where the other is the spot itself."""
    ratios = np.zeros(others.shape)
    for i in range(len(spots)):
        for k in range(len(others)):
            ratio = 0.0 if others[k, i] == spots[i] else 1.0
            for t in range(odds.shape[1]):
                if not 1e-9 < ratio < 1e100:
                    break
                p, q = _probabilities(odds, spots[i], t, 0.0), _probabilities(odds, others[k, i], t, divergence)
                ratio *= 4 * (p[0] * q[0] + p[1] * q[1] + p[2] * q[2] + p[3] * q[3])
            ratios[k, i] = ratio
    return ratios


@kernel
def _mix(
    odds: np.ndarray, spots: np.ndarray, others: np.ndarray, weights: np.ndarray, divergence: float, shared: np.ndarray
) -> None:
    """Average each spot's posterior over whose copy it is. One neighbour at a time, as they may share their errors."""
    factor = np.empty(4)
    for i in range(len(spots)):
        alone = max(1 - weights[:, i].sum(), 0.0)
        for t in range(odds.shape[1]):
            p = _probabilities(odds, spots[i], t, 0.0)
            factor[:] = alone + 1e-12
            for k in range(len(others)):
                if weights[k, i] > 1e-3 and not p[0] == p[1] == p[2] == p[3]:
                    q = _probabilities(odds, others[k, i], t, divergence)
                    scale = weights[k, i] / (p[0] * q[0] + p[1] * q[1] + p[2] * q[2] + p[3] * q[3])
                    for base in range(4):
                        factor[base] += q[base] * scale
            best = max(p[0] * factor[0], p[1] * factor[1], p[2] * factor[2], p[3] * factor[3])
            for base in range(4):
                shared[spots[i], t, base] = min(STEPS_PER_NAT * np.log(best / (p[base] * factor[base])) + 0.5, 255)
