"""`pvalue` and `pvalues`: what `seqodds pvalue` does, with the same defaults."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.pairwise.hits import Hit
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic
from seqodds.boltzmann.pairing import Pairing, read_comparisons
from seqodds.boltzmann.profiles.inputs import read_search
from seqodds.boltzmann.profiles.pvalues import Answer, ProfileSignificance
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.reports.pairwise_table import PairPValue, ScorePValue
from seqodds.boltzmann.reports.profile_table import ProfilePValue
from seqodds.boltzmann.reports.pvalue_table import PValue, PValues
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.batch import NullName, chosen_null
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort
from seqodds.errors import UsageError, option
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.letters import Alphabet
from seqodds.io.sequences import Sequences
from seqodds.io.translation import STANDARD_CODE
from seqodds.outputs import PathLike

log = logging.getLogger("seqodds")

Queries: TypeAlias = "Sequences | Profile | Sequence[Profile]"


def pvalue(query: "Queries | None" = None, target: "Sequences | None" = None, **options: Any) -> PValue:
    """The p-value of one comparison. It takes the arguments of `pvalues`.

    >>> result = pvalue("MKVLAAGIVGLLLAQWERTY", "MKVLSAGIVALLLAQWDRTY")
    >>> result.score, result.hit.cigar, result.log10_p < -10
    (88.0, '20M', True)
    """
    results = pvalues(query, target, **options)
    if len(results) != 1:
        raise UsageError(f"pvalue takes one comparison, not {len(results):,}; use pvalues for any other number")
    row: PValue = results[0]
    return row


def pvalues(
    query: "Queries | None" = None,
    target: "Sequences | None" = None,
    *,
    scoring: Scoring | None = None,
    pairing: Pairing = "all",
    both_strands: bool | None = None,
    mask: Mask = "repeats",
    genetic_code: int = STANDARD_CODE,
    statistic: Statistic | None = None,
    lengths: Sequence[int] | None = None,
    score: float | None = None,
    null: NullName | None = None,
    frequencies: PathLike | None = None,
    precision: float | None = None,
    budget: float | None = None,
    seed: int = 1,
    threads: int | None = None,
    **scheme: Any,
) -> PValues[Any]:
    """Compare each query with each target, or each two queries, and say how often chance would score as well.

    Sequences are strings, Biopython records, lists of those, or paths of FASTA or FASTQ files. The query may also be
    profiles from `read_profiles`. In place of sequences, give their `lengths` and a `score`. Give a `scoring`, or the
    keywords of `Scoring.of`, such as `matrix` and `mode`. The other keywords are the options of `seqodds pvalue`.

    >>> results = pvalues(["ACGTTGCAAGGCTTAACCGT", "ACGTTGCAAGGCTTAACGGT", "TTGACCATGACTAGCATCAG"], mode="global")
    >>> [row.q_value < 0.01 for row in results]
    [True, False, False]
    >>> results.to_arrow().column("score").to_pylist()[0]
    91.0
    """
    if (lengths is None) != (score is None):
        raise UsageError(f"{option('lengths')} and {option('score')} go together")
    profiles = _profiles_in(query)
    if lengths is not None and (target is not None or (query is not None and not profiles)):
        raise UsageError(f"give either sequences, or {option('lengths')} and {option('score')}")
    run = _Run(
        chosen_null(null, lengths is not None or frequencies is not None),
        frequencies,
        lambda comparisons: Effort.for_run(comparisons, precision, budget, seed, threads),
        both_strands,
        mask,
    )
    if profiles:
        alphabet = scheme.pop("alphabet", None)
        if unwanted := [*scheme, *["scoring"] * bool(scoring)]:
            raise UsageError(f"{option(unwanted[0])} does not go with profiles")
        if lengths is not None and score is not None:
            return _of_profile_score(profiles, lengths, score, statistic or "forward", run)
        if target is None:
            raise UsageError("give targets for the profile")
        pairs = read_search(profiles, target, alphabet, pairing, genetic_code).pairs(pairing)
        judge = run.profile_significance([profile for profile, _ in pairs], statistic or "forward")
        return _profile_rows(judge, judge.of_pairs(pairs))
    if statistic:
        raise UsageError(f"{option('statistic')} needs a profile")
    if scoring and scheme:
        raise UsageError(f"give either {option('scoring')} or {option(next(iter(scheme)))}")
    if lengths is not None and score is not None:
        return _of_score(lengths, score, run.significance(scoring or Scoring.of(**scheme), 1))
    if query is None:
        raise UsageError(f"give sequences, or {option('lengths')} and {option('score')}")
    comparisons = read_comparisons(
        cast("Sequences", query), target, pairing, scoring, genetic_code=genetic_code, **scheme
    )
    judge_pairs = run.significance(comparisons.scoring, len(comparisons))
    return _pair_rows(judge_pairs, judge_pairs.of_pairs(comparisons))


@dataclass(frozen=True)
class _Run:
    """The options that pairs and profiles share."""

    null: NullName
    frequencies: PathLike | None
    effort: Callable[[int], Effort]  # for so many comparisons
    both_strands: bool | None
    mask: Mask

    def significance(self, scoring: Scoring, comparisons: int) -> Significance:
        background = self._background(scoring.alphabet, scoring.own_letters)
        judge = Significance(scoring, self.null, background, self.both_strands, self.effort(comparisons), self.mask)
        if judge.aligns_end_to_end():
            log.warning(
                "with these scores (%s) even random sequences align end to end, so a local alignment says little about "
                "where they are alike; stiffer gap costs or mismatches would keep it local",
                scoring,
            )
        return judge

    def profile_significance(self, profiles: list[Profile], statistic: Statistic) -> ProfileSignificance:
        """`profiles` has one for each comparison."""
        if self.frequencies is not None and len({profile.alphabet for profile in profiles}) > 1:
            raise UsageError(f"{option('frequencies')} cannot suit both the DNA and the protein profiles")
        background, effort = self._background(profiles[0].alphabet), self.effort(len(profiles))
        return ProfileSignificance(statistic, self.null, background, effort, self.both_strands, self.mask)

    def _background(self, alphabet: Alphabet, only: str = "") -> np.ndarray | None:
        return None if self.frequencies is None else parse_frequencies(str(self.frequencies), alphabet, only)


def _profiles_in(query: "Queries | None") -> list[Profile]:
    items = query if isinstance(query, list | tuple) else [query]
    return [item for item in items if isinstance(item, Profile)]


def _of_score(lengths: Sequence[int], score: float, judge: Significance) -> PValues[ScorePValue]:
    if len(lengths) != 2 or min(lengths) < 1:
        raise UsageError(f"{option('lengths')} takes the query's length and the target's")
    asked = lengths[0], lengths[1], score
    row = ScorePValue(
        f"random_{asked[0]}", f"random_{asked[1]}", score, judge.of_score(*asked), str(judge.null), *asked[:2]
    )
    return PValues([row], ScorePValue.columns(), str(judge), lambda _: judge.curve_of_score(*asked))


def _pair_rows(judge: Significance, results: list[tuple[Hit, Estimate]]) -> PValues[PairPValue]:
    def row(hit: Hit, estimate: Estimate) -> PairPValue:
        lengths = len(hit.query.letters), len(hit.target.letters)
        return PairPValue(hit.query.name, hit.target.name, hit.score, estimate, str(judge.null), *lengths, hit)

    rows = (row(*result) for result in results)
    return PValues(rows, PairPValue.columns(), str(judge), lambda row: judge.curve_of_hit(row.hit))


def _of_profile_score(
    profiles: list[Profile], lengths: Sequence[int], score: float, statistic: Statistic, run: _Run
) -> PValues[ProfilePValue]:
    if len(lengths) != 1:
        raise UsageError(f"with a profile, {option('lengths')} takes only the target's length")
    judge = run.profile_significance(profiles, statistic)
    return _profile_rows(judge, judge.of_score(profiles, lengths[0], score))


def _profile_rows(judge: ProfileSignificance, answers: list[Answer]) -> PValues[ProfilePValue]:
    rows = (ProfilePValue.of(answer, str(judge.null), judge.statistic) for answer in answers)
    return PValues(rows, ProfilePValue.columns(), str(judge), lambda row: judge.curve(row.answer.question))
