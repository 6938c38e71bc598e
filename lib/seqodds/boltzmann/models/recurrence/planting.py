"""The graph whose solutions are a solution of the recurrence together with the symbols that it scores.

The slides sum out each emission by itself, which is wrong once two rules score the same symbol. Here a node has a
copy for each value of the symbols that it remembers, and a rule an edge for each value of those that it hands on. Its
other symbols are chosen, one at a time, in small subgraphs that all rules of the same shape share. The sum over this
graph is then exactly the null mean of the recurrence's partition function, and a walk draws an input by its share.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from seqodds.boltzmann.models.recurrence.emissions import Table
from seqodds.boltzmann.models.recurrence.expansion import Expansion
from seqodds.boltzmann.models.recurrence.graph import DEAD, MAX_RULES, Graph, expand
from seqodds.boltzmann.models.recurrence.graph_kernels import write_symbols
from seqodds.boltzmann.models.recurrence.rules import check_limit

MAX_COPIES = 2 * MAX_RULES
MAX_COMBINATIONS = 200_000
_NO_ACTION = -1


class _Shape(NamedTuple):
    """A rule's variables are the symbols that its state remembers, then those that it writes. These index them."""

    kinds: tuple[int, ...]
    remembered: int
    table: Table | None
    strides: tuple[int, ...]  # 0 for a variable that the rule does not read
    left: tuple[int, ...]
    right: tuple[int, ...]


class Planting:
    def __init__(self, expansion: Expansion) -> None:
        self._expansion, self._null = expansion, expansion.null
        self._links: dict[tuple[int, int, int | None, int], int] = {}
        shapes, shape_of, cursors = self._find_shapes()
        check_limit(sum(map(self._combinations, shapes)), MAX_COMBINATIONS, "combinations of remembered symbols")
        variants = [list(self._variants(shape)) for shape in shapes]
        choices, labels, numbers = self._expand_choices([variant[-1] for each in variants for variant in each])
        variants = [[(*v[:3], numbers[v[3]]) for v in each if numbers[v[3]] != DEAD] for each in variants]
        source, heads, children, nodes = self._copy_edges(variants, shape_of, choices.nodes)

        whole = Graph.of(np.concatenate([choices.heads, heads]), np.vstack([choices.children, children]), nodes)
        edges = whole.usable(np.ones(whole.edges, bool))
        term, log_chance, action = np.array(labels, float).reshape(-1, 3).T
        self.graph = whole.only(edges)
        self.term = np.concatenate([term.astype(np.int64), expansion.term[source]])[edges]
        self.log_chance = np.pad(log_chance, (0, len(source)))[edges]  # of the symbol chosen, under the null
        self._actions = np.concatenate([action, -2 - cursors[source]])[edges].astype(np.int32)
        # A walk need not enter a node that ends it at once and writes nothing.
        writes = (self._actions >= 0) | self.graph.children.any(axis=1)
        matters = np.bincount(self.graph.heads, writes, self.graph.nodes) > 0
        self.walked = Graph(self.graph.first, self.graph.children * matters[self.graph.children])

    def draw(self, cumulative: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Null inputs, each overwritten by the symbols of a random solution."""
        inputs = unwritten = self._null.draw(count, rng)
        for edges, lengths in self.walked.walk(cumulative, count, rng):
            write_symbols(edges, lengths, self._actions, self._written, unwritten)
            unwritten = unwritten[len(edges) :]
        return inputs

    def _find_shapes(self) -> tuple[list[_Shape], np.ndarray, np.ndarray]:
        """The distinct shapes; each edge's; and where the positions that it writes start in `_written`."""
        expansion, graph, remembered = self._expansion, self._expansion.graph, self._expansion.remembered
        # An edge that involves no symbol has the first shape, and the edge of a reading has no variants.
        shapes: dict[tuple[Any, ...], int] = {((), 0, None, (), (), ()): 0}
        shape_of, cursors = np.zeros(graph.edges, np.int64), np.full(graph.edges, -1)
        written: list[int] = []
        shape_of[graph.first[list(expansion.readings)]] = -1
        remembers = np.array(list(map(bool, remembered)))
        reads = graph.children[:, 0] > 0
        busy = np.flatnonzero(reads | remembers[graph.heads] | remembers[graph.children].any(axis=1))
        found, starts, kinds = [], [], self._null.kinds
        columns = busy.tolist(), graph.heads[busy].tolist(), *graph.children[busy].T.tolist()
        for edge, head, node, left, right in zip(*columns, strict=True):
            reading, writes = expansion.readings.get(node), expansion.rules[edge].emits
            if reading is None:
                writes = tuple(p for p in writes if p in remembered[left] or p in remembered[right])
            variables = remembered[head] + writes
            strides = dict(zip(reading.positions, reading.strides, strict=True)) if reading else {}
            shape = (
                tuple(map(kinds.__getitem__, variables)),
                len(remembered[head]),
                reading and reading.table,
                tuple(map(strides.get, variables, itertools.repeat(0))),
                tuple(map(variables.index, remembered[left])),
                tuple(map(variables.index, remembered[right])),
            )
            found.append(shapes.setdefault(shape, len(shapes)))
            starts.append(len(written))
            written += writes
        shape_of[busy], cursors[busy], self._written = found, starts, np.array(written, np.int64)
        return [_Shape(*shape) for shape in shapes], shape_of, cursors

    def _fixed(self, shape: _Shape) -> dict[int, int]:
        """The variables that are remembered or handed on, each with its number of values."""
        fixed = {*range(shape.remembered), *shape.left, *shape.right}
        return {variable: len(self._null.alphabets[shape.kinds[variable]]) for variable in sorted(fixed)}

    def _combinations(self, shape: _Shape) -> int:
        return math.prod(self._fixed(shape).values())

    def _variants(self, shape: _Shape) -> Iterator[tuple[int, int, int, Any]]:
        """For each value of the fixed variables: the copies of the head and its children, and the first choice."""
        sizes, known = self._fixed(shape), range(shape.remembered)
        for values in itertools.product(*map(range, sizes.values())):
            codes, copies, tail = dict(zip(sizes, values, strict=True)), [0, 0, 0], 0
            for place, variables in enumerate((known, shape.left, shape.right)):
                for variable in variables:
                    copies[place] = copies[place] * sizes[variable] + codes[variable]
            for variable in reversed(range(shape.remembered, len(shape.kinds))):
                link = shape.kinds[variable], shape.strides[variable], codes.get(variable), tail
                tail = self._links.setdefault(link, len(self._links) + 1)
            cell = sum(shape.strides[v] * self._digit(shape.table, shape.kinds[v], codes[v]) for v in known)
            yield copies[0], copies[1], copies[2], (shape.table, cell, tail) if shape.table or tail else None

    def _digit(self, table: Table | None, kind: int, code: int) -> int:
        return int(self._null.alphabets[kind][code]) if table and table.adds else code

    def _expand_choices(self, starts: list[Any]) -> tuple[Graph, list[Any], dict[Any, int]]:
        """A state is a table, the cell so far, and a linked list of the symbols still to choose.

        An edge's label is its term, the ln chance of its symbol, and its action.
        """
        links, zero = list(self._links), self._expansion.zero
        last_cells = {t: max(np.flatnonzero(np.isfinite(t.cells)), default=-1) for t in self._expansion.tables}

        def steps(state: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
            if state == "all":
                yield from (((zero, 0.0, _NO_ACTION), (start,)) for start in starts)
                return
            table, cell, tail = state
            if not tail:
                if not table or math.isfinite(table.cells[cell]):
                    yield (table.first + cell if table else zero, 0.0, _NO_ACTION), ()
                return
            kind, stride, fixed, rest = links[tail - 1]
            for code, chance in enumerate(self._null.chances[kind]):
                reached = cell + stride * self._digit(table, kind, code)
                if chance and fixed in (None, code) and (not table or reached <= last_cells[table]):
                    yield (zero, math.log(chance), code), ((table, reached, rest),)

        return expand("all", steps)

    def _copy_edges(
        self, variants: list[list[Any]], shape_of: np.ndarray, first_node: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """For each copy, in order of its head: the edge that it is a copy of, its head and its children."""
        graph, null, what = self._expansion.graph, self._null, "copies of rules and states, for remembered symbols"
        sizes = [math.prod(len(null.alphabets[null.kinds[p]]) for p in each) for each in self._expansion.remembered]
        counts = np.array([*map(len, variants), 0])
        per_edge = counts[shape_of]
        check_limit(max(sum(sizes), per_edge.sum()), MAX_COPIES, what)
        firsts = first_node - 1 + np.cumsum([0, *sizes])
        firsts[0] = 0
        source = np.repeat(np.arange(graph.edges), per_edge)
        places = (np.cumsum(counts) - counts)[shape_of] - (np.cumsum(per_edge) - per_edge)
        rows = np.array([v for each in variants for v in each], np.int64).reshape(-1, 4)
        rows = rows[places[source] + np.arange(len(source))]
        heads = firsts[graph.heads[source]] + rows[:, 0]
        children = np.column_stack([rows[:, 3], firsts[graph.children[source, 1:]] + rows[:, 1:3]])
        order = np.argsort(heads, kind="stable")
        return source[order], heads[order], children[order], int(firsts[-1])
