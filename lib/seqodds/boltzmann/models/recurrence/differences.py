"""A whole number summed over the rules of a random solution, as a model for the Fourier method."""

import numpy as np

from seqodds.boltzmann.models.recurrence.graph import NOTHING, Graph
from seqodds.boltzmann.models.recurrence.lane_kernels import ROOTS, transform
from seqodds.boltzmann.models.recurrence.rules import check_limit

MAX_RANGE = 2_000_000
_NEGLIGIBLE = 1e-20  # over all the edges that a graph can have, less than 1e-13


class Counts:
    """D is the sum of `steps` over a solution's edges, less `least`."""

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
