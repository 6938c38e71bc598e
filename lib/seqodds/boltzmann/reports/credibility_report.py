"""The tables, alignments and PDF of a run, written together or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL
from seqodds.boltzmann.credibility.result import Credibility
from seqodds.boltzmann.models.pairwise.gapped import ends_of, rows_between
from seqodds.boltzmann.reports.reference_cells import (
    distribution_lines,
    level_cells,
    level_columns,
    reference_cells,
    reference_columns,
)
from seqodds.outputs import PathLike, atomic_output
from seqodds.tables import cell, text_output, write_rows

_RECORDS = ["query_record", "target_record"]
_MOST_NAMED = 20  # pairs whose names fit in the plot of all of them


@dataclass(frozen=True)
class Report:
    """Where results go. The main `table` goes to standard output if it is None; other files are then not written."""

    table: PathLike | None = None
    distribution: PathLike | None = None
    pairs: PathLike | None = None
    fasta: PathLike | None = None
    pdf: PathLike | None = None
    pdf_pairs: int = 10  # pairs that get pages of their own
    levels: Sequence[float] = (DEFAULT_LEVEL,)
    scheme: str = ""  # the scoring, in words
    mode: str = "local"
    with_given: bool = False
    with_significance: bool = False

    def write(self, jobs: Sequence[Job], results: Iterable[tuple[Job, Credibility]]) -> None:
        records = _RECORDS if _names_repeat(jobs) else []
        shown: list[tuple[Job, Credibility]] = []
        points, labels = [], []
        with ExitStack() as stack:
            pdf = self.pdf and stack.enter_context(atomic_output(self.pdf))
            distribution, pairs, fasta = (
                stack.enter_context(text_output(path)) if path else None
                for path in (self.distribution, self.pairs, self.fasta)
            )
            table = stack.enter_context(text_output(self.table))
            write_rows(table, [self._columns()])
            names = ["query", "target", "reference"]
            if distribution:
                write_rows(distribution, [[*names, "differences", "probability", *records]])
            if pairs:
                write_rows(pairs, [[*names, "query_position", "target_position", "posterior", *records]])
            for job, result in results:
                write_rows(table, [self._row(job, result)])
                ending = f"\t{job.query.number}\t{job.target.number}\n" if records else "\n"
                if distribution:
                    distribution.writelines(_distribution_lines(job, result, ending))
                if pairs:
                    pairs.writelines(_pair_lines(job, result, ending))
                if fasta:
                    alignments = [(name, found.pairs.positions) for name, found in result.references.items()]
                    alignments += [(f"sample_{number}", drawn) for number, drawn in enumerate(result.samples, 1)]
                    fasta.writelines(_aligned_fasta(job, positions, name, self.mode) for name, positions in alignments)
                if pdf:
                    shown += [(job, result)] * (len(shown) < self.pdf_pairs)
                    limits = (found.relative_limit(self.levels[0]) for found in (result.optimal, result.centroid))
                    labels += [(job.query.name, job.target.name)] * (len(jobs) <= _MOST_NAMED)
                    points.append((result.score, np.nan if job.log10_p is None else job.log10_p, *limits))
            if pdf:
                from seqodds.boltzmann.reports.credibility_pdf import draw_pdf

                draw_pdf(pdf, shown, np.reshape(points, (-1, 4)), labels, self.levels[0], self.scheme)

    def _columns(self) -> list[str]:
        references = ["optimal", "centroid"] + ["given"] * self.with_given
        return [
            *["query", "target", "score"],
            *["log10_p"] * self.with_significance,
            *["temperature", "correction", "level", "expected_pairs"],
            *reference_columns(references),
            *["strand", *_RECORDS],
            *level_columns(references, self.levels),
            *["frame", "masking"],
        ]

    def _row(self, job: Job, result: Credibility) -> list[object]:
        level, references = self.levels[0], result.references.values()
        row: list[object] = [job.query.name, job.target.name, _exactly(result.score)]
        row += [_exactly(job.log10_p)] * self.with_significance
        row += [_exactly(result.temperature), result.correction, repr(level), round(result.expected_pairs, 6)]
        row += [*reference_cells(references, level), result.strand, job.query.number, job.target.number]
        row += level_cells(references, self.levels)
        return [*row, result.frame, result.masking]


def _exactly(value: float | None) -> str | None:
    return None if value is None else f"{value:.12g}"


def _names_repeat(jobs: Sequence[Job]) -> bool:
    queries, targets = {(j.query.name, j.query.number) for j in jobs}, {(j.target.name, j.target.number) for j in jobs}
    return any(len(dict(records)) < len(records) for records in (queries, targets))


def _line_start(job: Job, reference: str) -> str:
    return "\t".join(map(cell, (job.query.name, job.target.name, reference)))


def _distribution_lines(job: Job, result: Credibility, ending: str) -> Iterator[str]:
    for name, found in result.references.items():
        yield from distribution_lines(found.distribution, _line_start(job, name), ending)


def _pair_lines(job: Job, result: Credibility, ending: str) -> Iterator[str]:
    for name, found in result.references.items():
        start = _line_start(job, name)
        positions = job.counted_from_one(found.pairs.positions).tolist()
        for (i, j), posterior in zip(positions, found.pairs.posteriors.tolist(), strict=True):
            yield f"{start}\t{i}\t{j}\t{posterior:.6f}{ending}"


def _aligned_fasta(job: Job, positions: np.ndarray, description: str, mode: str) -> str:
    """Two records named `name/start-end`, with the ends that the mode charges for; nothing if either would be empty."""
    if not len(positions) and mode != "global":
        return ""
    assert job.readings
    query, target = job.query_letters, job.target_letters
    start, stop = ends_of(positions, (len(query), len(target)), mode)
    ranges = [one.first_and_last(span) for one, span in zip(job.readings, zip(start, stop, strict=True), strict=True)]
    rows = rows_between(positions, query, target, start, stop)
    return "".join(
        f">{record.name}/{first}-{last} {description}\n{row}\n"
        for record, (first, last), row in zip((job.query, job.target), ranges, rows, strict=True)
    )
