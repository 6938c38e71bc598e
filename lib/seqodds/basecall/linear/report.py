"""A fit in terms that a person can read. docs/calls-format.md defines each name."""

import numpy as np

from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import BRIGHTNESS, DIMMEST, FIRST_OTHER, SLOPE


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
    noise, population, clusters = fit.parameters.noise, fit.parameters.population, fit.clusters
    parameters = fit.parameters.optics.described() | {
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
