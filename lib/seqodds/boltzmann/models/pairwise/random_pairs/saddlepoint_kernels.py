"""The saddlepoint approximation of the number of alignments that reach a score.

With the letters summed out, a pair weighs M(θ), and alignments of all lengths have the generating function

    ends(x) ends(y) / (exp(−ψ) − 1),   ψ = ln [M(θ) x y (1 + gap(x)) (1 + gap(y))]

in x = exp(−u) and y = exp(−v), which mark the letters of the two sequences. The coefficient that is wanted lies at
the minimum of a convex function of (θ, u, v). Newton's method finds it in about five steps, if the number of pairs,
−1 / ψ, is carried as a variable of its own.
"""

import math

import numpy as np

from seqodds.kernels.jit import kernel

# The columns of a solution. RATE is u + v, and DISPERSION would be 1 if a pair's score were normal.
LOG_COUNT, THETA, PAIRS, GAPS, RATE, DIVERGENCE, SLIDING, DISPERSION = range(8)
SOLUTION = 8

# A longer gap has more rivals that score as well, so each of its letters takes this power of the discount for sliding.
# Where ends are charged, the lengths force long gaps, and only the first letter does. It only shortens the way
# for the correction that a run fits.
_LETTER_DISCOUNT = 0.35
_FIRST_FILL = 0.8  # of the shorter sequence, at most, is paired in the first guess
_MOST_STEPS, _CONVERGED = 40, 1e-3
_ERF_SCALE, _DENSITY_SCALE = 1 / math.sqrt(2), 1 / math.sqrt(2 * math.pi)


@kernel(inline=True)
def _pickands(drift: float) -> float:
    """E[largest / sum] of exp(W) along a two-sided normal walk with this drift, by Siegmund's approximation of ν."""
    half = math.sqrt(max(drift, 1e-6) / 2)
    below = 0.5 + 0.5 * math.erf(half * _ERF_SCALE)
    return 2 * half * (below - 0.5) / (half * below + _DENSITY_SCALE * math.exp(-half * half / 2))


@kernel(inner=True)
def _cumulants(chances: np.ndarray, values: np.ndarray, theta: float, odds: np.ndarray) -> tuple[float, float, float]:
    """ln M(θ) and its first two derivatives. `odds` gets exp(θ × value) / M(θ)."""
    total = first = second = 0.0
    for place in range(len(values)):
        odds[place] = math.exp(theta * (values[place] - values[-1]))
        weight = chances[place] * odds[place]
        total, first, second = total + weight, first + weight * values[place], second + weight * values[place] ** 2
    for place in range(len(values)):
        odds[place] /= total
    return math.log(total) + theta * values[-1], first / total, max(second / total - (first / total) ** 2, 1e-12)


@kernel(inner=True)
def _divergence(own: np.ndarray, other: np.ndarray, ranks: np.ndarray, odds: np.ndarray) -> float:
    """The relative entropy of one sequence's paired letters to its composition."""
    divergence = 0.0
    for a in range(len(own)):
        if own[a] > 0:
            ratio = 1e-300
            for b in range(len(other)):
                ratio += other[b] * odds[ranks[a, b]]
            divergence += own[a] * ratio * math.log(ratio)
    return divergence


@kernel
def solve_saddlepoints(
    frequencies: np.ndarray,
    lengths: np.ndarray,
    sides: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    ranks: np.ndarray,
    gap_costs: tuple[float, float],
    free: tuple[bool, bool],
    first_theta: float,
    solutions: np.ndarray,
) -> None:
    """Fill each row of `solutions` that converges. `sides` is (rows, 2): places in `frequencies` and `lengths`.

    A pair of letters a and b scores `values[ranks[0, a, b]]`, and `ranks[1]` is the transpose. `values` ascend.
    """
    opening, extend = gap_costs
    chances, odds = np.empty(len(values)), np.empty(len(values))
    point, gradient, slope, step, hessian = np.empty(3), np.empty(3), np.empty(3), np.empty(3), np.empty((3, 3))
    for row in range(len(sides)):
        query, target, score = frequencies[sides[row, 0]], frequencies[sides[row, 1]], thresholds[row]
        for place in range(len(values)):
            chances[place] = 0
        null_mean = 0.0
        for a in range(len(query)):
            for b in range(len(target) if query[a] > 0 else 0):
                chances[ranks[0, a, b]] += query[a] * target[b]
                null_mean += query[a] * target[b] * values[ranks[0, a, b]]
        shorter = min(lengths[sides[row, 0]], lengths[sides[row, 1]])
        point[0], pairs = first_theta, _FIRST_FILL * shorter
        if free[0] and free[1]:
            pairs = min(pairs, max(score / max(_cumulants(chances, values, first_theta, odds)[1], 1e-9), 2))
        for side in range(2):
            point[1 + side] = 2 / (lengths[sides[row, side]] - pairs) if free[side] else first_theta * extend + 0.01
        for _ in range(_MOST_STEPS):
            theta = point[0]
            psi, mean, variance = _cumulants(chances, values, theta, odds)
            # Only the best of a gap's placements is an optimal alignment, and only the best of an end's.
            sliding = _pickands(theta * (mean - null_mean))
            tail = -1 / math.expm1(-theta)  # the sum over scores from the threshold up
            log_count, gaps = math.log(tail) - theta * score, 0.0
            gradient[0], slope[0] = 1 - tail - score, mean
            hessian[0, 0], hessian[1, 2] = tail * (tail - 1) + pairs * variance, 0
            for side in range(2):
                length, rate, axis = lengths[sides[row, side]], point[1 + side], 1 + side
                # Where ends are charged every letter is paired or in a gap, so `extend` is taken out of the sum.
                kept, taken_out = (extend, 0.0) if free[side] else (0.0, extend)
                discount = _LETTER_DISCOUNT * math.log(sliding)
                gap_length = -1 / math.expm1(discount * free[side] - rate - theta * kept)
                gap_variance = gap_length * (gap_length - 1)
                gap_odds = sliding * math.exp(discount * (not free[side]) - theta * opening) * (gap_length - 1)
                gap_share, gap_score = gap_odds / (1 + gap_odds), -opening - kept * gap_length
                psi += math.log1p(gap_odds) - rate + theta * taken_out
                slope[0], slope[axis] = slope[0] + gap_share * gap_score + taken_out, -1 - gap_share * gap_length
                log_count += (rate - theta * taken_out) * length
                gradient[0], gradient[axis] = gradient[0] - taken_out * length, length
                count = (pairs + (not free[side])) * gap_share
                hessian[0, 0] += count * ((1 - gap_share) * gap_score**2 + gap_variance * kept**2)
                hessian[0, axis] = count * (gap_variance * kept - (1 - gap_share) * gap_score * gap_length)
                hessian[axis, axis] = count * ((1 - gap_share) * gap_length**2 + gap_variance)
                gaps += count
                if free[side]:
                    flank = -1 / math.expm1(-rate)
                    log_count += 2 * math.log(flank)
                    gradient[axis] -= 2 * (flank - 1)
                    hessian[axis, axis] += 2 * flank * (flank - 1)
                else:
                    log_count += math.log1p(gap_odds)
                    gradient[0] += gap_share * gap_score
                    gradient[axis] -= gap_share * gap_length
            for a in range(3):
                gradient[a] += pairs * (2 + pairs * psi) * slope[a]
                for b in range(a, 3):
                    hessian[a, b] += pairs**2 * slope[a] * slope[b]
            determinant = _newton_step(hessian, gradient, step)
            growth = 1 + pairs * (psi + slope[0] * step[0] + slope[1] * step[1] + slope[2] * step[2])  # of `pairs`
            if max(abs(step[0]) / theta, abs(step[1]) / point[1], abs(step[2]) / point[2], abs(growth)) < _CONVERGED:
                log_count += pairs * psi + 1 + math.log(pairs) - math.log(determinant * (2 * math.pi) ** 3) / 2
                log_count += 2 * math.log(_pickands(theta * mean)) if free[0] and free[1] else 0.0
                found = solutions[row]
                found[LOG_COUNT], found[THETA], found[PAIRS], found[GAPS] = log_count, theta, pairs, gaps
                found[RATE], found[SLIDING] = point[1] + point[2], sliding
                found[DISPERSION] = theta * variance / max(mean - null_mean, 1e-9)
                found[DIVERGENCE] = _divergence(query, target, ranks[0], odds) + _divergence(
                    target, query, ranks[1], odds
                )
                break
            # The step is shortened so that every variable stays positive.
            stride = 1 / max(
                1, 2 * abs(step[0]) / theta, -1.3 * growth, -1.1 * min(step[1] / point[1], step[2] / point[2])
            )
            pairs = min(pairs * (1 + min(stride * growth, 2)), shorter)
            for a in range(3):
                point[a] += stride * step[a]


@kernel(inline=True)
def _newton_step(hessian: np.ndarray, gradient: np.ndarray, step: np.ndarray) -> float:
    """Solve by LDLᵀ from the upper triangle, and return the determinant."""
    first = hessian[0, 0]
    l10, l20 = hessian[0, 1] / first, hessian[0, 2] / first
    second = hessian[1, 1] - l10 * hessian[0, 1]
    l21 = (hessian[1, 2] - l10 * hessian[0, 2]) / second
    third = hessian[2, 2] - l20 * hessian[0, 2] - l21 * l21 * second
    middle = l10 * gradient[0] - gradient[1]
    step[2] = (l20 * gradient[0] - gradient[2] - l21 * middle) / third
    step[1] = middle / second - l21 * step[2]
    step[0] = -gradient[0] / first - l10 * step[1] - l20 * step[2]
    return first * second * third
