"""Sudden slips in scattered single clusters, each in a cycle of its own.

Once the steady phasing is undone, a cluster that slipped shows two adjacent bases in a fixed ratio from that cycle on.
Forward-backward sums over the cycle and the bases for each kind of slip, and the tile's clusters together give the
kinds' shares. A tile in which too few clusters show one plainly is left as it is.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.linear import layout
from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import BACKGROUND, BRIGHTNESS, DIMMEST, FIRST_OTHER, Chunk, Sweep
from seqodds.basecall.linear.slip_trellis import KINDS, Kinds, OwnLight, decode
from seqodds.basecall.tempering import SLIPPED_POWER
from seqodds.calls import odds
from seqodds.calls.records import Fault, ReadCalls
from seqodds.io.letters import NO_CALL
from seqodds.threads import spans

_SHORTEST_READ = 12  # cycles; in fewer, a slip cannot be told from a cluster's noise
_SAMPLE = (2000, 200_000)  # least clusters, and bases, to learn from
_SUSPECT, _STRONG_SUSPECT = 1.5, 4.0  # standard errors of `_step_scores`
_TRIED = 24  # strong suspects, to tell whether the tile has such slips
_LEARNED = 600  # suspects, to learn the kinds' shares
_PLAIN = 6.0  # nats by which a sudden slip must beat every steady kind
_FEWEST_PLAIN = 4
_LEAST_SHARE = 0.03  # of the sudden slips, for a kind to be kept
_SLIGHT = 0.2  # share of the strands; after a smaller slip, the linear model still calls better
_EM_STEPS = 100
_DECODED_BASES, _MIXED_BASES = 4000, 500_000  # at a time


class Recalled(NamedTuple):
    """Of n clusters."""

    chances: np.ndarray  # (n, T) that it has slipped by each cycle
    odds: np.ndarray  # (n, T, 4) coded, if it has
    sizes: np.ndarray  # (n,) expected share of the strands


@dataclass
class ScatteredSlips:
    suspects: np.ndarray
    recalled: Recalled

    def apply(self, read: ReadCalls) -> ReadCalls:
        """Mix into the odds, in place. A cycle that was not measured stays so."""
        count, cycles = len(read.bases), self.recalled.chances.shape[1]
        for span in spans(len(self.suspects), _MIXED_BASES // cycles):
            place = self.suspects[span], slice(cycles)
            before, is_called = odds.decode(read.odds[place]), read.bases[place] != NO_CALL
            chances = (self.recalled.chances[span] * is_called)[..., None]
            after = before + chances * (odds.decode(self.recalled.odds[span]) - before)
            read.odds[place], read.bases[place] = odds.encode(after), np.where(is_called, after.argmax(axis=2), NO_CALL)
        chances, sizes = self.recalled.chances[:, -1], self.recalled.sizes
        slips = read.cluster_values.setdefault("slip", np.zeros(count, np.float32))
        slips[self.suspects] += sizes - chances * slips[self.suspects]
        read.faults.append(Fault("scattered_slips", float(sizes.sum() / chances.sum()), float(chances.sum() / count)))
        return read


def find(fit: Fit) -> ScatteredSlips | None:
    count, cycles = fit.clusters.count, fit.clusters.cycles
    if cycles < _SHORTEST_READ:
        return None
    precision, how = _precision(fit), Sweep(fit.tables(), seed=0)
    sample = spread_sample(count, max(_SAMPLE[0], _SAMPLE[1] // cycles))
    lights, parts = zip(*fit.run(sample, how, partial(_screen, fit, precision)), strict=True)
    light = OwnLight(*(np.concatenate(each, axis=-1) for each in zip(*lights, strict=True)))
    scores = np.concatenate(parts)
    strongest = np.argsort(-scores)[: min(_TRIED, np.count_nonzero(scores > _STRONG_SUSPECT))]
    if not _show_slips(light.take(strongest), precision):
        return None

    suspected = np.flatnonzero(scores > _SUSPECT)
    learned = light.take(suspected[spread_sample(len(suspected), _LEARNED)])
    shares = _shares(_evidence(learned, precision), len(suspected) / len(sample))
    is_kept = (shares > _LEAST_SHARE * shares[KINDS.is_sudden].sum()) | (KINDS.size == 0)
    recall = partial(_recall, precision, KINDS.take(is_kept), shares[is_kept])

    def recall_suspects(members: np.ndarray, chunk: Chunk) -> tuple[np.ndarray, list[Recalled]]:
        own, scores = _screen(fit, precision, members, chunk)
        return members[scores > _SUSPECT], [recall(piece) for piece in _pieces(own.take(scores > _SUSPECT))]

    suspects, runs = zip(*fit.run(np.arange(count), how, recall_suspects), strict=True)
    pieces = [piece for run in runs for piece in run]
    if sum(piece.chances[:, -1].sum() for piece in pieces) < _FEWEST_PLAIN:
        return None
    return ScatteredSlips(np.concatenate(suspects), Recalled(*map(np.concatenate, zip(*pieces, strict=True))))


def _pieces(light: OwnLight) -> list[OwnLight]:
    return [light.take(span) for span in spans(light.clusters, _DECODED_BASES // len(light.dyes))]


def _evidence(light: OwnLight, precision: np.ndarray) -> np.ndarray:
    return np.hstack([decode(piece, precision, KINDS).evidence for piece in _pieces(light)])


def _show_slips(light: OwnLight, precision: np.ndarray) -> bool:
    """Whether these clusters slipped suddenly, and not steadily or not at all."""
    if light.clusters < _FEWEST_PLAIN:
        return False
    evidence = _evidence(light, precision)
    margins = evidence[KINDS.is_sudden].max(axis=0) - evidence[~KINDS.is_sudden].max(axis=0)
    return bool(np.count_nonzero(margins > _PLAIN) >= _FEWEST_PLAIN and margins.sum() > 0)


def _screen(fit: Fit, precision: np.ndarray, members: np.ndarray, chunk: Chunk) -> tuple[OwnLight, np.ndarray]:
    """The members' light, and their step scores."""
    trace, effects = chunk.trace[..., : len(members)], chunk.drawn_effects[:, : len(members)]
    background = (fit.parameters.background_axes.T @ effects[BACKGROUND:FIRST_OTHER]).astype(np.float32)
    is_measured, amplitude = np.isfinite(trace[:, layout.SCALE]), trace[:, layout.AMPLITUDE].copy()
    residual = (trace[:, layout.RESIDUAL : layout.RESIDUAL + 4] - background) * is_measured[:, None]
    is_base = trace[:, None, layout.DRAWN_BASE] == np.arange(4, dtype=np.float32)[:, None]
    scores = _step_scores(residual, is_base, precision) * (effects[BRIGHTNESS] > DIMMEST)
    return OwnLight(residual + amplitude[:, None] * is_base, amplitude, is_measured), scores


def _precision(fit: Fit) -> np.ndarray:
    """(T, 4, 4) of a typical cluster's noise."""
    noise = fit.parameters.noise
    following = np.einsum("tbcc->t", noise.signal.covariance).clip(0) / 16
    whiten = noise.whiten[:, 0]
    covariance = np.linalg.inv(whiten @ whiten.transpose(0, 2, 1))
    scale = noise.sd / np.sqrt(np.einsum("tcc->tc", covariance))  # `whiten` is for what earlier cycles leave unknown
    covariance *= scale[:, :, None] * scale[:, None]
    return np.linalg.inv(covariance + following[:, None, None] * np.eye(4)).astype(np.float32)


def _step_scores(residual: np.ndarray, is_base: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """How far, in standard errors, the light that the calls leave follows the last base or the next, from the worst
    cycle on. The arguments are (T, 4, n)."""
    weights = np.sqrt(np.einsum("tcc->t", precision))[:, None, None]
    rivals = residual * weights * ~is_base
    rivals -= ~is_base * (rivals.sum(axis=1, keepdims=True) / 3)
    behind, ahead = np.zeros((2, len(residual), residual.shape[2]), np.float32)
    behind[1:] = np.einsum("tbn,tbn->tn", rivals[1:], is_base[:-1])
    ahead[:-1] = np.einsum("tbn,tbn->tn", rivals[:-1], is_base[1:])
    variance = np.einsum("tbn,tbn->n", rivals, rivals) / (4 * len(residual)) + 1e-12
    later = np.arange(1, len(residual) + 1, dtype=np.float32)[:, None]
    sums = (np.cumsum(each[::-1], axis=0) for each in (behind, ahead, (behind + ahead) / np.float32(np.sqrt(1.5))))
    return np.max([(each / np.sqrt(later)).max(axis=0) for each in sums], axis=0) / np.sqrt(variance)


def _shares(evidence: np.ndarray, suspected: float) -> np.ndarray:
    """Of the tile's clusters, by EM on (kinds, suspects) evidence. Those not suspected count as not having slipped, or
    the kinds that leave least trace would grow on any misfit."""
    likelihood = np.exp(evidence - evidence.max(axis=0))
    shares = np.full(len(evidence), 1 / len(evidence))
    for _ in range(_EM_STEPS):
        joint = likelihood * shares[:, None] + 1e-30
        shares = (joint / joint.sum(axis=0)).mean(axis=1) * suspected
        shares[0] += 1 - suspected
    return shares


def _recall(precision: np.ndarray, kinds: Kinds, shares: np.ndarray, light: OwnLight) -> Recalled:
    found = decode(light, precision, kinds)
    weights = np.exp(found.evidence - found.evidence.max(axis=0)) * shares[:, None] + 1e-30
    weights = (weights / weights.sum(axis=0) * (kinds.is_sudden & (kinds.size > _SLIGHT))[:, None]).astype(np.float32)
    joint = np.einsum("tbkn,kn->ntb", found.slipped, weights)
    codes = odds.encode((joint + 1e-30) ** np.float32(SLIPPED_POWER))
    return Recalled(joint.sum(axis=2).clip(max=1), codes, kinds.size @ weights)
