"""A group of rows, few enough to compare every two: pair posteriors, from single letters and then from profiles."""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.msa.kernels import LANES, add_consistency, pair_posteriors, workspace
from seqodds.boltzmann.models.msa.pair_model import pair_models
from seqodds.io.letters import PLAIN, Alphabet

GAP = 255  # among the codes of letters
_PRIOR_COLUMNS, _PRIOR_IDENTITY = 10, 0.4  # keep a short overlap from passing for a close relationship
_REDUNDANT_IDENTITY = 0.7  # rows more alike than this begin to share one vote
_OWN_VOTES = 2  # of a letter in its own profile
# A mean over two profiles is flatter and lower than the log odds of two letters.
_PROFILE_GAIN, _PROFILE_SHIFT = 1.2, 0.15
# Gaps avoid hydrophobic stretches, which are buried. This is Kyte and Doolittle's scale, less its mean in proteins.
_HYDROPATHY = 0.4 + np.array(
    [1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5, 3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9, -1.3, 4.2]
)
_LOG_ODDS_PER_HYDROPATHY, _HYDROPATHY_REACH = 0.15, 2


class Matches(NamedTuple):
    """The letters of other rows that may be homologous to those of one row."""

    rows: np.ndarray
    columns: np.ndarray  # (matches, 2): of the other row's letter, then of this row's
    posteriors: np.ndarray


class Posteriors(NamedTuple):
    """Arrays are (pairs of rows, columns), for the two letters that the given alignment has there."""

    direct: np.ndarray
    through_others: np.ndarray  # the weighted number of rows with a letter that is homologous to both
    consistent: np.ndarray  # the same, as a share of what the two letters could reach
    matches: dict[int, Matches]


class Group:
    """`codes` is (rows, columns). Pairs of rows are numbered as in `first` and `second`."""

    def __init__(self, codes: np.ndarray, alphabet: Alphabet) -> None:
        self.codes, self.filled, self.alphabet, self.models = codes, codes != GAP, alphabet, pair_models(alphabet)
        self.first, self.second = np.triu_indices(len(codes), 1)
        self.both = self.filled[self.first] & self.filled[self.second]
        self.plain = codes < len(PLAIN[alphabet])
        compared = self.plain[self.first] & self.plain[self.second]
        same = (compared & (codes[self.first] == codes[self.second])).sum(axis=1)
        self.identity = (same + _PRIOR_COLUMNS * _PRIOR_IDENTITY) / (compared.sum(axis=1) + _PRIOR_COLUMNS)
        rows = np.arange(len(codes))[:, None]
        self.members = ((rows == self.first) | (rows == self.second)).astype(np.float32)  # (rows, pairs of rows)
        redundancy = np.clip((self.identity - _REDUNDANT_IDENTITY) / (1 - _REDUNDANT_IDENTITY), 0, 1)
        self.weights = (1 / (1 + self.members @ redundancy)).astype(np.float32)
        # (rows, columns, plain letters). An ambiguous letter is all zeros, so it speaks neither for nor against.
        self._letters = (codes[..., None] == np.arange(len(PLAIN[alphabet]))).astype(np.float32)

    def by_letters(self) -> Posteriors:
        return self._posteriors(self._letters, self.models.nearest(self.identity), self.models.log_odds)

    def by_profiles(self, earlier: Posteriors) -> Posteriors:
        """Each letter is mixed with those that `earlier` matched to it, whatever their place in the given alignment."""
        profiles = self._letters * _OWN_VOTES * self.weights[:, None, None]
        for row, (others, columns, posteriors) in earlier.matches.items():
            codes, votes = self.codes[others, columns[:, 0]], posteriors * self.weights[others]
            plain, shape = codes < profiles.shape[2], profiles.shape[1:]
            cells = columns[plain, 1] * shape[1] + codes[plain]
            profiles[row] += np.bincount(cells, votes[plain], profiles[row].size).reshape(shape)
        profiles *= ratio(self.plain.astype(np.float32), profiles.sum(axis=2))[..., None]
        models = np.full(len(self.first), self.models.for_profiles)
        return self._posteriors(profiles, models, _PROFILE_GAIN * self.models.log_odds + _PROFILE_SHIFT)

    def _posteriors(self, profiles: np.ndarray, models: np.ndarray, log_odds: np.ndarray) -> Posteriors:
        count, width = self.codes.shape
        columns = [np.flatnonzero(row) for row in self.filled]
        terms = [self._terms(profile[places]) for profile, places in zip(profiles, columns, strict=True)]
        padded = [np.ascontiguousarray(np.pad(each.T, ((0, 0), (0, LANES)))) for each in terms]
        # The last two terms are a letter's own bonus and 1, so crossing them adds the two bonuses.
        scores = np.pad(log_odds, ((0, 0), (0, 2), (0, 2)))
        scores[:, -1, -2] = scores[:, -2, -1] = 1
        direct, overhangs = np.zeros(self.both.shape, np.float32), self.models.overhangs(width)
        found: dict[int, list[tuple[np.ndarray, ...]]] = {}
        work = workspace(max(map(len, columns)))
        for pair, (a, b, model) in enumerate(zip(self.first.tolist(), self.second.tolist(), models, strict=True)):
            if len(columns[a]) and len(columns[b]):
                rows = terms[a] @ scores[model], padded[b], columns[a], columns[b]
                likely = pair_posteriors(*rows, self.models.gaps[model], overhangs, direct[pair], *work)
                places, chances = (each[:likely].copy() for each in work[:2])
                found.setdefault(b, []).append((np.full(len(chances), a, np.int32), places, chances))
                found.setdefault(a, []).append((np.full(len(chances), b, np.int32), places[:, ::-1], chances))
        matches = {row: Matches(*map(np.concatenate, zip(*parts, strict=True))) for row, parts in found.items()}
        agreement = np.zeros((width, count, count), np.float32)
        for third, each in matches.items():
            links = np.full(width + len(each.rows), -1, np.int32)
            add_consistency(*each, self.weights[third], agreement, links, np.zeros((width, count), np.float32))
        direct, own = np.minimum(direct, 1), self.weights[:, None]
        shared = agreement[:, self.first, self.second].T + (own[self.first] + own[self.second]) * direct
        # The cosine of the two letters' posteriors: third rows that are vague about both do not count against them.
        norms = np.sqrt(np.einsum("cii->ic", agreement) + own)
        return Posteriors(direct, shared, shared / (norms[self.first] * norms[self.second]), matches)

    def _terms(self, profile: np.ndarray) -> np.ndarray:
        terms = np.pad(profile, ((0, 0), (0, 2)), constant_values=((0, 0), (0, 1)))
        hydropathy = profile @ _HYDROPATHY if self.alphabet == "protein" else np.zeros(len(profile))
        terms[:, -2] = _LOG_ODDS_PER_HYDROPATHY * window_means(hydropathy, _HYDROPATHY_REACH)
        return terms


def ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.divide(sums, counts, out=np.zeros_like(sums), where=counts > 0)


def window_means(values: np.ndarray, reach: int) -> np.ndarray:
    """Over `reach` places on each side, along the last axis, with zeros past the ends."""
    sums = values.copy()
    for shift in range(1, reach + 1):
        sums[..., shift:] += values[..., :-shift]
        sums[..., :-shift] += values[..., shift:]
    return sums / (2 * reach + 1)
