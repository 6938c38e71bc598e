"""Turn the calls of some clusters into FASTQ text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

from seqodds.calls.filtering import trim_and_filter, within
from seqodds.calls.quality import entropies, entropy_phred, error_probabilities, phred
from seqodds.calls.read_filter import REASONS, ReadFilter
from seqodds.calls.records import ReadCalls
from seqodds.calls.text_rows import Column, escaped, side_by_side, unpadded
from seqodds.io.letters import NO_CALL, base_letters

SANGER_OFFSET = 33


@dataclass(frozen=True)
class RecordMaker:
    files: Sequence[Sequence[str]]  # for each output, the labels of the reads that it holds in turn
    limits: ReadFilter | None
    by_entropy: bool
    max_quality: int

    def make(
        self, names: np.ndarray, reads: Sequence[ReadCalls], annotations: Mapping[str, np.ndarray]
    ) -> tuple[list[bytes], Counter[str]]:
        """The text for each output, and counts of what was kept and dropped."""
        labelled = dict(zip(read_labels([read.is_index for read in reads]), reads, strict=True))
        comment = _comment([read for label, read in labelled.items() if is_index(label)], annotations)
        failed = np.zeros((len(REASONS), len(names)), bool)
        records, lengths = {}, {}
        for label in (label for labels in self.files for label in labels):
            read = labelled[label]
            errors = error_probabilities(read.bases, read.odds)
            scores = phred(errors)
            sequence = base_letters(read.bases)
            quality = np.minimum(_entropy_scores(read) if self.by_entropy else scores, self.max_quality) + SANGER_OFFSET
            lengths[label] = np.full(len(names), read.cycles)
            if self.limits and not is_index(label):
                lengths[label], failures = trim_and_filter(read, errors, scores, self.limits)
                failed |= failures
                left = within(lengths[label], read.cycles)
                sequence, quality = sequence * left, quality * left
            number = f" {label.removeprefix('I')}:N:0:".encode()
            records[label] = [b"@", names, number, *comment, b"\n", sequence, b"\n+\n", quality, b"\n"]

        kept = ~failed.any(axis=0)
        counts = Counter(clusters=len(names), kept=int(kept.sum()))
        first_failures = np.bincount(failed[:, ~kept].argmax(axis=0), minlength=len(REASONS))
        counts.update(dict(zip(REASONS, map(int, first_failures), strict=True)))
        for label, length in lengths.items():
            written = int(length[kept].sum())
            counts.update(bases_written=written, bases_trimmed=counts["kept"] * labelled[label].cycles - written)
        texts = []
        for labels in self.files:
            rows = side_by_side([column for label in labels for column in records[label]], len(names))
            texts.append(unpadded(rows if kept.all() else rows[kept]))
        return texts, counts


def read_labels(index_flags: Sequence[bool]) -> list[str]:
    """1, 2 and so on for ordinary reads, and I1, I2 for index reads, unless there are no others."""
    kinds = ["I" if flag and not all(index_flags) else "" for flag in index_flags]
    return [f"{kind}{kinds[: place + 1].count(kind)}" for place, kind in enumerate(kinds)]


def is_index(label: str) -> bool:
    return label.startswith("I")


def _comment(index_reads: Sequence[ReadCalls], annotations: Mapping[str, np.ndarray]) -> list[Column]:
    """The end of a header: the index sequences, or else Illumina's sample number, then the annotations."""
    columns: list[Column] = []
    for read in index_reads:
        columns += [b"+", base_letters(read.bases)]
    columns = columns[1:] or [b"1"]
    for name, values in annotations.items():
        columns += [f" {quote(name, safe='')}=".encode(), escaped(values)]
    return columns


def _entropy_scores(read: ReadCalls) -> np.ndarray:
    bits = entropies(read.odds if read.raw_odds is None else read.raw_odds)
    bits[read.bases == NO_CALL] = 2
    return entropy_phred(bits)
