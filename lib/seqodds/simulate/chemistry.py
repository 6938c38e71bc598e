"""From templates to the amount of each dye on each cluster in each cycle."""

import math

import numpy as np

from seqodds.io.letters import BASES
from seqodds.simulate.settings import Settings

_STICKY_DYE = BASES.index("T")
_LEAD_DEVIATIONS = 5  # hardly any strand runs further ahead than this
_OVERHANG_MARGIN = 2  # bases, for small leads, whose tail is heavier than a normal one
_NEGLIGIBLE_SHARE = 1e-9  # subnormal numbers would slow the product


def overhang(settings: Settings) -> int:
    """How far past a read's last cycle all but a negligible share of the strands stay."""
    ahead = settings.lead * settings.cycles
    return math.ceil(ahead + _LEAD_DEVIATIONS * math.sqrt(ahead)) + _OVERHANG_MARGIN


def phasing_matrix(cycles: int, positions: int, lag: float, lead: float) -> np.ndarray:
    """(cycles, positions): the share of the strands that end at each base of the template after each cycle."""
    shares = np.ones(1)  # by the number of bases added so far
    matrix = np.zeros((cycles, positions), np.float32)
    for row in matrix:
        shares = np.convolve(shares, [lag, 1 - lag - lead, lead])[: positions + 1]
        row[: len(shares) - 1] = shares[1:]
    matrix[matrix < _NEGLIGIBLE_SHARE] = 0
    return matrix


def dye_amounts(
    template: np.ndarray, second: np.ndarray, second_share: np.ndarray, decay: np.ndarray, phasing: np.ndarray
) -> np.ndarray:
    """(positions, clusters) bases -> (cycles, 4, clusters), which sums to about 1 in the first cycle."""
    dyes = np.arange(4, dtype=np.uint8)[:, None]
    strands = (template[:, None] == dyes) * (1 - second_share) + (second[:, None] == dyes) * second_share
    amounts = np.tensordot(phasing, strands, 1)
    amounts *= (1 - decay) ** np.arange(len(phasing), dtype=np.float32)[:, None, None]
    return amounts


def add_build_up(amounts: np.ndarray, rate: float) -> None:
    amounts[1:, _STICKY_DYE] += rate * np.cumsum(amounts[:-1, _STICKY_DYE], axis=0)
