"""Passes over a hypergraph for one set of weights. `first` and `children` are those of `graph.Graph`."""

import math

import numpy as np

from seqodds.kernels.jit import kernel

_WALKERS = 16


@kernel
def inside(first: np.ndarray, children: np.ndarray, scores: np.ndarray, summing: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each node's best score, or if `summing` ln Σ exp(score); and each edge's share of its node."""
    values, shares = np.empty(len(first) - 1), np.empty(len(children))
    values[0] = 0.0
    for node in range(1, len(values)):
        top, total = -math.inf, 0.0
        for edge in range(first[node], first[node + 1]):
            shares[edge] = scores[edge] + values[children[edge, 0]] + values[children[edge, 1]]
            shares[edge] += values[children[edge, 2]]
            top = shares[edge] if shares[edge] > top else top
        for edge in range(first[node], first[node + 1]):
            if shares[edge] == -math.inf:
                shares[edge] = 0.0
            elif shares[edge] == top:
                shares[edge] = 1.0 if summing or total == 0 else 0.0
            else:
                shares[edge] = math.exp(shares[edge] - top) if summing else 0.0
            total += shares[edge]
        if total > 1:
            top += math.log(total)
            for edge in range(first[node], first[node + 1]):
                shares[edge] /= total
        values[node] = top
    return values, shares


@kernel
def outside(first: np.ndarray, children: np.ndarray, shares: np.ndarray) -> np.ndarray:
    visits, uses = np.zeros(len(first) - 1), np.zeros(len(children))
    visits[-1] = 1.0
    for node in range(len(visits) - 1, 0, -1):
        for edge in range(first[node], first[node + 1]):
            if shares[edge] > 0:
                uses[edge] = visits[node] * shares[edge]
                for place in range(3):
                    visits[children[edge, place]] += uses[edge]
    return uses


@kernel
def accumulate(first: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Running sums within each node, which reach exactly 1 at its last possible edge."""
    cumulative = np.empty(len(shares))
    for node in range(1, len(first) - 1):
        total = 0.0
        for edge in range(first[node], first[node + 1]):
            total += shares[edge]
            cumulative[edge] = total
        for edge in range(first[node], first[node + 1]):
            cumulative[edge] /= total
    return cumulative


@kernel
def walk(
    first: np.ndarray, children: np.ndarray, cumulative: np.ndarray, longest: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Several walkers take turns, so that each one's wait for memory overlaps with the others' work."""
    edges, lengths = np.empty((count, longest), np.uint32), np.zeros(count, np.uint32)
    waiting, depths = np.empty((longest + 1, _WALKERS), np.uint32), np.empty(_WALKERS, np.uint32)
    for base in range(0, count, _WALKERS):
        walkers = unfinished = _WALKERS if base + _WALKERS < count else count - base
        for walker in range(walkers):
            waiting[0, walker], depths[walker] = len(first) - 2, 1
        step = 0
        while unfinished:
            for walker in range(walkers):
                if not depths[walker]:
                    continue
                depth = np.uint32(depths[walker] - 1)
                node = waiting[depth, walker]
                edge, choices = first[node], np.uint32(first[node + 1] - first[node])
                uniform = rng.random() if choices > 1 else 0.0
                while choices > 1:
                    half = np.uint32(choices >> 1)
                    edge = np.uint32(edge + half * np.uint32(cumulative[np.uint32(edge + half - 1)] <= uniform))
                    choices = np.uint32(choices - half)
                edges[base + walker, step] = edge
                for place in (2, 1, 0):
                    waiting[depth, walker] = children[edge, place]
                    depth = np.uint32(depth + np.uint32(children[edge, place] > 0))
                depths[walker] = depth
                if not depth:
                    lengths[base + walker], unfinished = step + 1, unfinished - 1
            step += 1
    return edges, lengths


@kernel
def write_symbols(
    edges: np.ndarray, lengths: np.ndarray, actions: np.ndarray, positions: np.ndarray, out: np.ndarray
) -> None:
    """Write the symbols of planted solutions into the rows of `out`.

    An edge's action is a code to write at the next of `positions`; or −1 for none; or −2 − k, to go to `positions[k]`.
    """
    for sample in range(len(lengths)):
        cursor = 0
        for step in range(lengths[sample]):
            action = actions[edges[sample, step]]
            if action >= 0:
                out[sample, positions[cursor]] = action
                cursor += 1
            elif action < -1:
                cursor = -2 - action


@kernel
def draw_codes(steps: np.ndarray, kinds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`steps` is (kinds, codes − 1): cumulative chances."""
    codes = np.empty((count, len(kinds)), np.uint8)
    for sample in range(count):
        for position in range(len(kinds)):
            uniform, code = rng.random(), 0
            for step in range(steps.shape[1]):
                code += uniform >= steps[kinds[position], step]
            codes[sample, position] = code
    return codes


@kernel
def assign_slots(first: np.ndarray, children: np.ndarray) -> np.ndarray:
    nodes = len(first) - 1
    last_user, slots, free = np.zeros(nodes, np.uint32), np.zeros(nodes, np.uint32), np.zeros(nodes, np.uint32)
    for node in range(nodes):
        for edge in range(first[node], first[node + 1]):
            for place in range(3):
                last_user[children[edge, place]] = node
    last_user[0], freed, used = 0, 0, 1
    for node in range(1, nodes):
        if freed:
            freed -= 1
            slots[node] = free[freed]
        else:
            slots[node], used = used, used + 1
        for edge in range(first[node], first[node + 1]):
            for place in range(3):
                child = children[edge, place]
                if last_user[child] == node:
                    free[freed], last_user[child] = slots[child], 0
                    freed += 1
    return slots


@kernel
def find_repeat(
    heads: np.ndarray, children: np.ndarray, edges: np.ndarray, items: np.ndarray, nodes: int
) -> tuple[int, int]:
    """Track which of the ascending `items` can lie below each node, 64 at a time. A first child holds none."""
    own, below, last_branch = np.zeros(len(children), np.int64), np.zeros(nodes, np.int64), 0
    for edge in range(len(children)):
        if children[edge, 2]:
            last_branch = edge
    entry = 0
    while entry < len(items):
        base, low, high = items[entry], len(children), last_branch
        while entry < len(items) and items[entry] < base + 64:
            edge = edges[entry]
            own[edge] |= 1 << (items[entry] - base)
            low, high = edge if edge < low else low, edge if edge > high else high
            entry += 1
        for edge in range(low, high + 1):
            left, right = below[children[edge, 1]], below[children[edge, 2]]
            twice = own[edge] & (left | right) | left & right
            if twice:
                while not twice & 1:
                    twice, base = twice >> 1, base + 1
                return edge, base
            below[heads[edge]] |= own[edge] | left | right
        for edge in range(low, high + 1):
            own[edge] = below[heads[edge]] = 0
    return -1, -1
