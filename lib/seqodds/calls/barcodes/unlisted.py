"""The common sequences that are not in the library, and what each may be."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, Assignments
from seqodds.calls.barcodes.library import JOINER, Library, agree
from seqodds.io.letters import base_letters

_KNOWN = {
    # A vector without a guide is read straight into the scaffold: the first design, and its two usual revisions.
    "GTTTTAGAGCTAGAAATAGCAAGTTAAAATAAGGC": "guide scaffold of an empty vector",
    "GTTTCAGAGCTATGCTGGAAACAGCATAGCAAGTT": "guide scaffold of an empty vector",
    "GTTTAAGAGCTATGCTGGAAACAGCATAGCAAGTT": "guide scaffold of an empty vector",
    "AGATCGGAAGAGC": "Illumina adapter",
}
_FEWEST_TELLING = 8  # bases; fewer would agree with a known sequence by chance
_MOST_SHIFT = 2  # bases that cloning may have left before a known sequence
_MOST_COMPARED = 200_000_000  # bases of the library, over all sequences whose nearest barcode is sought


class UnlistedSequence(NamedTuple):
    sequence: str
    reads: int
    note: str  # what it may be, or empty

    def __str__(self) -> str:
        return f"{self.sequence} ({self.reads:,} reads{', ' * bool(self.note)}{self.note})"


class UnlistedCounter:
    """A read counts for the sequence that it is likelier than not to be a copy of, miscalled or not."""

    def __init__(self, assigner: Assigner, library: Library) -> None:
        self._assigner, self._library = assigner, library
        self._recurrent = np.zeros(len(assigner.fit.prior.sequences), np.int64)
        self._recombinants: Counter[tuple[int, int]] = Counter()

    def add(self, found: Assignments) -> None:
        np.add.at(self._recurrent, found.reads.found[found.reads.posteriors > 0.5], 1)
        first, second = found.recombinant[:, found.recombinant[0] >= 0].tolist()
        self._recombinants.update(zip(first, second, strict=True))

    def common(self) -> list[UnlistedSequence]:
        """Those with several reads, the commonest first."""
        prior, codes = self._assigner.fit.prior, self._assigner.codes
        counts = (self._recurrent * ~self._assigner.is_recombinant[:-1])[prior.listed :]
        common = []
        for rank, number in enumerate(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]):
            bases = prior.sequences[prior.listed + number]
            sequence = base_letters(bases).tobytes().decode()
            note = _known_as(sequence.rstrip("N")) or (self._near(bases) if rank * codes.size < _MOST_COMPARED else "")
            common.append(UnlistedSequence(sequence, int(counts[number]), note))
        for pair, reads in self._recombinants.items():
            if reads > 1:
                parts = (part[barcode].as_py() for part, barcode in zip(self._library.parts, pair, strict=True))
                sequence = JOINER.join(parts)
                common.append(
                    UnlistedSequence(sequence, reads, _known_as(sequence.replace(JOINER, "")) or "recombinant")
                )
        return sorted(common, key=lambda each: (-each.reads, each.sequence))

    def _near(self, bases: np.ndarray) -> str:
        codes = self._assigner.codes
        differences = np.zeros(len(codes), np.uint8)
        for column, base in zip(codes.T, bases, strict=True):
            differences += ~agree(column, base)
        nearest = np.flatnonzero(differences == 1)
        return f"one base from {self._library.barcodes[nearest[0]]}" if len(nearest) == 1 else ""


def _known_as(sequence: str) -> str:
    for known, name in _KNOWN.items():
        for rest in (sequence[shift:] for shift in range(_MOST_SHIFT + 1)):
            if len(rest) - rest.count("N") >= _FEWEST_TELLING and all(
                base in (wanted, "N") for base, wanted in zip(rest, known, strict=False)
            ):
                return name
    return "one base throughout" if len(set(sequence)) == 1 else ""
