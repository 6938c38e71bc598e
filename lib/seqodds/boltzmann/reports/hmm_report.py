"""The tables, BED files and PDF of `seqodds credibility --hmm`, written together or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.models.hmm.labellings import HmmCredibility, Labelling
from seqodds.boltzmann.models.hmm.model import Hmm
from seqodds.boltzmann.reports.reference_cells import distribution_lines, error_cell, level_cells, level_columns
from seqodds.outputs import PathLike
from seqodds.tables import cell, text_output, write_rows
from seqodds.threads import spans

_REFERENCES = ("viterbi", "centroid")
_POSITIONS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class HmmReport:
    """The main `table` goes to standard output if it is None; other files are then not written."""

    hmm: Hmm
    levels: Sequence[float]
    with_significance: bool = False
    table: PathLike | None = None
    distribution: PathLike | None = None
    posteriors: PathLike | None = None
    bed: PathLike | None = None
    viterbi_bed: PathLike | None = None
    pdf: PathLike | None = None
    pdf_pairs: int = 10  # sequences that get a page

    def write(self, results: Iterable[tuple[Job, HmmCredibility]]) -> None:
        shown: list[HmmCredibility] = []
        with ExitStack() as stack:
            distribution, posteriors, bed, viterbi_bed = (
                stack.enter_context(text_output(path)) if path else None
                for path in (self.distribution, self.posteriors, self.bed, self.viterbi_bed)
            )
            table = stack.enter_context(text_output(self.table))
            write_rows(table, [self._columns()])
            if distribution:
                write_rows(distribution, [("query", "target", "reference", "differences", "probability")])
            if posteriors:
                shares = (f"posterior_{label}" for label in self.hmm.labels)
                write_rows(posteriors, [("target", "position", "letter", *_REFERENCES, *shares)])
            for job, result in results:
                write_rows(table, [self._row(job, result)])
                if distribution:
                    distribution.writelines(self._distribution_lines(result))
                if posteriors:
                    posteriors.writelines(_posterior_lines(result))
                for handle, labelling in ((bed, result.centroid), (viterbi_bed, result.viterbi)):
                    if handle:
                        write_rows(handle, _bed_rows(result.sequence.name, labelling))
                shown += [result] * bool(self.pdf and len(shown) < self.pdf_pairs)
            if self.pdf:
                from seqodds.boltzmann.reports.hmm_figures import draw_pdf

                draw_pdf(self.pdf, self.hmm.name, shown, self.levels[0])

    def _columns(self) -> list[str]:
        measures = ("segments", "limit", "relative_limit", "mean_differences")
        return [
            *("query", "target", "target_length", "viterbi_score", "forward_score"),
            *["log10_p"] * self.with_significance,
            "level",
            *(f"{reference}_{measure}" for reference in _REFERENCES for measure in measures),
            *("error_bound", "target_record", *level_columns(_REFERENCES, self.levels)),
        ]

    def _row(self, job: Job, result: HmmCredibility) -> list[object]:
        level, references, sequence = self.levels[0], result.references.values(), result.sequence
        row: list[object] = [self.hmm.name, sequence.name, len(sequence.letters)]
        row += [f"{result.viterbi_score:z.4f}", f"{result.forward_score:z.4f}"]
        row += [*[job.log10_p] * self.with_significance, repr(level)]
        for found in references:
            segments = sum(1 for _ in found.segments())
            row += [segments, found.limit(level), found.relative_limit(level), round(found.distribution.mean, 6)]
        return [*row, error_cell(references), sequence.number, *level_cells(references, self.levels)]

    def _distribution_lines(self, result: HmmCredibility) -> Iterator[str]:
        for name, found in result.references.items():
            start = "\t".join(map(cell, (self.hmm.name, result.sequence.name, name)))
            yield from distribution_lines(found.distribution, start, "\n")


def _bed_rows(name: str, labelling: Labelling) -> Iterator[tuple[object, ...]]:
    """BED's score runs from 0 to 1,000."""
    return ((name, start, end, label, round(1000 * mean)) for start, end, label, mean in labelling.segments())


def _posterior_lines(result: HmmCredibility) -> Iterator[str]:
    name, labels, shares = cell(result.sequence.name), list(map(cell, result.labels)), "\t%.6f" * len(result.labels)
    for span in spans(len(result.posteriors), _POSITIONS_AT_ONCE):
        columns = (each[span].tolist() for each in (result.viterbi.codes, result.centroid.codes, result.posteriors))
        rows = zip(result.sequence.letters[span].decode(), *columns, strict=True)
        for position, (letter, viterbi, centroid, chances) in enumerate(rows, span.start + 1):
            yield f"{name}\t{position}\t{letter}\t{labels[viterbi]}\t{labels[centroid]}{shares % tuple(chances)}\n"
