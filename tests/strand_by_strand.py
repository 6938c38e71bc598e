"""Spots simulated one strand and one photon at a time, sharing no code or noise law with the caller or `simulate`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqodds.intensities.tile import Tile

COLOURS = np.array([[1, 0.4, 0.05, 0], [0.25, 1, 0.1, 0.02], [0, 0.05, 1, 0.35], [0.02, 0, 0.15, 1]])
STRANDS = 120


@dataclass
class Scene:
    spots: int = 1000
    cycles: int = 10
    templates: int | None = None  # how many different sequences there are, of uneven abundance
    letters: str = "ACGT"
    lag: float = 0.008
    lead: float = 0.004
    stall: Callable | None = None  # (cycle, bases, xy) -> each spot's further chance that a strand lags
    rush: Callable | None = None  # likewise, that it leads
    restart: tuple[int, ...] = ()  # cycles, from 0, at which a new primer puts every strand back in step
    photons: float = 400
    dyes: tuple[float, ...] = (1, 1, 1, 1)
    spread: float = 0.5  # relative SD of the spots' brightness
    flicker: float = 0.25  # and of a spot's from cycle to cycle
    glow: float = 0.1
    junk: float = 0.0
    dropouts: float = 0.0
    ceiling: float = np.inf
    dark: str = ""  # a base whose dye and channel are left out

    def photograph(self, seed=1):
        """The tile, the true bases, and which spots hold a template."""
        rng, spots = np.random.default_rng(seed), self.spots
        letters = ["ACGT".index(letter) for letter in self.letters]
        bases = rng.choice(letters, (self.templates or spots, 2 * self.cycles + 2))
        if self.templates:
            bases = bases[rng.choice(self.templates, spots, p=rng.dirichlet(np.full(self.templates, 2)))]
        xy = rng.uniform(0, 30 * np.sqrt(spots), (spots, 2))
        length, amounts = np.zeros((spots, STRANDS), int), []
        for cycle in range(self.cycles):
            if cycle in self.restart:
                length[:] = cycle
            lag, lead = (
                np.reshape(rate + (extra(cycle, bases, xy) if extra else 0), (-1, 1))
                for rate, extra in ((self.lag, self.stall), (self.lead, self.rush))
            )
            dice = rng.random(length.shape, np.float32)
            length += (dice >= lag) * (1 + (dice > 1 - lead))
            shown = np.take_along_axis(np.pad(bases, [(0, 0), (1, 0)], constant_values=4), length, 1)
            amounts.append([(shown == base).mean(axis=1) * 0.985**cycle for base in range(4)])
        is_template = rng.random(spots) >= self.junk
        brightness = rng.gamma(self.spread**-2, self.spread**2, spots) * is_template
        flicker = rng.gamma(self.flicker**-2, self.flicker**2, (self.cycles, 1, spots))
        flicker *= np.where(rng.random(flicker.shape) < self.dropouts, rng.uniform(0, 0.1, flicker.shape), 1)
        kept = np.array([letter != self.dark for letter in "ACGT"])
        colours = (COLOURS * np.array(self.dyes)[:, None] * kept[:, None])[:, kept]
        light = colours.T @ np.array(amounts) * brightness * flicker
        light += self.glow * rng.exponential(1, spots) * rng.uniform(0.6, 1.4, (kept.sum(), spots))
        seen = rng.poisson(self.photons * light) + 100 + rng.logistic(0, 10, light.shape)
        dyes = np.eye(4)[:, kept] if self.dark else None
        tile = Tile(seen.clip(max=self.ceiling).astype(np.float32), positions=xy.astype(np.float32), dyes=dyes)
        return tile, bases[:, : self.cycles], is_template


def flow_cell(**changes):
    return Scene(
        **({"spots": 2000, "cycles": 40, "spread": 0.3, "flicker": 0.03, "glow": 0.01, "photons": 250} | changes)
    )


def after(motif, chance):
    """For `Scene.stall`."""
    codes = ["ACGT".index(letter) for letter in motif]
    return lambda cycle, bases, _: (
        chance * (bases[:, cycle - len(codes) : cycle] == codes).all(axis=1) if cycle >= len(codes) else 0
    )
