"""Map reads to a small genome by the paper's policy: either strand, no gaps, and at most a few mismatches."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqodds.io.letters import NO_CALL, base_codes
from seqodds.io.sequences import read_sequences, usable
from seqodds.kernels.jit import kernel
from seqodds.outputs import PathLike

MAX_GENOME = 20_000_000
_UNKNOWN, _END = 5, 6  # neither equals a read's N
_COMPLEMENT = np.array([3, 2, 1, 0, NO_CALL, _UNKNOWN, _END], np.uint8)
_LONGEST_SEED = 12
_MOST_CHANCE = 0.1  # that a random read maps
_MOST_CHANCE_PLACED = 0.001


@dataclass(frozen=True)
class Genome:
    """Records laid end to end. A site is a place in `bases`."""

    names: list[str]
    bounds: np.ndarray  # (records + 1,)
    bases: np.ndarray

    @classmethod
    def read(cls, path: PathLike) -> "Genome":
        records = usable(read_sequences(path, MAX_GENOME), "dna", path)
        bounds = np.cumsum([0, *(len(record.letters) for record in records)])
        bases = base_codes(b"".join(record.letters for record in records))
        bases[bases == NO_CALL] = _UNKNOWN
        return cls([record.name for record in records], bounds, bases)

    def locate(self, site: int) -> tuple[str, int]:
        """The record, and the position in it from 1."""
        record = int(np.searchsorted(self.bounds, site, side="right")) - 1
        return self.names[record], int(site - self.bounds[record]) + 1


@dataclass(frozen=True)
class Placement:
    mismatches: np.ndarray  # (reads,), where mapped
    is_mapped: np.ndarray  # (reads,)
    placed: np.ndarray  # the reads whose source is beyond doubt; the rest has a row for each of these
    expected: np.ndarray  # (placed, cycles): their true bases, and more than 3 where unknown
    sites: np.ndarray | None = None  # (placed, cycles) in a genome
    is_reverse: np.ndarray | None = None  # (placed,)


class Mapper:
    """Finds every read's best place, for certain, if that has no more than `mismatches`."""

    def __init__(self, genome: Genome, longest_read: int, mismatches: int, circular: bool) -> None:
        self.genome, self._mismatches = genome, mismatches
        size = len(genome.bases)
        pieces = []
        for start, stop in zip(genome.bounds, genome.bounds[1:], strict=False):
            sites = np.resize(np.arange(start, stop, dtype=np.int32), stop - start + circular * (longest_read - 1))
            pieces += [sites, np.array([size], np.int32)]
        forward = np.concatenate([*pieces, np.full(longest_read, size, np.int32)])
        letters = np.append(genome.bases, np.uint8(_END))[forward]
        padding = np.full(longest_read, _END, np.uint8)
        self._text = np.concatenate([letters, _COMPLEMENT[letters[::-1]], padding])
        # Sites on the reverse strand are numbered after those on the forward one.
        self._sites = np.concatenate([forward, forward[::-1] + size + 1, forward[-longest_read:]])
        self._indexes: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def allowed_mismatches(self, cycles: int) -> int:
        """Fewer than asked for where random reads would map too often; -1 if even a perfect match means nothing."""
        return min(self._mismatches, self._most_mismatches(cycles, _MOST_CHANCE))

    def place(self, bases: np.ndarray, odds: np.ndarray | None = None, first: int | None = None) -> Placement:
        cycles = bases.shape[1]
        allowed = self.allowed_mismatches(cycles)
        # Counting errors only in reads that have few would flatter the caller, so worse reads are placed too.
        most = max(allowed, min(cycles // 4, self._most_mismatches(cycles, _MOST_CHANCE_PLACED)))
        starts, mismatches = np.zeros(len(bases), np.int64), np.full(len(bases), cycles + 1)
        is_tied = np.zeros(len(bases), bool)
        if allowed >= 0:
            seed = min(cycles // (allowed + 1), math.ceil(math.log(len(self._text), 4)) + 1, _LONGEST_SEED)
            index = (self._text, self._sites, *self._index(seed))
            _best_places(np.array(bases), *index, seed, most, starts, mismatches, is_tied)
        placed = np.flatnonzero((mismatches <= most) & ~is_tied)
        expected, sites = (sliding_window_view(x, cycles)[starts[placed]] for x in (self._text, self._sites))
        is_reverse = sites[:, 0] > len(self.genome.bases)
        sites[is_reverse] -= len(self.genome.bases) + 1
        return Placement(mismatches, mismatches <= allowed, placed, expected, sites, is_reverse)

    def _most_mismatches(self, cycles: int, chance: float) -> int:
        neighbours, most = 0, 4**cycles // math.ceil(2 * len(self.genome.bases) / chance)
        for count in range(cycles + 1):
            neighbours += math.comb(cycles, count) * 3**count
            if neighbours > most:
                break
        return count - 1

    def _index(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Places in the text, sorted by the word that starts there, and where each word's places begin."""
        if seed not in self._indexes:
            words = np.zeros(len(self._text) - seed + 1, np.int32)
            is_whole = np.ones(len(words), bool)
            for letters in sliding_window_view(self._text, len(words)):
                words = words << 2 | letters & 3
                is_whole &= letters < 4
            words[~is_whole] = 4**seed
            first = np.r_[0, np.bincount(words, minlength=4**seed + 1).cumsum()]
            self._indexes[seed] = np.argsort(words, kind="stable").astype(np.int32), first.astype(np.int32)
        return self._indexes[seed]


@kernel
def _best_places(
    reads: np.ndarray,
    text: np.ndarray,
    sites: np.ndarray,
    places: np.ndarray,
    first: np.ndarray,
    seed: int,
    most: int,
    starts: np.ndarray,
    mismatches: np.ndarray,
    is_tied: np.ndarray,
) -> None:
    """k mismatches leave one of k + 1 disjoint seeds whole. A read with no place keeps its entry in `mismatches`."""
    cycles = reads.shape[1]
    for i in range(len(reads)):
        best, best_site = most, -1
        for tried in range(cycles // seed):
            if tried > best:
                break  # every place as good as the best has been seen
            word, offset = 0, tried * seed
            for t in range(offset, offset + seed):
                word = word << 2 | reads[i, t] & 3  # an N reads as A, which only adds candidates
            for k in range(first[word], first[word + 1]):
                start = places[k] - offset
                if start < 0 or sites[start] == best_site:
                    continue
                count = 0
                for t in range(cycles):
                    count += cycles + 1 if text[start + t] == _END else reads[i, t] != text[start + t]
                    if count > best:
                        break
                if count == best and best_site >= 0:
                    is_tied[i] = True
                elif count <= best:
                    best, best_site = count, sites[start]
                    starts[i], mismatches[i], is_tied[i] = start, count, False
