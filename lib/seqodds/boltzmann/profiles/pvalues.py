"""P-values of bit scores, with HMMER's formula and the profile's sensitivity beside them."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from seqodds.boltzmann.alphabets import composition, encode
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic, hmmer_background, hmmer_log_p
from seqodds.boltzmann.models.profile.random_targets import OwnSequences, RandomTargets
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort, estimate_tails
from seqodds.errors import InputError, UsageError
from seqodds.sequences import Record
from seqodds.threads import ordered_map

MAX_CELLS = 2_000_000_000  # columns × letters
MAX_LETTERS = 10_000_000
_TIE = 1e-4  # bits: scores this close are equal but for rounding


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
        return self._answer(questions)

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
        p = self._tails(questions, lambda question: self._null_of(question).tobytes(), self._model)
        sensitivity = self._tails(questions, lambda _: b"", lambda q: OwnSequences(q.profile, q.length, self.statistic))
        return [Answer(q, p[q], hmmer_log_p(q.profile, q.score, self.statistic), sensitivity[q]) for q in questions]

    def _tails(
        self,
        questions: list[Question],
        null_of: Callable[[Question], bytes],
        model_of: Callable[[Question], RandomTargets | OwnSequences],
    ) -> dict[Question, Estimate]:
        """Questions with the same profile, length and null share their samples."""
        groups = defaultdict(list)
        for question in questions:
            groups[question.profile, question.length, zlib.crc32(null := null_of(question)), null].append(question)
        outer, inner = (self.effort.threads, 1) if len(groups) >= 8 else (1, self.effort.threads)

        def work(key: tuple[Profile, int, int, bytes]) -> list[Estimate]:
            # Each null has its own seed, so that a result does not depend on its place in the input.
            seed = *np.atleast_1d(self.effort.seed).tolist(), len(key[0]), key[1], key[2]
            thresholds = [question.score - _TIE for question in groups[key]]
            return estimate_tails(model_of(groups[key][0]), thresholds, replace(self.effort, seed=seed, threads=inner))

        found = zip(groups.values(), ordered_map(work, groups, outer), strict=True)
        return {question: p for group, estimates in found for question, p in zip(group, estimates, strict=True)}

    def _null_of(self, question: Question) -> np.ndarray:
        alphabet = question.profile.alphabet
        if question.target and self.null == "composition":
            return composition(encode(question.target.letters, alphabet), alphabet)
        return hmmer_background(alphabet) if self.frequencies is None else self.frequencies

    def _model(self, question: Question) -> RandomTargets:
        return RandomTargets(question.profile, question.length, self._null_of(question), self.statistic)


def _check_size(profile: Profile, length: int) -> None:
    if not 0 < length <= (most := min(MAX_LETTERS, MAX_CELLS // len(profile))):
        raise InputError(f"a target of {profile.name!r} may have from 1 to {most:,} letters, not {length:,}")
