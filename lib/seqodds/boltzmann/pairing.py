"""Which sequences are compared with which, and under what scoring."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, UsageError, option
from seqodds.io.letters import Alphabet
from seqodds.io.sequences import Record, Sequences, as_records, clear_alphabet, source_name, usable
from seqodds.io.translation import STANDARD_CODE, codon_table

log = logging.getLogger("seqodds")

Pairing = Literal["all", "zip"]

MAX_PAIRS = 5_000_000


@dataclass(frozen=True, eq=False)
class Comparisons:
    queries: list[Record]
    targets: list[Record]  # the same list, when one file is compared with itself
    pairs: np.ndarray  # (comparisons, 2): places in the two lists
    scoring: Scoring

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[tuple[Record, Record]]:
        return ((self.queries[query], self.targets[target]) for query, target in self.pairs)


def read_comparisons(
    query: Sequences,
    target: "Sequences | None" = None,
    pairing: Pairing = "all",
    scoring: Scoring | None = None,
    **options: Any,
) -> Comparisons:
    """Read one or two sets of sequences, skip what is unusable, and pair the rest. `options` go to `usable_sides`."""
    return pair_up(*read_sides(query, target, pairing, scoring, **options), pairing)


def read_sides(
    query: Sequences, target: "Sequences | None", pairing: Pairing, scoring: Scoring | None, **options: Any
) -> tuple[list[Record], list[Record] | None, Scoring]:
    """The arguments of `pair_up`."""
    queries = as_records(query, "query", may_be_empty=target is not None)
    targets = [] if target is None else as_records(target, "target")
    query, target = source_name(query, "query"), None if target is None else source_name(target, "target")
    if not queries and pairing == "all":  # a filter upstream kept no reads, which must not stop a workflow
        log.warning("%s: empty: it holds no sequences, so there is nothing to align", query)
        return usable_sides([], targets, query, target, scoring, **options)
    if pairing == "zip" and target is not None and len(queries) != len(targets):
        raise InputError(
            f"{option('pairing', 'zip')} needs as many queries as targets, not {len(queries)} and {len(targets)}"
        )
    if pairing == "zip" and target is None and len(queries) % 2:
        raise InputError(
            f"{query}: {option('pairing', 'zip')} takes one file's records two by two, but it has {len(queries)}"
        )
    queries, targets, scheme = usable_sides(queries, targets, query, target, scoring, **options)
    return queries, None if target is None else targets, scheme


def usable_sides(
    queries: list[Record],
    targets: list[Record],
    query_source: object,
    target_source: object,
    scoring: Scoring | None = None,
    genetic_code: int = STANDARD_CODE,
    **options: Any,
) -> tuple[list[Record], list[Record], Scoring]:
    """The records that can be aligned, and their scoring. DNA that faces protein is marked for translation.

    With no `target_source`, the queries are compared with each other. `options` go to `Scoring.of`.
    """
    sides, sources = [queries, targets], [query_source, target_source]
    looks = [clear_alphabet(side) for side in sides]
    if set(looks) == {"dna", "protein"}:
        dna, protein = looks.index("dna"), looks.index("protein")
        scoring = scoring or Scoring.of(records=sides[protein], **options)
        if scoring.alphabet == "protein" and not scoring.own_letters:
            sides[dna] = for_translation(sides[dna], sources[dna], genetic_code, options.get("alphabet"))
    scoring = scoring or Scoring.of(records=queries + targets, **options)
    fewest = 2 if target_source is None else 1
    queries, targets = (
        usable(side, coded_as(side, scoring.alphabet), source, fewest, scoring.own_letters)
        for side, source in zip(sides, sources, strict=True)
    )
    return queries, targets, scoring


def for_translation(dna: list[Record], source: object, genetic_code: int, declared: Alphabet | None) -> list[Record]:
    """Records that look like DNA and face protein, marked to be translated unless they were `declared` protein."""
    if declared == "protein":
        remedy = f"leave out {option('alphabet', 'protein')} to translate it"
        log.warning("%s looks like DNA, but its letters are read as amino acids; %s", source, remedy)
        return dna
    codon_table(genetic_code)  # which refuses an unknown code
    log.info("%s is DNA, so it is translated with genetic code %d", source, genetic_code)
    return [replace(record, genetic_code=genetic_code) for record in dna]


def coded_as(side: list[Record], aligned_as: Alphabet) -> Alphabet:
    """The alphabet of one side's own letters."""
    return "dna" if side and side[0].genetic_code is not None else aligned_as


def count_pairs(queries: list[Record], targets: list[Record] | None) -> int:
    return len(queries) * (len(queries) - 1) // 2 if targets is None else len(queries) * len(targets)


def pair_up(
    queries: list[Record], targets: list[Record] | None, scoring: Scoring, pairing: Pairing = "all"
) -> Comparisons:
    """`all`: each query with each target, or each two queries once. `zip`: by record number, or two by two."""
    others = queries if targets is None else targets
    if pairing == "zip":
        places = {record.number: place for place, record in enumerate(others)}
        partners = [
            record.number if targets is not None else record.number % 2 * (record.number + 1) for record in queries
        ]
        pairs = np.array([(place, places[number]) for place, number in enumerate(partners) if number in places])
    elif pairing == "all":
        if (count := count_pairs(queries, targets)) > MAX_PAIRS:
            remedy = f"split the input, or give 'pvalue' {option('max_e_value')}"
            raise InputError(f"{count:,} pairs is past the limit of {MAX_PAIRS:,} in a run; {remedy}")
        both = np.triu_indices(len(queries), 1) if targets is None else np.divmod(np.arange(count), len(targets))
        pairs = np.column_stack(both)
    else:
        raise UsageError(f"the pairing must be all or zip, not {pairing!r}")
    if queries and not len(pairs):
        raise InputError("there is no pair of usable sequences to align; give a TARGET, or two records in QUERY")
    return Comparisons(queries, others, pairs, scoring)
