"""Draw and score many sequences of one length, one in each vector lane."""

import math

import numpy as np

from seqodds.boltzmann.models.hmm.kernels import Graph
from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import pick
from seqodds.kernels.simd import Vec, any_lane, join, load, maximum, minimum, splat, store, transpose, where

LANES = 8
FAINTEST = 1e-100  # a weight or scaled value below this might underflow in the next step


@kernel
def draw_chain(alias: np.ndarray, length: int, seeds: np.ndarray) -> np.ndarray:
    """(sequences, length) codes. `alias` has a row for each letter before, and a last one for the first letter."""
    out = np.empty((len(seeds), length), np.uint8)
    before = np.full(len(seeds), len(alias) - 1, np.uint64)
    for place in range(length):
        for row in range(len(seeds)):
            out[row, place] = before[row] = pick(alias[before[row]], alias.shape[1], seeds[row], place)
    return out


@kernel
def emit(alias: np.ndarray, paths: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(sequences, length) codes for (length, sequences) states. `alias` has a row for each state."""
    out = np.empty((len(seeds), len(paths)), np.uint8)
    for place in range(len(paths)):
        for row in range(len(seeds)):
            out[row, place] = pick(alias[paths[place, row]], alias.shape[1], seeds[row], place)
    return out


@kernel
def chain_sums(table: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Σ table[letter before, letter] along each row, with the last row of `table` for the first letter."""
    sums = np.zeros(len(inputs))
    for row in range(len(inputs)):
        before, total = np.uint8(len(table) - 1), 0.0
        for code in inputs[row]:
            total, before = total + table[before, code], code
        sums[row] = total
    return sums


@kernel(inline=True)
def _two_rows(emissions: np.ndarray, codes: np.ndarray, lane: int, state: int) -> Vec:
    return join(load(emissions, (codes[lane], state), LANES), load(emissions, (codes[lane + 1], state), LANES))


@kernel(inline=True)
def _look_up(
    emissions: np.ndarray, inputs: np.ndarray, base: int, place: int, codes: np.ndarray, out: np.ndarray
) -> None:
    """out[state, lane] = emissions[the lane's letter, state], by transposing squares. The states fill whole vectors."""
    for lane in range(LANES):
        codes[lane] = inputs[min(base + lane, len(inputs) - 1), place]
    for state in range(0, len(out), LANES):
        upper = join(_two_rows(emissions, codes, 0, state), _two_rows(emissions, codes, 2, state))
        lower = join(_two_rows(emissions, codes, 4, state), _two_rows(emissions, codes, 6, state))
        store(out, state, transpose(join(upper, lower)))


@kernel
def best_scores(graph: Graph, log_emissions: np.ndarray, start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm. `start` is each node's value before any letter. The result is padded to whole vectors."""
    nodes, out = len(start), np.empty(len(inputs) + LANES)
    values, emitted = np.empty((2, nodes, LANES)), np.empty((log_emissions.shape[1], LANES))
    codes = np.empty(LANES, np.uint8)
    for base in range(0, len(inputs), LANES):
        for node in range(nodes):
            store(values, (0, node), splat(start[node], np.float64, LANES))
        for place in range(inputs.shape[1]):
            _look_up(log_emissions, inputs, base, place, codes, emitted)
            now = (place + 1) % 2
            for node in range(nodes):
                best, then = splat(-math.inf, np.float64, LANES), 1 - now if node < graph.emitting else now
                for edge in range(graph.first[node], graph.first[node + 1]):
                    best = maximum(load(values, (then, graph.sources[edge]), LANES) + graph.log_weights[edge], best)
                store(values, (now, node), best + load(emitted, node, LANES) if node < graph.emitting else best)
        best = splat(-math.inf, np.float64, LANES)
        for node in range(nodes):
            best = maximum(load(values, (inputs.shape[1] % 2, node), LANES) + graph.log_final[node], best)
        store(out, base, best)
    return out


@kernel
def summed_scores(graph: Graph, emissions: np.ndarray, start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The Forward algorithm, on plain weights scaled at each letter. NaN where a state might have been lost."""
    nodes, out, final = len(start), np.zeros(len(inputs) + LANES), np.exp(graph.log_final)
    values, emitted, held = np.empty((2, nodes, LANES)), np.empty((emissions.shape[1], LANES)), np.empty(LANES)
    codes = np.empty(LANES, np.uint8)
    for base in range(0, len(inputs), LANES):
        for node in range(nodes):
            store(values, (0, node), splat(start[node], np.float64, LANES))
        shrink = scale = least = splat(1, np.float64, LANES)
        for place in range(inputs.shape[1]):
            _look_up(emissions, inputs, base, place, codes, emitted)
            now, total = (place + 1) % 2, splat(0, np.float64, LANES)
            for node in range(nodes):
                value, then = splat(0, np.float64, LANES), 1 - now if node < graph.emitting else now
                for edge in range(graph.first[node], graph.first[node + 1]):
                    value += load(values, (then, graph.sources[edge]), LANES) * graph.weights[edge]
                if node < graph.emitting:
                    value *= load(emitted, node, LANES) * shrink
                    total += value
                least = minimum(where(value > 0, value, 1), least)
                store(values, (now, node), value)
            total = where(total > 0, total, 1)
            shrink, scale = 1 / total, scale * total
            if any_lane((scale < FAINTEST) | (scale > 1 / FAINTEST)):
                store(held, 0, scale)
                for lane in range(LANES):
                    out[base + lane] += math.log(held[lane])
                scale = splat(1, np.float64, LANES)
        total = splat(0, np.float64, LANES)
        for node in range(nodes):
            total += load(values, (inputs.shape[1] % 2, node), LANES) * final[node]
        store(held, 0, where(least < FAINTEST, math.nan, total * shrink * scale))
        for lane in range(LANES):
            out[base + lane] += math.log(held[lane])
    return out
