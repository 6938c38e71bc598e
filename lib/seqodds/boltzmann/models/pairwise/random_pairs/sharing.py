"""The p-values of a run's pairs, by whichever way of sharing samples suits each."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.compositions import shared_tails
from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import is_long, pair_model
from seqodds.boltzmann.models.pairwise.random_pairs.mixed_lengths import LONGEST, SHORTEST, interpolated_tails
from seqodds.boltzmann.models.pairwise.random_pairs.model import RandomPairs
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairTail
from seqodds.boltzmann.models.pairwise.random_pairs.pair_fit import PairFit
from seqodds.boltzmann.significance.batch import batch_tails, grouped, map_groups, seeded_for
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort

_FEWEST_TO_FIT = 40  # nulls: a fit samples about this many
_FEWEST_COMPOSITIONS = 8  # for a mixture of them to pay
_FEWEST_LENGTHS, _FEWEST_READS = 10, 100  # against one target, for interpolation to pay

# Estimates a group's tails together, and leaves None where one needs samples of its own.
_Method = Callable[[list[PairTail], Effort], Sequence[Estimate | None]]


def pair_tails(tails: Sequence[PairTail], effort: Effort, fit: PairFit | None = None) -> list[Estimate]:
    """First reads of mixed lengths, then a shared fit, then nulls that differ in one composition, then each one left.

    All the nulls have one scoring scheme and the same strands. `fit` may have learned from other tails of the run.
    """
    waiting = sorted(set(tails), key=lambda tail: (tail[0].query, tail[0].target, tail[1]))
    found = _settled(_across_lengths, _read_groups(waiting), effort)
    others = [tail for tail in waiting if tail not in found and not _is_read(tail)]
    if effort.shares_fit and (fit or len({null for null, _ in others}) >= _FEWEST_TO_FIT):
        found |= (fit or PairFit(effort)).settled(others)
    waiting = [tail for tail in waiting if tail not in found]
    found |= _settled(_across_compositions, _composition_groups(waiting), effort)
    waiting = [tail for tail in waiting if tail not in found]
    found.update(zip(waiting, batch_tails(waiting, effort), strict=True))
    return [found[tail] for tail in tails]


def _settled(method: _Method, groups: list[list[PairTail]], effort: Effort) -> dict[PairTail, Estimate]:
    # These methods add allowances to the error of sampling, and are cheap enough to leave room for them.
    effort = replace(effort, precision=effort.allowed_approximation, tolerance=0.0, shares_fit=False)
    results = map_groups(lambda group, own: method(group, seeded_for(group[0][0], own)), groups, effort)
    return {
        tail: estimate
        for group, estimates in zip(groups, results, strict=True)
        for tail, estimate in zip(group, estimates, strict=True)
        if estimate
    }


def _read_groups(tails: list[PairTail]) -> list[list[PairTail]]:
    return [
        group
        for group in grouped(filter(_is_read, tails), lambda tail: tail[0].target)
        if len(group) >= _FEWEST_READS and len({null.query.length for null, _ in group}) >= _FEWEST_LENGTHS
    ]


def _is_read(tail: PairTail) -> bool:
    scoring, length = tail[0].scoring, tail[0].query.length
    is_placed = scoring.alphabet == "dna" and scoring.mode in ("local", "semiglobal")
    return is_placed and SHORTEST <= length <= LONGEST and is_long(scoring, length, tail[0].target.length)


def _across_lengths(tails: list[PairTail], effort: Effort) -> list[Estimate | None]:
    first = tails[0][0]
    law = replace(first.law, query_frequencies=np.array([null.query.frequencies for null, _ in tails]))
    lengths, thresholds = np.array([(null.query.length, threshold) for null, threshold in tails]).T.copy()
    return interpolated_tails(first.scoring, law, lengths, thresholds, effort)


def _composition_groups(tails: list[PairTail]) -> list[list[PairTail]]:
    def all_but_shorter_composition(tail: PairTail) -> tuple[object, object]:
        query, target = tail[0].query, tail[0].target
        return (query.length, target) if query.length <= target.length else (query, target.length)

    groups = grouped(tails, all_but_shorter_composition)
    return [group for group in groups if len({null for null, _ in group}) >= _FEWEST_COMPOSITIONS]


def _across_compositions(tails: list[PairTail], effort: Effort) -> list[Estimate | None]:
    first = tails[0][0]
    query_varies = first.query.length <= first.target.length

    def mixture(frequencies: np.ndarray, log_shares: np.ndarray | None) -> RandomPairs:
        law = replace(first.law, log_shares=log_shares)
        law = (
            replace(law, query_frequencies=frequencies)
            if query_varies
            else replace(law, target_frequencies=frequencies)
        )
        return pair_model(first.scoring, law)

    compositions = np.array([(null.query if query_varies else null.target).frequencies for null, _ in tails])
    return shared_tails(mixture, compositions, np.array([threshold for _, threshold in tails], float), effort)
