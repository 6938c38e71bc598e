"""Several starts for a fit, and the choice among them.

A fit can settle in the wrong place and then vouch for itself, so each start is fitted to the first cycles of some
spots, and judged by how well it predicts other spots.
"""

from collections.abc import Callable
from enum import Enum, auto
from itertools import product

import numpy as np

from seqodds.basecall.crosstalk import estimate_crosstalk, lower_edge_crosstalk
from seqodds.basecall.optics import Optics
from seqodds.basecall.strands.learning import brighter_spots, learn
from seqodds.basecall.strands.model import Decoder, StrandModel
from seqodds.basecall.strands.spots import Spots

FIRST_CYCLES = 6  # enough to tell lag from crosstalk; later ones may be illegible
_HEAVY_LAG = 0.2  # from here EM reaches any lag from 0.1 to 0.4
_BRIGHT_STEPS, _STEPS = 2, 5  # the first steps learn from the brighter spots alone, before junk can be told from them
_DARK_CENTILE = 0.1
_CLEAR = 0.3  # SD of the noise, in a typical spot's light

Guide = Callable[[StrandModel, Spots], np.ndarray]  # gives each spot's prior, from known sequences
_COMMON_BASE = 0.1  # share of the calls, from which a dye is surely in use


class Unmixing(Enum):
    NONE = auto()  # the start calls the brightest channel
    LOWER_EDGE = auto()  # Li and Speed's, which mixtures of dyes cannot mislead
    POLISHED = auto()


_STARTS = ((Unmixing.POLISHED, 0), (Unmixing.NONE, 0), (Unmixing.LOWER_EDGE, _HEAVY_LAG), (Unmixing.NONE, _HEAVY_LAG))
_CONFOUNDED_STARTS = tuple(product((Unmixing.LOWER_EDGE, Unmixing.NONE), (0.1, 0.2, 0.3, 0.4)))


def best_start(
    spots: Spots, held_out: Spots, dyes: np.ndarray | None, guide: Guide | None = None, is_confounded: bool = False
) -> StrandModel:
    models: list[StrandModel] = []
    for unmixing, lag in _CONFOUNDED_STARTS if is_confounded else _STARTS:
        model = start(spots, dyes, unmixing, lag)
        for step in range(_STEPS):
            if step == _BRIGHT_STEPS and not models and not spots.saturated_sd.any() and _is_plain(model):
                learn(model, spots, step)
                if _is_plain(model):
                    return model
            prior = guide(model, spots) if guide else None
            learn(model, spots, step, prior=prior, only_bright=step < _BRIGHT_STEPS)
        models.append(model)
    return max(models, key=lambda model: _evidence(model, held_out, guide))


def _is_plain(model: StrandModel) -> bool:
    """Many templates, in every dye, in step and well above the noise, leave no other reading of the data."""
    return bool(
        model.has_many_templates
        and model.frequencies.mean(axis=0).min() > _COMMON_BASE
        and not model.is_unused.any()
        and model.is_in_step
        and np.median(model.noise_variance(), axis=0).max() < _CLEAR**2
    )


def _evidence(model: StrandModel, spots: Spots, guide: Guide | None) -> float:
    decoder = Decoder(model, spots)
    found = decoder.templates(prior=guide(model, spots) if guide else None)
    return float(decoder.classes(found.evidence)[1].sum())


def start(spots: Spots, dyes: np.ndarray | None, unmixing: Unmixing, lag: float) -> StrandModel:
    channels = 4 if dyes is None else dyes.shape[1]
    values, measured = spots.intensities[:, :channels], spots.measured
    points = values.transpose(1, 0, 2)[:, measured]
    # A camera's own level, if it has not been taken off already.
    offset = np.quantile(points, _DARK_CENTILE, axis=1).clip(0) if points.size else np.zeros(channels)
    values = (values - (0.999 * offset[:, None]).astype(np.float32)) * measured[:, None]  # all could leave four zeros
    strength = np.median(values.max(axis=1), axis=0)
    is_bright = brighter_spots(strength)
    values, measured = values[:, :, is_bright], measured[:, is_bright]
    if unmixing == Unmixing.NONE:
        crosstalk = np.eye(channels) * (float(np.median(strength[is_bright]).clip(0)) or 1)
    else:
        estimate = estimate_crosstalk if unmixing == Unmixing.POLISHED else lower_edge_crosstalk
        crosstalk = estimate(values, dyes)
    unmixed = (np.linalg.inv(crosstalk) @ values).clip(0, 10)
    light = unmixed.sum(axis=1) / (1 - lag ** np.arange(1, len(values) + 1))[:, None] if lag else unmixed.max(axis=1)
    brightness = (light.sum(axis=1) + 1) / (measured.sum(axis=1) + 1)
    return StrandModel.start(Optics.start(crosstalk, offset, brightness.clip(0.05), lag, is_firm=True), dyes)
