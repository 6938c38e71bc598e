"""Everything that the clusters of a tile share, and its M-step."""

from dataclasses import dataclass, field

import numpy as np

from seqodds.basecall.crosstalk import estimate_crosstalk
from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.linear import distant, layout
from seqodds.basecall.linear.layout import BACKGROUND, BRIGHTNESS, FIRST_OTHER, LEAST_BRIGHTNESS
from seqodds.basecall.linear.noise import Noise
from seqodds.basecall.linear.population import Population
from seqodds.basecall.optics import RARE, Optics, is_diverse
from seqodds.intensities.tile import is_missing

# Backgrounds are fitted along these, because what all channels share varies unlike their differences.
_BACKGROUND_AXES = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [2**0.5, -(2**0.5), 0, 0], [0, 0, 2**0.5, -(2**0.5)]]) / 2
_LEAST_FREQUENCY = 0.02  # or a rare variant would be fitted as noise of the common base


@dataclass
class Parameters:
    optics: Optics
    noise: Noise
    population: Population
    dyes: np.ndarray  # (4 bases, dyes)
    frequencies: np.ndarray  # (T, 4) of the bases. Fitting needs them: an amplicon's one class would split in four.
    has_image: np.ndarray  # (T,) false where every cluster has the same values
    clusters: int  # that there were to learn from
    distant: np.ndarray = field(default_factory=lambda: distant.NONE)

    @classmethod
    def start(cls, rows: np.ndarray, dyes: np.ndarray | None) -> "Parameters":
        clusters, cycles, _ = rows.shape
        channels = 4 if dyes is None else dyes.shape[1]
        sample = rows[spread_sample(clusters, 1000), :, :channels].transpose(1, 2, 0).astype(np.float32)
        missing = is_missing(sample)
        is_blank = (sample == sample[:, :, :1]).all(axis=(1, 2)) & (clusters > 3)
        missing |= is_blank[:, None]
        measured = sample.transpose(1, 0, 2)[:, ~missing]
        # A camera's own level, if it has not been taken off already. In clean data this centile is about zero.
        offset = np.quantile(measured, 0.25, axis=1).clip(0) if measured.size else np.zeros(channels)
        sample = np.where(missing[:, None], 0, sample - 0.999 * offset[:, None])  # all of it could leave four zeros
        crosstalk = estimate_crosstalk(sample, dyes)
        peaks = (np.linalg.inv(crosstalk) @ sample).max(axis=1).clip(0, 10)
        brightness = (peaks.sum(axis=1) + 1) / ((~missing).sum(axis=1) + 1)
        dyes = np.eye(4) if dyes is None else dyes
        noise = Noise.start(cycles, dyes)
        return cls(
            Optics.start(crosstalk, offset, brightness.clip(LEAST_BRIGHTNESS)),
            noise,
            Population(),
            dyes,
            np.full((cycles, 4), 0.25),
            ~is_blank,
            clusters,
        )

    @property
    def time(self) -> np.ndarray:
        cycles = len(self.frequencies)
        return (np.arange(cycles) + 0.5) / cycles - 0.5

    @property
    def background_axes(self) -> np.ndarray:
        return _BACKGROUND_AXES if self.optics.channels == 4 else np.eye(4, self.optics.channels)

    def learn(self, trace: np.ndarray, drawn: np.ndarray, inclusion: np.ndarray) -> None:
        """One step of stochastic EM, from a draw of the sample's bases and effects."""
        signal = np.ascontiguousarray(trace[:, layout.SIGNAL : layout.RESIDUAL])
        residual = trace[:, layout.RESIDUAL : layout.RESIDUAL + self.optics.channels]
        is_base = (trace[:, None, layout.DRAWN_BASE] == np.arange(4, dtype=np.float32)[:, None]).astype(np.float32)
        background = (self.background_axes.T @ drawn[BACKGROUND:FIRST_OTHER]).astype(np.float32)
        scale = trace[:, layout.SCALE]
        residual = (residual - background) * np.isfinite(scale)[:, None]
        counts = np.einsum("tbn,tn->tb", is_base, np.isfinite(scale).astype(np.float32)).astype(float) + 3
        self.frequencies = _LEAST_FREQUENCY + (1 - 4 * _LEAST_FREQUENCY) * counts / counts.sum(axis=1, keepdims=True)
        # The trend of the clusters' noise with brightness only mends what the tile's noise model gets wrong. Were
        # that model fitted to the mended noise, the two would chase each other.
        trend = self.population.noise_by_brightness(drawn[BRIGHTNESS])
        scale = scale * (np.median(trend) / trend)
        steady = scale + trace[:, layout.OTHERS_VARIANCE]
        amplitude = trace[:, layout.AMPLITUDE] * np.sqrt(np.where(np.isfinite(scale), scale, 0))
        weights = self.noise.learn(
            residual,
            is_base,
            amplitude,
            steady,
            trace[:, layout.LOCAL_VARIANCE],
            self.optics.mixing()[:, : self.optics.channels, : self.optics.channels],
            inclusion,
        )
        self.noise.signal.learn_skew(residual[:, :, :2000], is_base[:, :, :2000], trace[:, layout.AMPLITUDE, :2000])
        # Where one base prevails, the others' calls are mostly its strays, and would draw their dyes toward it.
        is_common = counts > RARE * counts.max(axis=1, keepdims=True)
        weights *= (is_common[:, None].astype(np.float32) @ is_base)[:, 0]
        # Background that all share, or that follows brightness, belongs to the tile. EM would take long to move it.
        design = np.stack([np.ones(drawn.shape[1]), drawn[BRIGHTNESS]])
        weighted = design * weights.mean(axis=0)
        shared = np.linalg.solve(weighted @ design.T + 1e-3 * np.eye(2), weighted @ background.T).T @ design
        residual = np.pad(residual + shared.astype(np.float32), [(0, 0), (0, 4 - self.optics.channels), (0, 0)])
        self.optics.learn(signal, residual, weights, is_diverse(self.frequencies))
