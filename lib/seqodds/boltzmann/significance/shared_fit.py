"""Many p-values from the samples of a few: a model's formula, and a Bayesian regression of its error.

The regression is on ln of the expected number of clumps, −ln(1 − p). It has three sources of error: the sampling of
the anchors, its own coefficients, and a misfit whose size is learned from how well each anchor is predicted by the
others. Rows are sampled, the most instructive first, until the rest are predicted within the tolerance. Then
the rows that are least like those are sampled as an audit, again and again until none of a round is missed.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort

_Z = 1.7  # standard deviations within the tolerance: 91% for the least certain row that is vouched for
_OUT_OF_QUESTION = 0.3  # in ln p: a row whose interval is this far short of a cut-off is not looked at again
_FAILED_AUDIT = 1.1  # tolerances by which a row that was vouched for, and then sampled, is missed
_FEWEST_ANCHORS = 20  # before the misfit is known well enough to vouch for anything
_MOST_ANCHORS = 400  # past this many the fit learns nothing new, and rows that it cannot vouch for are left
_ROUND = 4  # anchors chosen at a time, at least
_POOL = 256  # rows among which they are chosen
_MISFITS = 0.03 * 2.5 ** np.arange(5)  # the standard deviations that each part of the misfit may have, in ln p
_MISFIT_PRIOR = np.array([6, 4, 2, 1, 0.5])
_PRIOR_GAIN = 3  # the coefficients' prior variance over the mean square of their estimates, which are shrunk
_SURE = -1e-3  # ln p: an estimate above this says nothing of the number of clumps
_TYPICAL_ERROR = 0.1  # of an anchor, when it is chosen


@dataclass(frozen=True, eq=False)
class Approximation:
    """A formula's answer for each of many rows; NaN where it has none."""

    log_counts: np.ndarray  # ln of the expected number of clumps
    features: np.ndarray  # (rows, terms) of its error, scaled so that a coefficient is about 1 or less
    misfits: np.ndarray  # (rows, parts): how the size of what those leave unexplained may vary
    costs: np.ndarray  # of sampling, in any unit

    def __getitem__(self, rows: np.ndarray) -> "Approximation":
        return Approximation(self.log_counts[rows], self.features[rows], self.misfits[rows], self.costs[rows])


@dataclass(frozen=True, eq=False)
class Prediction:
    log_p: np.ndarray
    log_p_low: np.ndarray  # `_Z` standard deviations away
    shortfall: np.ndarray  # the interval's half-width over the tolerance: the fit vouches for a row up to 1


class SharedFit:
    """Keeps what it has learned from one call to the next."""

    def __init__(self, effort: Effort) -> None:
        self.effort, self._sampled, self._is_audited = effort, 0, False
        self._anchors: list[tuple[np.ndarray, np.ndarray, float, float]] = []  # features, misfits, error, its variance
        self._coefficients: np.ndarray
        self._covariance: np.ndarray
        self._misfit_variances: np.ndarray

    def learn(
        self, rows: Approximation, sample: Callable[[list[int]], Sequence[Estimate]], log_cutoff: float = 0.0
    ) -> Prediction:
        """Have rows sampled until the fit vouches for the others, or for all that may be as rare as the cut-off."""
        if not self._anchors:
            self._refit(rows)
        places = np.flatnonzero(np.isfinite(rows.log_counts) & np.isfinite(rows.features).all(axis=1))
        active = rows[places]
        while self._sampled < _MOST_ANCHORS and len(places):
            found = self.predict(active)
            matters = found.log_p_low <= log_cutoff
            waiting = np.flatnonzero((found.shortfall > 1) & matters)
            if not len(waiting) and (self._is_audited or not matters.any()):
                break
            is_audit = not len(waiting)
            chosen = (
                self._least_known(active, found, np.flatnonzero(matters))
                if is_audit
                else self._most_instructive(active, found, waiting)
            )
            estimates = sample(places[chosen].tolist())
            for row, estimate in zip(chosen, estimates, strict=True):
                self._add(active, row, estimate)
            if is_audit:
                misses = (
                    abs(e.log_p - p) / self.effort.allowed_error(p)
                    for e, p in zip(estimates, found.log_p[chosen], strict=True)
                )
                self._is_audited = max(misses) <= _FAILED_AUDIT
            self._sampled += len(chosen)
            self._refit(rows)
            stays = found.log_p_low <= log_cutoff + _OUT_OF_QUESTION
            stays[chosen] = False
            places, active = places[stays], active[stays]
        return self.predict(rows)

    def predict(self, rows: Approximation) -> Prediction:
        counts = rows.log_counts + rows.features @ self._coefficients
        variances = np.einsum("ij,ij->i", rows.features @ self._covariance, rows.features)
        reach = _Z * np.sqrt(variances + rows.misfits**2 @ self._misfit_variances)
        log_p, low = log_chance_of_any(counts), log_chance_of_any(counts - reach)
        shortfall = np.nan_to_num((log_p - low) / self.effort.allowed_error(log_p), nan=np.inf)
        if len(self._anchors) < _FEWEST_ANCHORS:
            shortfall += 1.01
        return Prediction(log_p, low, shortfall)

    def estimate(self, log_p: float) -> Estimate:
        """Of a row that the fit vouches for. Its interval is the whole tolerance, to be safe for the oddest rows."""
        error = float(self.effort.allowed_error(log_p))
        return Estimate(log_p, log_p - error, min(log_p + error, 0.0), error / _Z, 0.0, 0, "fitted")

    def _add(self, rows: Approximation, row: int, estimate: Estimate) -> None:
        if estimate.log_low > -math.inf and estimate.log_p < _SURE and estimate.status != "upper_bound":
            low, middle, high = (_log_count(value) for value in (estimate.log_low, estimate.log_p, estimate.log_high))
            error = middle - rows.log_counts[row]
            self._anchors.append(
                (rows.features[row].copy(), rows.misfits[row].copy(), error, ((high - low) / 3.5) ** 2)
            )

    def _refit(self, rows: Approximation) -> None:
        levels = np.array(list(itertools.product(range(len(_MISFITS)), repeat=rows.misfits.shape[1])))
        grid, log_prior = _MISFITS[levels] ** 2, np.log(_MISFIT_PRIOR[levels]).sum(axis=1)
        prior = np.eye(rows.features.shape[1])
        if not self._anchors:
            self._coefficients, self._covariance, self._misfit_variances = 0 * prior[0], prior, grid[0]
            return
        features, misfits, errors, noise = (np.array(column) for column in zip(*self._anchors, strict=True))
        for _ in range(3):
            variances = noise + misfits**2 @ self._misfit_variances
            self._covariance = np.linalg.inv(prior + features.T / variances @ features)
            self._coefficients = self._covariance @ (features.T @ (errors / variances))
            # Large coefficients show that the formula suits this scoring badly, so the unknown ones may be large too.
            prior = np.eye(len(prior)) / max(_PRIOR_GAIN * np.mean(self._coefficients**2), 1)
            # Each anchor's error, and the coefficients' part in its variance, if it had been left out.
            leverage = np.einsum("ij,ij->i", features @ self._covariance, features) / variances
            left_out = (errors - features @ self._coefficients) / (1 - leverage)
            spreads = noise + variances * leverage / (1 - leverage) + grid @ (misfits**2).T
            log_posterior = log_prior - (np.log(spreads) + left_out**2 / spreads).sum(axis=1) / 2
            posterior = np.exp(log_posterior - log_posterior.max())
            self._misfit_variances = posterior @ grid / posterior.sum()

    def _most_instructive(self, rows: Approximation, found: Prediction, waiting: np.ndarray) -> list[int]:
        """One by one, the row whose samples would most narrow the intervals of those that wait, for what they cost."""
        ranked = waiting[np.argsort(found.shortfall[waiting], kind="stable")]
        places = np.unique(ranked[np.linspace(0, len(ranked) - 1, _POOL).round().astype(int)])
        pool = rows[places]
        covariance = pool.features @ self._covariance @ pool.features.T
        misfit = pool.misfits**2 @ self._misfit_variances
        need = np.log1p(np.minimum(found.shortfall[places], 10)) * pool.costs / (covariance.diagonal() + misfit)
        chosen: list[int] = []
        for _ in range(min(max(_ROUND, self._sampled // 8), len(places))):
            variances = covariance.diagonal() + misfit + _TYPICAL_ERROR**2
            worth = need @ covariance**2 / variances / pool.costs
            worth[chosen] = -1
            chosen.append(best := int(worth.argmax()))
            covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
        return [int(place) for place in places[chosen]]

    def _least_known(self, rows: Approximation, found: Prediction, among: np.ndarray) -> list[int]:
        """One by one, the row that rests most on uncertain coefficients, favouring the cheap and the significant."""
        features, covariance, log_p = rows.features[among], self._covariance, found.log_p[among]
        weights = -np.expm1(log_p / 3) / self.effort.allowed_error(log_p) ** 2 / np.sqrt(rows.costs[among])
        chosen = []
        for _ in range(min(_ROUND, len(among))):
            best = int((weights * np.einsum("ij,ij->i", features @ covariance, features)).argmax())
            shared = covariance @ features[best]
            covariance = covariance - np.outer(shared, shared) / (shared @ features[best] + _TYPICAL_ERROR**2)
            weights[best] = -1
            chosen.append(int(among[best]))
        return chosen


def log_chance_of_any(log_counts: np.ndarray) -> np.ndarray:
    """ln(1 − exp(−count)), by Poisson's law."""
    return np.where(log_counts < -30, log_counts, np.log(-np.expm1(-np.exp(np.clip(log_counts, -30, 30)))))


def _log_count(log_p: float) -> float:
    return log_p if log_p < -30 else math.log(-math.log1p(-math.exp(min(log_p, _SURE))))
