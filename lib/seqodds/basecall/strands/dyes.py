"""What keeps a fit from collapsing: each dye stays a dye, and one that no spot shows is not made out of noise."""

import numpy as np

from seqodds.basecall.optics import BUILD_UP, CARRY_OVER, CROSSTALK
from seqodds.basecall.strands.model import StrandModel

# Filtering images can leave a little negative crosstalk, and phasing can be fitted as a little negative left-over dye.
_LEAST_VALUES = ((CROSSTALK, -0.1), (BUILD_UP, -0.005), (CARRY_OVER, -0.03))
_LEAST_DETERMINANT = 0.35  # of the crosstalk with a unit diagonal; real ones are above 0.6
_EARLY_CYCLES = 4
_FAINT, _FAINTER = 1.5, 4  # a dye is faint below this signal over noise, if another is this many times clearer
_LEAST_PURITY = 0.4  # share of a dye's squared light in its own channel; a glow in all four has a quarter
_LEAST_SHOWN = 0.01  # of the bases


def keep_dyes_apart(model: StrandModel, before: np.ndarray) -> None:
    """No dye takes light away, and none turns toward the others, where it would split their class in two."""
    values = model.optics.values
    for columns, least in _LEAST_VALUES:
        values[:, columns] = values[:, columns].clip(least)
    for _ in range(4):
        is_close = np.linalg.det(model.optics.crosstalk()) < _LEAST_DETERMINANT
        values[is_close, CROSSTALK] = (values[is_close, CROSSTALK] + before[is_close, CROSSTALK]) / 2
    values[is_close, CROSSTALK] = before[is_close, CROSSTALK]


def find_unused_dyes(model: StrandModel, shown: np.ndarray) -> None:
    """A dye that hardly a spot shows, or that stands little above the noise, would be scaled up from noise and
    junk. It is taken to be as bright as the others instead. `shown` is each base's share of the steady light."""
    noise = np.median(np.einsum("tcc->tc", model.sigma[:_EARLY_CYCLES]), axis=0) / model.typical**2
    mixing = np.median(model.optics.mixing(), axis=0)
    channel_noise = np.einsum("dc,de,ec->c", mixing, model.sigma.mean(axis=0), mixing) + np.diag(model.background)
    is_noisiest = noise > _FAINTER**2 * noise.min()
    model.is_unused = (
        (shown < _LEAST_SHOWN)
        | _is_grey(mixing**2 * model.optics.unit / np.sqrt(channel_noise))  # between the input's units and the noise's
        | is_noisiest & ((noise > _FAINT**-2) | _is_grey((mixing * model.optics.unit) ** 2))
    )
    if not model.is_unused.all():
        model.optics.make_ordinary(model.is_unused)


def _is_grey(squares: np.ndarray) -> np.ndarray:
    """Of (dye, channel) squared light: whether a dye shines mostly in other channels than its own, as a glow does."""
    return np.diag(squares) < _LEAST_PURITY * squares.sum(axis=1)
