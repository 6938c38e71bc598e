"""A hidden Markov model on random sequences, as a model for the p-value estimator. Scores are in bits.

The null is a Markov chain, given as `Hmm.background` is. A proposal raises the odds of every path to a power, and draws
a path together with its letters. Where a letter depends on the one before, each state has a copy for each last letter.
"""

import math
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.hmm import kernels, lane_kernels
from seqodds.boltzmann.models.hmm.model import LN2, Hmm, Statistic, Weights, graph_of, log
from seqodds.boltzmann.significance.protocol import Model, Proposal
from seqodds.errors import InputError
from seqodds.kernels.random_numbers import alias_tables, new_seeds

_MOST_COPIES = 250_000_000  # of states, over all positions
_PILOT = 32  # draws, to see the spread of scores
_MOST_LABELS_TUNED = 3  # each takes a further pass over the pilot samples
# An unknown model may have rare ways to reach a score, so a run goes on to one of these even if it looks precise.
_LEAST_SECONDS, _LEAST_DRAWS = 0.05, 20_000
# Nominal seconds for one letter: to draw it, to plant it, and for each transition and state to score it.
_DRAW, _PLANT, _EDGE, _STATE = 4e-9, 2e-8, 1e-10, 5e-10


class RandomSequences(Model):
    """The free parameters are a further power for transitions, a weight for changing label, and one for each label."""

    def __init__(self, hmm: Hmm, length: int, null: np.ndarray, statistic: Statistic) -> None:
        self.hmm, self.length, self.null, self.statistic = hmm, length, null, statistic
        self._weights, self._alias = hmm.weights(), _alias(null)
        self.sweep_cost = length * (_EDGE * len(hmm.sources) + _STATE * len(hmm.final))
        self.null_cost = length * _DRAW + self.sweep_cost
        self.least_seconds = min(_LEAST_SECONDS, _LEAST_DRAWS * self.tilted_cost)
        self.coldest_bound = LN2 if statistic == "forward" else math.inf
        self.free_parameters = 2 + min(len(hmm.labels) - 1, _MOST_LABELS_TUNED)

    @cached_property
    def inverse_temperature(self) -> float:  # type: ignore[override]
        scores = self.score(self.draw_null(_PILOT, np.random.default_rng(0)))
        scores = scores[np.isfinite(scores)]
        return 1 / max(1 / LN2, float(scores.std()) / 3 if len(scores) else 0)

    @property
    def tilted_cost(self) -> float:
        return self.length * _PLANT + 2 * self.sweep_cost

    @cached_property
    def copies(self) -> "_Copies | None":
        return _Copies(self.hmm, self.length) if self.hmm.has_markov_background else None

    def draw_null(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return lane_kernels.draw_chain(self._alias, self.length, new_seeds(count, rng))

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return (self._weights.totals(inputs, self.statistic == "viterbi") - self.hmm.log_background(inputs)) / LN2

    def tilt(self, parameters: np.ndarray) -> Proposal:
        hmm, power, (flatness, switch, *per_label) = self.hmm, parameters[0] / LN2, parameters[1:]
        emitting, labels = len(hmm.state_labels), np.pad(hmm.state_labels, (0, len(hmm.final)), constant_values=-1)
        # Counts that grow with the length are scaled by its root, so that a step in any parameter matters alike.
        scale = 1 / math.sqrt(self.length)
        # A high Forward score comes from many paths together, which a power above 1 would narrow down to the best.
        path_power = min(power, 1) if self.statistic == "forward" else power
        transitions = (path_power + flatness * scale) * log(hmm.transitions)
        transitions += switch * ((labels[hmm.sources] != labels[hmm.targets]) & (hmm.targets < emitting))
        bonuses = np.pad(per_label, (1, len(hmm.labels)))[hmm.state_labels] * scale
        graph = graph_of(emitting, hmm.sources, hmm.targets, transitions, path_power * log(hmm.final))
        return _Tilted(self, Weights(graph, np.ascontiguousarray(power * log(hmm.emissions) + bonuses)), power)


class _Tilted(Proposal):
    def __init__(self, model: RandomSequences, weights: Weights, power: float) -> None:
        self._model, self._weights, self._power, self.cost = model, weights, power, model.tilted_cost
        letters = log(model.null) - power * log(model.hmm.background)
        if model.copies:
            self._planted, self._letters = model.copies.weighted(weights, letters), model.copies.letters
        else:
            joint = weights.log_emissions + letters[0][:, None]
            totals = np.logaddexp.reduce(joint)
            self._planted = Weights(weights.graph, totals[None])
            self._letters = np.where(totals > -np.inf, np.exp(joint - np.nan_to_num(totals)), 1 / len(joint)).T
        self._steps = np.zeros(model.length, np.uint8)
        self.log_total = self._planted.total(self._steps, False)

    @cached_property
    def _table(self) -> np.ndarray:
        return kernels.forward(*self._planted, self._steps, False, True)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        ends = np.exp(self._table[-1] + self._planted.graph.log_final - self.log_total)
        last = rng.choice(len(ends), count, p=ends / ends.sum()).astype(np.uint32)
        paths = kernels.trace_back(*self._planted, self._steps, self._table, False, last, new_seeds(count, rng))
        return lane_kernels.emit(_alias(self._letters), paths, new_seeds(count, rng)), None

    def log_forward(self, inputs: np.ndarray) -> np.ndarray:
        return self._weights.totals(inputs, False) - self._power * self._model.hmm.log_background(inputs)


class _Copies:
    """Each node, once for each letter that can have come last. One more letter stands for none yet."""

    def __init__(self, hmm: Hmm, length: int) -> None:
        count, emitting = len(hmm.letters), len(hmm.state_labels)
        exists = np.ones((len(hmm.final), count + 1), bool)
        exists[:emitting], exists[emitting, :count] = np.pad(hmm.emissions.T > 0, ((0, 0), (0, 1))), False
        if max(exists.sum() * length, len(hmm.sources) * count**2) > _MOST_COPIES:
            raise InputError(f"{hmm.name!r} is too large for {length:,} letters with a Markov background")
        self._nodes, last = np.nonzero(exists)
        numbers, self._emitting = np.cumsum(exists).reshape(exists.shape) - 1, int(exists[:emitting].sum())
        self._emits = hmm.targets < emitting
        allowed = exists[hmm.sources][:, :, None] & exists[hmm.targets][:, None, :]
        edge, before, after = np.nonzero(allowed & (self._emits[:, None, None] | np.eye(count + 1, dtype=bool)))
        order = np.argsort(numbers[hmm.targets[edge], after], kind="stable")
        self._edge, self._before, self._after = edge, before, after = edge[order], before[order], after[order]
        self._ends = numbers[hmm.sources[edge], before], numbers[hmm.targets[edge], after]
        self._last = last[: self._emitting]
        self.letters = np.eye(count)[self._last]

    def weighted(self, weights: Weights, letters: np.ndarray) -> Weights:
        """`letters` is ln of a further weight for each letter after each."""
        further = np.where(self._emits[self._edge], np.pad(letters, ((0, 0), (0, 1)))[self._before, self._after], 0)
        edges = weights.graph.log_weights[self._edge] + further
        graph = graph_of(self._emitting, *self._ends, edges, weights.graph.log_final[self._nodes])
        return Weights(graph, weights.log_emissions[self._last, self._nodes[: self._emitting]][None])


def _alias(rows: np.ndarray) -> np.ndarray:
    width = 1 << max(rows.shape[1] - 1, 1).bit_length()
    return alias_tables(np.ascontiguousarray(np.pad(rows, ((0, 0), (0, width - rows.shape[1])))))
