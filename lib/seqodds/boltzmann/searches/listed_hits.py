"""The comparisons that a table of hits lists, and the size of the search that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.pairing import Comparisons, usable_sides
from seqodds.boltzmann.profiles.inputs import read_search
from seqodds.boltzmann.reports.pvalue_table import ListedHits, SearchSize
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.hit_table import HitTable
from seqodds.boltzmann.searches.named_records import NamedRecords, named_records
from seqodds.errors import InputError, option
from seqodds.io.sequences import Record, Sequences, source_name


@dataclass(frozen=True, eq=False)
class _Pairs:
    places: np.ndarray  # (distinct pairs, 2)
    listed: ListedHits


def listed_pairs(
    table: HitTable, query: Sequences, target: "Sequences | None", database_size: int | None, **options: Any
) -> tuple[Comparisons, SearchSize, ListedHits]:
    """With no `target`, the queries were searched against themselves. `options` go to `usable_sides`."""
    if target is None:
        queries = targets = named_records(query, "sequence", table.queries + table.targets)
    else:
        queries = named_records(query, "query", table.queries)
        targets = named_records(target, "target", table.targets, count_all=database_size is None)
    size = _size(queries.count, targets, table.targets, database_size)
    if not table.rows:
        scoring = options.get("scoring") or Scoring.of()
        return Comparisons([], [], np.empty((0, 2), int), scoring), size, ListedHits(table.columns, [], [])
    sources = source_name(query, "query"), source_name(query if target is None else target, "target")
    sides = _distinct(queries, table.queries), _distinct(targets, table.targets)
    usable_queries, usable_targets, scoring = usable_sides(*sides, *sources, **options)
    query_places = _places(queries, table.queries, usable_queries)
    pairs = _pairs(table, query_places, _places(targets, table.targets, usable_targets))
    return Comparisons(usable_queries, usable_targets, pairs.places, scoring), size, pairs.listed


def listed_profile_pairs(
    table: HitTable, profiles: Sequence[Profile], target: Sequences, database_size: int | None, **options: Any
) -> tuple[list[tuple[Profile, Record]], SearchSize, ListedHits]:
    """hmmsearch calls the profile the query, and hmmscan the target. `options` go to `read_search`."""
    places = {profile.name: place for place, profile in enumerate(profiles)}
    profile_names, target_names = table.queries, table.targets
    if not places.keys() >= set(profile_names) and places.keys() >= set(target_names):
        profile_names, target_names = target_names, profile_names
    if unknown := next((name for name in profile_names if name not in places), None):
        raise InputError(f"{table.source}: no profile is named {unknown!r}; give the profiles that were searched with")
    if len(places) < len(profiles):
        raise InputError("two profiles have one name, so a hit could mean either; rename one, and search again")
    targets = named_records(target, "target", target_names, count_all=database_size is None)
    size = _size(len(profiles), targets, target_names, database_size)
    if not table.rows:
        return [], size, ListedHits(table.columns, [], [])
    # The records are renumbered on their way through, and get their places in the file back.
    records = _distinct(targets, target_names)
    usable = [
        replace(r, number=records[r.number - 1].number) for r in read_search(profiles, records, **options).targets
    ]
    pairs = _pairs(table, [places[name] for name in profile_names], _places(targets, target_names, usable))
    return [(profiles[one], usable[other]) for one, other in pairs.places.tolist()], size, pairs.listed


def _size(queries: int, targets: NamedRecords, names: list[str], database_size: int | None) -> SearchSize:
    if database_size is not None and database_size < len(set(names)):
        cause = f"the hits name {len(set(names)):,} targets"
        raise InputError(
            f"{cause}, so {option('database_size', database_size)} is too small; give the records searched"
        )
    records = database_size or targets.count
    return SearchSize(queries * records, records)


def _distinct(found: NamedRecords, names: list[str]) -> list[Record]:
    return list({found.by_name[name].number: found.by_name[name] for name in names}.values())


def _places(found: NamedRecords, names: list[str], usable: list[Record]) -> list[int | None]:
    places = {record.number: place for place, record in enumerate(usable)}
    return [places.get(found.by_name[name].number) for name in names]


def _pairs(table: HitTable, queries: Sequence[int | None], targets: Sequence[int | None]) -> _Pairs:
    """A pair may have several lines, one for each alignment or domain. Lines of unusable records are left out."""
    numbers: dict[tuple[int, int], int] = {}
    lines = [
        (numbers.setdefault((query, target), len(numbers)), cells)
        for query, target, cells in zip(queries, targets, table.rows, strict=True)
        if query is not None and target is not None
    ]
    listed = ListedHits(table.columns, [pair for pair, _ in lines], [cells for _, cells in lines])
    return _Pairs(np.array(list(numbers), int).reshape(-1, 2), listed)
