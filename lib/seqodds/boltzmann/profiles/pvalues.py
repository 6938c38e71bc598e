"""P-values of bit scores, with HMMER's formula and the profile's sensitivity beside them."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic, hmmer_background, hmmer_log_p
from seqodds.boltzmann.models.profile.random_targets import OwnSequences, RandomTargets
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate, from_weights
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.boltzmann.significance.sampling import Measure, Run, log_ratios
from seqodds.boltzmann.significance.tails import Effort, estimate_tails, shortfall
from seqodds.errors import InputError, UsageError
from seqodds.io.letters import composition, encode
from seqodds.io.sequences import Record
from seqodds.threads import ordered_map

MAX_CELLS = 2_000_000_000  # columns × letters
MAX_LETTERS = 10_000_000
_TIE = 1e-4  # bits: scores this close are equal but for rounding
_FEW = 0.05
_CHEAP = 1e-5  # nominal seconds a sample: those that also give a sensitivity cannot be thinned

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Question:
    profile: Profile
    length: int
    score: float  # bits
    target: Record | None = None


@dataclass(frozen=True, eq=False)
class Answer:
    question: Question
    p: Estimate
    hmmer_log_p: float | None  # natural, as in `Estimate`; None for a profile that was never calibrated
    sensitivity: Estimate  # the share of the profile's own sequences of this length that score as much


@dataclass(frozen=True, eq=False)
class ProfileSignificance:
    """A statistic, a null and an effort, with which targets are judged."""

    statistic: Statistic = "forward"
    null: Literal["composition", "background"] = "composition"
    frequencies: np.ndarray | None = None  # of the background, per code; HMMER's if None
    effort: Effort = field(default_factory=Effort)

    def __post_init__(self) -> None:
        if self.statistic not in ("forward", "viterbi") or self.null not in ("composition", "background"):
            raise UsageError("the statistic must be forward or viterbi, and the null composition or background")

    def of_score(self, profiles: Sequence[Profile], length: int, score: float) -> list[Answer]:
        """P(bit score ≥ `score`) for a target of this length, under the background."""
        questions = [Question(profile, length, score) for profile in profiles]
        for question in questions:
            _check_size(question.profile, length)
            if score - _TIE > (highest := self._model(question).highest):
                name = question.profile.name
                raise InputError(f"no {length:,} letters can score {score:g} with {name!r}; none passes {highest:.2f}")
        return replace(self, null="background")._answer(questions)

    def of_pairs(self, pairs: Sequence[tuple[Profile, Record]]) -> list[Answer]:
        """Score each target, and estimate the p-value of its score."""
        for profile, target in pairs:
            _check_size(profile, len(target.letters))

        def ask(pair: tuple[Profile, Record]) -> Question:
            profile, target = pair
            score = bit_score(profile, encode(target.letters, profile.alphabet), self.statistic)
            return Question(profile, len(target.letters), score, target)

        return self._answer(list(ordered_map(ask, pairs, self.effort.threads)))

    def curve(self, question: Question) -> Curve:
        names = question.profile.name, question.target.name if question.target else f"random_{question.length}"
        curve = tail_curve(self._model(question), question.score - _TIE, self.effort, names)
        return replace(curve, observed=round(question.score, 4), scores=(curve.scores + _TIE).round(4))

    def _answer(self, questions: list[Question]) -> list[Answer]:
        first = self._in_groups(self._p_values, questions, lambda question: self._null_of(question).tobytes())
        lacking = [question for question in questions if first[question][1] is None]
        second = self._in_groups(self._sensitivities, lacking, lambda _: b"")
        return [
            Answer(q, first[q][0], hmmer_log_p(q.profile, q.score, self.statistic), first[q][1] or second[q])
            for q in questions
        ]

    def _in_groups(
        self,
        solve: Callable[[Question, list[float], Effort], list[Result]],
        questions: list[Question],
        null_of: Callable[[Question], bytes],
    ) -> dict[Question, Result]:
        """Questions with the same profile, length and null share their samples."""
        groups = defaultdict(list)
        for question in questions:
            groups[question.profile, question.length, null_of(question)].append(question)
        outer, inner = (self.effort.threads, 1) if len(groups) >= 8 else (1, self.effort.threads)

        def work(key: tuple[Profile, int, bytes]) -> list[Result]:
            # Each null has its own seed, so that a result does not depend on its place in the input.
            seed = *np.atleast_1d(self.effort.seed).tolist(), len(key[0]), key[1], zlib.crc32(key[2])
            thresholds = [question.score - _TIE for question in groups[key]]
            return solve(groups[key][0], thresholds, replace(self.effort, seed=seed, threads=inner))

        found = zip(groups.values(), ordered_map(work, groups, outer), strict=True)
        return {question: one for group, results in found for question, one in zip(group, results, strict=True)}

    def _p_values(
        self, question: Question, thresholds: list[float], effort: Effort
    ) -> list[tuple[Estimate, Estimate | None]]:
        """Each with its sensitivity, if the same samples give that precisely."""
        model = self._model(question)
        odds = self._own_odds(model, min(thresholds), effort)
        estimates = estimate_tails(model, thresholds, effort, odds)
        return [
            (replace(p, run=None), _reweighted(p.run, threshold, effort.precision) if odds else None)
            for p, threshold in zip(estimates, thresholds, strict=True)
        ]

    def _own_odds(self, model: RandomTargets, threshold: float, effort: Effort) -> Measure | None:
        """What reweights a p-value's samples to the profile's own sequences, where that is safe and cheap.

        It is not safe if many of those pass the threshold, because most then score far above any sample.
        """
        if self.null == "composition" or self.frequencies is not None or model.null_cost > _CHEAP:
            return None
        own = OwnSequences(model.profile, model.length, self.statistic)
        passing = own.score(own.draw_null(128, np.random.default_rng(effort.seed))) >= threshold
        return partial(log_ratios, own.emitter) if passing.mean() < _FEW else None

    def _sensitivities(self, question: Question, thresholds: list[float], effort: Effort) -> list[Estimate]:
        try:
            own = OwnSequences(question.profile, question.length, self.statistic)
        except OutOfRangeError:  # its insertions are too long to tabulate
            return [Estimate(0.0, -math.inf, 0.0, math.inf, 0.0, 0, "importance", precise=False)] * len(thresholds)
        return estimate_tails(own, thresholds, effort)

    def _null_of(self, question: Question) -> np.ndarray:
        alphabet = question.profile.alphabet
        if question.target and self.null == "composition":
            return composition(encode(question.target.letters, alphabet), alphabet)
        return hmmer_background(alphabet) if self.frequencies is None else self.frequencies

    def _model(self, question: Question) -> RandomTargets:
        return RandomTargets(question.profile, question.length, self._null_of(question), self.statistic)


def _reweighted(run: Run | None, threshold: float, precision: float) -> Estimate | None:
    if run is None or run.proposal is None:
        return None
    share = from_weights((run.log_weights + run.measured)[run.scores >= threshold], run.drawn)
    return share if shortfall(share, precision) <= 1 else None


def _check_size(profile: Profile, length: int) -> None:
    if not 0 < length <= (most := min(MAX_LETTERS, MAX_CELLS // len(profile))):
        raise InputError(f"a target of {profile.name!r} may have from 1 to {most:,} letters, not {length:,}")
