"""The rows of `seqodds pvalue`'s table for pairwise alignments."""

import operator
from collections.abc import Iterator

from seqodds.boltzmann.models.pairwise.hits import Hit
from seqodds.boltzmann.reports import pvalue_columns as table
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.tables import Verbatim

SCORE_COLUMNS = ("query", "target", "score", *table.COLUMNS, "null", "query_length", "target_length")
PAIR_COLUMNS = (
    *SCORE_COLUMNS,
    *("query_record", "target_record", "strand", "query_start", "query_end", "target_start", "target_end"),
    *("identity", "cigar", "query_aligned", "target_aligned"),
)


def score_rows(lengths: tuple[int, int], score: float, estimate: Estimate, null: str) -> Iterator[tuple[object, ...]]:
    yield SCORE_COLUMNS
    names = (f"random_{length}" for length in lengths)
    yield *names, table.score_cell(score), *next(table.corrected_cells([estimate])), null, *lengths


def pair_rows(results: list[tuple[Hit, Estimate]], null: str) -> Iterator[tuple[object, ...]]:
    yield PAIR_COLUMNS
    for (hit, _), cells in zip(results, table.corrected_cells([estimate for _, estimate in results]), strict=True):
        query, target, rows = hit.query, hit.target, hit.rows
        identity = sum(map(operator.eq, *rows)) / max(len(rows[0]), 1)
        yield (
            *(query.name, target.name, table.score_cell(hit.score), *cells, null),
            *(len(query.letters), len(target.letters), query.number, target.number, hit.strand),
            *_from_one(hit.query_span),
            *_from_one(hit.target_span),
            *(f"{identity:.4f}", hit.cigar or "*", *(Verbatim(row or "*") for row in rows)),
        )


def _from_one(span: tuple[int, int]) -> tuple[int, int]:
    """First and last positions; 0 and 0 for no letters, so that the columns stay numeric."""
    return (span[0] + 1, span[1]) if span[1] > span[0] else (0, 0)
