"""A user's rules, expanded once into a hypergraph and checked."""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqodds.boltzmann.models.recurrence.emissions import Emissions, Reading
from seqodds.boltzmann.models.recurrence.graph import DEAD, expand
from seqodds.boltzmann.models.recurrence.null import Null
from seqodds.boltzmann.models.recurrence.rules import MAX_SCORE, ModelError, Rule, check_limit, checked_score, describe

MAX_SOLUTION = 2_000_000  # rules
MAX_MENTIONS = 20_000_000  # of positions, over all rules
MAX_REMEMBERED = 16

Rules = Callable[[Any], Iterable[Rule]]
_READ = Rule()


@dataclass(frozen=True)
class _Rest:
    """The states of a rule after its first, when there are more than two."""

    states: tuple[Hashable, ...]


class Expansion:
    """An edge's children are its rule's reading, which is a node with one childless edge, then its next states."""

    def __init__(self, rules: Rules, start: Hashable, null: Null) -> None:
        if start is None or not isinstance(start, Hashable):
            raise ModelError(f"the start must be a hashable state other than None, not {describe(start)}")
        self.null, self._rules, self._emissions, self._mentions = null, rules, Emissions(null), 0
        whole, labels, numbers = expand(start, self._steps)
        if numbers[start] == DEAD:
            raise ModelError(f"the recurrence has no solution: nothing leads from {describe(start)} to a final rule")
        edges = whole.usable(np.ones(whole.edges, bool))
        self.graph = graph = whole.only(edges)
        self.rules: list[Rule] = [labels[edge] for edge in edges.tolist()]
        states = {node: state for state, node in numbers.items()}
        self._states = [None, *(states[node] for node in whole.heads[edges[graph.first[1:-1]]].tolist())]
        self.readings = {node: state for node, state in enumerate(self._states) if type(state) is Reading}
        check_limit(graph.longest, MAX_SOLUTION, "rules in one solution")
        self._check_emitted_once()
        self.remembered = self._find_remembered()
        self.marks, self.mark = _numbered([rule.mark for rule in self.rules])

        # A score is one of the `terms`: a constant, which a branching rule has to itself, or the cell of a table.
        scores = np.array([0.0, *(rule.score for rule in self.rules)], float)
        constants, term = np.unique(scores, return_inverse=True)
        self.constants, self.zero = len(constants), int(term[0])
        self.term = term[1:] + self.constants * (graph.children[:, 2] > 0)
        self.terms = np.concatenate([constants, constants, self._emissions.complete(2 * self.constants)])
        self.tables = self._emissions.tables
        self._lay_out_readings()

    @cached_property
    def gains(self) -> float:
        """No solution's positive scores add up to more, whatever the input. This bounds what can cancel in a sum."""
        ceilings = np.maximum(self.terms, 0)
        for table in self.tables:
            ceilings[table.first] = ceilings[table.first : table.first + len(table.cells)].max()
        return self.graph.best(ceilings[self.term])[0]

    def digits(self, codes: np.ndarray) -> np.ndarray:
        """(..., length) codes -> (..., rows): the codes, followed by the symbols themselves if some table adds them."""
        if any(table.adds for table in self.tables):
            return np.concatenate([codes, self.null.addends(codes)], axis=-1)
        return codes

    def scores(self, codes: np.ndarray) -> np.ndarray:
        """Of each edge, for one input."""
        sums = np.concatenate([[0], np.cumsum(self.digits(codes)[self.axes[:, 0]] * self.axes[:, 1])])
        return self.terms[self.term + np.diff(sums[self.first_axis])[self.graph.heads]]

    def _steps(self, state: Any) -> Iterator[tuple[Rule, tuple[Hashable, ...]]]:
        if type(state) is Reading:
            yield _READ, ()
            return
        rules = [Rule(*state.states)] if type(state) is _Rest else self._rules(state)
        if not hasattr(rules, "__iter__"):
            raise ModelError(f"the rules of {describe(state)} must be yielded or listed, not {describe(rules)}")
        for rule in rules:
            if not isinstance(rule, Rule):
                raise ModelError(f"the rules of {describe(state)} include {describe(rule)}, which is not a Rule")
            score, then, reading = rule.score, rule.then, None
            is_usual = (type(score) is float or type(score) is int) and -MAX_SCORE <= score <= MAX_SCORE
            if not is_usual and checked_score(score, f"a rule of {describe(state)}") == -math.inf:
                continue
            if rule.emits or rule.reads or rule.emission is not None:
                reading = self._reading(state, rule)
            if None in then:
                raise ModelError(f"a rule of {describe(state)} leads to None; a final rule names no state: Rule()")
            yield rule, (reading, *then) if len(then) <= 2 else (reading, then[0], _Rest(then[1:]))

    def _reading(self, state: Any, rule: Rule) -> Reading | None:
        positions = rule.reads + rule.emits
        self._mentions += len(positions)
        try:
            fits = min(map(operator.index, positions)) >= 0 and max(positions) < self.null.length
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise ModelError(
                f"a rule of {describe(state)} names the positions {describe(positions)}; it needs whole numbers from "
                f"0 to {self.null.length - 1}"
            )
        if len(positions) > 1 and len(set(positions)) < len(positions):
            raise ModelError(f"a rule of {describe(state)} names a position twice: {describe(positions)}")
        check_limit(self._mentions, MAX_MENTIONS, "positions named, over all rules")
        if rule.emission is None:
            if rule.reads:
                raise ModelError(f"a rule of {describe(state)} reads symbols, but has no emission to score them")
            return None
        if not isinstance(rule.emission, Hashable):
            raise ModelError(f"an emission is a function of symbols, or a Total, not {describe(rule.emission)}")
        return self._emissions.reading(rule.emission, positions)

    def _check_emitted_once(self) -> None:
        edges = np.repeat(np.arange(self.graph.edges), [len(rule.emits) for rule in self.rules])
        positions = np.fromiter(itertools.chain.from_iterable(rule.emits for rule in self.rules), np.int64)
        if found := self.graph.repeated(edges, positions):
            state = describe(self._states[self.graph.heads[found[0]]])
            raise ModelError(f"position {found[1]} can be emitted twice in a solution of {state}; let one rule read it")

    def _find_remembered(self) -> list[tuple[int, ...]]:
        """For each node, the positions that it or the nodes below it read, and that a rule above must have emitted."""
        remembered: list[tuple[int, ...]] = [()] * self.graph.nodes
        if not any(rule.reads for rule in self.rules):
            return remembered
        lefts, rights = self.graph.children[:, 1:].T.tolist()
        for rule, head, left, right in zip(self.rules, self.graph.heads.tolist(), lefts, rights, strict=True):
            if wanted := rule.reads + remembered[left] + remembered[right]:
                remembered[head] = tuple(sorted(set(wanted).difference(rule.emits).union(remembered[head])))
                if len(remembered[head]) > MAX_REMEMBERED:
                    raise ModelError(
                        f"from {describe(self._states[head])} on, more than {MAX_REMEMBERED} positions are read that "
                        "are not emitted there; the first rule to use a position must emit it"
                    )
        if remembered[-1]:
            raise ModelError(f"position {remembered[-1][0]} can be read by a rule with no rule above it that emits it")
        return remembered

    def _lay_out_readings(self) -> None:
        nodes, readings = list(self.readings), self.readings.values()
        counts = np.zeros(self.graph.nodes + 1, np.int64)
        counts[1:][nodes] = [len(reading.positions) for reading in readings]
        self.first_axis = np.cumsum(counts)
        rows = [int(p) + self.null.length * each.table.adds for each in readings for p in each.positions]
        self.axes = np.array([rows, [stride for each in readings for stride in each.strides]], np.int64).T
        self.term[self.graph.first[nodes]] = [reading.table.first for reading in readings]


def _numbered(marks: list[Hashable]) -> tuple[list[Any], np.ndarray]:
    """The distinct marks, and the place of each edge's among them, or −1."""
    places: dict[Hashable, int] = {None: -1}
    try:
        numbers = np.array([places.setdefault(mark, len(places) - 1) for mark in marks])
    except TypeError as error:
        raise ModelError(f"a mark must be hashable, such as a tuple ({error})") from None
    return list(places)[1:], numbers
