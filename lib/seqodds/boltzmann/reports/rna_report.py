"""The tables, structures and PDF of `credibility --rna`, written together or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from seqodds.boltzmann.reports.reference_cells import (
    distribution_lines,
    level_cells,
    level_columns,
    reference_cells,
    reference_columns,
)
from seqodds.boltzmann.rna.credibility import RnaCredibility
from seqodds.boltzmann.rna.inputs import Rna
from seqodds.outputs import PathLike, atomic_output
from seqodds.tables import cell, text_output, write_rows


@dataclass(frozen=True)
class RnaReport:
    """The main `table` goes to standard output if it is None; other files are then not written."""

    table: PathLike | None
    distribution: PathLike | None
    pairs: PathLike | None
    fasta: PathLike | None
    pdf: PathLike | None
    pdf_pairs: int  # sequences that get a page
    levels: Sequence[float]

    def write(self, rnas: Sequence[Rna], results: Iterable[RnaCredibility]) -> None:
        names = ["optimal", "centroid"] + ["given"] * (rnas[0].given is not None)
        shown: list[tuple[Rna, RnaCredibility]] = []
        with ExitStack() as stack:
            pdf = self.pdf and stack.enter_context(atomic_output(self.pdf))
            paths = self.distribution, self.pairs, self.fasta
            distribution, pairs, fasta = (stack.enter_context(text_output(path)) if path else None for path in paths)
            table = stack.enter_context(text_output(self.table))
            write_rows(table, [self._columns(names)])
            if distribution:
                write_rows(distribution, [["query", "reference", "differences", "probability", "query_record"]])
            if pairs:
                columns = ["first_position", "second_position", "posterior", *(f"in_{name}" for name in names)]
                write_rows(pairs, [["query", *columns, "query_record"]])
            for rna, result in zip(rnas, results, strict=True):
                write_rows(table, [self._row(rna, result)])
                if distribution:
                    distribution.writelines(_distribution_lines(rna, result))
                if pairs:
                    write_rows(pairs, _pair_rows(rna, result))
                if fasta:
                    fasta.writelines(_entries(rna, result))
                if pdf and len(shown) < self.pdf_pairs:
                    shown.append((rna, result))
            if pdf:
                from seqodds.boltzmann.reports.rna_pdf import draw_pdf

                draw_pdf(pdf, shown, self.levels[0])

    def _columns(self, names: list[str]) -> list[str]:
        return [
            *["query", "length", "energy", "ensemble_energy", "temperature", "level", "expected_pairs"],
            *reference_columns(names),
            "query_record",
            *level_columns(names, self.levels),
            *(f"{name}_structure" for name in names),
        ]

    def _row(self, rna: Rna, result: RnaCredibility) -> list[object]:
        level, references = self.levels[0], result.references.values()
        return [
            *[rna.record.name, len(rna.record.letters), f"{result.energy:z.2f}", f"{result.ensemble_energy:z.5f}"],
            *[repr(result.temperature), repr(level), round(result.expected_pairs, 6)],
            *reference_cells(references, level),
            rna.record.number,
            *level_cells(references, self.levels),
            *(found.structure for found in references),
        ]


def _distribution_lines(rna: Rna, result: RnaCredibility) -> Iterator[str]:
    for name, found in result.references.items():
        yield from distribution_lines(
            found.distribution, f"{cell(rna.record.name)}\t{name}", f"\t{rna.record.number}\n"
        )


def _pair_rows(rna: Rna, result: RnaCredibility) -> Iterator[list[object]]:
    """The likely pairs, and those of the references however unlikely."""
    listed, *held = (
        dict(zip(map(tuple, pairs.positions.tolist()), pairs.posteriors.tolist(), strict=True))
        for pairs in (result.dots, *(found.pairs for found in result.references.values()))
    )
    for pairs in held:
        listed |= pairs
    for (i, j), posterior in sorted(listed.items()):
        flags = (int((i, j) in pairs) for pairs in held)
        yield [rna.record.name, i + 1, j + 1, f"{posterior:.6f}", *flags, rna.record.number]


def _entries(rna: Rna, result: RnaCredibility) -> Iterator[str]:
    """A title, the sequence and a structure, as RNAfold writes them and as `--structure` reads them."""
    structures = {name: found.structure for name, found in result.references.items()}
    structures |= {f"sample_{number}": drawn for number, drawn in enumerate(result.samples, 1)}
    return (f">{rna.record.name} {name}\n{rna.letters}\n{structure}\n" for name, structure in structures.items())
