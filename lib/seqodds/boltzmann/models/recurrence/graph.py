"""An acyclic hypergraph, and how states are expanded into one."""

import gc
from array import array
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqodds.boltzmann.models.recurrence import graph_kernels as kernels
from seqodds.boltzmann.models.recurrence.rules import ModelError, check_limit, describe
from seqodds.threads import spans

MAX_STATES = 1_000_000
MAX_RULES = 5_000_000
NOTHING, DEAD, _OPEN = 0, -1, -2
_MOST_WALKED = 1 << 20  # edges held at once
_PADDING = [[NOTHING] * (3 - count) for count in range(4)]

Steps = Callable[[Any], Iterable[tuple[Any, tuple[Hashable, ...]]]]


@dataclass(frozen=True, eq=False)
class Graph:
    """A node is solved by one of its edges, and an edge needs all its children, which are earlier nodes.

    Node 0 is NOTHING, which has no edges and fills the places of absent children. The last node is the start.
    """

    first: np.ndarray  # uint32 (nodes + 1,): node n has edges first[n] to first[n + 1]
    children: np.ndarray  # uint32 (edges, 3)

    @classmethod
    def of(cls, heads: np.ndarray, children: np.ndarray, nodes: int) -> "Graph":
        """From the ascending nodes that own the edges."""
        first = np.searchsorted(heads, np.arange(nodes + 1))
        return cls(first.astype(np.uint32), np.ascontiguousarray(children, np.uint32))

    @property
    def nodes(self) -> int:
        return len(self.first) - 1

    @property
    def edges(self) -> int:
        return len(self.children)

    @cached_property
    def heads(self) -> np.ndarray:
        return np.repeat(np.arange(self.nodes, dtype=np.uint32), np.diff(self.first))

    @cached_property
    def longest(self) -> int:
        """The most edges in a solution."""
        return int(min(self.best(np.ones(self.edges))[0], 2.0**62))

    @cached_property
    def slots(self) -> np.ndarray:
        """Where each node's value is kept, reusing the places of those no longer needed. NOTHING's is 0."""
        return kernels.assign_slots(self.first, self.children)

    def best(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The highest sum of `scores` over a solution's edges, and the shares that lead `walk` to it."""
        values, shares = kernels.inside(self.first, self.children, scores, False)
        return float(values[-1]), shares

    def summed(self, log_weights: np.ndarray) -> tuple[float, np.ndarray]:
        """ln of the summed weight of all solutions, and each edge's share of its node's."""
        values, shares = kernels.inside(self.first, self.children, log_weights, True)
        return float(values[-1]), shares

    def uses(self, shares: np.ndarray) -> np.ndarray:
        """The expected number of times that a solution takes each edge."""
        return kernels.outside(self.first, self.children, shares)

    def cumulative(self, shares: np.ndarray) -> np.ndarray:
        return kernels.accumulate(self.first, shares)

    def walk(
        self, cumulative: np.ndarray, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Random solutions, in batches: a row of edges for each, parents first, and how many of each row are in use."""
        for span in spans(count, max(_MOST_WALKED // self.longest, 1)):
            yield kernels.walk(self.first, self.children, cumulative, self.longest, span.stop - span.start, rng)

    def usable(self, allowed: np.ndarray) -> np.ndarray:
        """The edges that are in some solution made of `allowed` edges."""
        values, _ = kernels.inside(self.first, self.children, np.where(allowed, 0.0, -np.inf), False)
        solved = allowed & np.isfinite(values)[self.children].all(axis=1)
        return np.flatnonzero(self.uses(solved.astype(float)) > 0)

    def only(self, edges: np.ndarray) -> "Graph":
        """The graph of these ascending edges, without the nodes that they do not touch."""
        heads, children, touched = self.heads[edges], self.children[edges], np.zeros(self.nodes, bool)
        touched[heads] = touched[children] = touched[NOTHING] = touched[-1] = True
        numbers = np.cumsum(touched) - 1
        return Graph.of(numbers[heads], numbers[children], int(numbers[-1]) + 1)

    def repeated(self, edges: np.ndarray, items: np.ndarray) -> tuple[int, int] | None:
        """An edge and an item, if a solution can hold that item twice. `edges[k]` holds `items[k]`."""
        order = np.argsort(items, kind="stable")
        edge, item = kernels.find_repeat(self.heads, self.children, edges[order], items[order], self.nodes)
        return None if edge < 0 else (edge, item)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching the growing list of rules for garbage, again and again, would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def expand(start: Hashable, steps: Steps) -> tuple[Graph, list[Any], dict[Any, int]]:
    """Visit each state once, depth first on a stack of our own. A step is a label and up to three states to solve.

    Gives the graph, each edge's label, and each state's node, or DEAD for a state with no solution.
    """
    numbers: dict[Any, int] = {None: NOTHING}
    labels: list[Any] = []
    first, children, taken = array("I", [0, 0]), array("I"), 0

    def visit(state: Hashable) -> Generator[Hashable, None, None]:
        nonlocal taken
        numbers[state], own_children, own_labels = _OPEN, [], []
        for label, targets in steps(state):
            if (taken := taken + 1) > MAX_RULES:
                check_limit(taken, MAX_RULES, "rules")
            nodes = []
            for target in targets:
                try:
                    node = numbers.get(target)
                except TypeError:
                    raise ModelError(f"a state must be hashable, such as a tuple, not {describe(target)}") from None
                if node is None:
                    yield target
                    node = numbers[target]
                if node < 0:
                    if node == DEAD:
                        break
                    raise ModelError(_cycle([each for each, _ in stack], target))
                nodes.append(node)
            else:
                own_children += nodes + _PADDING[len(nodes)]
                own_labels.append(label)
        numbers[state] = len(first) - 1 if own_labels else DEAD
        if own_labels:
            children.extend(own_children)
            labels.extend(own_labels)
            first.append(len(labels))

    stack = [(start, visit(start))]
    while stack:
        if (state := next(stack[-1][1], None)) is None:
            stack.pop()
        else:
            check_limit(len(numbers), MAX_STATES, "states; does it ever stop?")
            stack.append((state, visit(state)))
    return Graph(np.array(first, np.uint32), np.array(children, np.uint32).reshape(-1, 3)), labels, numbers


def _cycle(path: list[Hashable], state: Hashable) -> str:
    names = [describe(each) for each in [*path[path.index(state) :], state]]
    return "the recurrence is cyclic: " + " -> ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
