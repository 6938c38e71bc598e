"""Which sequences are compared with which, and under what scoring."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, UsageError, option
from seqodds.io.sequences import Record, Sequences, as_records, source_name, usable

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
    """Read one or two sets of sequences, skip what is unusable, and pair the rest. `options` go to `Scoring.of`."""
    queries = as_records(query, "query", may_be_empty=target is not None)
    targets = [] if target is None else as_records(target, "target")
    query, target = source_name(query, "query"), None if target is None else source_name(target, "target")
    scheme = scoring or Scoring.of(records=queries + targets, **options)
    if not queries and pairing == "all":  # a filter upstream kept no reads, which must not stop a workflow
        log.warning("%s: empty: it holds no sequences, so there is nothing to align", query)
        return Comparisons([], targets, np.empty((0, 2), int), scheme)
    if pairing == "zip" and target is not None and len(queries) != len(targets):
        raise InputError(
            f"{option('pairing', 'zip')} needs as many queries as targets, not {len(queries)} and {len(targets)}"
        )
    if pairing == "zip" and target is None and len(queries) % 2:
        raise InputError(
            f"{query}: {option('pairing', 'zip')} takes one file's records two by two, but it has {len(queries)}"
        )
    queries = usable(queries, scheme.alphabet, query, fewest=2 if target is None else 1)
    return pair_up(queries, None if target is None else usable(targets, scheme.alphabet, target), scheme, pairing)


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
        count = len(queries) * (len(queries) - 1) // 2 if targets is None else len(queries) * len(targets)
        if count > MAX_PAIRS:
            raise InputError(f"{count:,} pairs is past the limit of {MAX_PAIRS:,} in a run; split the input")
        both = np.triu_indices(len(queries), 1) if targets is None else np.divmod(np.arange(count), len(targets))
        pairs = np.column_stack(both)
    else:
        raise UsageError(f"the pairing must be all or zip, not {pairing!r}")
    if not len(pairs):
        raise InputError("there is no pair of usable sequences to align; give a TARGET, or two records in QUERY")
    return Comparisons(queries, others, pairs, scoring)
