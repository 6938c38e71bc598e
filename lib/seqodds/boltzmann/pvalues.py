"""P-values of pairwise alignments: what `seqodds pvalue` does, as a library."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

import numpy as np

from seqodds.boltzmann.models.pairwise.alignment import check_size
from seqodds.boltzmann.models.pairwise.hits import Hit, best_hit
from seqodds.boltzmann.models.pairwise.random_pairs.compositions import shared_tails
from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import is_long, pair_model
from seqodds.boltzmann.models.pairwise.random_pairs.mixed_lengths import LONGEST, SHORTEST, interpolated_tails
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, RandomPairs
from seqodds.boltzmann.pairing import Comparisons
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort, estimate_tails
from seqodds.errors import InputError, UsageError
from seqodds.io.letters import composition
from seqodds.io.sequences import Record
from seqodds.threads import ordered_map, spans

_FEWEST_TO_SHARE = 8  # compositions
_FEWEST_LENGTHS, _FEWEST_READS = 10, 100  # against one target, for interpolation to pay

# A null is two of these: a sequence's length, and the bytes of its frequencies.
_Side = tuple[int, bytes]
_Question = tuple[_Side, _Side, int]  # and a threshold, in whole units


@dataclass(frozen=True, eq=False)
class Significance:
    """A scoring scheme, a null and an effort, with which alignments are judged."""

    scoring: Scoring
    null: Literal["composition", "background"] = "composition"
    frequencies: np.ndarray | None = None  # of the background, per code; the standard ones if None
    both_strands: bool = False
    effort: Effort = field(default_factory=Effort)

    def __post_init__(self) -> None:
        if self.null not in ("composition", "background"):
            raise UsageError(f"the null must be composition or background, not {self.null!r}")
        if self.frequencies is not None and self.null != "background":
            raise UsageError("frequencies are for the background null")
        if self.both_strands and self.scoring.alphabet != "dna":
            raise UsageError("--both-strands is for DNA, not protein")

    def of_score(self, query_length: int, target_length: int, score: float) -> Estimate:
        """P(optimal score ≥ `score`) for sequences of these lengths, under the background."""
        sides = self._background(query_length), self._background(target_length)
        model, threshold = self._model(*sides), self.scoring.whole.units(score)
        if threshold > model.highest:
            highest = self.scoring.whole.points(model.highest)
            raise InputError(f"no sequences of these lengths can score {score:g}; the highest possible is {highest:g}")
        return estimate_tails(model, [threshold], self._effort_for(*sides))[0]

    def of_pairs(self, comparisons: Comparisons) -> list[tuple[Hit, Estimate]]:
        """Align each pair, and estimate the p-value of its score."""
        hits = self.align(comparisons)
        return list(zip(hits, self.of_hits(hits), strict=True))

    def of_hits(self, hits: list[Hit]) -> list[Estimate]:
        side = cache(self._side)
        questions = [(side(hit.query), side(hit.target), self.scoring.whole.units(hit.score)) for hit in hits]
        answers = self._answer(questions)
        estimates = [answers[question] for question in questions]
        for hit, estimate in zip(hits, estimates, strict=True):
            if estimate.log_high == -np.inf:
                names = f"{hit.query.name!r} against {hit.target.name!r}"
                raise InputError(
                    f"the score of {names} is impossible under the background: a frequency of 0 rules it out"
                )
        return estimates

    def curve_of_score(self, query_length: int, target_length: int, score: float) -> Curve:
        names = f"random_{query_length}", f"random_{target_length}"
        return self._curve(self._background(query_length), self._background(target_length), score, names)

    def curve_of_hit(self, hit: Hit) -> Curve:
        return self._curve(self._side(hit.query), self._side(hit.target), hit.score, (hit.query.name, hit.target.name))

    def aligns_end_to_end(self) -> bool:
        """Whether local scores of random sequences grow with their length, and not with its logarithm."""
        if self.scoring.mode != "local":
            return False
        models = [self._model(self._background(length), self._background(length)) for length in (200, 600)]
        short, long = (model.score(model.draw_null(32, np.random.default_rng(0))).mean() for model in models)
        return bool(long > 2.2 * short)

    def align(self, comparisons: Comparisons) -> list[Hit]:
        if not len(comparisons):
            return []
        lengths = [np.array([len(r.letters) for r in side]) for side in (comparisons.queries, comparisons.targets)]
        paired = lengths[0][comparisons.pairs[:, 0]], lengths[1][comparisons.pairs[:, 1]]
        largest = (paired[0] * paired[1]).argmax()
        check_size(int(paired[0][largest]), int(paired[1][largest]))
        targets = [self.scoring.encode(record.letters) for record in comparisons.targets]

        def work(span: slice) -> list[Hit]:
            return [
                best_hit(comparisons.queries[q], comparisons.targets[t], targets[t], self.scoring, self.both_strands)
                for q, t in comparisons.pairs[span].tolist()
            ]

        pieces = spans(len(comparisons), max(int(2e7 / (paired[0] * paired[1] + 1e4).mean()), 1))
        return [hit for piece in ordered_map(work, pieces, self.effort.threads) for hit in piece]

    def _answer(self, questions: list[_Question]) -> dict[_Question, Estimate]:
        """First reads of mixed lengths, then questions that differ only in a composition, then each null left."""
        reads, families = defaultdict(list), defaultdict(list)
        questions = sorted(set(questions))
        for question in filter(self._is_read, questions):
            reads[question[1]].append(question)
        mixed = [
            group
            for group in reads.values()
            if len(group) >= _FEWEST_READS and len({query[0] for query, _, _ in group}) >= _FEWEST_LENGTHS
        ]
        answers = dict(answer for found in self._each(self._answer_reads, mixed) for answer in found)
        for question in (question for question in questions if question not in answers):
            query, target, _ = question
            families[(query[0], target) if query[0] <= target[0] else (query, target[0])].append(question)
        large = [family for family in families.values() if len({q[:2] for q in family}) >= _FEWEST_TO_SHARE]
        answers.update(answer for found in self._each(self._answer_family, large) for answer in found)
        nulls = defaultdict(list)
        for question in (question for family in families.values() for question in family if question not in answers):
            nulls[question[:2]].append(question)
        answers.update(answer for found in self._each(self._answer_null, list(nulls.values())) for answer in found)
        return answers

    def _each(self, work: Any, groups: list[Any]) -> Iterator[Any]:
        """Threads go to the groups if there are many, and otherwise within each."""
        outer, inner = (self.effort.threads, 1) if len(groups) >= 8 else (1, self.effort.threads)
        return ordered_map(lambda group: work(group, inner), groups, outer)

    def _answer_null(self, questions: list[_Question], threads: int | None) -> list[Any]:
        sides = questions[0][:2]
        effort = replace(self._effort_for(*sides), threads=threads)
        estimates = estimate_tails(self._model(*sides), [threshold for _, _, threshold in questions], effort)
        return list(zip(questions, estimates, strict=True))

    def _is_read(self, question: _Question) -> bool:
        (length, _), (target_length, _), _ = question
        is_placed = self.scoring.alphabet == "dna" and self.scoring.mode != "global"
        return is_placed and SHORTEST <= length <= LONGEST and is_long(self.scoring, length, target_length)

    def _answer_reads(self, questions: list[_Question], threads: int | None) -> list[Any]:
        query, target, _ = questions[0]
        compositions = np.array([np.frombuffer(query[1]) for query, _, _ in questions])
        lengths, thresholds = np.array([(query[0], threshold) for query, _, threshold in questions]).T.copy()
        null = Null(query[0], target[0], compositions, np.frombuffer(target[1]), self.both_strands)
        effort = replace(self._effort_for(query, target), threads=threads)
        estimates = interpolated_tails(self.scoring, null, lengths, thresholds, effort)
        return [(question, estimate) for question, estimate in zip(questions, estimates, strict=True) if estimate]

    def _answer_family(self, questions: list[_Question], threads: int | None) -> list[Any]:
        query, target, _ = questions[0]
        query_varies = query[0] <= target[0]

        def mixture(frequencies: np.ndarray, log_shares: np.ndarray | None) -> RandomPairs:
            of_query = frequencies if query_varies else np.frombuffer(query[1])
            of_target = np.frombuffer(target[1]) if query_varies else frequencies
            null = Null(query[0], target[0], of_query, of_target, self.both_strands, log_shares)
            return pair_model(self.scoring, null)

        compositions = np.array([np.frombuffer((q if query_varies else t)[1]) for q, t, _ in questions])
        thresholds = np.array([threshold for _, _, threshold in questions], float)
        effort = replace(self._effort_for(query, target), threads=threads)
        estimates = shared_tails(mixture, compositions, thresholds, effort)
        return [(question, estimate) for question, estimate in zip(questions, estimates, strict=True) if estimate]

    def _side(self, record: Record) -> _Side:
        if self.null == "background":
            return self._background(len(record.letters))
        return len(record.letters), composition(self.scoring.encode(record.letters), self.scoring.alphabet).tobytes()

    def _background(self, length: int) -> _Side:
        return length, (self.scoring.background if self.frequencies is None else self.frequencies).tobytes()

    def _model(self, query: _Side, target: _Side) -> RandomPairs:
        frequencies = np.frombuffer(query[1]), np.frombuffer(target[1])
        return pair_model(self.scoring, Null(query[0], target[0], *frequencies, self.both_strands))

    def _effort_for(self, query: _Side, target: _Side) -> Effort:
        """Each null has its own seed, so that a pair's result does not depend on its place in the input."""
        seeds = *np.atleast_1d(self.effort.seed).tolist(), query[0], target[0], zlib.crc32(query[1] + target[1])
        return replace(self.effort, seed=seeds)

    def _curve(self, query: _Side, target: _Side, score: float, names: tuple[str, str]) -> Curve:
        whole = self.scoring.whole
        return tail_curve(self._model(query, target), whole.units(score), self.effort, names, whole.points)
