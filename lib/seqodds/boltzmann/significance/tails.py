"""P(score ≥ threshold) under a model's null, to a chosen precision or until a budget is spent."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqodds.boltzmann.significance.estimate import FEWEST_EFFECTIVE, Estimate, from_counts, with_unseen_weights
from seqodds.boltzmann.significance.protocol import Model, OutOfRangeError
from seqodds.boltzmann.significance.sampling import Measure, Run, Streams
from seqodds.boltzmann.significance.smoothing import Guess, centred_run, has_period, smooth_run
from seqodds.boltzmann.significance.tuning import log_bound, tune
from seqodds.errors import UsageError

_RUN_BUDGET, _LEAST_BUDGET = 1000, 3  # nominal seconds: shared out by default, so that hard pairs cannot stall a run
# With no precision given: a large run wants ±0.15 in log10 p, and in any run 1% of log10 p will do for a hard row.
_MOST_PRECISE_ROWS, _ROUGH_PRECISION, _TOLERANCE, _PATIENCE = 100, 0.15, 0.0099, 1.5
_APPROXIMATION_SHARE = 0.4
_MOST_SURPLUS = 3  # times the samples that the precision needs, drawn to bring a skewed interval within the tolerance
_HALF_WIDTH = 2.29  # of a 95% interval at its longer end, in relative standard errors
_FIRST_DRAWS = 256  # enough to see whether counting can work
_TUNING_SHARE = 5  # one part in this many of the budget may go to tuning
_TRIAL_SHARE, _SMOOTHING_SHARE = 20, 8  # likewise to a trial before smoothing, and to tuning for it
_TUNING_SECONDS, _TILTED_DRAWS_PER_EFFECTIVE = 0.02, 10  # what importance sampling usually costs
_LAST_RESORT = 0.2  # of the budget
_MOST_PLANNED = 3.5  # nominal seconds that those shares are taken of, if a wider interval will do
_ENOUGH = 0.95  # of the precision's variance, so that every threshold between the watched ones is precise too
_OVERSHOOT, _UNDERSHOOT = 1.15, 0.8  # of the samples that a round seems to need
_LOG_COUNTABLE = -12  # a bound on ln p above which counting is worth a try when tilting found nothing
_NULL_DRAWS_PER_EFFECTIVE = 60  # what an effective sample of a tilted model roughly costs
_WINDOW = 6.0  # thresholds within this many temperatures of each other share a run


@dataclass(frozen=True)
class Effort:
    precision: float = 0.05  # the relative standard error to reach
    budget: float = 10.0  # nominal CPU seconds for one p-value: counted, not timed, so that results repeat
    seed: int | tuple[int, ...] = 1
    threads: int | None = None
    tolerance: float = 0.0  # an interval within this share of ln p will also do,
    patience: float = 0.0  # once so many nominal seconds have not reached the precision
    shares_fit: bool = False  # whether p-values may come from a `SharedFit`

    def __post_init__(self) -> None:
        if not (0 < self.precision <= 1 and self.budget > 0):
            raise UsageError("the precision must be above 0 and at most 1, and the budget above 0")

    @classmethod
    def for_run(
        cls,
        comparisons: int,
        precision: float | None = None,
        budget: float | None = None,
        seed: int | tuple[int, ...] = 1,
        threads: int | None = None,
    ) -> "Effort":
        """What a run of so many comparisons spends on each, where the user has not said."""
        if budget is None:
            budget = float(np.clip(_RUN_BUDGET / max(comparisons, 1), _LEAST_BUDGET, cls.budget))
        if precision is not None:
            return cls(precision, budget, seed, threads)
        if comparisons <= _MOST_PRECISE_ROWS:
            return cls(cls.precision, budget, seed, threads, _TOLERANCE, _PATIENCE)
        return cls(_ROUGH_PRECISION, budget, seed, threads, _TOLERANCE, shares_fit=True)

    @property
    def allowed_approximation(self) -> float:
        """Of a model, in ln p. A large run's tolerance must hold both that and the error of sampling."""
        return self.precision * (_APPROXIMATION_SHARE if self.shares_fit else 1)

    def allowed_error(self, log_p: Any) -> Any:
        """The half-width of an interval, in ln p, that is narrow enough."""
        return np.maximum(_HALF_WIDTH * self.precision, -self.tolerance * log_p)


def estimate_tail(model: Model, threshold: float, effort: Effort | None = None) -> Estimate:
    return estimate_tails(model, [threshold], effort)[0]


def estimate_tails(
    model: Model, thresholds: Iterable[float], effort: Effort | None = None, measure: Measure | None = None
) -> list[Estimate]:
    """An estimate for each threshold. Thresholds that lie close together share their samples.

    With `measure`, a function of a batch of inputs, each estimate that was sampled keeps its `run`. That holds the
    score, weight and measure of every sample, below the threshold too, for other means under the null.
    """
    effort = effort or Effort()
    wanted = [float(threshold) for threshold in thresholds]
    found = {t: Estimate.exact(0.0 if t <= model.lowest else -math.inf) for t in wanted}
    waiting = np.array(sorted(t for t in found if model.lowest < t <= model.highest))
    streams = Streams(effort.seed)
    plain = Run(model, None, -math.inf, measure=measure)
    if len(waiting):
        _sample_plainly(plain, waiting, effort, streams)
    counted = _counted(plain, waiting)
    settled = [estimate.relative_error <= effort.precision for estimate in counted]
    for threshold, estimate in zip(waiting[settled], itertools.compress(counted, settled), strict=True):
        found[threshold] = replace(estimate, run=plain if measure else None)
    waiting = waiting[np.logical_not(settled)]
    groups = deque(waiting[window] for window in windows(waiting, model))
    while groups:
        near = groups.popleft()
        left_over = _less(effort, plain.spent / len(found))
        try:
            run = sample_tilted(model.suited_to(near[0]), near, left_over, streams, measure)
            if run.model is not model and _is_too_rough(run, near, left_over := _less(left_over, run.spent)):
                run = sample_tilted(model, near, left_over, streams, measure)
        except OutOfRangeError:
            run = Run(model, None, math.inf)
        for threshold in near:
            estimate = _best_estimate(run, plain, threshold, _less(left_over, run.spent), streams)
            found[threshold] = estimate if measure else replace(estimate, run=None)
        # A proposal that served only some of its thresholds was aimed too widely, so the others get their own.
        left = np.array([threshold for threshold in near if not found[threshold].precise])
        if 0 < len(left) < len(near):
            groups.append(left)
    return [found[threshold] for threshold in wanted]


def quick_tail(model: Model, threshold: float, guess: Guess, effort: Effort) -> Estimate | None:
    """A rough estimate at a tenth of the usual cost, for a smooth score whose tilt and ln p are nearly known.

    It is None where that does not reach the precision or the tolerance.
    """
    streams = Streams(effort.seed)
    try:
        run = centred_run(model.suited_to(threshold), guess, threshold, streams.take(1)[0])
        if run is None:
            return None
        run.extend(min(3 * _FIRST_DRAWS, effort.budget / run.cost / 2), streams, effort.threads)
        if len(run.scores) < FEWEST_EFFECTIVE or has_period(run.scores, run.width):
            return None
        _extend(run, np.array([threshold]), replace(effort, budget=effort.budget / 2), streams)
    except OutOfRangeError:
        return None
    estimate = _finished(run, threshold, effort)
    found = estimate if estimate.precise else _within_tolerance(run, threshold, effort)
    return found and replace(found, run=None)


def _less(effort: Effort, spent: float) -> Effort:
    """What is left of the budget. A second method always gets a little."""
    return replace(effort, budget=max(effort.budget - spent, effort.budget * _LAST_RESORT))


def windows(thresholds: np.ndarray, model: Model) -> Iterator[slice]:
    """Cut ascending thresholds into ranges that one proposal can serve."""
    start = 0
    while start < len(thresholds):
        stop = int(np.searchsorted(thresholds, thresholds[start] + _WINDOW / model.inverse_temperature, "right"))
        yield slice(start, stop)
        start = stop


def _counted(plain: Run, thresholds: np.ndarray) -> list[Estimate]:
    if not plain.drawn:
        return [Estimate(-math.inf, -math.inf, 0.0, math.inf, 0.0, 0, "plain")] * len(thresholds)
    return [from_counts(int(count), plain.drawn) for count in plain.hits(thresholds)]


def _sample_plainly(plain: Run, thresholds: np.ndarray, effort: Effort, streams: Streams) -> None:
    """Draw from the null for as long as that is the cheaper way to settle some threshold."""
    model = plain.model
    tilting = _TUNING_SECONDS + _TILTED_DRAWS_PER_EFFECTIVE * model.tilted_cost / effort.precision**2
    worth = min(tilting, effort.budget) / model.null_cost
    if worth < _FIRST_DRAWS or (model.null_cost > 1e-4 and log_bound(model, thresholds[0]) < -math.log(worth)):
        return
    plain.extend(_FIRST_DRAWS, streams, effort.threads)
    while True:
        hits = plain.hits(thresholds)
        shares = (hits + 0.5) / (plain.drawn + 1)
        needed = (1 - shares) / shares / effort.precision**2
        unsettled = plain.drawn - hits > hits * plain.drawn * effort.precision**2
        # So few hits that even a hopeful reading needs too many draws: leave it to importance sampling.
        hopeful = needed * (hits + 0.5) / (hits + 1 + np.sqrt(hits))
        within_reach = unsettled & (hopeful < worth) & ((hits > 0) | (plain.drawn < worth * effort.precision**2))
        if not within_reach.any():
            return
        more = np.clip(needed[within_reach].max() - plain.drawn, plain.drawn / 20, 3 * plain.drawn)
        plain.extend(more, streams, effort.threads)


def sample_tilted(
    model: Model, thresholds: np.ndarray, effort: Effort, streams: Streams, measure: Measure | None = None
) -> Run:
    """Tune a proposal for ascending thresholds that lie close together, and sample it."""
    low, high = thresholds[[0, -1]]
    planned = min(effort.budget, _MOST_PLANNED) if effort.tolerance else effort.budget
    tuned = tune(model, low, high, streams.take(1)[0], planned / _TUNING_SHARE)
    if measure is None:
        run = Run(model, tuned.proposal, low, tuned.roulette, tuned.kept_share, overhead=tuned.seconds)
    else:
        run = Run(model, tuned.proposal, -math.inf, measure=measure, overhead=tuned.seconds)
    if model.may_smooth and measure is None:
        lacking = _extend(run, thresholds, replace(effort, budget=run.overhead + planned / _TRIAL_SHARE), streams)
        if lacking * run.drawn * run.cost > planned / 2:
            rng, tuned = streams.take(1)[0], replace(tuned, seconds=run.spent)
            run = smooth_run(model, tuned, thresholds, effort.precision, rng, planned / _SMOOTHING_SHARE) or run
    _extend(run, thresholds, effort, streams)
    return run


def _extend(run: Run, thresholds: np.ndarray, effort: Effort, streams: Streams) -> float:
    """Sample until the precision is met, the budget is spent or there is no hope; and return the shortfall."""
    watched = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, 64).round().astype(int))]
    most = _less(effort, run.overhead).budget / run.cost
    if not run.drawn:
        first = max(4 * _FIRST_DRAWS / run.kept_share, run.model.least_seconds / run.cost)
        run.extend(min(first, most), streams, effort.threads)
    while True:
        lacking = max(shortfall(run.tail(threshold), effort.precision) for threshold in watched)
        is_out_of_reach = run.drawn > most / 5 and lacking * run.drawn > 4 * most and len(run.scores) > 1000
        if lacking <= _ENOUGH and (
            not effort.shares_fit
            or lacking < 1 / _MOST_SURPLUS
            or all(_finished(run, t, effort).precise for t in watched)
        ):
            return lacking
        may_stop = is_out_of_reach or run.spent >= effort.patience
        if may_stop and all(_within_tolerance(run, threshold, effort) for threshold in watched):
            return 0.0
        if run.drawn >= most or (is_out_of_reach and not effort.tolerance):
            return lacking
        # A short run aims past the mark, to save a round; a long one short of it, to waste nothing.
        growth = np.clip((_OVERSHOOT if run.drawn < most / 10 else _UNDERSHOOT) * lacking - 1, 0.2, 3)
        if effort.tolerance:
            growth = min(growth, max((effort.patience - run.spent) / run.cost / run.drawn, 0.6))
        run.extend(min(run.drawn * growth, most - run.drawn), streams, effort.threads)


def _finished(run: Run, threshold: float, effort: Effort) -> Estimate:
    """The run's estimate, with allowances for too few samples and for the model's approximations."""
    estimate, log_weights = replace(run.tail(threshold), run=run), run.log_terms(threshold)
    if not len(log_weights):
        return replace(estimate, precise=False)
    is_enough = shortfall(estimate, effort.precision) <= 1
    estimate = run.model.finish(estimate if is_enough else with_unseen_weights(estimate, log_weights)).at_most(0.0)
    is_narrow = not effort.shares_fit or estimate.half_width <= effort.allowed_error(estimate.log_p)
    is_exact_enough = estimate.approximation_error <= effort.allowed_approximation
    return replace(estimate, precise=bool(is_enough and is_narrow and is_exact_enough))


def _within_tolerance(run: Run, threshold: float, effort: Effort) -> Estimate | None:
    """The run's estimate, if its interval is a small enough share of ln p to do without the precision."""
    if not effort.tolerance:
        return None
    estimate = _finished(run, threshold, replace(effort, precision=1.0))
    is_narrow = estimate.log_low > -math.inf and estimate.half_width <= -effort.tolerance * estimate.log_p
    return replace(estimate, precise=True) if is_narrow else None


def _is_too_rough(run: Run, thresholds: np.ndarray, effort: Effort) -> bool:
    """Whether the model in full would do better within the budget than the cheaper form that was sampled."""
    estimates = (run.model.finish(replace(run.tail(threshold), run=run)) for threshold in thresholds)
    reachable = max(
        effort.allowed_approximation, math.sqrt(_NULL_DRAWS_PER_EFFECTIVE * run.model.null_cost / effort.budget)
    )
    return any(e.approximation_error > reachable for e in estimates)


def shortfall(estimate: Estimate, precision: float) -> float:
    """How many times more samples are needed."""
    return max((estimate.relative_error / precision) ** 2, FEWEST_EFFECTIVE / max(estimate.effective_samples, 1))


def _best_estimate(run: Run, plain: Run, threshold: float, effort: Effort, streams: Streams) -> Estimate:
    """The run's estimate if it is precise; otherwise the best that can honestly be said."""
    model, estimate, log_weights = run.model, _finished(run, threshold, effort), run.log_terms(threshold)
    if estimate.precise:
        return estimate
    if tolerable := _within_tolerance(run, threshold, effort):
        return tolerable
    worth = estimate.effective_samples / (1 + estimate.effective_samples * estimate.approximation_error**2)
    affordable = effort.budget / model.null_cost
    is_better = affordable * math.exp(estimate.log_p) > 2 * worth + 2
    if affordable > 2 * _FIRST_DRAWS and (
        is_better or (not len(log_weights) and log_bound(model, threshold) > _LOG_COUNTABLE)
    ):
        needed = 1.2 * math.exp(min(-estimate.log_p, 50)) / effort.precision**2
        plain.extend(max(min(needed - plain.drawn, affordable), 1), streams, effort.threads)
    counted = replace(_counted(plain, np.array([threshold]))[0], run=plain)
    if counted.effective_samples > worth:
        return replace(counted, precise=counted.relative_error <= effort.precision)
    ceiling = min(log_bound(model, threshold), counted.log_high)
    # With nothing to say how far off the estimate is, only the bound can be printed as a p-value.
    log_p = estimate.log_p if len(log_weights) >= FEWEST_EFFECTIVE else ceiling
    return replace(estimate, log_p=log_p, log_high=max(log_p, estimate.log_high), precise=False).at_most(ceiling)
