"""Cut an alignment into pieces of bounded size, so that time grows linearly with its rows and with its columns."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.msa.evidence import evidence, probabilities
from seqodds.boltzmann.models.msa.fitted import NETWORKS
from seqodds.boltzmann.models.msa.group import GAP, Group
from seqodds.io.letters import Alphabet, encode
from seqodds.threads import ordered_map

GROUP_ROWS = 32  # all compared with each other
_WINDOW, _MARGIN = 1500, 200  # sites rated at once, and those looked at beyond them on each side


class Rated(NamedTuple):
    """Pairs of letters, in order of their sites, with `first` above `second`. All count from 0."""

    site: np.ndarray
    first: np.ndarray
    second: np.ndarray
    probability: np.ndarray

    def only(self, kept: np.ndarray) -> "Rated":
        return Rated(*(each[kept] for each in self))


def rate(codes: np.ndarray, alphabet: Alphabet, groups: Iterable[np.ndarray], threads: int | None) -> Iterator[Rated]:
    """Every two letters at a site, within each group of ascending rows."""

    def windows() -> Iterator[tuple[np.ndarray, np.ndarray, range]]:
        for rows in groups:
            sites = np.flatnonzero((codes[rows] != GAP).any(axis=0))
            for part in _parts(np.arange(len(sites)), _WINDOW):
                seen = sites[max(part[0] - _MARGIN, 0) : part[-1] + 1 + _MARGIN]
                yield rows, seen, range(sites[part[0]], sites[part[-1]] + 1)

    def work(window: tuple[np.ndarray, np.ndarray, range]) -> Rated:
        rows, sites, kept = window
        group = Group(codes[np.ix_(rows, sites)], alphabet)
        chances = np.zeros(group.both.shape, np.float32)
        chances[group.both] = probabilities(evidence(group), NETWORKS[alphabet])
        site, pair = np.nonzero(group.both.T & ((sites >= kept.start) & (sites < kept.stop))[:, None])
        return Rated(sites[site], rows[group.first[pair]], rows[group.second[pair]], chances[pair, site])

    return ordered_map(work, windows(), threads)


def rate_all(codes: np.ndarray, alphabet: Alphabet, seed: int, threads: int | None) -> Iterator[Rated]:
    """Every two letters at a site, once. Past one group, the rows are dealt into halves, and every two halves meet."""
    halves = _random_groups(len(codes), GROUP_ROWS // 2, seed)
    if len(halves) <= 2:
        yield from rate(codes, alphabet, [np.arange(len(codes))], threads)
        return
    half_of = np.empty(len(codes), int)
    for number, rows in enumerate(halves):
        half_of[rows] = number
    for a, b in itertools.combinations(range(len(halves)), 2):
        # A half's own pairs are given when it meets the next one, round the circle.
        owners = [half for half, other in ((a, b), (b, a)) if other == (half + 1) % len(halves)]
        for rated in rate(codes, alphabet, [np.union1d(halves[a], halves[b])], threads):
            first, second = half_of[rated.first], half_of[rated.second]
            yield rated.only((first != second) | np.isin(first, owners))


class LetterTally:
    """Each letter's mean probability with the partners that it has met. Missing data, N or X, is left out."""

    def __init__(self, codes: np.ndarray, alphabet: Alphabet) -> None:
        self._filled = (codes != GAP) & (codes != encode("N" if alphabet == "dna" else "X", alphabet)[0])
        self._sums, self._counts = np.zeros(codes.shape, np.float32), np.zeros(codes.shape, np.uint8)

    def add(self, pieces: Iterable[Rated]) -> None:
        """A letter keeps the partners of the first piece that gives it any, which are a fair sample."""
        for piece in pieces:
            rated = piece.only(self._filled[piece.first, piece.site] & self._filled[piece.second, piece.site])
            cells = np.concatenate([rated.first, rated.second]) * len(self._sums[0]) + np.tile(rated.site, 2)
            new = self._counts.ravel()[cells] == 0
            np.add.at(self._sums.ravel(), cells[new], np.tile(rated.probability, 2)[new])
            np.add.at(self._counts.ravel(), cells[new], np.uint8(1))

    def random_groups(self, seed: int) -> list[np.ndarray]:
        return _random_groups(len(self._sums), GROUP_ROWS, seed)

    def groups_for_unmet(self, seed: int) -> Iterator[np.ndarray]:
        """Rows that share a rare insertion seldom meet by chance. These bring them together, at no more cost again."""
        unmet = self._filled & (self._counts == 0) & (self._filled.sum(axis=0) > 1)
        waiting, rng = unmet.sum(axis=0), np.random.default_rng(seed)
        for _ in range(math.ceil(len(unmet) / GROUP_ROWS)):
            rows = np.empty(0, int)
            while waiting.any() and len(rows) < GROUP_ROWS - 1:
                site = waiting.argmax()
                sharing = rng.permutation(np.setdiff1d(np.flatnonzero(self._filled[:, site]), rows))
                rows = np.union1d(
                    rows, sharing[np.argsort(~unmet[sharing, site], kind="stable")][: GROUP_ROWS - len(rows)]
                )
                met = unmet[rows] & (self._filled[rows].sum(axis=0) > 1)
                unmet[rows] ^= met
                waiting -= met.sum(axis=0)
            if len(rows):
                yield rows

    def means(self) -> np.ndarray:
        """NaN for a gap, and for a letter that met none."""
        with np.errstate(invalid="ignore"):
            return np.divide(self._sums, self._counts, out=self._sums)


def _random_groups(count: int, most: int, seed: int) -> list[np.ndarray]:
    order = np.arange(count) if count <= most else np.random.default_rng(seed).permutation(count)
    return [np.sort(part) for part in _parts(order, most)]


def _parts(items: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(items, math.ceil(len(items) / most)) if len(items) else []
