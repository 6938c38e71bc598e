"""Many short sequences of one length against one long one, each under its own composition, from shared samples.

Samples are drawn under a mixture of representative compositions. A sample's probability under any other depends only
on its letter counts, so it is reweighted exactly for each.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import LongPairs
from seqodds.boltzmann.models.pairwise.random_pairs.model import RandomPairs
from seqodds.boltzmann.significance.estimate import FEWEST_EFFECTIVE, Estimate, from_sums
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.boltzmann.significance.sampling import Run, Streams
from seqodds.boltzmann.significance.tails import Effort, windows
from seqodds.boltzmann.significance.tuning import first_parameters, tune
from seqodds.threads import spans

# Builds the model for some compositions of the short sequence, mixed in the given log shares.
Mixture = Callable[[np.ndarray, np.ndarray | None], RandomPairs]

_MOST_COMPONENTS = 64
_MOST_OWN_RUNS = 40  # past this much work, the compositions that are left do better with a fresh mixture
_NEAR, _TOO_FAR = 1.0, 3.0  # ln of the factor by which reweighting from the nearest component inflates the variance
_BUDGETS_FOR_IMPRECISE = (
    10  # spent on runs of their own for the rows that a band leaves imprecise, most significant first
)
_NEVER = -1e4  # stands for ln 0, and can be multiplied by 0


def shared_tails(
    mixture: Mixture, compositions: np.ndarray, thresholds: np.ndarray, effort: Effort
) -> list[Estimate | None]:
    """An estimate for each composition at its own threshold, or None where it needs a run of its own."""
    found: list[Estimate | None] = [None] * len(thresholds)
    streams, overall = Streams(effort.seed), mixture(compositions.mean(axis=0), None)
    order = np.argsort(thresholds, kind="stable")
    common = overall.lowest
    if not isinstance(overall, LongPairs):
        # Scores that chance often reaches are counted more cheaply, one composition at a time.
        common = overall.score(overall.draw_null(64, streams.take(1)[0])).max()
    order = order[(common < thresholds[order]) & (thresholds[order] <= overall.highest)]
    for window in windows(thresholds[order], overall):
        waiting = order[window]
        while len(waiting) > 1:
            centres, covered = _representatives(compositions[waiting], overall.shape.lengths[0])
            served = waiting[covered]
            settled = {}
            with suppress(OutOfRangeError):
                model = _balanced(mixture, centres, thresholds[served].mean()).suited_to(thresholds[served[0]])
                assert isinstance(model, RandomPairs)
                settled = _sample(model, compositions[served][:, model.codes], thresholds[served], effort, streams)
            for place, estimate in settled.items():
                found[served[place]] = estimate
            # Those left over get a mixture of their own, unless this one hardly helped.
            finished = served[list(settled)] if len(settled) >= len(served) / 4 else served
            waiting = waiting[~np.isin(waiting, finished)]
    seconds = _BUDGETS_FOR_IMPRECISE * effort.budget
    for log_p, place in sorted((e.log_p, place) for place, e in enumerate(found) if e and not e.precise):
        seconds -= min(overall.null_cost * math.exp(min(-log_p, 4)) / effort.precision**2, effort.budget)
        if seconds >= 0:
            found[place] = None
    return found


def _representatives(compositions: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of the compositions, each the farthest from those before it; and which of all lie close to one."""
    distances, squares = np.full(len(compositions), np.inf), compositions**2
    centres: list[np.ndarray] = []
    chosen = int(np.abs(compositions - compositions.mean(axis=0)).sum(axis=1).argmin())
    while distances[chosen] > _NEAR and len(centres) < _MOST_COMPONENTS:
        centres.append(compositions[chosen])
        distances = np.minimum(distances, length * np.log(squares @ (1 / np.maximum(centres[-1], 1e-100))))
        chosen = int(distances.argmax())
    return np.array(centres), distances <= _TOO_FAR


def _balanced(mixture: Mixture, centres: np.ndarray, threshold: float) -> RandomPairs:
    """The mixture whose components are drawn about equally often once it is tilted."""
    model = mixture(centres, None)
    shares = model.tilt(first_parameters(model, threshold)).shares
    return mixture(centres, -np.log(shares.reshape(model.strands, len(centres), -1).sum(axis=(0, 2)) + 1e-300))


def _sample(
    model: RandomPairs, compositions: np.ndarray, thresholds: np.ndarray, effort: Effort, streams: Streams
) -> dict[int, Estimate]:
    """Sample while that settles compositions faster than their own runs would."""
    tuned = tune(model, thresholds[0], thresholds[-1], streams.take(1)[0], effort.budget / 4)
    components = len(model.log_shares) // model.strands
    log_centres, log_wanted = (_log(frequencies).T for frequencies in (model.frequencies[0, :components], compositions))
    sums = np.zeros((3, len(thresholds)))  # ln of the largest weight; Σw and Σw² in units of it
    sums[0] = -np.inf
    settled: dict[int, Estimate] = {}
    waiting, drawn, spent = np.arange(len(thresholds)), 0, 0.0
    own_run = min(0.01 + 20 * tuned.proposal.cost / effort.precision**2, effort.budget)
    while len(waiting) and spent < min(len(waiting) + 1, _MOST_OWN_RUNS) * own_run:
        run = Run(model, tuned.proposal, thresholds[waiting[0]], tuned.roulette, tuned.kept_share, model.row_counts)
        run.extend(max(8 / effort.precision**2 / run.kept_share, drawn / 3), streams, effort.threads)
        drawn, spent = drawn + run.drawn, spent + run.drawn * run.cost
        if not len(run.scores):
            continue
        counts = run.measured.astype(float)
        log_weights = run.log_weights - logsumexp(counts @ log_centres + model.log_shares[:components], axis=1)
        for threshold in np.unique(thresholds[waiting]):
            hits, asking = run.scores >= threshold, waiting[thresholds[waiting] == threshold]
            for span in spans(len(asking), 16) if hits.any() else []:
                _accumulate(sums, asking[span], (counts[hits] @ log_wanted[:, asking[span]]).T + log_weights[hits])
        _, total, squares = sums[:, waiting]
        done = (total > 0) & (total**2 >= squares * max(1 / effort.precision**2, FEWEST_EFFECTIVE))
        for place in waiting[done]:
            estimate = from_sums(sums[0, place], sums[1, place], sums[2, place], drawn)
            if isinstance(model, LongPairs):
                estimate = model.finish(replace(estimate, run=run), model.frequencies_with(compositions[place]))
            settled[place] = replace(
                estimate, run=None, precise=estimate.approximation_error <= effort.precision
            ).at_most(0.0)
        waiting = waiting[~done]
    return settled


def _accumulate(sums: np.ndarray, places: np.ndarray, log_weights: np.ndarray) -> None:
    largest = np.maximum(sums[0, places], log_weights.max(axis=1))
    weights, shrink = np.exp(log_weights - largest[:, None], dtype=np.float32), np.exp(sums[0, places] - largest)
    sums[0, places] = largest
    sums[1, places] = sums[1, places] * shrink + weights.sum(axis=1)
    sums[2, places] = sums[2, places] * shrink**2 + np.einsum("ij,ij->i", weights, weights)


def _log(frequencies: np.ndarray) -> np.ndarray:
    return np.log(frequencies, out=np.full_like(frequencies, _NEVER), where=frequencies > 0)
