"""Forward-backward over a cluster's bases and the cycle in which it slips, with the steady phasing already undone."""

from typing import NamedTuple

import numpy as np

_FREEDOM = 8  # of the Student-t noise
_ROUNDS = 3  # of EM on a cluster's light and noise, which the linear model fitted as if it had not slipped
_LEAST_NOISE = 0.1  # of a typical cluster's variance


class Kinds(NamedTuple):
    """What may have happened to a cluster. Each is (kinds,)."""

    size: np.ndarray  # share of the strands that slip
    is_lead: np.ndarray
    is_sudden: np.ndarray  # or else they slip steadily, and `size` is reached at the end of the read

    def take(self, chosen: np.ndarray) -> "Kinds":
        return Kinds(*(values[chosen] for values in self))


# A lead of most strands is left out: it is hardly chemistry, and looks just like a stall of the rest.
_SUDDEN = [(eighths / 8, is_lead, True) for is_lead, most in ((False, 7), (True, 4)) for eighths in range(1, most + 1)]
_STEADY = [(size, is_lead, False) for is_lead in (False, True) for size in (0.06, 0.15, 0.35, 0.6)]
KINDS = Kinds(*map(np.array, zip((0.0, False, False), *_STEADY, *_SUDDEN, strict=True)))  # the first is no slip


class OwnLight(NamedTuple):
    """Of n clusters, without their background and neighbours."""

    dyes: np.ndarray  # (T, 4, n)
    amplitude: np.ndarray  # (T, n) as the linear model fitted it
    is_measured: np.ndarray  # (T, n)

    @property
    def clusters(self) -> int:
        return self.dyes.shape[2]

    def take(self, members: np.ndarray | slice) -> "OwnLight":
        return OwnLight(*(values[..., members] for values in self))


class Decoded(NamedTuple):
    evidence: np.ndarray  # (kinds, n) log likelihood
    slipped: np.ndarray  # (T, 4, kinds, n) the chance that it has slipped by this cycle, and that this is the base


def decode(light: OwnLight, precision: np.ndarray, kinds: Kinds) -> Decoded:
    """`precision` is (T, 4, 4) of the dyes' noise, up to each cluster's own scale."""
    cycles, shape = len(precision), (len(kinds.size), light.clusters)
    time = np.linspace(0, 1, cycles, dtype=np.float32)[:, None]
    size = (kinds.size * np.where(kinds.is_sudden, 1, time)).astype(np.float32)
    # A slipped cycle shows two adjacent bases. Its own is the later after a stall, and the earlier after a lead.
    earlier = np.where(kinds.is_lead, 1 - size, size)[:, None, :, None]
    # The chance of slipping in each cycle, if not before. A sudden slip is as likely in any cycle but the first.
    hazard = np.where(kinds.is_sudden, (time > 0) / np.arange(cycles, 0, -1)[:, None], 1).astype(np.float32)
    level, (glow, noise) = light.amplitude[:, None, None], np.zeros((2, *shape), np.float32)
    noise += 1
    is_measured, measured = light.is_measured[:, None], light.is_measured.sum(axis=0)
    for left in range(_ROUNDS, 0, -1):
        whole, pairs = _distances(light.dyes[:, :, None] - glow, precision, level, earlier)
        scale = is_measured[:, None] / (_FREEDOM * noise)
        whole, pairs = 1 / (1 + whole * scale), 1 / (1 + pairs * scale[:, None])
        evidence, unslipped, slipped = _forward_backward(_density(whole), _density(pairs), hazard, kinds.is_lead)
        evidence -= 2 * measured * np.log(noise)
        first, second = slipped.sum(axis=2), slipped.sum(axis=1)
        if left == 1:
            break
        closeness = (unslipped * whole).sum(axis=1) + np.einsum("tabkn,tabkn->tkn", slipped, pairs)
        spread = (1 - closeness).sum(axis=0) * (_FREEDOM + 4) / 4
        noise = (noise * (spread + 1) / (measured + 1)).clip(_LEAST_NOISE).astype(np.float32)
        mean = unslipped + earlier * first + (1 - earlier) * second
        square = np.einsum("tbb,tbkn->tkn", precision, unslipped + earlier**2 * first + (1 - earlier) ** 2 * second)
        square += 2 * (earlier * (1 - earlier))[:, 0] * np.einsum("tab,tabkn->tkn", precision, slipped)
        level, glow = _refit(light, precision, closeness * is_measured, mean, square)
    return Decoded(evidence, np.where(kinds.is_lead[:, None], first, second))


def _density(closeness: np.ndarray) -> np.ndarray:
    return closeness.clip(1e-4, 1) ** np.float32((_FREEDOM + 4) / 2)


def _distances(
    dyes: np.ndarray, precision: np.ndarray, level: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Squared, from each base, (T, 4, kinds, n); and from each earlier and later base, (T, 4, 4, kinds, n)."""
    weighted = _times(precision, dyes)
    dark, own = (weighted * dyes).sum(axis=1, keepdims=True), np.einsum("tbb->tb", precision)[..., None, None]

    def change(amount: np.ndarray) -> np.ndarray:
        return amount * (own * amount - 2 * weighted)

    first, second = level * earlier, level * (1 - earlier)
    pairs = (2 * first * second)[:, None] * precision[..., None, None]
    pairs += (dark + change(first))[:, :, None]
    pairs += change(second)[:, None]
    return dark + change(level), pairs


def _times(precision: np.ndarray, dyes: np.ndarray) -> np.ndarray:
    return (precision @ dyes.reshape(len(dyes), 4, -1)).reshape(dyes.shape)


def _forward_backward(
    whole: np.ndarray, pairs: np.ndarray, hazard: np.ndarray, is_lead: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log likelihood, and the posteriors of the branches that `_distances` lists."""
    cycles, leads, hazard = len(whole), is_lead[:, None], hazard[..., None]
    unslipped, entered, mass = np.empty_like(whole), np.empty_like(whole), np.empty_like(whole[:, 0])
    steady, slipped = np.full_like(whole[0], 0.25), np.zeros_like(whole[0])
    for t in range(cycles):
        # A stall shows the last cycle's base again, and a lead two new ones.
        entered[t] = slipped + hazard[t] * np.where(leads, steady.mean(axis=0), steady)
        steady = whole[t] * ((1 - hazard[t]) * steady.sum(axis=0))
        slipped = np.einsum("akn,abkn->bkn", entered[t], pairs[t])
        mass[t] = steady.sum(axis=0) + slipped.sum(axis=0)
        unslipped[t] = steady = steady / mass[t]
        slipped /= mass[t]
    steady, slipped = np.ones_like(steady), np.ones_like(slipped)
    for t in reversed(range(cycles)):
        unslipped[t] *= steady
        pairs[t] *= slipped / mass[t]
        slipped = pairs[t].sum(axis=1).clip(max=1e12)
        pairs[t] *= entered[t][:, None]
        steady = (1 - hazard[t]) * (whole[t] * steady).sum(axis=0) / mass[t]
        steady = (steady + hazard[t] * np.where(leads, slipped.mean(axis=0), slipped)).clip(max=1e12)
    total = unslipped.sum(axis=1, keepdims=True) + pairs.sum(axis=(1, 2))[:, None] + 1e-30
    return np.log(mass).sum(axis=0), unslipped / total, pairs / total[:, None]


def _refit(
    light: OwnLight, precision: np.ndarray, weights: np.ndarray, mean: np.ndarray, square: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A line that scales the amplitude, and a glow in all dyes. `mean` is (T, 4, kinds, n) of each dye's share of the
    light, and `square` (T, kinds, n) the mean square of that signal once whitened."""
    time = np.linspace(0, 1, len(precision), dtype=np.float32)[:, None, None]
    line = np.stack([1 - time, time]) * light.amplitude[:, None]
    dyes, glow = _times(precision, light.dyes)[:, :, None], precision.sum(axis=2)[..., None, None]
    gram, scores = np.empty((*weights.shape[1:], 3, 3)), np.empty((*weights.shape[1:], 3))
    gram[..., :2, :2] = np.einsum("itkn,jtkn->knij", line * weights * square, line)
    gram[..., 2, :2] = gram[..., :2, 2] = np.einsum("itkn,tkn->kni", line, weights * (mean * glow).sum(axis=1))
    gram[..., 2, 2] = (weights * glow.sum(axis=1)).sum(axis=0)
    scores[..., :2] = np.einsum("itkn,tkn->kni", line, weights * (mean * dyes).sum(axis=1))
    scores[..., 2] = (weights * dyes.sum(axis=1)).sum(axis=0)
    # One imaginary point says that nothing changes.
    fitted = np.linalg.solve(gram + np.eye(3), (scores + np.array([1, 1, 0]))[..., None])[..., 0].astype(np.float32)
    return np.einsum("itkn,kni->tkn", line, fitted[..., :2])[:, None], fitted[..., 2]
