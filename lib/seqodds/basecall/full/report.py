"""A fit in terms that a person can read. docs/calling.md defines each name."""

import numpy as np

from seqodds.basecall.full import optics
from seqodds.basecall.full.fit import Fit
from seqodds.basecall.full.layout import BRIGHTNESS, DIMMEST, FIRST_OTHER, SLOPE


def cluster_values(fit: Fit) -> dict[str, np.ndarray]:
    clusters, noise = fit.clusters, fit.parameters.noise
    brightness, slope = clusters.effects[BRIGHTNESS].clip(0), clusters.effects[SLOPE]
    gamma = np.einsum("tbcc->", noise.signal.covariance).clip(0) / (4 * noise.sd.size)
    variance = (clusters.noise * (np.mean(noise.sd**2) + gamma * brightness**2)).astype(np.float32)
    level = brightness.clip(DIMMEST)
    values = {
        "snr": (brightness**2 + slope**2 / 12) / variance,
        "brightness": brightness,
        "decay": -slope / level / clusters.cycles,
        "noise_sd": np.sqrt(variance),
        "partner_light": clusters.partner_light,
    }
    if clusters.neighbours is not None:
        values["neighbour_light"] = np.abs(clusters.effects[FIRST_OTHER:]).sum(axis=0) / level
    return values


def tile_parameters(fit: Fit) -> dict[str, np.ndarray]:
    tile, noise, population = fit.parameters.optics, fit.parameters.noise, fit.parameters.population
    clusters = fit.clusters
    channels, values = tile.channels, tile.values
    unit = tile.unit[:channels]
    crosstalk = tile.crosstalk()[:, :channels, :channels].transpose(0, 2, 1) * unit[:, None] / unit
    log_gain = np.log(tile.gain()[:, :channels])
    cycle = np.arange(clusters.cycles) - (clusters.cycles - 1) / 2
    steps = np.arange(1, clusters.cycles + 1)
    parameters = {
        "crosstalk": np.median(crosstalk, axis=0),
        "crosstalk_by_cycle": crosstalk,
        "gain": np.exp(log_gain) * unit,
        "offset": values[:, optics.OFFSET][:, :channels] * unit,
        "decay": -cycle @ log_gain / max(cycle @ cycle, 1),
        "lag": np.average(values[:, optics.LAG], weights=steps**2),
        "lead": np.average(values[:, optics.LEAD], weights=steps**2),
        "lag_by_cycle": values[:, optics.LAG],
        "lead_by_cycle": values[:, optics.LEAD],
        "build_up": values[:, optics.BUILD_UP][:, :channels],
        "carry_over": values[:, optics.CARRY_OVER][:, :channels],
        "noise_sd": noise.sd * np.sqrt(np.median(clusters.noise)),
        "brightness_jitter": np.sqrt(
            np.einsum("tbcc->t", noise.signal.covariance).clip(0) / 4 * np.median(clusters.noise)
        ),
        "jitter_skew": noise.signal.skew,
        "noise_freedom": noise.freedom,
        "base_frequencies_by_cycle": fit.parameters.frequencies,
    }
    if clusters.field is not None:
        grid = clusters.field.grid
        parameters |= {
            "bleed_distance": population.bleed_by_distance.x,
            "bleed": population.bleed_by_distance.y,
            "bleed_sd": np.sqrt(population.bleed_variance_by_distance.y),
            "local_gain_cycles": clusters.field.cycles + 1,
            "local_gain": clusters.field.values[:, 0].reshape(-1, grid.rows, grid.columns),
            "local_gain_origin": grid.origin,
            "local_gain_cell": grid.side,
        }
    return {name: np.asarray(value) for name, value in parameters.items()}
