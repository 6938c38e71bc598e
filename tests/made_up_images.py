"""Microscope fields with optics that the spot finder does not assume, and a score for what it finds in them."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from seqodds.images.measurement import Cycle

CROSSTALK = np.array([[1, 0.3, 0.02, 0], [0.15, 1, 0.02, 0], [0, 0.02, 1, 0.35], [0, 0, 0.1, 1]])


@dataclass
class Scene:
    side: int = 256
    cycles: int = 6
    spots: int = 300
    blur: float = 1.3
    halo: float = 0.0  # 1 / the exponent of a Moffat profile; 0 is Gaussian
    size_spread: float = 0.0  # of the log of a spot's width
    astigmatism: float = 1.0
    brightness: float = 300.0
    gains: tuple = (1, 1, 1, 1)
    texture: float = 30.0  # fine autofluorescence, partly different in each channel
    drift: float = 8.0
    rotation: float = 0.3
    channel_offset: float = 0.7
    magnification: float = 0.0  # between adjacent channels
    defocus: dict = field(default_factory=dict)  # cycle -> factor of the blur
    constant: float = 0.0  # share of the spots that read one base throughout
    sequences: int = 0  # how many different ones there are; 0 for no limit
    dust: int = 0  # specks in each cycle
    hot_pixels: int = 0
    ceiling: int = 65535
    seed: int = 1

    def __post_init__(self):
        rng, side = np.random.default_rng(self.seed), self.side
        self.xy = rng.uniform(8, side - 8, (self.spots, 2))
        self.bases = rng.integers(4, size=(self.spots, self.cycles))
        if self.sequences:
            self.bases = self.bases[rng.integers(self.sequences, size=self.spots)]
        self.is_constant = np.arange(self.spots) < self.constant * self.spots
        self.bases[self.is_constant] = self.bases[self.is_constant, :1]
        heights = self.brightness * rng.lognormal(0, 0.5, self.spots)
        widths = self.blur * rng.lognormal(0, self.size_spread, self.spots)
        cells = ndimage.gaussian_filter(1.0 * (self._noise(rng, 10 * self.blur) > 0), self.blur)
        shared = self._noise(rng, 1.5 * self.blur)
        glows = [cells * (5 + shared + 0.5 * self._noise(rng, 1.5 * self.blur)).clip(0) for _ in range(4)]
        offsets, hot = rng.normal(0, self.channel_offset, (4, 2)), rng.integers(side, size=(2, self.hot_pixels))
        offsets -= offsets.mean(axis=0)
        grid = np.indices((side, side))[::-1].reshape(2, -1).T
        self.images, self.places, self.light = [], [], []
        for cycle in range(self.cycles):
            angle = np.radians(rng.uniform(-1, 1) * self.rotation) * bool(cycle)
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            shift = rng.uniform(-1, 1, 2) * self.drift * bool(cycle) + side / 2
            light = (heights * rng.lognormal(0, 0.15, self.spots))[:, None] * CROSSTALK[self.bases[:, cycle]]
            dust = self._render(
                rng.uniform(0, side, (self.dust, 2)), np.full(self.dust, 5 * self.brightness), self.blur
            )
            focus, planes = self.defocus.get(cycle, 1), []
            for channel in range(4):
                matrix = turn * (1 + self.magnification * (channel - 1.5))
                self.places.append((self.xy - side / 2) @ matrix + shift + offsets[channel])
                source = (grid - shift - offsets[channel]) @ np.linalg.inv(matrix) + side / 2
                glow = ndimage.map_coordinates(glows[channel], source.T[::-1], order=1, mode="mirror")
                image = self._render(self.places[-1], light[:, channel] / focus**2, widths * focus) + dust
                image = self.gains[channel] * (image + 100 + self.texture * glow.reshape(side, side))
                image = rng.poisson(image) + rng.normal(50, 2, image.shape)
                image[tuple(hot)] += 5000
                planes.append(image.clip(0, self.ceiling))
            self.images.append(np.array(planes, np.uint16))
            self.light.append(light * self.gains)

    def _noise(self, rng, scale):
        noise = ndimage.gaussian_filter(rng.normal(size=(self.side, self.side)), scale)
        return noise / noise.std()

    def _render(self, places, heights, widths):
        reach = int(7 * self.blur)
        pixels = np.rint(places).astype(int)[:, None] + np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        half = 0.5 * (((pixels - places[:, None]) / [self.astigmatism, 1]) ** 2).sum(axis=2)
        half /= np.reshape(widths, (-1, 1)) ** 2
        light = heights[:, None] * ((1 + self.halo * half) ** (-1 / self.halo) if self.halo else np.exp(-half))
        inside = ((pixels >= 0) & (pixels < self.side)).all(axis=2)
        flat = np.bincount(pixels[inside] @ [1, self.side], light[inside], self.side**2)
        return flat.reshape(self.side, self.side)

    def as_cycles(self):
        return [Cycle(list(image)) for image in self.images]

    def to_first_frame(self, positions, cycle):
        places = np.column_stack([np.mean(self.places[4 * cycle : 4 * cycle + 4], axis=0), np.ones(self.spots)])
        return np.column_stack([positions, np.ones(len(positions))]) @ np.linalg.lstsq(places, self.xy)[0]

    def error(self, found):
        """Of the registration: the root mean square distance in pixels, over the spots of all registered planes."""
        transforms = found.transforms.reshape(-1, 3, 3)
        placed = self.xy @ transforms[:, :2, :2].swapaxes(1, 2) + transforms[:, None, :2, 2]
        return np.sqrt(np.nanmean(np.square(placed - self.places).sum(axis=2)))

    def read_right(self, positions, intensities):
        """Which true spots were found with the right brightest channels, and how many found spots are extra."""
        distance, nearest = KDTree(self.xy).query(positions)
        is_near = distance < max(1.5 * self.blur, 1.5)
        calls = np.nan_to_num(intensities / np.array(self.gains)[:, None]).argmax(axis=1).T
        agrees = ((calls == self.bases[nearest]) | np.isnan(intensities[:, 0]).T).all(axis=1)
        is_right = np.isin(np.arange(self.spots), nearest[is_near & agrees])
        return is_right, len(positions) - len(set(nearest[is_near]))


DEPARTURES = {
    "plain": {},
    "sharp spots": {"blur": 0.7},
    "wide spots": {"blur": 3.5, "side": 512, "spots": 200, "brightness": 60, "texture": 5},
    "halos and uneven sizes": {"halo": 0.4, "size_spread": 0.2, "brightness": 1500},
    "astigmatism": {"astigmatism": 1.4, "brightness": 1500},
    "two cycles out of focus": {"defocus": {0: 1.5, 3: 2.0}},
    "turned by up to 4 degrees": {"rotation": 4, "drift": 25},
    "channels 3 pixels apart": {"channel_offset": 3, "magnification": 0.003},
    "two dim channels": {"gains": (0.1, 0.15, 1, 2), "brightness": 600},
    "crowded": {"spots": 2500},
    "ten spots": {"spots": 10},
    "dim on bright cells": {"brightness": 80, "texture": 60},
    "saturated": {"brightness": 3000, "ceiling": 4095},
    "dust and hot pixels": {"dust": 30, "hot_pixels": 200},
    "a third read one base": {"constant": 0.33},
    "two sequences, four cycles": {"sequences": 2, "cycles": 4},
}
