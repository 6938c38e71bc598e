"""P-values of bit scores, with HMMER's formula and the profile's sensitivity beside them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic, hmmer_background, hmmer_log_p
from seqodds.boltzmann.models.profile.random_targets import OwnSequences, RandomTargets
from seqodds.boltzmann.profiles.hits import ProfileHit, profile_hit, target_readers
from seqodds.boltzmann.readings import check_strands
from seqodds.boltzmann.significance.batch import NullName, chosen_null, fingerprint, map_nulls
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate, from_weights
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.boltzmann.significance.sampling import Measure, Run, log_ratios
from seqodds.boltzmann.significance.tails import Effort, estimate_tails, shortfall
from seqodds.errors import InputError, UsageError
from seqodds.io.letters import composition
from seqodds.io.sequences import Record
from seqodds.threads import ordered_map

MAX_CELLS = 2_000_000_000  # columns × letters
MAX_LETTERS = 10_000_000
_TIE = 1e-4  # bits: scores this close are equal but for rounding
_FEW = 0.05  # of the profile's own sequences may pass a threshold, for reweighting to be safe
_CHEAP = 1e-5  # nominal seconds a sample: those that also give a sensitivity cannot be thinned


@dataclass(frozen=True, eq=False)
class Question:
    profile: Profile
    length: int  # of what is aligned, so of one frame if the target is translated
    score: float  # bits
    hit: ProfileHit | None = None  # None for a bare length and score
    tries: int = 1  # the strands or frames of which this was the best

    @property
    def target(self) -> Record | None:
        return self.hit.plain.reading.record if self.hit else None

    @property
    def tested_length(self) -> int:
        return len(self.hit.tested.reading.tested) if self.hit else self.length

    @property
    def tested_score(self) -> float:
        return self.hit.tested.score if self.hit else self.score

    @property
    def names(self) -> tuple[str, str]:
        return self.profile.name, self.target.name if self.target else f"random_{self.length}"


@dataclass(frozen=True)
class _ProfileNull:
    profile: Profile
    length: int
    statistic: Statistic
    frequencies: bytes  # of each code; none for the profile's own sequences

    @property
    def fingerprint(self) -> tuple[int, ...]:
        return fingerprint(len(self.profile), self.length, content=self.frequencies)

    def model(self) -> RandomTargets:
        return RandomTargets(self.profile, self.length, np.frombuffer(self.frequencies), self.statistic)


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
    null: NullName | None = None  # composition, unless there are frequencies
    frequencies: np.ndarray | None = None  # of the background, per code; HMMER's if None
    effort: Effort = field(default_factory=Effort)
    both_strands: bool | None = None  # None: both for DNA targets, and one for a bare length
    mask: Mask = "repeats"

    def __post_init__(self) -> None:
        if self.statistic not in ("forward", "viterbi"):
            raise UsageError(f"the statistic must be forward or viterbi, not {self.statistic!r}")
        object.__setattr__(self, "null", chosen_null(self.null, self.frequencies is not None))

    def of_score(self, profiles: Sequence[Profile], length: int, score: float) -> list[Answer]:
        """P(bit score ≥ `score`) for a target of this length, under the background."""
        questions = [Question(profile, length, score, tries=1 + bool(self.both_strands)) for profile in profiles]
        for question in questions:
            check_strands(self.both_strands, question.profile.alphabet)
            _check_size(question.profile, length)
            if score - _TIE > (highest := self._null_of(question).model().highest):
                name = question.profile.name
                raise InputError(f"no {length:,} letters can score {score:g} with {name!r}; none passes {highest:.2f}")
        return replace(self, null="background")._answer(questions)

    def of_pairs(self, pairs: Sequence[tuple[Profile, Record]]) -> list[Answer]:
        """Score each target, and estimate the p-value of its score."""
        for profile, target in pairs:
            _check_size(profile, len(target.letters))
            check_strands(self.both_strands, profile.alphabet, target)
        readers = target_readers(self.mask)

        def ask(pair: tuple[Profile, Record]) -> Question:
            profile, target = pair
            readings = readers[profile.alphabet].readings(target, self.both_strands is not False)
            hit = profile_hit(profile, readings, self.statistic)
            return Question(profile, len(hit.plain.reading.codes), hit.plain.score, hit, len(readings))

        return self._answer(list(ordered_map(ask, pairs, self.effort.threads)))

    def curve(self, question: Question) -> Curve:
        if not question.tested_length:
            return Curve.certain(question.names)
        score, model = question.tested_score, self._null_of(question).model()
        curve = tail_curve(model, score - _TIE, self.effort, question.names).best_of(question.tries)
        return replace(curve, observed=round(score, 4), scores=(curve.scores + _TIE).round(4))

    def __str__(self) -> str:
        return f"Plan7 local multihit, {self.statistic.capitalize()} bits; {self.null} null"

    def _answer(self, questions: list[Question]) -> list[Answer]:
        sampled = [question for question in questions if question.tested_length]
        tails = [(self._null_of(question), question.tested_score - _TIE) for question in sampled]
        found: dict[Question, tuple[Estimate, Estimate | None]] = dict.fromkeys(questions, (Estimate.exact(0.0), None))
        for q, (p, sensitivity) in zip(sampled, map_nulls(self._p_values, tails, self.effort), strict=True):
            is_plain = (q.tested_length, q.tested_score) == (q.length, q.score)
            found[q] = p.best_of(q.tries), sensitivity if is_plain else None
        lacking = [question for question in questions if found[question][1] is None]
        own = [(_ProfileNull(q.profile, q.length, self.statistic, b""), q.score - _TIE) for q in lacking]
        sensitivities = dict(zip(lacking, map_nulls(_sensitivities, own, self.effort), strict=True))
        return [
            Answer(q, found[q][0], hmmer_log_p(q.profile, q.score, self.statistic), found[q][1] or sensitivities[q])
            for q in questions
        ]

    def _p_values(
        self, null: _ProfileNull, thresholds: list[float], effort: Effort
    ) -> list[tuple[Estimate, Estimate | None]]:
        """Each with its sensitivity, if the same samples give that precisely."""
        model = null.model()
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

    def _null_of(self, question: Question) -> _ProfileNull:
        alphabet = question.profile.alphabet
        if question.hit and self.null == "composition":
            frequencies = composition(question.hit.tested.reading.tested, alphabet)
        else:
            frequencies = hmmer_background(alphabet) if self.frequencies is None else self.frequencies
        return _ProfileNull(question.profile, question.tested_length, self.statistic, frequencies.tobytes())


def _sensitivities(null: _ProfileNull, thresholds: list[float], effort: Effort) -> list[Estimate]:
    try:
        own = OwnSequences(null.profile, null.length, null.statistic)
    except OutOfRangeError:  # its insertions are too long to tabulate
        return [Estimate(0.0, -math.inf, 0.0, math.inf, 0.0, 0, "importance", precise=False)] * len(thresholds)
    return estimate_tails(own, thresholds, effort)


def _reweighted(run: Run | None, threshold: float, precision: float) -> Estimate | None:
    if run is None or run.proposal is None:
        return None
    share = from_weights((run.log_weights + run.measured)[run.scores >= threshold], run.drawn)
    return share if shortfall(share, precision) <= 1 else None


def _check_size(profile: Profile, length: int) -> None:
    if not 0 < length <= (most := min(MAX_LETTERS, MAX_CELLS // len(profile))):
        raise InputError(f"a target of {profile.name!r} may have from 1 to {most:,} letters, not {length:,}")
