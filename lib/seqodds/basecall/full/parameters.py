"""Everything that the clusters of a tile share, and its M-step."""

from dataclasses import dataclass

import numpy as np

from seqodds.basecall.crosstalk import estimate_crosstalk
from seqodds.basecall.full import layout, optics
from seqodds.basecall.full.layout import BACKGROUND, BRIGHTNESS, FIRST_OTHER, Tables
from seqodds.basecall.full.noise import Noise
from seqodds.basecall.full.optics import Optics
from seqodds.basecall.full.population import Population
from seqodds.basecall.sampling import spread_sample
from seqodds.intensities.tile import is_missing

# Backgrounds are fitted along these, because what all channels share varies unlike their differences.
_BACKGROUND_AXES = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [2**0.5, -(2**0.5), 0, 0], [0, 0, 2**0.5, -(2**0.5)]]) / 2


@dataclass
class Parameters:
    optics: Optics
    noise: Noise
    population: Population
    dyes: np.ndarray  # (4, 4): bases -> dyes, padded with zeros
    frequencies: np.ndarray  # (T, 4) of the bases. Fitting needs them: an amplicon's one class would split in four.

    @classmethod
    def start(cls, intensities: np.ndarray, dyes: np.ndarray | None) -> "Parameters":
        cycles, channels, clusters = intensities.shape
        sample = intensities[:, :, spread_sample(clusters, 1000)].astype(np.float32)
        crosstalk = estimate_crosstalk(sample, dyes)
        missing = is_missing(sample)
        peaks = (np.linalg.inv(crosstalk) @ np.where(missing[:, None], 0, sample)).max(axis=1).clip(0, 10)
        brightness = (peaks.sum(axis=1) + 1) / ((~missing).sum(axis=1) + 1)
        padded = np.eye(4) if dyes is None else np.pad(dyes, [(0, 0), (0, 4 - channels)])
        noise = Noise.start(cycles, channels)
        return cls(
            Optics.start(crosstalk, brightness.clip(0.05)), noise, Population(), padded, np.full((cycles, 4), 0.25)
        )

    @property
    def time(self) -> np.ndarray:
        cycles = len(self.frequencies)
        return (np.arange(cycles) + 0.5) / cycles - 0.5

    @property
    def background_axes(self) -> np.ndarray:
        return _BACKGROUND_AXES if self.optics.channels == 4 else np.eye(4)

    def tables(self, faulty_cycles: np.ndarray, frequencies: np.ndarray | None = None) -> Tables:
        values, cycles, phasing = self.optics.values, len(self.frequencies), self.optics.phasing()
        inverse = np.linalg.solve(phasing.T @ phasing + 1e-6 * np.eye(cycles), phasing.T)
        rows, columns = np.nonzero(np.abs(inverse) > 2e-3)
        response = self.dyes @ self.noise.whiten
        centred = response[:, :2] - response[:, :2].mean(axis=2, keepdims=True)
        fault_row = np.full(cycles, -1)
        fault_row[faulty_cycles] = np.arange(len(faulty_cycles))
        arrays = {
            "offset": values[:, optics.OFFSET] * self.optics.unit,
            "unmix": (np.linalg.inv(self.optics.mixing()) / self.optics.unit[:, None]).reshape(-1, 4),
            "build_up": values[:, optics.BUILD_UP],
            "carry_over": values[:, optics.CARRY_OVER],
            "phase": _band(phasing, 1),
            "unphase": _band(inverse, int(np.clip(np.abs(rows - columns).max(initial=1), 1, 24))),
            "dyes": self.dyes,
            "whiten": self.noise.whiten.reshape(-1, 4),
            "response": response.reshape(-1, 4),
            "background": (self.background_axes @ self.noise.whiten.sum(axis=1)).reshape(-1, 4),
            "contrast": (centred**2).sum(axis=(1, 2, 3)) / 3,
            "jitter": self.noise.jitter,
            "spill": self.noise.spill,
            "frequencies": self.frequencies if frequencies is None else np.tile(frequencies, (cycles, 1)),
            "time": self.time,
        }
        singles = {name: np.array(array, np.float32, order="C") for name, array in arrays.items()}
        return Tables(**singles, fault_row=fault_row, tail_power=self.noise.tail_power, channels=self.optics.channels)

    def learn(self, trace: np.ndarray, drawn: np.ndarray, kicks: np.ndarray) -> None:
        """One step of stochastic EM, from a draw of the sample's bases and effects."""
        signal, residual = trace[:, layout.SIGNAL : layout.RESIDUAL], trace[:, layout.RESIDUAL : layout.DRAWN_BASE]
        is_base = (trace[:, None, layout.DRAWN_BASE] == np.arange(4, dtype=np.float32)[:, None]).astype(np.float32)
        background = (self.background_axes.T @ drawn[BACKGROUND:FIRST_OTHER]).astype(np.float32)
        scale = trace[:, layout.SCALE]
        residual = (residual - background) * np.isfinite(scale)[:, None]
        own_dyes = self.dyes.T.astype(np.float32) @ is_base
        weights = self.noise.learn(
            residual, own_dyes, trace[:, layout.AMPLITUDE], scale, trace[:, layout.GAIN_DOUBT], kicks
        )
        # Background that all share, or that follows brightness, belongs to the tile. EM would take long to move it.
        design = np.stack([np.ones(drawn.shape[1]), drawn[BRIGHTNESS]])
        weighted = design * weights.mean(axis=0)
        shared = np.linalg.solve(weighted @ design.T + 1e-3 * np.eye(2), weighted @ background.T).T @ design
        self.optics.learn(np.ascontiguousarray(signal), residual + shared.astype(np.float32), weights)
        counts = np.einsum("tbn,tn->tb", is_base, weights > 0).astype(float) + 3
        self.frequencies = counts / counts.sum(axis=1, keepdims=True)


def _band(matrix: np.ndarray, reach: int) -> np.ndarray:
    rows = np.arange(len(matrix))[:, None]
    return np.pad(matrix, [(0, 0), (reach, reach)])[rows, rows + np.arange(2 * reach + 1)]
