"""What a user holds: a recurrence, and its ensemble of solutions for one input."""

import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from seqodds.boltzmann.credibility.distribution import Distribution
from seqodds.boltzmann.credibility.fourier import difference_distribution, tolerance_for
from seqodds.boltzmann.models.recurrence.expansion import Expansion, Rules
from seqodds.boltzmann.models.recurrence.graph import NOTHING, Graph
from seqodds.boltzmann.models.recurrence.lane_kernels import ROOTS, transform
from seqodds.boltzmann.models.recurrence.null import Frequencies, Null
from seqodds.boltzmann.models.recurrence.random_inputs import MAX_LOG_WEIGHT, BatchScorer, LowerTail, RandomInputs
from seqodds.boltzmann.models.recurrence.rules import ModelError, check_limit, describe
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.splitting import split_tails
from seqodds.boltzmann.significance.tails import Effort, estimate_tail
from seqodds.errors import InputError, UsageError
from seqodds.threads import spans

MAX_SAMPLED = 200_000_000  # samples × rules in the longest solution
MAX_RANGE = 2_000_000  # of a measure's values
ENUMERATION_SECONDS = 0.25  # nominal; if every input can be scored in less, the p-value is summed exactly
_ENUMERATED_AT_ONCE = 1 << 18  # symbols
_NEGLIGIBLE = 1e-20  # over all the edges that a graph can have, less than 1e-13
_NORMAL_95 = 1.96  # standard errors on each side of a 95% interval

Tail = Literal["upper", "lower"]


@dataclass(frozen=True)
class Solution:
    score: float
    marks: tuple[Any, ...]  # each rule's before those of the rules that follow from it


class Recurrence:
    """The states that `rules` reaches from `start`, for inputs of `length` symbols.

    `rules(state)` yields the ways to solve a state. It is called once for each, and never sees an input. `null` gives
    the frequency of each symbol in a random input, as one mapping or as a list with a mapping for each position.
    """

    def __init__(self, rules: Rules, start: Hashable, *, length: int, null: Frequencies | Sequence[Frequencies]):
        self._expansion = Expansion(rules, start, Null(length, null))

    def given(self, symbols: Sequence[Any], temperature: float = 1.0) -> "Ensemble":
        """The solutions for one input, each weighed by exp(score / temperature)."""
        return Ensemble(self, symbols, temperature)

    def p_value(
        self, score: float, *, tail: Tail = "upper", temperature: float | None = None, effort: Effort | None = None
    ) -> Estimate:
        """The chance that a random input's optimum is at least `score`, or for the lower tail at most.

        With a `temperature`, the statistic is instead that temperature times ln of the partition function.
        """
        if tail not in ("upper", "lower"):
            raise UsageError(f"the tail must be upper or lower, not {tail!r}")
        if not math.isfinite(score):
            raise UsageError(f"the score must be finite, not {score}")
        if temperature is not None:
            _check_temperature(temperature)
        return _tail_probability(RandomInputs(self._scorer, temperature), score, tail, effort or Effort())

    @cached_property
    def _scorer(self) -> BatchScorer:
        return BatchScorer(self._expansion)


class Ensemble:
    """The solutions of a recurrence for one input. Make one with `Recurrence.given`."""

    def __init__(self, recurrence: Recurrence, symbols: Sequence[Any], temperature: float) -> None:
        _check_temperature(temperature)
        self.recurrence, self.temperature = recurrence, temperature
        self._expansion, self._graph = recurrence._expansion, recurrence._expansion.graph
        self._scores = self._expansion.scores(self._expansion.null.encode(symbols))
        best, shares = self._graph.best(self._scores)
        if best == -math.inf:
            raise InputError("this input has no solution: each one takes a forbidden emission")
        self.optimum = replace(self._solutions(shares, 1, 0)[0], score=best)

    @property
    def log_partition(self) -> float:
        """ln Σ exp(score / temperature), over all solutions."""
        return self._summed[0]

    @cached_property
    def posteriors(self) -> dict[Any, float]:
        """The probability of each mark that can occur; for one that can repeat, its expected count."""
        marks = self._expansion.marks
        sums = np.bincount(self._expansion.mark + 1, self._uses, len(marks) + 1)[1:]
        return {mark: total for mark, total in zip(marks, sums.tolist(), strict=True) if total}

    def sample(self, count: int, seed: int = 1) -> list[Solution]:
        """Independent solutions, each drawn by its weight."""
        if not 0 <= count <= (most := MAX_SAMPLED // self._graph.longest):
            raise UsageError(f"the number of samples must be from 0 to {most:,} for this recurrence, not {count}")
        return self._solutions(self._summed[1], count, seed)

    def p_value(
        self,
        *,
        tail: Tail = "upper",
        statistic: Literal["optimum", "partition"] = "optimum",
        effort: Effort | None = None,
    ) -> Estimate:
        """The chance that a random input scores at least as well as this one, or for the lower tail as badly."""
        if statistic not in ("optimum", "partition"):
            raise UsageError(f"the statistic must be optimum or partition, not {statistic!r}")
        if statistic == "optimum":
            return self.recurrence.p_value(self.optimum.score, tail=tail, effort=effort)
        score = self.temperature * self.log_partition
        return self.recurrence.p_value(score, tail=tail, temperature=self.temperature, effort=effort)

    def differences(
        self, reference: Iterable[Any] | None = None, *, levels: Sequence[float] = (), threads: int | None = None
    ) -> Distribution:
        """Of the number of marks that are in a random solution or in `reference` (the optimum's), but not in both.

        Any limit can be read from the result; name in `levels` those within 0.0002 of 0 or 1.
        """
        marks = list(self.optimum.marks if reference is None else reference)
        places = {mark: place for place, mark in enumerate(marks)}
        place = np.array([*(places.get(mark, -1) for mark in self._expansion.marks), -1])[self._expansion.mark]
        edges = np.flatnonzero((place >= 0) & (self._uses > 0))
        repeat = self._graph.repeated(edges, place[edges])
        if repeat or len(places) < len(marks):
            mark = marks[repeat[1]] if repeat else next(m for k, m in enumerate(marks) if places[m] != k)
            raise ModelError(
                f"the mark {describe(mark)} can occur twice; add its position to it, or use `distribution`"
            )
        found = self.distribution(lambda mark: -1 if mark in places else 1, levels=levels, threads=threads)
        return replace(found, first=found.first + len(marks))

    def distribution(
        self, count: Callable[[Any], int], *, levels: Sequence[float] = (), threads: int | None = None
    ) -> Distribution:
        """Of the sum of `count(mark)` over the marks of a random solution: any whole-number measure."""
        steps = [count(mark) for mark in self._expansion.marks]
        for mark, step in zip(self._expansion.marks, steps, strict=True):
            if not isinstance(step, int | np.integer | np.bool_) or abs(int(step)) > MAX_RANGE:
                raise ModelError(f"{describe(mark)} counts {step!r}; give a whole number within ±{MAX_RANGE:,}")
        model = Counts(self._graph, self._summed[1], self._uses, np.array([*steps, 0], np.int64)[self._expansion.mark])
        found = difference_distribution(model, tolerance_for(levels), threads)
        return replace(found, first=found.first + model.least)

    @cached_property
    def _summed(self) -> tuple[float, np.ndarray]:
        if (size := max(abs(self.optimum.score), self._expansion.gains)) > MAX_LOG_WEIGHT * self.temperature:
            raise UsageError(f"the temperature {self.temperature:g} is too low for scores of {size:g}")
        return self._graph.summed(self._scores / self.temperature)

    @cached_property
    def _uses(self) -> np.ndarray:
        return self._graph.uses(self._summed[1])

    def _solutions(self, shares: np.ndarray, count: int, seed: int) -> list[Solution]:
        batches = self._graph.walk(self._graph.cumulative(shares), count, np.random.default_rng(seed))
        marks, found = self._expansion.marks, []
        for taken in (row[:length] for batch in batches for row, length in zip(*batch, strict=True)):
            places = self._expansion.mark[taken]
            own = tuple(map(marks.__getitem__, places[places >= 0].tolist()))
            found.append(Solution(float(self._scores[taken].sum()), own))
        return found


class Counts:
    """A model for the Fourier method: D is the sum of `steps` over a solution's edges, less `least`."""

    batch = ROOTS

    def __init__(self, graph: Graph, shares: np.ndarray, uses: np.ndarray, steps: np.ndarray) -> None:
        # Once the input is known, readings are part of the shares.
        graph = Graph(graph.first, graph.children * np.array([NOTHING, 1, 1], np.uint32))
        edges = graph.usable(uses > _NEGLIGIBLE)
        self._graph, self._shares, steps = graph.only(edges), shares[edges], steps[edges]
        self.least = -int(self._graph.best(-steps.astype(float))[0])
        self.largest = int(self._graph.best(steps.astype(float))[0]) - self.least
        check_limit(self.largest, MAX_RANGE, "between the least and the greatest count")
        self.cells = 2 * len(edges)
        self._distinct, self._steps = np.unique(steps, return_inverse=True)
        self._operands = self._graph.slots[self._graph.children]

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        phases, slots = np.outer(self._distinct, np.resize(angles, ROOTS)), self._graph.slots
        powers, memory = np.stack([np.cos(phases), np.sin(phases)], axis=1), np.empty((slots.max() + 1, 2, ROOTS))
        transform(self._graph.first, slots, self._operands, self._shares, self._steps, powers, memory)
        real, imaginary = memory[slots[-1], :, : len(angles)]
        return (real + 1j * imaginary) * np.exp(-1j * angles * self.least)


def _tail_probability(model: RandomInputs, score: float, tail: Tail, effort: Effort) -> Estimate:
    """Summed over all inputs where they are few, and otherwise estimated."""
    threshold, null = model.threshold(score if tail == "upper" else -score), model.expansion.null
    statistic = model if tail == "upper" else LowerTail(model, threshold)
    sizes = [len(null.alphabets[kind]) for kind in null.kinds]
    if np.exp(min(np.log(sizes).sum(), 100)) * model.null_cost < ENUMERATION_SECONDS:
        return Estimate.exact(_enumerated(statistic.score, null, threshold, sizes))
    if isinstance(statistic, LowerTail):
        return split_tails(statistic, [threshold], effort)[0]
    estimate = estimate_tail(model, threshold, effort)
    if estimate.method != "importance":
        return estimate
    # Draws beyond what the precision needs are a search for rare kinds of input. They cannot vouch for the rarest.
    half_width = _NORMAL_95 * effort.precision
    low, high = min(estimate.log_low, estimate.log_p - half_width), max(estimate.log_high, estimate.log_p + half_width)
    return replace(estimate, log_low=low, log_high=high).at_most(0.0) if estimate.precise else estimate


def _enumerated(score: Callable[[np.ndarray], np.ndarray], null: Null, threshold: float, sizes: list[int]) -> float:
    strides, log_p = np.cumprod([1, *sizes]), -math.inf
    for span in spans(strides[-1], max(_ENUMERATED_AT_ONCE // len(sizes), 1)):
        inputs = (np.arange(span.start, span.stop)[:, None] // strides[:-1] % sizes).astype(np.uint8)
        log_chances = null.log_chances(inputs[score(inputs) >= threshold])
        log_p = np.logaddexp.reduce(log_chances, initial=log_p)
    return min(float(log_p), 0.0)


def _check_temperature(temperature: float) -> None:
    if not isinstance(temperature, numbers.Real) or not 1e-100 <= temperature <= 1e100:
        raise UsageError(f"the temperature must be a positive number, from 1e-100 to 1e100, not {temperature!r}")
