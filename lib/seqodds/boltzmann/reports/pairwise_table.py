"""The rows of `seqodds pvalue`'s table for pairwise alignments."""

import operator
from dataclasses import dataclass
from typing import ClassVar

from seqodds.boltzmann.models.pairwise.hits import Hit
from seqodds.boltzmann.reports.pvalue_table import SEARCH_COLUMNS, Columns, PValue, score_cell
from seqodds.tables import Verbatim

MASK_COLUMNS: Columns = {"frame": int, "masking": str, "tested_score": float, "tested_region": str}


@dataclass(eq=False, repr=False)
class ScorePValue(PValue):
    """The p-value of a score, for sequences of two lengths."""

    TRAILING: ClassVar[Columns] = {"null": str, "query_length": int, "target_length": int}

    null: str
    query_length: int
    target_length: int

    def trailing_cells(self) -> tuple[object, ...]:
        return self.null, self.query_length, self.target_length


@dataclass(eq=False, repr=False)
class PairPValue(ScorePValue):
    """The p-value of two sequences' best alignment, which is `hit`."""

    TRAILING: ClassVar[Columns] = {
        **ScorePValue.TRAILING,
        **{"query_record": int, "target_record": int, "strand": str},
        **dict.fromkeys(("query_start", "query_end", "target_start", "target_end"), int),
        **{"identity": float, "cigar": str, "query_aligned": str, "target_aligned": str},
        **MASK_COLUMNS,
    }

    hit: Hit

    @property
    def is_self_hit(self) -> bool:
        return self.query == self.target and self.hit.query.letters == self.hit.target.letters

    def trailing_cells(self) -> tuple[object, ...]:
        hit, rows = self.hit, self.hit.rows
        identity = sum(map(operator.eq, *rows)) / max(len(rows[0]), 1)
        return (
            *super().trailing_cells(),
            *(hit.query.number, hit.target.number, hit.strand),
            *from_one(hit.query_span),
            *from_one(hit.target_span),
            *(f"{identity:.4f}", hit.cigar or "*", *(Verbatim(row or "*") for row in rows)),
            *(hit.frame, hit.masking, score_cell(hit.tested.score), region_cell(hit.tested.strand, *hit.tested.spans)),
        )


PAIR_COLUMNS = (*PairPValue.columns(), *SEARCH_COLUMNS)


def region_cell(strand: str, query_span: tuple[int, int], target_span: tuple[int, int]) -> str:
    """As in `12-140:301-428:+`."""
    return "{}-{}:{}-{}:{}".format(*from_one(query_span), *from_one(target_span), strand)


def from_one(span: tuple[int, int]) -> tuple[int, int]:
    """First and last positions; 0 and 0 for no letters, so that the columns stay numeric."""
    return (span[0] + 1, span[1]) if span[1] > span[0] else (0, 0)
