"""Fit a proposal to the inputs that reach a threshold, by the cross-entropy method on pilot samples.

Pilot samples never enter an estimate, so tuning cannot bias it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.significance.protocol import Inputs, Model, Proposal
from seqodds.boltzmann.significance.sampling import Batch, Focus, draw_batch, log_ratios

_PILOT = 256
_MOST_ROUNDS = 14
_NUDGE = 4e-4  # for derivatives by finite differences


@dataclass(frozen=True)
class Tuned:
    parameters: np.ndarray
    proposal: Proposal
    focus: Focus | None
    kept_share: float
    seconds: float  # nominal


def chernoff(model: Model, threshold: float, free: np.ndarray, coldest: float = math.inf) -> tuple[float, float]:
    """The θ at which planted paths score the threshold on average, and ln Z − θ × threshold there."""

    def objective(log_theta: float) -> float:
        theta = math.exp(log_theta)
        value = model.tilt(np.array([theta, *free])).log_total - theta * threshold
        return value if math.isfinite(value) else math.inf

    guess = math.log(min(model.inverse_temperature, coldest))
    log_theta, value = _least(objective, guess, guess - 9, min(guess + 9, math.log(coldest)))
    return math.exp(log_theta), value


def log_bound(model: Model, threshold: float) -> float:
    """A proven upper bound on ln p, by Markov's inequality on F."""
    if model.coldest_bound <= 0:
        return 0.0
    return min(chernoff(model, threshold, np.zeros(model.free_parameters), model.coldest_bound)[1], 0.0)


def _least(function: Callable[[float], float], start: float, low: float, high: float) -> tuple[float, float]:
    """The minimum of a function with one valley, to within about 0.05 in its value."""
    step, here, value = 0.4, start, function(start)
    sides: dict[float, float] = {}
    for _ in range(60):
        for side in (max(here - step, low), min(here + step, high)):
            if side not in sides:
                sides[side] = function(side)
            if sides[side] < value - 0.01 or value == math.inf:
                sides[here], here, value = value, side, sides[side]
                break
        else:
            if max(sides[max(here - step, low)], sides[min(here + step, high)]) < value + 0.2:
                break
            step /= 3
    return here, value


def tune(model: Model, low: float, high: float, rng: np.random.Generator, seconds: float) -> Tuned:
    """A proposal for thresholds from `low` to `high`, found in about `seconds` at most."""
    free = model.first_tilts(low)
    parameters = np.array([chernoff(model, (low + high) / 2, free)[0], *free])
    proposal, spent, settled = model.tilt(parameters), 0.0, False
    focus, share = None, 1.0
    for round_number in range(_MOST_ROUNDS):
        affordable = seconds / 4 / (proposal.cost * (len(parameters) + 2))
        count = int(np.clip(affordable, 64, _PILOT))
        batch = draw_batch(model, proposal, focus, math.ceil(count / share), rng)
        if len(batch.scores) < 16:
            focus, share = None, 1.0
            continue
        spent += proposal.cost * len(batch.scores) * (len(parameters) + 2)
        ratios = log_ratios(proposal, batch.inputs)
        level = min(low, float(np.sort(batch.scores)[-max(len(batch.scores) // 10, 8)]))
        # Each threshold of the range counts alike, so the tilt within the range is undone.
        log_weights = parameters[0] * np.clip(batch.scores - low, 0, high - low) - ratios - batch.log_chances
        weights = _tempered(np.where(batch.scores >= level, log_weights, -np.inf))
        parameters, proposal, gain = _improve(model, parameters, proposal, batch, ratios, weights)
        if batch.planted is not None:
            focus, share = _focus(proposal, parameters[0], batch, weights, low, high, rng)
        if (settled or spent > seconds) and level == low and round_number:
            break
        settled = level == low and gain < 0.3
    return Tuned(parameters, proposal, focus, share, spent)


def _tempered(log_weights: np.ndarray) -> np.ndarray:
    """Normalised weights, flattened until a few samples no longer dominate."""
    log_weights = log_weights - log_weights.max()
    wanted = min(np.isfinite(log_weights).sum() / 2, 16)
    while True:
        weights = np.exp(log_weights)
        if weights.sum() ** 2 >= wanted * (weights @ weights):
            return weights / weights.sum()
        log_weights = log_weights * 0.8


def _improve(
    model: Model, parameters: np.ndarray, proposal: Proposal, batch: Batch, ratios: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Proposal, float]:
    """One step of Fisher scoring on the weighted log likelihood, and what it gained."""
    scales = np.array([parameters[0], *np.ones(len(parameters) - 1)])
    nudged = [model.tilt(parameters + nudge) for nudge in np.diag(scales * _NUDGE)]
    slopes = np.array([(log_ratios(other, batch.inputs) - ratios) / _NUDGE for other in nudged])
    slopes[~np.isfinite(slopes)] = 0
    shares = np.exp(-batch.log_chances)
    information = (slopes * (shares / shares.sum())) @ slopes.T
    # The ridge holds still what the pilot says nothing about.
    step = np.linalg.solve(information + 0.1 * np.eye(len(scales)), slopes @ weights)
    step /= max(1, 2 * abs(step[0]), np.abs(step).max() / 2)
    chosen = np.flatnonzero(weights > 1e-3 * weights.max())
    inputs: Inputs = batch.inputs[chosen]
    best = parameters, proposal, 0.0
    for length in (1, 1 / 2, 1 / 4, 1 / 16, 1 / 64):
        trial = parameters + length * step * scales
        candidate = model.tilt(trial)
        if math.isfinite(candidate.log_total):
            gain = float(weights[chosen] @ (log_ratios(candidate, inputs) - ratios[chosen]))
            if gain > best[2]:
                best = trial, candidate, gain
            if best[2] > 0 and (gain < best[2] or gain > 0.4 * length * (step @ slopes @ weights)):
                break
    return best


def _focus(
    proposal: Proposal,
    theta: float,
    batch: Batch,
    weights: np.ndarray,
    low: float,
    high: float,
    rng: np.random.Generator,
) -> tuple[Focus | None, float]:
    """Keep the planted scores that carried the pilot's weight, and say what share of draws that keeps."""
    assert batch.planted is not None
    order = np.argsort(batch.planted - batch.scores)
    shortfall = (batch.planted - batch.scores)[order][np.searchsorted(np.cumsum(weights[order]), 0.2)]
    floor = max(0.04, min(proposal.planting_cost / proposal.cost / 4, 1))
    focus = Focus(low + shortfall, high + 0.5 / theta, theta, floor)
    planted = proposal.draw(_PILOT, rng)[1]
    assert planted is not None
    return focus, max(float(np.exp(focus.log_chance(planted)).mean()), 0.01)
