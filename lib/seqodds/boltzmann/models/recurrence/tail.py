"""A recurrence's tail probability: summed over all inputs where they are few, and otherwise estimated."""

import math
from dataclasses import replace

import numpy as np

from seqodds.boltzmann.models.recurrence.random_inputs import RandomInputs
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort, estimate_tail
from seqodds.threads import spans

LISTING_SECONDS = 0.25  # nominal
_LISTED_AT_ONCE = 1 << 18  # symbols


def tail_probability(model: RandomInputs, score: float, effort: Effort) -> Estimate:
    threshold, null = model.threshold(score), model.expansion.null
    sizes = [len(null.alphabets[kind]) for kind in null.kinds]
    if np.exp(min(np.log(sizes).sum(), 100)) * model.null_cost < LISTING_SECONDS:
        return Estimate.exact(_listed(model, threshold, sizes))
    estimate = estimate_tail(model, threshold, effort)
    if estimate.method != "importance":
        return estimate
    # Draws beyond what the precision needs are a search for rare kinds of input. They cannot vouch for the rarest.
    reach = 1.96 * effort.precision
    low, high = min(estimate.log_low, estimate.log_p - reach), max(estimate.log_high, estimate.log_p + reach)
    return replace(estimate, log_low=low, log_high=high).at_most(0.0) if estimate.precise else estimate


def _listed(model: RandomInputs, threshold: float, sizes: list[int]) -> float:
    strides, log_p = np.cumprod([1, *sizes]), -math.inf
    for span in spans(strides[-1], max(_LISTED_AT_ONCE // len(sizes), 1)):
        inputs = (np.arange(span.start, span.stop)[:, None] // strides[:-1] % sizes).astype(np.uint8)
        log_chances = model.expansion.null.log_chances(inputs[model.score(inputs) >= threshold])
        log_p = np.logaddexp.reduce(log_chances, initial=log_p)
    return min(float(log_p), 0.0)
