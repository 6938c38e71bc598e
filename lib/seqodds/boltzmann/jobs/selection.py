"""The jobs that follow from files of sequences, a table of p-values and a user's alignments, in any combination."""

from typing import Any

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.jobs.pvalue_table import read_listed
from seqodds.boltzmann.jobs.record_index import RecordIndex
from seqodds.boltzmann.jobs.user_alignments import read_given_within, with_given
from seqodds.boltzmann.pairing import Pairing, read_comparisons, usable_sides
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, option
from seqodds.io.sequences import read_sequences
from seqodds.outputs import PathLike


def read_jobs(
    query: PathLike,
    target: PathLike | None = None,
    pairing: Pairing = "all",
    *,
    significance: PathLike | None = None,
    alignment: PathLike | None = None,
    **scoring: Any,
) -> tuple[list[Job], Scoring]:
    """The pairs that `significance` lists, or else that `alignment` aligns, or else that `pairing` makes.

    `scoring` goes to `usable_sides`.
    """
    if not (alignment or significance):
        comparisons = read_comparisons(query, target, pairing, **scoring)
        return [Job(*pair) for pair in comparisons], comparisons.scoring
    queries, targets, scheme = _read_indexes(query, target, **scoring)
    is_translated = queries.is_translated or targets.is_translated
    if alignment and is_translated:
        raise InputError(
            f"{option('alignment')} cannot pair DNA with protein; give the translation in place of the DNA"
        )
    stranded = scheme.alphabet == "dna" or is_translated
    given = read_given_within(alignment, queries, targets, stranded, pairing) if alignment else []
    if not significance:
        return given, scheme
    listed = read_listed(significance, queries, targets, stranded)
    return with_given(listed, given, alignment) if alignment else listed, scheme


def _read_indexes(query: PathLike, target: PathLike | None, **scoring: Any) -> tuple[RecordIndex, RecordIndex, Scoring]:
    """The queries and the targets, unpaired."""
    other = None if target == query else target
    queries, targets = read_sequences(query, may_be_empty=bool(other)), read_sequences(other) if other else []
    queries, targets, scheme = usable_sides(queries, targets, query, target, **scoring)
    return RecordIndex(queries), RecordIndex(targets if other else queries), scheme
