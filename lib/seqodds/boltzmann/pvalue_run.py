"""One run of `pvalues`: from its inputs to the comparisons, their p-values, and the rows that are kept."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.pairwise.hits import Hit
from seqodds.boltzmann.models.pairwise.random_pairs.pair_fit import PairFit
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic
from seqodds.boltzmann.pairing import Comparisons, Pairing, count_pairs, pair_up, read_sides
from seqodds.boltzmann.profiles.inputs import read_search
from seqodds.boltzmann.profiles.pvalues import Answer, ProfileSignificance
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.reports.pairwise_table import PairPValue, ScorePValue
from seqodds.boltzmann.reports.profile_table import ProfilePValue
from seqodds.boltzmann.reports.pvalue_table import ListedHits, PValue, PValues, SearchSize
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.hit_table import read_hit_table
from seqodds.boltzmann.searches.listed_hits import listed_pairs, listed_profile_pairs
from seqodds.boltzmann.searches.screen import can_screen, screen
from seqodds.boltzmann.significance.batch import NullName
from seqodds.boltzmann.significance.curve import Curve
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort
from seqodds.errors import InputError, UsageError, option
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.letters import Alphabet
from seqodds.io.sequences import Record, Sequences
from seqodds.outputs import PathLike
from seqodds.threads import spans

log = logging.getLogger("seqodds")

_PAIRS_AT_ONCE = 200_000  # are aligned and held before a cut-off drops any


@dataclass(frozen=True)
class PValueRun:
    """The options that pairs and profiles share."""

    null: NullName
    frequencies: PathLike | None
    effort: Callable[[int], Effort]  # for so many comparisons
    both_strands: bool | None
    mask: Mask
    genetic_code: int
    pairing: Pairing
    hits: PathLike | None
    database_size: int | None
    max_e_value: float | None

    def __post_init__(self) -> None:
        for name, value in (("max_e_value", self.max_e_value), ("database_size", self.database_size)):
            if value is not None and not value > 0:
                raise UsageError(f"{option(name)} must be above 0")

    def of_score(self, lengths: Sequence[int], score: float, scoring: Scoring) -> PValues[ScorePValue]:
        if len(lengths) != 2 or min(lengths) < 1:
            raise UsageError(f"{option('lengths')} takes the query's length and the target's")
        judge, asked = self._significance(scoring, 1), (lengths[0], lengths[1], score)
        names = f"random_{lengths[0]}", f"random_{lengths[1]}"
        row = ScorePValue(*names, score, judge.of_score(*asked), self.null, *asked[:2])
        return self._results([row], ScorePValue, judge, lambda _: judge.curve_of_score(*asked), self._size(1, 1, 1))

    def of_sequences(
        self, query: Sequences, target: "Sequences | None", scoring: Scoring | None, scheme: dict[str, Any]
    ) -> PValues[PairPValue]:
        options, listed = {"scoring": scoring, "genetic_code": self.genetic_code, **scheme}, None
        if self.hits is None:
            judge, rows, size = self._all_pairs(*read_sides(query, target, self.pairing, **options))
        else:
            table = read_hit_table(self.hits)
            comparisons, size, listed = listed_pairs(table, query, target, self.database_size, **options)
            judge = self._significance(comparisons.scoring, len(comparisons))
            rows = [self._pair_row(*result) for result in judge.of_pairs(comparisons)]
        return self._results(rows, PairPValue, judge, lambda row: judge.curve_of_hit(row.hit), size, listed)

    def of_profile_score(
        self, profiles: list[Profile], lengths: Sequence[int], score: float, statistic: Statistic
    ) -> PValues[ProfilePValue]:
        if len(lengths) != 1:
            raise UsageError(f"with a profile, {option('lengths')} takes only the target's length")
        judge, size = (
            self._profile_significance(profiles, statistic, len(profiles)),
            self._size(len(profiles), len(profiles), 1),
        )
        return self._profile_results(judge, judge.of_score(profiles, lengths[0], score), size)

    def of_profiles(
        self, profiles: list[Profile], target: Sequences, alphabet: Alphabet | None, statistic: Statistic
    ) -> PValues[ProfilePValue]:
        options: dict[str, Any] = {"alphabet": alphabet, "genetic_code": self.genetic_code}
        if self.hits is None:
            search, listed = read_search(profiles, target, pairing=self.pairing, **options), None
            pairs = search.pairs(self.pairing)
            size = self._size(len(pairs), len(profiles), len(search.targets))
        else:
            table = read_hit_table(self.hits)
            pairs, size, listed = listed_profile_pairs(table, profiles, target, self.database_size, **options)
        judge = self._profile_significance(profiles, statistic, len(pairs))
        return self._profile_results(judge, judge.of_pairs(pairs), size, listed)

    def _all_pairs(
        self, queries: list[Record], targets: list[Record] | None, scoring: Scoring
    ) -> tuple[Significance, list[PairPValue], SearchSize]:
        """Under a cut-off, only the rows that pass it are held."""
        others = queries if targets is None else targets
        is_screened = self.max_e_value is not None and self.pairing == "all" and can_screen(queries, others, scoring)
        comparisons = None if is_screened else pair_up(queries, targets, scoring, self.pairing)
        count = count_pairs(queries, targets) if comparisons is None else len(comparisons)
        judge, size, fit = self._significance(scoring, count), self._size(count, len(queries), len(others)), None
        cutoff = self._log_cutoff(size)
        if comparisons is None:
            # A given precision is for the rows that are written, not for the screen.
            fit = PairFit(Effort.for_run(count, seed=judge.effort.seed, threads=judge.effort.threads))
            comparisons = Comparisons(queries, others, screen(queries, targets, judge, fit, cutoff), scoring)
        rows = []
        for span in [slice(None)] if self.max_e_value is None else spans(len(comparisons), _PAIRS_AT_ONCE):
            results = judge.of_pairs(replace(comparisons, pairs=comparisons.pairs[span]), fit)
            rows += [self._pair_row(hit, estimate) for hit, estimate in results if estimate.log_p <= cutoff]
        return judge, rows, size

    def _size(self, comparisons: int, queries: int, targets: int) -> SearchSize:
        records = 1 if self.pairing == "zip" else targets
        if self.database_size is None:
            return SearchSize(comparisons, records)
        if self.database_size < records:
            raise InputError(
                f"there are {records:,} targets, so {option('database_size', self.database_size)} is too small"
            )
        return SearchSize(queries * self.database_size, self.database_size)

    def _log_cutoff(self, size: SearchSize) -> float:
        return math.inf if self.max_e_value is None else math.log(self.max_e_value) - math.log(max(size.records, 1))

    def _results(
        self,
        rows: list[Any],
        kind: type[PValue],
        judge: object,
        curve: Callable[[Any], Curve],
        size: SearchSize,
        listed: ListedHits | None = None,
    ) -> PValues[Any]:
        cutoff = self._log_cutoff(size)
        kept = [place for place, row in enumerate(rows) if row.estimate.log_p <= cutoff]
        rows = [rows[place] for place in kept]
        return PValues(rows, kind.columns(), str(judge), curve, size, listed and listed.among(kept))

    def _pair_row(self, hit: Hit, estimate: Estimate) -> PairPValue:
        lengths = len(hit.query.letters), len(hit.target.letters)
        return PairPValue(hit.query.name, hit.target.name, hit.score, estimate, self.null, *lengths, hit)

    def _profile_results(
        self, judge: ProfileSignificance, answers: list[Answer], size: SearchSize, listed: ListedHits | None = None
    ) -> PValues[ProfilePValue]:
        rows = [ProfilePValue.of(answer, self.null, judge.statistic) for answer in answers]
        return self._results(rows, ProfilePValue, judge, lambda row: judge.curve(row.answer.question), size, listed)

    def _significance(self, scoring: Scoring, comparisons: int) -> Significance:
        background = self._background(scoring.alphabet, scoring.own_letters)
        judge = Significance(scoring, self.null, background, self.both_strands, self.effort(comparisons), self.mask)
        if judge.aligns_end_to_end():
            log.warning(
                "with these scores (%s) even random sequences align end to end, so a local alignment says little about "
                "where they are alike; stiffer gap costs or mismatches would keep it local",
                scoring,
            )
        return judge

    def _profile_significance(
        self, profiles: list[Profile], statistic: Statistic, comparisons: int
    ) -> ProfileSignificance:
        if self.frequencies is not None and len({profile.alphabet for profile in profiles}) > 1:
            raise UsageError(f"{option('frequencies')} cannot suit both the DNA and the protein profiles")
        background, effort = self._background(profiles[0].alphabet), self.effort(comparisons)
        return ProfileSignificance(statistic, self.null, background, effort, self.both_strands, self.mask)

    def _background(self, alphabet: Alphabet, only: str = "") -> np.ndarray | None:
        return None if self.frequencies is None else parse_frequencies(str(self.frequencies), alphabet, only)
