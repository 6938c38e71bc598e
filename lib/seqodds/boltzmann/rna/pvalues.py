"""`rna_pvalues`: how often a shuffle of an RNA folds as stably."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from seqodds.boltzmann.models.rna.loops import PER_KCAL
from seqodds.boltzmann.models.rna.shuffles import Shuffles
from seqodds.boltzmann.reports.pvalue_table import Columns, PValue, PValues
from seqodds.boltzmann.rna.folds import Fold
from seqodds.boltzmann.rna.inputs import read_rnas
from seqodds.boltzmann.significance.batch import map_nulls, seeded_for
from seqodds.boltzmann.significance.curve import Curve
from seqodds.boltzmann.significance.splitting import split_tails
from seqodds.boltzmann.significance.tails import Effort
from seqodds.io.sequences import Sequences
from seqodds.progress import tracked

_DESCRIPTION = "score: minus the least free energy, in kcal/mol (Turner 2004); shuffles keep the dinucleotide counts"
_PRECISION = 0.1  # a fold is dear, so the default is rougher than for alignments
_CURVE_PILOT, _CURVE_POINTS = 16, 20


@dataclass(eq=False, repr=False)
class RnaPValue(PValue):
    """The p-value of a least free energy. The `score` is minus that `energy`."""

    LEADING: ClassVar[Columns] = {"query": str, "length": int, "energy": float}
    TRAILING: ClassVar[Columns] = {"query_record": int, "structure": str}

    energy: float  # kcal/mol
    structure: str  # one that has it, in dot-bracket form
    record: int
    shuffles: Shuffles

    def leading_cells(self) -> tuple[object, ...]:
        return self.query, len(self.structure), f"{self.energy:z.2f}"

    def trailing_cells(self) -> tuple[object, ...]:
        return self.record, self.structure


def rna_pvalues(
    sequences: Sequences,
    *,
    precision: float | None = None,
    budget: float | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> PValues[RnaPValue]:
    """Fold each sequence, and say how often a shuffle with the same dinucleotide counts folds at least as stably.

    Sequences are as for `rna_folds`, and the keywords are the options of `seqodds pvalue`.

    >>> (hairpin,) = rna_pvalues("GGCAUCGAGUUCACGAAAGUGAACUCGAUGCC", precision=0.3)
    >>> hairpin.structure, hairpin.log10_p < -4
    ('((((((((((((((....))))))))))))))', True)
    """
    rnas = read_rnas(sequences)
    effort = Effort.for_run(len(rnas), precision, budget, seed, threads)
    if precision is None:
        effort = replace(effort, precision=max(effort.precision, _PRECISION))
    folds = [Fold.of(rna) for rna in tracked(rnas, "folding", unit="sequences")]
    tails = [(Shuffles.of(rna.codes), round(-PER_KCAL * fold.energy)) for rna, fold in zip(rnas, folds, strict=True)]
    rows = (
        RnaPValue(fold.name, "shuffles", -fold.energy, found, fold.energy, fold.structure, rna.record.number, null)
        for rna, fold, (null, _), found in zip(rnas, folds, tails, map_nulls(split_tails, tails, effort), strict=True)
    )
    return PValues(rows, RnaPValue.columns(), _DESCRIPTION, lambda row: _curve(row, effort))


def _curve(row: RnaPValue, effort: Effort) -> Curve:
    """From the least stable of a few shuffles to the sequence itself, or to the most stable of them."""
    null, effort, observed = row.shuffles, seeded_for(row.shuffles, effort), round(PER_KCAL * row.score)
    usual = np.append(null.score(null.draw_null(_CURVE_PILOT, np.random.default_rng(effort.seed))), observed)
    grid = np.unique(np.append(np.linspace(usual.min(), usual.max(), _CURVE_POINTS) // 10 * 10, observed))
    estimates = split_tails(null, grid, replace(effort, budget=effort.budget / 2))
    return Curve(row.query, "its shuffles", observed / PER_KCAL, grid / PER_KCAL, estimates)
