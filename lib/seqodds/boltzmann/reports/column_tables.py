"""The tables of `seqodds columns`. Columns and positions count from 1."""

import math

import numpy as np

from seqodds.boltzmann.models.msa.scores import ColumnScores
from seqodds.outputs import PathLike
from seqodds.tables import cell, text_output, write_rows

_KINDS = {"protein": "protein", "dna": "DNA", "codon": "codons"}


def write_columns(path: PathLike | None, scores: ColumnScores, least: float) -> None:
    places = {old: new for new, old in enumerate(scores.kept_columns(least).tolist(), 1)}
    counts = zip(scores.filled.sum(axis=0).tolist(), scores.doubtful(least).sum(axis=0).tolist(), strict=True)
    with text_output(path) as handle:
        write_rows(handle, [("column", "probability", "letters", "doubtful_letters", "trimmed_column")])
        found = enumerate(zip(_cells(scores.columns), counts, strict=True))
        write_rows(handle, ((old + 1, score, *count, places.get(old)) for old, (score, count) in found))


def write_row_scores(path: PathLike, scores: ColumnScores, least: float) -> None:
    counts = scores.filled.sum(axis=1).tolist(), scores.doubtful(least).sum(axis=1).tolist()
    with text_output(path) as handle:
        write_rows(handle, [("row", "probability", "letters", "doubtful_letters")])
        write_rows(handle, zip(scores.alignment.names, _cells(scores.rows), *counts, strict=True))


def write_letters(path: PathLike, scores: ColumnScores) -> None:
    alignment = scores.alignment
    with text_output(path) as handle:
        write_rows(handle, [("row", "position", "column", "letter", "probability")])
        for name, row, filled, own in zip(alignment.names, alignment.rows, scores.filled, scores.letters, strict=True):
            found = enumerate(zip(np.flatnonzero(filled).tolist(), _cells(own[filled]), strict=True), 1)
            write_rows(handle, ((name, place, column + 1, row[column], score) for place, (column, score) in found))


def write_pairs(path: PathLike, scores: ColumnScores) -> None:
    names = list(map(cell, scores.alignment.names))
    with text_output(path) as handle:
        write_rows(handle, [("column", "first", "second", "probability")])
        for batch in scores.pairs():
            rows = zip(*(each.tolist() for each in batch), strict=True)
            handle.writelines(f"{column + 1}\t{names[a]}\t{names[b]}\t{p:.6g}\n" for column, a, b, p in rows)


def summary(scores: ColumnScores, least: float) -> str:
    (count, width), worst = scores.letters.shape, int(np.nanargmin(scores.rows))
    return (
        f"{count:,} rows of {_KINDS[scores.alphabet]}, mean score {scores.mean:.2f}. Below {least:g}: "
        f"{width - len(scores.kept_columns(least)):,} of {width:,} columns, {scores.doubtful(least).sum():,} of "
        f"{scores.filled.sum():,} letters, and {np.sum(scores.rows < least):,} of the rows. "
        f"The lowest row is {scores.alignment.names[worst]!r}, at {scores.rows[worst]:.2f}."
    )


def _cells(scores: np.ndarray) -> list[float | None]:
    return [None if math.isnan(score) else round(score, 6) for score in scores.tolist()]
