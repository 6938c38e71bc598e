"""Fit the strand model to a read: from its first cycles outward, so that late ones cannot spoil early ones."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from seqodds.basecall.known import Teacher
from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.strands.calling import Calling
from seqodds.basecall.strands.learning import brighter_spots, learn
from seqodds.basecall.strands.model import TEMPLATE, Decoder, StrandModel
from seqodds.basecall.strands.screen import Screen, SuspectJump
from seqodds.basecall.strands.slips import Jump, Motif, Slip, UnevenLag
from seqodds.basecall.strands.spots import Camera, Spots
from seqodds.basecall.strands.starts import FIRST_CYCLES, best_start

Found = TypeVar("Found", Jump, Motif, UnevenLag)

_START_SPOTS = 320
_SURVEYED = 4000  # spots among which the brighter ones are sought
_LEARNED = (800, 8000)  # least templates, and bases, to learn from
_SCREENED = (2000, 200_000)
_AFTER_JUMP = 8  # cycles on which a jump is tested
_MOST_MOTIFS = 3
_GROWING_STEPS, _MOST_STEPS, _TAUGHT_STEPS = 2, 12, 4
_CONVERGED = 0.03  # nats gained in a step, for each cycle of a spot
_CONFOUNDED_CYCLES = 4  # all that a fit trusts, where phasing is heavy and templates are few
_LEAST_TEMPLATE_WEIGHT = 0.15  # so that a table of nearly all junk does not ask for an unbounded sample


@dataclass
class StrandFit:
    model: StrandModel
    camera: Camera
    slips: list[Slip] = field(default_factory=list)


class Fitting:
    """`fit` covers the first cycles at once, and the whole read after `finish`."""

    def __init__(
        self, rows: np.ndarray, positions: np.ndarray | None, dyes: np.ndarray | None, teacher: Teacher | None = None
    ) -> None:
        count, self.cycles, _ = rows.shape
        camera = Camera.of(rows[spread_sample(count, max(_SURVEYED * FIRST_CYCLES // self.cycles, 300))])
        surveyed = camera.spots(rows[spread_sample(count, _SURVEYED), :FIRST_CYCLES])
        self._teacher = teacher
        self._is_guided = teacher is not None and teacher.telling_cycles <= min(FIRST_CYCLES, self.cycles)
        model = self._best_start(surveyed, dyes)
        if model.is_confounded and model.cycles > _CONFOUNDED_CYCLES:
            model = self._best_start(surveyed.first(_CONFOUNDED_CYCLES), dyes, is_confounded=True)
            model.trusted = model.cycles
        self._kept = deepcopy(model) if model.is_confounded and not self._is_guided else None
        self.fit = StrandFit(model, camera)
        self._all = Calling(self.fit.model, camera, rows, positions)
        self._screened = self._all.subset(self._sample(*_SCREENED))
        self.screen = Screen.of(self.fit.model, camera.spots(self._screened.rows))
        self._jumps = self.screen.jumps(self._screened.positions, self.fit.model.has_many_templates)
        self._motifs = self.screen.motifs([]) if self.fit.model.has_many_templates else []
        self._is_lag_uneven = model.has_many_templates and self.screen.is_lag_uneven()
        if model.is_confounded:  # the templates' own bases would pass for slips
            self._jumps = []
        self._steps = 0

    @property
    def has_suspects(self) -> bool:
        return bool(self._jumps or self._motifs or self._is_lag_uneven)

    def finish(self) -> StrandFit:
        self._learned = self._all.subset(self._sample(*_LEARNED))
        if self._kept:
            self._kept = None
            self._converge()
            self._kept = deepcopy(self.fit.model)
        for suspect in self._jumps:
            self._grow(suspect.cycle - 2)
            self._extend(min(suspect.cycle + _AFTER_JUMP, self.cycles))
            if suspect.cycle <= FIRST_CYCLES and self.fit.model.has_many_templates:
                self._settle_early(suspect)
            else:
                self._settle(partial(Jump.test, self._screened, suspect))
        self._grow(self.cycles)
        known: list[tuple[int, ...]] = []
        while self._motifs and len(known) < _MOST_MOTIFS:
            if not (motif := self._settle(partial(Motif.test, self._screened, self._motifs))):
                break
            known.append(motif.letters)
            self._motifs = [letters for letters in self.screen.motifs(known) if letters not in known]
        if self._is_lag_uneven:
            self._settle(partial(UnevenLag.test, self._screened))
        self._converge()
        return self.fit

    def taught(self, is_teacher: np.ndarray) -> StrandFit:
        """The finished fit, taught further by those of the marked clusters that match known sequence."""
        assert self._teacher
        members = self._sample(*_LEARNED)
        calling = replace(self._learned, model=deepcopy(self.fit.model))
        spots, slips = calling.spots(), calling.slips(np.arange(calling.count))
        teachers = np.flatnonzero(is_teacher[members])
        for step in range(_TAUGHT_STEPS):
            if step % 2 == 0:
                prior = np.repeat(calling.model.frequencies[..., None], calling.count, axis=2)
                prior[..., teachers] = self._teacher.prior(calling.posterior(teachers), calling.model.frequencies)
            learn(calling.model, spots, step, slips, prior)
        posterior = calling.posterior(teachers)
        calling.model.powers = self._teacher.powers(posterior)
        return replace(self.fit, model=calling.model)

    def _best_start(self, surveyed: Spots, dyes: np.ndarray | None, is_confounded: bool = False) -> StrandModel:
        spots, held_out = (surveyed.take(members) for members in _start_samples(surveyed))
        return best_start(spots, held_out, dyes, self._guide if self._is_guided else None, is_confounded)

    def _guide(self, model: StrandModel, spots: Spots) -> np.ndarray:
        assert self._teacher
        found = Decoder(model, spots).templates(prior=np.full((model.cycles, 4, 1), 0.25), calls=True)
        return self._teacher.prior(found.posterior, model.frequencies)

    def _sample(self, templates: int, bases: int) -> np.ndarray:
        return spread_sample(self._all.count, int(max(templates, bases // self.cycles) * self._per_template))

    @cached_property
    def _per_template(self) -> float:
        return 1 / max(
            self.fit.model.shares[TEMPLATE] ** 2, _LEAST_TEMPLATE_WEIGHT
        )  # the start's sample favoured bright spots

    def _settle(self, test: Callable[[], Found | None]) -> Found | None:
        """Test for a slip, and again once the steady rates have given up what they had taken of it."""
        found, before = None, len(self._learned.strikes)
        for _ in range(2):
            del self._learned.strikes[before:]
            if not (found := test()):
                return None
            found.apply(self._learned)
            self._learn(_GROWING_STEPS)
        assert found
        found.apply(self._screened)
        self.fit.slips.append(found)
        return found

    def _settle_early(self, suspect: SuspectJump) -> None:
        """The start has taken such a jump into its rates. Try again without them, and keep the better fit."""
        without = self._learn(_GROWING_STEPS + 1)
        model, counts = self.fit.model, (len(self.fit.slips), len(self._learned.strikes), len(self._screened.strikes))
        self._use(deepcopy(model))
        self.fit.model.optics.forget_phasing()
        found = self._settle(partial(Jump.test, self._screened, suspect))
        if not found or self._learn(1) < without:
            self._use(model)
            del self.fit.slips[counts[0] :], self._learned.strikes[counts[1] :], self._screened.strikes[counts[2] :]

    def _use(self, model: StrandModel) -> None:
        self.fit.model = self._all.model = self._learned.model = self._screened.model = model

    def _converge(self) -> None:
        """Junk and dropouts give back slowly what a poor start left to them."""
        best = self._learn(1)
        for _ in range(_MOST_STEPS):
            if (evidence := self._learn(1)) < best + _CONVERGED:
                break
            best = evidence

    def _learn(self, steps: int) -> float:
        calling = self._learned
        spots, everyone = calling.spots(), np.arange(calling.count)
        for _ in range(steps):
            self._steps += 1
            prior = None
            if self._teacher and self._is_guided:
                prior = self._teacher.prior(calling.posterior(everyone), calling.model.frequencies)
            evidence = learn(calling.model, spots, self._steps, calling.slips(everyone), prior)
            if self._kept:
                calling.model.restore(self._kept)
        return evidence

    def _grow(self, cycles: int) -> None:
        while self.fit.model.cycles < cycles:
            self._extend(min(2 * self.fit.model.cycles, cycles))
            self._learn(_GROWING_STEPS)

    def _extend(self, cycles: int) -> None:
        if cycles > self.fit.model.cycles:
            self.fit.model.extend(self.fit.camera.spots(self._learned.rows[:, :cycles]))


def _start_samples(spots: Spots) -> tuple[np.ndarray, np.ndarray]:
    """Two sets, apart if there are spots enough. Where most spots are dim, half of each set are bright ones."""
    values = spots.intensities
    is_bright = brighter_spots((values.max(axis=1) - values.min(axis=1)).mean(axis=0))
    bright, dim = np.flatnonzero(is_bright), np.flatnonzero(~is_bright)
    wanted = max(_START_SPOTS, 2 * _START_SPOTS * len(bright) // spots.count)
    bright = bright[spread_sample(len(bright), wanted)]
    chosen = np.sort(np.r_[bright, dim[spread_sample(len(dim), 2 * _START_SPOTS - len(bright))]])
    return (chosen[::2], chosen[1::2]) if len(chosen) == 2 * _START_SPOTS else (chosen, chosen)
