"""P(score ≥ threshold) under a model's null, to a chosen precision or until a budget is spent."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.significance.estimate import FEWEST_EFFECTIVE, Estimate, from_counts, with_unseen_weights
from seqodds.boltzmann.significance.protocol import Model, OutOfRangeError
from seqodds.boltzmann.significance.sampling import Measure, Run, Streams
from seqodds.boltzmann.significance.smoothing import smooth_run
from seqodds.boltzmann.significance.tuning import log_bound, tune
from seqodds.errors import UsageError

_RUN_BUDGET, _LEAST_BUDGET = 1000, 1  # nominal seconds: shared out by default, so that hard pairs cannot stall a run
_FIRST_DRAWS = 256  # enough to see whether counting can work
_TUNING_SHARE = 5  # one part in this many of the budget may go to tuning
_TRIAL_SHARE, _SMOOTHING_SHARE = 20, 8  # likewise to a trial before smoothing, and to tuning for it
_TUNING_SECONDS, _TILTED_DRAWS_PER_EFFECTIVE = 0.02, 10  # what importance sampling usually costs
_ENOUGH = 0.95  # of the precision's variance, so that every threshold between the watched ones is precise too
_OVERSHOOT, _UNDERSHOOT = 1.15, 0.8  # of the samples that a round seems to need
_LOG_COUNTABLE = -12  # a bound on ln p above which counting is worth a try when tilting found nothing
_NULL_DRAWS_PER_EFFECTIVE = 60  # what an effective sample of a tilted model roughly costs
_WINDOW = 6.0  # thresholds within this many temperatures of each other share a run


@dataclass(frozen=True)
class Effort:
    precision: float = 0.05  # the relative standard error to reach
    budget: float = 10.0  # nominal CPU seconds for a run of samples: counted, not timed, so that results repeat
    seed: int | tuple[int, ...] = 1
    threads: int | None = None

    def __post_init__(self) -> None:
        if not (0 < self.precision <= 1 and self.budget > 0):
            raise UsageError("the precision must be above 0 and at most 1, and the budget above 0")

    @classmethod
    def for_run(
        cls,
        comparisons: int,
        precision: float | None = None,
        budget: float | None = None,
        seed: int = 1,
        threads: int | None = None,
    ) -> "Effort":
        """What a run of so many comparisons spends on each, where the user has not said."""
        if budget is None:
            budget = float(np.clip(_RUN_BUDGET / max(comparisons, 1), _LEAST_BUDGET, cls.budget))
        return cls(cls.precision if precision is None else precision, budget, seed, threads)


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
        try:
            run = sample_tilted(model.suited_to(near[0]), near, effort, streams, measure)
            if run.model is not model and _is_too_rough(run, near, effort):
                run = sample_tilted(model, near, effort, streams, measure)
        except OutOfRangeError:
            run = Run(model, None, math.inf)
        for threshold in near:
            estimate = _best_estimate(run, plain, threshold, effort, streams)
            found[threshold] = estimate if measure else replace(estimate, run=None)
        # A proposal that served only some of its thresholds was aimed too widely, so the others get their own.
        left = np.array([threshold for threshold in near if not found[threshold].precise])
        if 0 < len(left) < len(near):
            groups.append(left)
    return [found[threshold] for threshold in wanted]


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
    tuned = tune(model, low, high, streams.take(1)[0], effort.budget / _TUNING_SHARE)
    if measure is None:
        run = Run(model, tuned.proposal, low, tuned.roulette, tuned.kept_share)
    else:
        run = Run(model, tuned.proposal, -math.inf, measure=measure)
    if model.may_smooth and measure is None:
        lacking = _extend(run, thresholds, replace(effort, budget=effort.budget / _TRIAL_SHARE), streams)
        if lacking * run.drawn * run.cost > effort.budget / 2:
            rng = streams.take(1)[0]
            run = smooth_run(model, tuned, thresholds, effort.precision, rng, effort.budget / _SMOOTHING_SHARE) or run
    _extend(run, thresholds, effort, streams)
    return run


def _extend(run: Run, thresholds: np.ndarray, effort: Effort, streams: Streams) -> float:
    """Sample until the precision is met, the budget is spent or there is no hope; and return the shortfall."""
    watched = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, 64).round().astype(int))]
    most = effort.budget / run.cost
    if not run.drawn:
        first = max(4 * _FIRST_DRAWS / run.kept_share, run.model.least_seconds / run.cost)
        run.extend(min(first, most), streams, effort.threads)
    while True:
        lacking = max(shortfall(run.tail(threshold), effort.precision) for threshold in watched)
        is_out_of_reach = run.drawn > most / 5 and lacking * run.drawn > 4 * most and len(run.scores) > 1000
        if lacking <= _ENOUGH or run.drawn >= most or is_out_of_reach:
            return lacking
        # A short run aims past the mark, to save a round; a long one short of it, to waste nothing.
        growth = np.clip((_OVERSHOOT if run.drawn < most / 10 else _UNDERSHOOT) * lacking - 1, 0.2, 3)
        run.extend(min(run.drawn * growth, most - run.drawn), streams, effort.threads)


def _is_too_rough(run: Run, thresholds: np.ndarray, effort: Effort) -> bool:
    """Whether the model in full would do better within the budget than the cheaper form that was sampled."""
    error = max(run.model.finish(replace(run.tail(threshold), run=run)).approximation_error for threshold in thresholds)
    return error > max(effort.precision, math.sqrt(_NULL_DRAWS_PER_EFFECTIVE * run.model.null_cost / effort.budget))


def shortfall(estimate: Estimate, precision: float) -> float:
    """How many times more samples are needed."""
    return max((estimate.relative_error / precision) ** 2, FEWEST_EFFECTIVE / max(estimate.effective_samples, 1))


def _best_estimate(run: Run, plain: Run, threshold: float, effort: Effort, streams: Streams) -> Estimate:
    """The run's estimate if it is precise; otherwise the best that can honestly be said."""
    model, estimate = run.model, replace(run.tail(threshold), run=run)
    log_weights, is_enough = run.log_terms(threshold), shortfall(estimate, effort.precision) <= 1
    if len(log_weights):
        estimate = model.finish(estimate if is_enough else with_unseen_weights(estimate, log_weights)).at_most(0.0)
    if is_enough and estimate.approximation_error <= effort.precision:
        return estimate
    worth = estimate.effective_samples / (1 + estimate.effective_samples * estimate.approximation_error**2)
    affordable = effort.budget / model.null_cost - plain.drawn
    is_better = affordable * math.exp(estimate.log_p) > 2 * worth + 2
    if affordable > 2 * _FIRST_DRAWS and (
        is_better or (not len(log_weights) and log_bound(model, threshold) > _LOG_COUNTABLE)
    ):
        needed = 1.2 * math.exp(min(-estimate.log_p, 50)) / effort.precision**2
        plain.extend(min(needed, affordable), streams, effort.threads)
    counted = replace(_counted(plain, np.array([threshold]))[0], run=plain)
    if counted.effective_samples > worth:
        return replace(counted, precise=counted.relative_error <= effort.precision)
    ceiling = min(log_bound(model, threshold), counted.log_high)
    # With nothing to say how far off the estimate is, only the bound can be printed as a p-value.
    log_p = estimate.log_p if len(log_weights) >= FEWEST_EFFECTIVE else ceiling
    return replace(estimate, log_p=log_p, log_high=max(log_p, estimate.log_high), precise=False).at_most(ceiling)
