"""A hidden Markov model as arrays, and the scores of sequences under it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from seqodds.boltzmann.models.hmm import kernels, lane_kernels
from seqodds.boltzmann.models.hmm.kernels import Graph
from seqodds.io.letters import AMBIGUOUS, Alphabet

Statistic = Literal["forward", "viterbi"]

LN2 = math.log(2)
MAX_CELLS = 250_000_000  # letters × states, each of which takes 8 bytes


def log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def graph_of(emitting: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, final: np.ndarray) -> Graph:
    """From edges in order of their targets. `weights` and `final` are logarithms."""
    first = np.searchsorted(targets, np.arange(len(final) + 1)).astype(np.uint32)
    with np.errstate(over="ignore"):
        return Graph(emitting, first, sources.astype(np.uint32), weights, np.exp(weights), final)


class Weights(NamedTuple):
    """What a path weighs: the model's own probabilities, or some power of them."""

    graph: Graph
    log_emissions: np.ndarray  # (codes, emitting states)

    def total(self, codes: np.ndarray, best_only: bool) -> float:
        """ln of the summed weight of one sequence's paths, or of the best one's."""
        last = kernels.forward(*self, codes, best_only, False)[0] + self.graph.log_final
        return float(last.max() if best_only else np.logaddexp.reduce(last))

    def totals(self, inputs: np.ndarray, best_only: bool) -> np.ndarray:
        """The same for each row of (sequences, length) codes."""
        start = kernels.forward(*self, np.empty(0, np.uint8), best_only, False)[0]
        padded = np.pad(self.log_emissions, ((0, 0), (0, -self.graph.emitting % lane_kernels.LANES)))
        if best_only:
            return lane_kernels.best_scores(self.graph, padded, start, inputs)[: len(inputs)]
        logs = np.concatenate([self.log_emissions.ravel(), self.graph.log_weights, self.graph.log_final, start])
        found = np.full(len(inputs), np.nan)
        if np.abs(logs[logs > -np.inf]).max() < -math.log(lane_kernels.FAINTEST) / 2:
            scaled = lane_kernels.summed_scores(self.graph, np.exp(padded), np.exp(start), inputs)
            found = scaled[: len(inputs)]
        if (lost := ~(found < np.inf)).any():
            found[lost] = np.logaddexp.reduce(kernels.log_sums(*self, inputs[lost]) + self.graph.log_final, axis=1)
        return found


@dataclass(frozen=True, eq=False, repr=False)
class Hmm:
    """A hidden Markov model. Make one with `read_hmm`. Nodes are numbered as in `kernels.Graph`."""

    name: str
    letters: str
    alphabet: Alphabet | None  # if the letters are those of DNA or protein, which have ambiguous ones too
    labels: tuple[str, ...]
    state_labels: np.ndarray  # for each emitting state, a place in `labels`
    emissions: np.ndarray  # (letters, emitting states)
    sources: np.ndarray  # of each transition, in order of `targets`
    targets: np.ndarray
    transitions: np.ndarray
    final: np.ndarray  # (nodes,): the probability of ending
    background: np.ndarray  # (letters + 1, letters): after each letter, and at the start

    @property
    def has_markov_background(self) -> bool:
        return bool((self.background != self.background[0]).any())

    @property
    def longest(self) -> int:
        """The most letters in a sequence."""
        return MAX_CELLS // len(self.final)

    @cached_property
    def meanings(self) -> dict[str, np.ndarray]:
        """Each code's letter, with the plain letters that it stands for. The plain ones come first."""
        plain = self.letters.replace("U", "T") if self.alphabet == "dna" else self.letters
        ambiguous = AMBIGUOUS[self.alphabet] if self.alphabet else {}
        found = {letter: letter for letter in plain} | ambiguous
        return {
            letter: np.array([each in (means or plain) for each in plain], float) for letter, means in found.items()
        }

    @cached_property
    def _meanings(self) -> np.ndarray:
        return np.array(list(self.meanings.values()))

    def weights(self, power: float = 1.0) -> Weights:
        edges = self.sources, self.targets, power * log(self.transitions), power * log(self.final)
        return Weights(graph_of(len(self.state_labels), *edges), power * log(self._meanings @ self.emissions))

    def log_background(self, inputs: np.ndarray) -> np.ndarray:
        """Of each row of codes. After an ambiguous letter, the chain starts again."""
        codes, plain = self._meanings.shape
        rows = self.background[np.minimum(np.arange(codes + 1), plain)]
        return lane_kernels.chain_sums(log(rows @ self._meanings.T), inputs)

    def bits(self, codes: np.ndarray, statistic: Statistic) -> float:
        """The log odds of a sequence against the background."""
        return (self.weights().total(codes, statistic == "viterbi") - float(self.log_background(codes[None])[0])) / LN2

    def __repr__(self) -> str:
        states = f"{len(self.state_labels)} emitting and {len(self.final) - len(self.state_labels) - 1} silent states"
        return f"<Hmm {self.name!r}: {states}, labels {', '.join(self.labels)}>"
