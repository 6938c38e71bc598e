"""Passes along one sequence. Values are logarithms, so that no state is lost however far it falls behind.

Each step also gives every transition's share of the state that it enters. Read from the end, the shares are a Markov
chain, from which come the posteriors, the samples and the distribution of differences.
"""

import math
from typing import NamedTuple

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import uniform
from seqodds.kernels.simd import load, splat, store

ANGLES = 32
_FAINT = 1e-200  # a scaled sum below this is done again in logarithms
_NEGLIGIBLE = 1e-30  # of a share; it also keeps values from becoming subnormal, which is slow


class Graph(NamedTuple):
    """Nodes are the emitting states, the beginning, then the silent states, each after those that lead to it."""

    emitting: int  # how many; also the number of the beginning
    first: np.ndarray  # uint32 (nodes + 1,): the edges into node n are first[n] to first[n + 1]
    sources: np.ndarray  # uint32 (edges,)
    log_weights: np.ndarray
    weights: np.ndarray
    log_final: np.ndarray  # (nodes,): of ending there


@kernel(inner=True)
def _enter(graph: Graph, node: int, values: np.ndarray, shares: np.ndarray, best_only: bool) -> float:
    start, stop, top, best = graph.first[node], graph.first[node + 1], -math.inf, 0
    for edge in range(start, stop):
        shares[edge] = values[graph.sources[edge]] + graph.log_weights[edge]
        if shares[edge] > top:
            top, best = shares[edge], edge
    if best_only or top == -math.inf:
        for edge in range(start, stop):
            shares[edge] = top > -math.inf and edge == best
        return top
    total = 0.0
    for edge in range(start, stop):
        shares[edge] = math.exp(shares[edge] - top) if shares[edge] > -math.inf else 0.0
        total += shares[edge]
    for edge in range(start, stop):
        shares[edge] /= total
    return top + math.log(total)


@kernel(inner=True)
def _begin(graph: Graph, values: np.ndarray, shares: np.ndarray, best_only: bool) -> None:
    for node in range(len(values)):
        if node > graph.emitting:
            values[node] = _enter(graph, node, values, shares, best_only)
        else:
            values[node] = 0.0 if node == graph.emitting else -math.inf


@kernel(inner=True)
def _step(
    graph: Graph, log_emitted: np.ndarray, before: np.ndarray, work: np.ndarray, shares: np.ndarray, best_only: bool
) -> None:
    """Leave in `work[0]` each node's value after one more letter. A state that cannot emit it gets no shares."""
    after, scaled, top = work[0], work[1], -math.inf
    if not best_only:
        for value in before:
            top = value if value > top else top
        for node in range(len(before)):
            scaled[node] = math.exp(before[node] - top) if before[node] > -math.inf else 0.0
    for node in range(graph.emitting):
        start, stop, total = graph.first[node], graph.first[node + 1], 0.0
        after[node] = log_emitted[node]
        if after[node] == -math.inf:
            continue
        if stop - start == 1:
            after[node] += before[graph.sources[start]] + graph.log_weights[start]
            shares[start] = 1.0
            continue
        if not best_only:
            for edge in range(start, stop):
                shares[edge] = scaled[graph.sources[edge]] * graph.weights[edge]
                total += shares[edge]
        if _FAINT < total < math.inf:
            after[node] += top + math.log(total)
            inverse = 1 / total
            for edge in range(start, stop):
                shares[edge] *= inverse
        else:
            after[node] += _enter(graph, node, before, shares, best_only)
    after[graph.emitting] = -math.inf
    for node in range(graph.emitting + 1, len(after)):
        after[node] = _enter(graph, node, after, shares, best_only)


@kernel
def forward(graph: Graph, log_emissions: np.ndarray, codes: np.ndarray, best_only: bool, keep: bool) -> np.ndarray:
    """(length + 1, nodes): ln of the summed or best weight of reaching each node. Without `keep`, the last row alone.

    `log_emissions` is (codes, emitting states).
    """
    nodes = len(graph.log_final)
    table, work = np.empty((len(codes) * keep + 1, nodes)), np.empty((2, nodes))
    shares = np.empty(len(graph.sources))
    _begin(graph, table[0], shares, best_only)
    for place in range(len(codes)):
        _step(graph, log_emissions[codes[place]], table[place * keep], work, shares, best_only)
        for node in range(nodes):
            table[(place + 1) * keep, node] = work[0, node]
    return table


@kernel
def log_sums(graph: Graph, log_emissions: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """(sequences, nodes): the last row of `forward` for each row of `inputs`."""
    out = np.empty((len(inputs), len(graph.log_final)))
    for row in range(len(inputs)):
        for node, value in enumerate(forward(graph, log_emissions, inputs[row], False, False)[0]):
            out[row, node] = value
    return out


@kernel
def trace_back(
    graph: Graph,
    log_emissions: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    best_only: bool,
    last_nodes: np.ndarray,
    seeds: np.ndarray,
) -> np.ndarray:
    """(length, paths): the emitting states of paths drawn by their weight, or of the best one."""
    paths, nodes = np.empty((len(codes), len(seeds)), np.uint32), last_nodes.copy()
    work, shares, steps = np.empty((2, table.shape[1])), np.zeros(len(graph.sources)), table.shape[1]
    for place in range(len(codes) - 1, -1, -1):
        _step(graph, log_emissions[codes[place]], table[place], work, shares, best_only)
        for node in range(steps):
            for edge in range(graph.first[node] + 1, graph.first[node + 1]):
                shares[edge] = min(shares[edge] + shares[edge - 1], 2.0)
        for path in range(len(seeds)):
            node = nodes[path]
            while True:
                edge, last = graph.first[node], np.uint32(graph.first[node + 1] - 1)
                passed = 0
                if edge < last:
                    drawn = uniform(seeds[path], place * steps + node) * shares[last]
                    for other in range(edge, last):
                        passed += shares[other] < drawn
                left, node = node, graph.sources[np.uint32(edge + passed)]
                if left < graph.emitting:
                    break
            paths[place, path], nodes[path] = left, node
    return paths


@kernel
def label_posteriors(
    graph: Graph, log_emissions: np.ndarray, codes: np.ndarray, table: np.ndarray, ends: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(length, labels). `ends` is the probability of ending at each node, and `labels` each emitting state's."""
    nodes = table.shape[1]
    posteriors, work = np.zeros((len(codes), labels.max() + 1)), np.empty((2, nodes))
    shares, visits, earlier = np.empty(len(graph.sources)), ends.copy(), np.zeros(nodes)
    for place in range(len(codes) - 1, -1, -1):
        _step(graph, log_emissions[codes[place]], table[place], work, shares, False)
        for node in range(nodes - 1, -1, -1):
            if visits[node] > _FAINT:
                if node < graph.emitting:
                    posteriors[place, labels[node]] += visits[node]
                into = earlier if node < graph.emitting else visits
                for edge in range(graph.first[node], graph.first[node + 1]):
                    into[graph.sources[edge]] += visits[node] * shares[edge]
            visits[node] = 0.0
        visits, earlier = earlier, visits
    return posteriors


@kernel
def transform(
    graph: Graph,
    log_emissions: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    labels: np.ndarray,
    reference: np.ndarray,
    omega: np.ndarray,
) -> np.ndarray:
    """(nodes, 2, ANGLES): the mean of ω^D over the paths that end at each node, as real and imaginary parts.

    D counts the positions whose label is not that of `reference`. `omega` is (2, ANGLES).
    """
    nodes = table.shape[1]
    means, work, shares = np.zeros((2, nodes, 2, ANGLES)), np.empty((2, nodes)), np.empty(len(graph.sources))
    for node in range(nodes):
        store(means, (0, node, 0), splat(1, np.float64, ANGLES))
    for place in range(len(codes)):
        _step(graph, log_emissions[codes[place]], table[place], work, shares, False)
        now = (place + 1) % 2
        for node in range(nodes):
            if work[0, node] == -math.inf:
                continue
            real = imaginary = splat(_NEGLIGIBLE, np.float64, ANGLES)
            then = 1 - now if node < graph.emitting else now
            for edge in range(graph.first[node], graph.first[node + 1]):
                if shares[edge] > _NEGLIGIBLE:
                    real += load(means, (then, graph.sources[edge], 0), ANGLES) * shares[edge]
                    imaginary += load(means, (then, graph.sources[edge], 1), ANGLES) * shares[edge]
            if node < graph.emitting and labels[node] != reference[place]:
                cosine, sine = load(omega, 0, ANGLES), load(omega, 1, ANGLES)
                real, imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
            store(means, (now, node, 0), real)
            store(means, (now, node, 1), imaginary)
    return means[len(codes) % 2]
