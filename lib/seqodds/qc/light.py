"""Signal and background, from the raw intensities that a calls file keeps for a sample of clusters."""

from dataclasses import dataclass

import numpy as np

from seqodds.calls.records import TileCalls
from seqodds.io.letters import NO_CALL
from seqodds.qc.totals import Totals, median, ratio

_DIM = 0.6  # of what a cluster gives in its other cycles
_SD_PER_MAD = 1.4826


@dataclass(frozen=True)
class Light:
    """One read of the sampled clusters. The arrays are (cycles, channels, clusters), and NaN where missing."""

    raw: np.ndarray
    unmixed: np.ndarray  # without crosstalk
    is_lit: np.ndarray  # by the called base's dye

    @classmethod
    def of(cls, tile: TileCalls, number: int) -> "Light":
        read, first = tile.reads[number], sum(read.cycles for read in tile.reads[:number])
        bases = read.bases[tile.sample_clusters].T
        raw = np.where((bases == NO_CALL)[:, None], np.nan, tile.sample_intensities[first : first + read.cycles])
        unmix = np.linalg.pinv(read.parameters["crosstalk"]).astype(np.float32)
        dyes = np.eye(4) if tile.dyes is None else tile.dyes
        return cls(raw, unmix @ raw, (dyes > 0).take(bases, axis=0, mode="clip").transpose(0, 2, 1))

    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """The unmixed light of the lit channels, and of the others."""
        return np.where(self.is_lit, self.unmixed, np.nan), np.where(self.is_lit, np.nan, self.unmixed)

    def tally(self) -> dict[str, np.ndarray]:
        """Measures of each cycle, each multiplied by the number of clusters behind it so that tiles add up."""
        lit, unlit = self.sides()
        cycles = len(lit)
        signal, background = median(lit), median(unlit)
        above = lit - median(background)[:, None, None]
        # Dyes differ in brightness, which in an amplicon would pass for a difference between cycles.
        typical = median(median(above), axis=0)[:, None]
        level = median(np.fmax.reduce(ratio(above, typical), axis=1))
        # Each cluster beside the others of its cycle and base, and then beside itself in other cycles.
        relative = np.fmax.reduce(ratio(above, median(above)[..., None]), axis=1)
        relative = ratio(relative, median(relative, axis=0))
        spread = _SD_PER_MAD * median(np.abs(unlit - background[..., None]).reshape(cycles, -1))
        sampled = np.count_nonzero(~np.isnan(relative), axis=1)
        lit_count, unlit_count = (np.count_nonzero(~np.isnan(side), axis=2) for side in (lit, unlit))
        return {
            "sampled": sampled,
            "level": np.nan_to_num(level) * sampled,
            "spread": np.nan_to_num(ratio(spread, median(typical[:, 0]))) * sampled,
            "dim": np.count_nonzero(relative < _DIM, axis=1),
            "lit": lit_count,
            "signal": np.nan_to_num(signal) * lit_count,
            "unlit": unlit_count,
            "background": np.nan_to_num(background) * unlit_count,
        }


def signal_trend(totals: Totals) -> tuple[np.ndarray, float]:
    """The log of each cycle's signal, and its usual change in a cycle: NaN if the read is too short to tell."""
    level = np.log(np.fmax(ratio(totals["level"], totals["sampled"]), 1e-3))
    gap = int(np.clip(len(level) // 10, 1, 10))  # a longer step is less noisy, but more of them span a bad cycle
    return level, float(np.median(level[gap:] - level[:-gap])) / gap if len(level) >= 4 else np.nan
