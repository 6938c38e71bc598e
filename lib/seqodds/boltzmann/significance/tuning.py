"""Fit a proposal to the inputs that reach a threshold, by the cross-entropy method on pilot samples.

Pilot samples never enter an estimate, so tuning cannot bias it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.significance.protocol import Inputs, Model, OutOfRangeError, Proposal
from seqodds.boltzmann.significance.sampling import Batch, Roulette, draw_batch, log_ratios, weigh

# These change only the variance of an estimate, and its cost.
_PILOT = 256  # draws in a round
_TYPICAL = 48  # draws from which the proposal's Fisher information is estimated
_MOST_ROUNDS = 20
_ELITE_SHARE, _FEWEST_ELITE = 16, 12  # one pilot sample in this many is aimed at, but no fewer than that
_SMALL_GAIN, _CONVERGED_GAIN = 0.5, 0.3  # in mean log likelihood: the pilot then grows, or tuning stops
_TEMPERING, _TEMPERED_EFFECTIVE = 0.85, 16  # uneven weights are raised to this power until they are worth so many
_RIDGE = 0.1  # holds still what the pilot says nothing about
_FORECAST_SPREADS, _LEAST_CHANCE = 0.8, 0.04  # the roulette's safe zone, and its chance of keeping a draw far below
_ENOUGH_EFFECTIVE = 24  # pilot samples, to trust the last step
_DIFFERENCE_STEP = 4e-4  # for derivatives by finite differences


@dataclass(frozen=True)
class Tuned:
    parameters: np.ndarray
    proposal: Proposal
    roulette: Roulette | None
    kept_share: float
    seconds: float = 0.0  # nominal, spent on finding it


def chernoff(model: Model, threshold: float, free: np.ndarray, coldest: float = math.inf) -> tuple[float, float]:
    """The θ at which planted paths score the threshold on average, and ln Z − θ × threshold there."""

    def objective(log_theta: float) -> float:
        theta = math.exp(log_theta)
        value = model.tilt(np.array([theta, *free])).log_total - theta * threshold
        return value if math.isfinite(value) else math.inf

    guess = math.log(min(model.inverse_temperature, coldest))
    log_theta, value = _minimise(objective, guess, guess - 9, min(guess + 9, math.log(coldest)))
    return math.exp(log_theta), value


def log_bound(model: Model, threshold: float) -> float:
    """A proven upper bound on ln p, by Markov's inequality on F."""
    if model.coldest_bound <= 0:
        return 0.0
    return min(chernoff(model, threshold, np.zeros(model.free_parameters), model.coldest_bound)[1], 0.0)


def _minimise(function: Callable[[float], float], start: float, low: float, high: float) -> tuple[float, float]:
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


def first_parameters(model: Model, threshold: float) -> np.ndarray:
    free = model.first_tilts(threshold)
    theta, value = chernoff(model, threshold, free)
    if value == math.inf:
        raise OutOfRangeError
    return np.array([theta, *free])


def tune(model: Model, low: float, high: float, rng: np.random.Generator, seconds: float) -> Tuned:
    """A proposal for thresholds from `low` to `high`, found in about `seconds` at most."""
    parameters = first_parameters(model, (low + high) / 2)
    tuned = Tuned(parameters, model.tilt(parameters), None, 1.0)
    if _PILOT * tuned.proposal.cost > max(5 * seconds, 3):
        raise OutOfRangeError
    count = smallest = int(np.clip(seconds / 16 / tuned.proposal.cost, 64, _PILOT))
    allowed = seconds
    for round_number in range(_MOST_ROUNDS):
        batch = draw_batch(model, tuned.proposal, tuned.roulette, math.ceil(count / tuned.kept_share), rng)
        seconds -= tuned.proposal.cost * (len(batch.scores) + smallest * len(parameters))
        # Until enough samples reach the threshold, aim at the best of them.
        level = min(
            low, np.sort(batch.scores)[-max(len(batch.scores) // _ELITE_SHARE, _FEWEST_ELITE) :].min(initial=low)
        )
        held, log_weights = weigh(tuned.proposal, tuned.roulette, batch, level, rng)
        if len(held) < 8:
            tuned = replace(tuned, roulette=None, kept_share=1.0)
            continue
        # Each threshold of the range counts alike, so the fall of the weights within it is undone.
        log_weights += tuned.parameters[0] * np.clip(batch.scores[held] - low, 0, high - low)
        tuned, gain, effective = refit(model, tuned, batch, held, log_weights, smallest // 2, (low, high), rng)
        if level == low and gain < _SMALL_GAIN:
            if round_number and gain < _CONVERGED_GAIN and effective >= _ENOUGH_EFFECTIVE:
                break
            count = int(count * np.clip(1.5 * _ENOUGH_EFFECTIVE / effective, 1, 3))
        if seconds < tuned.proposal.cost * count and (level == low or round_number > 5):
            break
    return replace(tuned, seconds=allowed - seconds)


def refit(
    model: Model,
    tuned: Tuned,
    batch: Batch,
    held: np.ndarray,
    log_weights: np.ndarray,
    count: int,
    thresholds: tuple[float, float],
    rng: np.random.Generator,
    reach: float | None = None,
) -> tuple[Tuned, float, float]:
    """A step towards `count` of the held samples, what it gained, and how many samples they were all worth.

    Scores within about `reach` of the thresholds matter: one temperature, if it is not given.
    """
    weights, effective = _tempered(log_weights)
    places, repeats = np.unique(_resample(weights, count, rng), return_counts=True)
    parameters, proposal, gain = _fisher_step(model, tuned, batch.inputs[held[places]], repeats / repeats.sum(), rng)
    roulette = _fit_roulette(proposal, parameters[0] if reach is None else 2 / reach, batch, held, weights, *thresholds)
    return Tuned(parameters, proposal, roulette, _kept_share(proposal, roulette, rng)), gain, effective


def _tempered(log_weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Normalised weights, flattened until a few samples no longer dominate; and the effective number before that."""
    log_weights, sizes = log_weights - log_weights.max(), []
    while True:
        weights = np.exp(log_weights)
        sizes.append(weights.sum() ** 2 / (weights @ weights))
        if sizes[-1] >= min(len(weights) / 2, _TEMPERED_EFFECTIVE):
            return weights / weights.sum(), sizes[0]
        log_weights = log_weights * _TEMPERING


def _resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + rng.random()) / count)


def _fisher_step(
    model: Model, tuned: Tuned, inputs: Inputs, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Proposal, float]:
    """One step of Fisher scoring on the weighted log likelihood of `inputs`, and what it gained."""
    scales = np.array([tuned.parameters[0], *np.ones(len(tuned.parameters) - 1)])
    nudged = [model.tilt(tuned.parameters + nudge) for nudge in np.diag(scales * _DIFFERENCE_STEP)]

    def slopes(batch: Inputs, ratios: np.ndarray) -> np.ndarray:
        moved = [log_ratios(other, batch) if math.isfinite(other.log_total) else ratios for other in nudged]
        return (np.array(moved) - ratios) / _DIFFERENCE_STEP

    typical, ratios = tuned.proposal.draw(_TYPICAL, rng)[0], log_ratios(tuned.proposal, inputs)
    spread, gradient = slopes(typical, log_ratios(tuned.proposal, typical)), slopes(inputs, ratios) @ weights
    step = np.linalg.solve(spread @ spread.T / _TYPICAL + _RIDGE * np.eye(len(scales)), gradient)
    step /= max(1, 2 * abs(step[0]), np.abs(step).max() / 2)
    best = tuned.parameters, tuned.proposal, 0.0
    for length in (1, 1 / 2, 1 / 4, 1 / 16, 1 / 64):
        trial = tuned.parameters + length * step * scales
        candidate = model.tilt(trial)
        if math.isfinite(candidate.log_total):
            gain = float(weights @ (log_ratios(candidate, inputs) - ratios))
            if gain > best[2]:
                best = trial, candidate, gain
            if best[2] > 0 and (gain < best[2] or gain > 0.4 * length * (step @ gradient)):
                break
    return best


def _fit_roulette(
    proposal: Proposal, theta: float, batch: Batch, held: np.ndarray, weights: np.ndarray, low: float, high: float
) -> Roulette:
    """Forecast the score from the planted path, and keep the forecasts that the pilot's weight came from."""
    roulette = Roulette(high, theta)
    if batch.planted is None:
        return roulette
    features = batch.planted.reshape(len(batch.scores), -1)
    fit = np.linalg.lstsq(features - features.mean(axis=0), batch.scores - batch.scores.mean(), rcond=1e-6)[0]
    roulette = replace(roulette, coefficients=fit)
    errors = roulette.forecast(batch.planted[held]) - batch.scores[held]
    mean = float(weights @ errors)
    spread = math.sqrt(weights @ (errors - mean) ** 2)
    floor = max(_LEAST_CHANCE, min(proposal.planting_cost / proposal.cost / 4, 1))
    reach = low + mean - _FORECAST_SPREADS * spread, high + mean + _FORECAST_SPREADS * spread + 0.5 / theta
    return replace(
        roulette, low=reach[0], high=reach[1], decay=_FORECAST_SPREADS / math.hypot(1 / theta, spread), floor=floor
    )


def _kept_share(proposal: Proposal, roulette: Roulette, rng: np.random.Generator) -> float:
    planted = None if roulette.coefficients is None else proposal.draw(_PILOT, rng)[1]
    return 1.0 if planted is None else float(np.exp(roulette.log_chance_to_score(planted)).mean())
