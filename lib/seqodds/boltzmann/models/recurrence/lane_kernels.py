"""Passes over a hypergraph with one input, or one root of unity, in each vector lane."""

import math
from typing import NamedTuple

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import load, maximum, splat, store
from seqodds.kernels.wide import LANES, NEVER, fetch, normalised, plus, put, times

ROOTS = 16
_NEVER = int(NEVER)
_TINY = 1e-100  # keeps values from becoming subnormal, which is slow


class Program(NamedTuple):
    """A graph whose scores are `terms`: its constants, then the cells of its tables. All arrays are uint32."""

    first: np.ndarray
    slots: np.ndarray  # (nodes,)
    operands: np.ndarray  # (edges, 3): the slots of the children
    term: np.ndarray  # (edges,): for the one edge of a reading, the first cell of its table
    first_axis: np.ndarray  # (nodes + 1,): a node with axes is a reading
    axes: np.ndarray  # (axes, 2): a row of digits, and its stride


@kernel(inline=True)
def _find_cells(program: Program, node: int, digits: np.ndarray, cells: np.ndarray) -> None:
    found = splat(program.term[program.first[node]], np.uint32, LANES)
    for axis in range(program.first_axis[node], program.first_axis[node + 1]):
        found += load(digits, program.axes[axis, 0], LANES) * program.axes[axis, 1]
    store(cells, 0, found)


@kernel
def best_scores(program: Program, terms: np.ndarray, digits: np.ndarray, memory: np.ndarray, out: np.ndarray) -> None:
    """`digits` is (groups, rows, LANES), `memory` (slots, LANES) with row 0 zero, and `out` (groups, LANES)."""
    first, slots, operands, term, first_axis, _ = program
    cells = np.empty(LANES, np.uint32)
    for group in range(len(digits)):
        rows = digits[group]
        for node in range(1, len(slots)):
            if first_axis[node] < first_axis[node + 1]:
                _find_cells(program, node, rows, cells)
                for lane in range(LANES):
                    memory[slots[node], lane] = terms[cells[lane]]
                continue
            best = splat(-math.inf, np.float64, LANES)
            for edge in range(first[node], first[node + 1]):
                score = load(memory, operands[edge, 0], LANES) + terms[term[edge]]
                score += load(memory, operands[edge, 1], LANES) + load(memory, operands[edge, 2], LANES)
                best = maximum(score, best)
            store(memory, slots[node], best)
        store(out, group, load(memory, slots[-1], LANES))


@kernel
def summed_weights(
    program: Program, terms: np.ndarray, digits: np.ndarray, memory: np.ndarray, out: np.ndarray
) -> None:
    """The same for sums of products, in wide numbers: `terms` is (terms, 2), and each slot and group has two rows."""
    first, slots, operands, term, first_axis, _ = program
    cells, fractions = np.empty(LANES, np.uint32), terms.view(np.float64)
    for group in range(len(digits)):
        rows = digits[group]
        for node in range(1, len(slots)):
            row = np.uint64(2 * slots[node])
            if first_axis[node] < first_axis[node + 1]:
                _find_cells(program, node, rows, cells)
                for lane in range(LANES):
                    memory[row, lane] = terms[cells[lane], 0]
                    memory[row + np.uint64(1), lane] = terms[cells[lane], 1]
                continue
            total = splat(1, np.float64, LANES), splat(_NEVER, np.int64, LANES)
            for edge in range(first[node], first[node + 1]):
                weight = times(fetch(memory, 2 * operands[edge, 1], 0), fetch(memory, 2 * operands[edge, 2], 0))
                weight = times(weight, fetch(memory, 2 * operands[edge, 0], 0))
                total = plus(total, (weight[0] * fractions[term[edge], 0], weight[1] + terms[term[edge], 1]))[0]
            put(memory, 2 * slots[node], 0, normalised(total))
        put(out, 2 * group, 0, fetch(memory, 2 * slots[-1], 0))


@kernel
def transform(
    first: np.ndarray,
    slots: np.ndarray,
    operands: np.ndarray,
    shares: np.ndarray,
    steps: np.ndarray,
    powers: np.ndarray,
    memory: np.ndarray,
) -> None:
    """Leave in each node's slot the mean of ω^D over its solutions, where an edge's ω^Δ is `powers[steps[edge]]`.

    `powers` and `memory` are (..., 2, ROOTS): real parts, then imaginary ones.
    """
    for node in range(1, len(slots)):
        real, imaginary = splat(_TINY, np.float64, ROOTS), splat(_TINY, np.float64, ROOTS)
        for edge in range(first[node], first[node + 1]):
            x, y = load(powers, (steps[edge], 0), ROOTS), load(powers, (steps[edge], 1), ROOTS)
            for place in range(1, 3):
                slot = operands[edge, place]
                if slot > 0:
                    u, v = load(memory, (slot, 0), ROOTS), load(memory, (slot, 1), ROOTS)
                    x, y = x * u - y * v, x * v + y * u
            real += x * shares[edge]
            imaginary += y * shares[edge]
        store(memory, (slots[node], 0), real)
        store(memory, (slots[node], 1), imaginary)
