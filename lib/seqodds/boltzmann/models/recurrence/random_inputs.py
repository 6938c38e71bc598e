"""A recurrence on random inputs, as a model for the p-value estimator. Inputs are (count, length) codes."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.recurrence.expansion import Expansion
from seqodds.boltzmann.models.recurrence.lane_kernels import Program, best_scores, summed_weights
from seqodds.boltzmann.models.recurrence.planting import Planting
from seqodds.boltzmann.significance.protocol import Model, OutOfRangeError, Proposal
from seqodds.boltzmann.significance.tuning import chernoff
from seqodds.errors import UsageError
from seqodds.kernels.wide import LANES, NEVER, from_log2

MAX_LOG_WEIGHT = 1e9  # past this, a double no longer tells weights apart to six digits
_CONSTANT_CLASSES = _TABLE_CLASSES = 4  # free parameters for each; more would be tuned on too few draws
_DEFENSIVE_SHARE = 0.25  # of the draws, so no weight is over four times what the untuned proposals give
# The defensive mixture's temperatures: the ratio of neighbours, how many are tried, and how many are kept.
_TEMPERATURE_RATIO, _MOST_TRIED, _MOST_COMPONENTS = 1.4, 16, 6
_PILOT_SECONDS = 0.002  # nominal, to learn whether a temperature reaches the threshold
_STEPS_PER_MOVE, _STEP_SECONDS = 16, 6e-9  # for the lower tail; the second is nominal, for each symbol


class BatchScorer:
    """Scores many inputs at once."""

    def __init__(self, expansion: Expansion) -> None:
        self.expansion, graph = expansion, expansion.graph
        arrays = graph.first, graph.slots, graph.slots[graph.children], expansion.term, expansion.first_axis
        self._program = Program(*(np.ascontiguousarray(each, np.uint32) for each in (*arrays, expansion.axes)))
        self._slots = int(graph.slots.max()) + 1
        self.cost = 1.5e-10 * (graph.edges + graph.nodes + len(expansion.axes)) + 1e-9 * len(expansion.readings) + 2e-8

    @cached_property
    def planting(self) -> Planting:
        return Planting(self.expansion)

    def best(self, inputs: np.ndarray) -> np.ndarray:
        digits = self._digits(inputs)
        out = np.empty((len(digits), LANES))
        best_scores(self._program, self.expansion.terms, digits, np.zeros((self._slots, LANES)), out)
        return out.ravel()[: len(inputs)]

    def log_sums(self, inputs: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
        """ln Σ over solutions of the product of their terms' weights."""
        digits, terms = self._digits(inputs), from_log2(np.maximum(log_weights / math.log(2), NEVER))
        out, memory = np.empty((2 * len(digits), LANES), np.int64), np.empty((2 * self._slots, LANES), np.int64)
        memory[:2] = from_log2(np.zeros(LANES))
        summed_weights(self._program, np.ascontiguousarray(terms.T), digits, memory, out)
        logs = np.log(out[::2].view(np.float64)) + out[1::2] * math.log(2)
        return np.where(out[1::2] < NEVER / 2, -np.inf, logs).ravel()[: len(inputs)]

    def _digits(self, inputs: np.ndarray) -> np.ndarray:
        digits = self.expansion.digits(np.resize(inputs, (-(-len(inputs) // LANES) * LANES, inputs.shape[1])))
        return np.ascontiguousarray(digits.reshape(-1, LANES, digits.shape[1]).transpose(0, 2, 1), np.uint32)


class Mixture(Proposal):
    """Proposals mixed, so that a kind of input that one of them starves is still drawn by another.

    Its F is the first part's, plus the others' scaled to their shares; so a bound on the first holds for it too.
    """

    def __init__(self, parts: Sequence[Proposal], shares: Sequence[float]) -> None:
        self.parts, self._shares = parts, np.array(shares) / sum(shares)
        self.log_total = parts[0].log_total - math.log(self._shares[0])
        self.cost = parts[0].cost
        self._latest = np.empty(0), np.empty(0)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        counts = rng.multinomial(count, self._shares).tolist()
        drawn = [part.draw(number, rng)[0] for part, number in zip(self.parts, counts, strict=True)]
        return np.concatenate(drawn)[rng.permutation(count)], None

    def log_forward(self, inputs: np.ndarray) -> np.ndarray:
        # Tuning weighs one batch under many mixtures that share this one as a part.
        latest = self._latest
        if latest[0] is not inputs:
            ratios = np.array([part.log_forward(inputs) - part.log_total for part in self.parts])
            ratios += np.log(self._shares)[:, None]
            latest = self._latest = inputs, np.logaddexp.reduce(ratios) + self.log_total
        return latest[1]


class RandomInputs(Model):
    """The statistic is the optimal score, or with a `temperature` T, T × ln of the partition function."""

    least_seconds = 0.05  # an unknown model may have rare ways to reach a score, which a short run would not meet
    _defensive: Mixture | None = None

    def __init__(self, scorer: BatchScorer, temperature: float | None) -> None:
        self.scorer, self.temperature, self.expansion = scorer, temperature, scorer.expansion
        terms = self.expansion.terms
        self.null_cost = scorer.cost * (1 if temperature is None else 2.5) + 6e-9 * self.expansion.null.length
        if temperature is not None:
            if terms.max() > MAX_LOG_WEIGHT * temperature:
                raise UsageError(f"the temperature {temperature:g} is too low for scores of {terms.max():g}")
            self.coldest_bound = 1 / temperature
            self.least_seconds = 0.4  # planting one solution seldom makes an input that scores by having many
        self.classes = _classes(self.expansion)
        self.free_parameters = int(self.classes.max())

    def threshold(self, score: float) -> float:
        """A little less, so that a tie counts in whatever order its terms were added."""
        steps = self.expansion.graph.longest
        largest_sum = abs(score) + 2 * self.expansion.gains + (self.temperature or 0) * steps
        return score - math.ulp(1.0) * (steps + 8) * largest_sum

    @property
    def highest(self) -> float:  # type: ignore[override]
        return self._best_planted if self.temperature is None else math.inf

    @cached_property
    def _best_planted(self) -> float:
        planting = self.scorer.planting
        return planting.graph.best(self.expansion.terms[planting.term])[0]

    @cached_property
    def inverse_temperature(self) -> float:  # type: ignore[override]
        scores = self.score(self.draw_null(2 * LANES, np.random.default_rng(0)))
        scores = scores[np.isfinite(scores)]
        spread = float(np.ptp(np.quantile(scores, [0.5, 0.85]))) if len(scores) else 0.0
        sizes = np.abs(self.expansion.terms[np.isfinite(self.expansion.terms) & (self.expansion.terms != 0)])
        small_term = float(np.quantile(sizes, 0.25, method="lower")) if len(sizes) else 1.0
        return 1 / (spread if spread > small_term / 100 else small_term)

    @property
    def tilted_cost(self) -> float:
        weighings = 2 + (len(self._defensive.parts) if self._defensive else 0)
        return 1e-8 * self.scorer.planting.walked.longest + 2 * self.null_cost + weighings * self.scorer.cost

    def draw_null(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.expansion.null.draw(count, rng)

    def score(self, inputs: np.ndarray) -> np.ndarray:
        if self.temperature is None:
            return self.scorer.best(inputs)
        return self.temperature * self.scorer.log_sums(inputs, _bounded(self.expansion.terms / self.temperature))

    def tilt(self, parameters: np.ndarray) -> Proposal:
        extra = np.array([0, *parameters[1:]])[self.classes]
        tilted = Tilted(self, _bounded(parameters[0] * self.expansion.terms + extra))
        return (
            tilted
            if self._defensive is None
            else Mixture([tilted, self._defensive], [1 - _DEFENSIVE_SHARE, _DEFENSIVE_SHARE])
        )

    def suited_to(self, threshold: float) -> "RandomInputs":
        """Add a defensive mixture: the slides' own proposal, and hotter ones for as long as they reach the threshold.

        Tuning sees only the kinds of input that its pilot meets, and can starve the others.
        """
        free, rng = np.zeros(self.free_parameters), np.random.default_rng(0)
        theta, bound = chernoff(self, min(threshold, self._best_planted), free)
        if bound == math.inf:
            raise OutOfRangeError
        components, pilot = (
            [self.tilt(np.array([theta, *free]))],
            int(np.clip(_PILOT_SECONDS / self.tilted_cost, 32, 4096)),
        )
        for step in range(1, _MOST_TRIED):
            hotter = self.tilt(np.array([theta / _TEMPERATURE_RATIO**step, *free]))
            if not math.isfinite(hotter.log_total) or self.score(hotter.draw(pilot, rng)[0]).max() < threshold:
                break
            components = [components[0], *components[1:][2 - _MOST_COMPONENTS :], hotter]
        defended = copy.copy(self)
        defended._defensive = Mixture(components, [1] * len(components))
        return defended


class Tilted(Proposal):
    def __init__(self, model: RandomInputs, log_weights: np.ndarray) -> None:
        self._scorer, self._log_weights, planting = model.scorer, log_weights, model.scorer.planting
        self.cost = model.tilted_cost
        self.log_total, self._shares = planting.graph.summed(log_weights[planting.term] + planting.log_chance)
        if max(abs(self.log_total), log_weights.max()) > MAX_LOG_WEIGHT:
            self.log_total = math.inf

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return self._scorer.planting.graph.cumulative(self._shares)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        return self._scorer.planting.draw(self._cumulative, count, rng), None

    def log_forward(self, inputs: np.ndarray) -> np.ndarray:
        return self._scorer.log_sums(inputs, self._log_weights)


class LowerTail:
    """The statistic's negative, as a chain for multilevel splitting.

    Importance sampling cannot serve, since planting a bad solution leaves the good ones in place.
    """

    lowest, scorings_per_move = -math.inf, _STEPS_PER_MOVE

    def __init__(self, model: RandomInputs, threshold: float) -> None:
        self._model, self._threshold, self._kinds = model, threshold, np.array(model.expansion.null.kinds)
        self.draw_null, self.null_cost = model.draw_null, model.null_cost + _STEP_SECONDS * len(self._kinds)

    def score(self, inputs: np.ndarray) -> np.ndarray:
        """Capped at the threshold, so that an input with no solution has a finite score."""
        return np.minimum(-self._model.score(inputs), self._threshold)

    def move(
        self, inputs: np.ndarray, scores: np.ndarray, level: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Metropolis steps. Each draws a stretch afresh, or swaps two symbols that have the same null."""
        inputs, scores, (count, length) = inputs.copy(), scores.copy(), inputs.shape
        rows, places = np.arange(count), np.arange(length)
        for step in range(_STEPS_PER_MOVE):
            first, other = rng.integers(length, size=(2, count))
            if step % 4 == 3:
                proposed, other = inputs.copy(), np.where(self._kinds[first] == self._kinds[other], other, first)
                proposed[rows, first], proposed[rows, other] = inputs[rows, other], inputs[rows, first]
            else:
                # Stretches of every scale are tried, since the one that suits the model is unknown.
                sizes = (length / 2 + 1) ** rng.random(count) ** 2
                is_redrawn = (places - first[:, None]) % length < sizes.astype(int)[:, None]
                proposed = np.where(is_redrawn, self.draw_null(count, rng), inputs)
            found = self.score(proposed)
            accepted = found >= level
            inputs[accepted], scores[accepted] = proposed[accepted], found[accepted]
        return inputs, scores, count * _STEPS_PER_MOVE


def _bounded(log_weights: np.ndarray) -> np.ndarray:
    """Weights too faint to count are raised to where their product cannot be mistaken for a forbidden one."""
    return np.where(log_weights > -np.inf, np.maximum(log_weights, -10 * MAX_LOG_WEIGHT), -np.inf)


def _classes(expansion: Expansion) -> np.ndarray:
    """The free parameter that weighs each term, from 1, or 0 for none.

    Constants are grouped by size, which tells opening a gap from extending one. Branches and tables have their own.
    """
    count, used = expansion.constants, np.zeros(len(expansion.terms), bool)
    used[expansion.term] = True
    classes = np.zeros(len(used), np.int64)
    plain = np.flatnonzero(used[:count] & (expansion.terms[:count] != 0))
    classes[plain] = 1 + np.arange(len(plain)) * _CONSTANT_CLASSES // max(len(plain), 1)
    classes[count : 2 * count] = used[count : 2 * count] * (1 + _CONSTANT_CLASSES)
    for table in expansion.tables:
        classes[table.first : table.first + len(table.cells)] = 2 + _CONSTANT_CLASSES + table.number % _TABLE_CLASSES
    return np.unique(classes, return_inverse=True)[1]
