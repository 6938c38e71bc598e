"""Slips beyond the steady rates of lag and lead. Each kind is learned from a sample, and then applied to every cluster.

A kind offers a few sizes, zero among them. Each cluster's evidence for each, with their learned shares, gives its
chance of having been struck.
"""

from dataclasses import dataclass, replace

import numpy as np

from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.neighbours import nearest_neighbours
from seqodds.basecall.strands.calling import EVERY_CYCLE, Calling, Strike, cases
from seqodds.basecall.strands.layout import LAG, LEAD
from seqodds.basecall.strands.screen import Screen, SuspectJump
from seqodds.calls.records import Fault
from seqodds.io.letters import BASES
from seqodds.threads import spans

_SIZES = np.linspace(0, 1, 11)  # shares of the strands; a step finer than this is lost in the noise
_REACH = 2  # cycles by which the screen may misplace a jump
_PLAIN_MIXTURE, _NEARLY_ALL = 0.25, 0.85
_TESTED = 160  # clusters
_CONVINCING, _CONVINCING_EACH = 25.0, 0.15  # nats in all, and for each cluster struck, which misfit alone does not give
_CONVINCING_ALIKE = 4.0  # nats a cluster where templates are few, and one misfit is shared by many
_LEAST_SHARE = 0.1  # of the struck clusters, for a size to be kept
_EDGE_NEIGHBOURS = 10
_COHESION = 3  # a slip strikes a region, so a cluster's prior is its neighbours' shares to this power
_LEAST_PRIOR = 0.003
_CLEARLY_STRUCK = 0.05  # chance of having been spared
_POSSIBLE_MOTIF = 0.02  # chance that the letters are there, below which they are not tried
_MOST_MOTIFS = 5  # in one read; after so many slips it is illegible
_EXTRA_LAGS = np.array([-0.2, 0, 0.15, 0.3, 0.5, 0.75, 1.05, 1.5, 2.2])  # slips per strand by the end of the read
_NOTABLE_LAG, _NOTABLE_SHARE = 0.25, 0.03  # of those slips, and of the clusters; less is allowed for, but not listed
_ALL_TRIED = 400_000  # bases
_PLAIN, _PLAINLY_LAGGING = 3.0, 0.02  # nats that show a notable lag, and the share of clusters that must show one
_SUSPECT_LAG = 0.06  # as `Screen.lag_by_cluster` has it
_COARSE_SIZES = (0, 0.2, 0.5, 0.8, 1)  # enough to choose a slip's cycle and direction by
_SEARCHED_CELLS = 1.6  # around a struck cell, so that a region's edge is found
_REGION_QUANTILES = (0.01, 0.99)  # of the struck positions, so that a stray does not stretch the box


@dataclass(frozen=True)
class Jump:
    """Strands stall or run ahead in one cycle, over the tile or a part of it."""

    suspect: SuspectJump
    direction: int
    sizes: np.ndarray
    shares: np.ndarray

    @classmethod
    def test(cls, calling: Calling, suspect: SuspectJump) -> "Jump | None":
        members = _near(calling, suspect, 0.5)
        members = members[spread_sample(len(members), _TESTED)]
        cycles = range(max(suspect.cycle - _REACH, 0), min(suspect.cycle + _REACH + 1, calling.model.cycles))
        # If all strands skip a base, no trace is left; nor if all stall before the first.
        trials = [(direction, cycle) for cycle in cycles for direction in (LAG, LEAD)]
        coarse = np.array(_COARSE_SIZES)
        direction, cycle = max(
            trials,
            key=lambda trial: _mixture(
                calling.evidence(members, cases(len(members), trial[0], trial[1], _possible(calling, coarse, *trial)))
            )[1],
        )
        sizes = _possible(calling, _SIZES, direction, cycle)
        evidence = calling.evidence(members, cases(len(members), direction, cycle, sizes))
        if not calling.model.has_many_templates and _mixture(evidence)[1] < _CONVINCING_ALIKE * len(members):
            return None
        found = _sizes_that_struck(evidence, sizes)
        return found and cls(suspect._replace(cycle=cycle), direction, *found)

    def apply(self, calling: Calling) -> Fault:
        """The screen sees only part of a region, so the search spreads from every cluster that was clearly struck."""
        suspect, cycle = self.suspect, self.suspect.cycle
        members, likelihood = np.zeros(0, int), np.zeros((len(self.sizes), 0))
        chances = likelihood
        while len(new := np.setdiff1d(_near(calling, suspect, _SEARCHED_CELLS), members)):
            evidence = calling.evidence(new, cases(len(new), self.direction, cycle, self.sizes))
            members, likelihood = (
                np.r_[members, new],
                np.c_[likelihood, np.exp(evidence - evidence.max(axis=0)) + 1e-30],
            )
            chances = self._chances(calling, members, likelihood)
            if suspect.centres is not None and calling.positions is not None:
                places = calling.positions[members[chances[0] < _CLEARLY_STRUCK]] / suspect.side
                suspect = suspect._replace(centres=np.unique(np.rint(places), axis=0) * suspect.side)
        strike = Strike.of(calling.count, members, cases(len(members), self.direction, cycle, self.sizes), chances)
        calling.strikes.append(strike)
        is_struck, region = strike.likeliest.size > 0, None
        if calling.positions is not None and 0 < is_struck.mean() < 1 - _LEAST_SHARE:
            left, top, right, bottom = (
                np.quantile(calling.positions[is_struck], _REGION_QUANTILES, axis=0).ravel().tolist()
            )
            region = (left, top, right, bottom)
        return replace(
            _fault("lag_jump" if self.direction == LAG else "lead_jump", strike.likeliest.size),
            cycle=cycle + 1,
            region=region,
        )

    def _chances(self, calling: Calling, members: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
        chances = _normalised(likelihood * self.shares[:, None])
        if calling.positions is not None and len(members) > _EDGE_NEIGHBOURS:
            near, _ = nearest_neighbours(calling.positions[members], _EDGE_NEIGHBOURS, calling.threads)
            for _ in range(8):
                prior = _normalised(chances[:, near].mean(axis=1) ** _COHESION)
                chances = _normalised(likelihood * (prior + _LEAST_PRIOR * (self.shares[:, None] > _LEAST_PRIOR)))
        return chances


@dataclass(frozen=True)
class Motif:
    """Strands stall after some letters."""

    letters: tuple[int, ...]
    sizes: np.ndarray
    shares: np.ndarray

    @classmethod
    def test(cls, calling: Calling, suspects: list[tuple[int, ...]]) -> "Motif | None":
        """The suspect that explains most."""
        everyone = np.arange(calling.count)
        posterior, best, most = calling.posterior(everyone), None, 0.0
        for letters in suspects:
            is_there = _chance_after(posterior, letters) > 0.5
            members = everyone[is_there.any(axis=0)]
            tested = members[spread_sample(len(members), _TESTED)]
            sizes = _SIZES[:-1]
            evidence = calling.evidence(tested, cases(len(tested), LAG, is_there.argmax(axis=0)[tested], sizes))
            # Each size is for all, or letters that only hold the motif would do as well as the motif itself.
            gain = (evidence - evidence[0]).clip(-20, 20).sum(axis=1).max() * len(members) / max(len(tested), 1)
            if gain > most and (found := _sizes_that_struck(evidence, sizes)):
                best, most = cls(letters, *found), gain
        return best

    def apply(self, calling: Calling) -> Fault:
        """From the start of each read, since one slip must be allowed for before the next can be seen."""
        members, after = np.arange(calling.count), np.zeros(calling.count, int)
        largest = np.zeros(calling.count)
        for _ in range(_MOST_MOTIFS):
            cycle, chance = np.zeros(len(members), int), np.zeros(len(members))
            for span in spans(len(members), 8192):
                chances = _chance_after(calling.posterior(members[span]), self.letters)
                chances *= np.arange(len(chances))[:, None] > after[members[span]]
                cycle[span] = (chances > _POSSIBLE_MOTIF).argmax(axis=0)
                chance[span] = chances[cycle[span], np.arange(chances.shape[1])]
            has_one = chance > _POSSIBLE_MOTIF
            members, cycle, chance = members[has_one], cycle[has_one], chance[has_one]
            if not len(members):
                break
            prior = self.shares[:, None] * chance
            prior[0] += 1 - chance
            evidence = calling.evidence(members, cases(len(members), LAG, cycle, self.sizes))
            chances = _normalised(np.exp(evidence - evidence.max(axis=0)) * prior)
            calling.strikes.append(
                Strike.of(calling.count, members, cases(len(members), LAG, cycle, self.sizes), chances)
            )
            after[members], largest = cycle, np.maximum(largest, calling.strikes[-1].likeliest.size)
        return replace(_fault("motif_lag", largest), bases="".join(BASES[base] for base in self.letters))


@dataclass(frozen=True)
class UnevenLag:
    """Each cluster has its own steady lag."""

    sizes: np.ndarray
    shares: np.ndarray

    @classmethod
    def test(cls, calling: Calling) -> "UnevenLag | None":
        members = _lagging(calling)
        members = members[spread_sample(len(members), 2 * _TESTED)]
        usual = max(calling.model.optics.rates()[:, LAG].mean(), 0)
        sizes = np.maximum(_EXTRA_LAGS / calling.model.cycles, -usual)[[1, 0, *range(2, len(_EXTRA_LAGS))]]
        evidence = calling.evidence(members, cases(len(members), LAG, EVERY_CYCLE, sizes))
        shares, gain = _mixture(evidence)
        # A slight spread is better left to the linear model, and any misfit gives it a little support.
        is_plain = (
            evidence[sizes * calling.model.cycles > _NOTABLE_LAG].max(axis=0)
            - evidence[sizes * calling.model.cycles <= _NOTABLE_LAG].max(axis=0)
        ) > _PLAIN
        if gain < _CONVINCING or np.count_nonzero(is_plain) <= _PLAINLY_LAGGING * len(members):
            return None
        return cls(sizes, shares + _LEAST_PRIOR)

    def apply(self, calling: Calling) -> Fault:
        members = _lagging(calling)
        evidence = calling.evidence(members, cases(len(members), LAG, EVERY_CYCLE, self.sizes))
        chances = _normalised(np.exp(evidence - evidence.max(axis=0)) * self.shares[:, None])
        calling.strikes.append(
            Strike.of(calling.count, members, cases(len(members), LAG, EVERY_CYCLE, self.sizes), chances)
        )
        sizes = calling.strikes[-1].likeliest.size
        sizes = sizes * (sizes * calling.model.cycles > _NOTABLE_LAG)
        return _fault("uneven_lag", sizes * (np.mean(sizes > 0) > _NOTABLE_SHARE))


Slip = Jump | Motif | UnevenLag


def _fault(kind: str, sizes: np.ndarray) -> Fault:
    struck = sizes[sizes > 0]
    return Fault(kind, float(struck.sum() / max(len(struck), 1)), len(struck) / len(sizes))


def _possible(calling: Calling, sizes: np.ndarray, direction: int, cycle: int) -> np.ndarray:
    """A slip of nearly all strands shows only as a repeated base. A few templates may have that of themselves, and
    their colours can mimic a small slip too."""
    if not calling.model.has_many_templates:
        return sizes[(sizes == 0) | (np.abs(sizes - 0.5) < _PLAIN_MIXTURE)]
    return sizes if direction == LAG and cycle else sizes[sizes < _NEARLY_ALL]


def _near(calling: Calling, suspect: SuspectJump, sides: float) -> np.ndarray:
    """The clusters within so many sides of the centre of a suspect region."""
    if suspect.centres is None or calling.positions is None:
        return np.arange(calling.count)
    is_near = np.zeros(calling.count, bool)
    for centre in suspect.centres:
        is_near |= np.abs(calling.positions - centre).max(axis=1) <= sides * suspect.side
    return np.flatnonzero(is_near)


def _lagging(calling: Calling) -> np.ndarray:
    """The clusters worth trying. The screen misses a few, so it is used only where time asks for it."""
    if calling.count * calling.model.cycles <= _ALL_TRIED:
        return np.arange(calling.count)
    pieces = np.array_split(np.arange(calling.count), max(1, calling.count // 4096))
    lags = np.concatenate([Screen.of(calling.model, calling.spots(piece)).lag_by_cluster() for piece in pieces])
    return np.flatnonzero(np.abs(lags) > _SUSPECT_LAG)


def _chance_after(posterior: np.ndarray, letters: tuple[int, ...]) -> np.ndarray:
    """(T, n): that the letters come just before each cycle."""
    chance = np.zeros_like(posterior[:, 0])
    if (count := len(chance) - len(letters)) > 0:
        chance[len(letters) :] = np.prod([posterior[k : k + count, base] for k, base in enumerate(letters)], axis=0)
    return chance


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum(axis=0) + 1e-300)


def _mixture(evidence: np.ndarray) -> tuple[np.ndarray, float]:
    """The likeliest shares of the rows, by EM, and the nats that they gain over the first row alone."""
    peak = evidence.max(axis=0, initial=-np.inf)
    likelihood, shares = np.exp(evidence - peak), np.full(len(evidence), 1 / len(evidence))
    for _ in range(40):
        shares = (_normalised(likelihood * shares[:, None]).sum(axis=1) + 1e-3) / (
            evidence.shape[1] + 1e-3 * len(shares)
        )
    return shares, float((np.log(shares @ likelihood) + peak - evidence[0]).sum())


def _sizes_that_struck(evidence: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The sizes worth keeping, zero first, and their shares; or None if no slip is shown."""
    shares, gain = _mixture(evidence)
    struck = shares[1:].sum()
    if gain < max(_CONVINCING, _CONVINCING_EACH * evidence.shape[1]) or shares @ sizes < _SIZES[1] / 2:
        return None
    is_kept = (shares > _LEAST_SHARE * struck) | (sizes == 0)
    return sizes[is_kept], _mixture(evidence[is_kept])[0]
