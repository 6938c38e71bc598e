"""From dye to what the camera records: crosstalk, neighbours, dim patches and noise."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import expit

from seqodds.simulate.settings import Settings

# [channel, dye]. One laser excites A and C, the other G and T, so light leaks mostly within those pairs.
_OVERLAP = np.array(
    [
        [0.00, 0.22, 0.02, 0.01],
        [0.70, 0.00, 0.03, 0.02],
        [0.01, 0.01, 0.00, 0.08],
        [0.02, 0.02, 0.48, 0.00],
    ]
)
_DYE_YIELD = np.array([1.0, 0.9, 1.1, 0.85])  # dyes differ a little in brightness
_ADJACENT_LEAK = 0.15  # under a dye map: into the next channel, and half as much into the one before
_PAIR_SPREAD = 0.2  # of the log of a pair's bleed: clusters differ in shape
_BLEED_REACH = 3.5  # widths, beyond which a neighbour gives under 1/400 of its bleed
_PATCH_EDGE = 0.02  # of the tile's side


def crosstalk_matrix(strength: float) -> np.ndarray:
    """[channel, dye]: the light that a unit of each dye gives."""
    return ((np.eye(4) + strength * _OVERLAP) * _DYE_YIELD).astype(np.float32)


def dye_mixing(dyes: np.ndarray, strength: float) -> np.ndarray:
    """(4, channels) dye map -> [channel, base]: the light of each base, which leaks into the adjacent channels."""
    channels = dyes.shape[1]
    leaks = _ADJACENT_LEAK * (np.eye(channels, k=-1) + np.eye(channels, k=1) / 2)
    return ((np.eye(channels) + strength * leaks) * _DYE_YIELD[:channels] @ dyes.T).astype(np.float32)


def tile_side(settings: Settings) -> float:
    return math.sqrt(settings.clusters / settings.density)


def draw_positions(settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """(clusters, 2), uniform over a square and listed from its top down."""
    positions = rng.uniform(0, tile_side(settings), (settings.clusters, 2)).round(2).astype(np.float32)
    return positions[np.argsort(positions[:, 1], kind="stable")]


def draw_bleed(positions: np.ndarray, settings: Settings, rng: np.random.Generator) -> csr_array:
    """[cluster, neighbour]: the share of the neighbour's light that is measured with the cluster's own."""
    reach = _BLEED_REACH * settings.bleed_width
    pairs = KDTree(positions).query_pairs(reach, output_type="ndarray").astype(np.int32)
    here, there = np.concatenate([pairs, pairs[:, ::-1]]).T
    squared = np.square(positions[here] - positions[there]).sum(axis=1)
    exponent = _PAIR_SPREAD * rng.standard_normal(len(here), np.float32) - squared / (2 * settings.bleed_width**2)
    return csr_array((settings.bleed * np.exp(exponent), (here, there)), shape=(len(positions),) * 2)


def draw_dim_patch(positions: np.ndarray, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """(clusters,) gain in a bad cycle: a round bubble with a soft edge."""
    if settings.bad_area in (0, 1):
        return np.full(len(positions), settings.bad_gain if settings.bad_area else 1)
    side = tile_side(settings)
    distance = np.linalg.norm(positions - rng.uniform(0, side, 2), axis=1)
    outside = expit((distance - np.quantile(distance, settings.bad_area)) / (_PATCH_EDGE * side))
    return settings.bad_gain + (1 - settings.bad_gain) * outside


def draw_noise(light: np.ndarray, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """(channels, clusters). With heavy tails a measurement's channels go astray together."""
    draws = rng.standard_normal((len(light) + 1, light.shape[1]), np.float32)
    noise = math.sqrt(1 - settings.noise_correlation) * draws[:-1] + math.sqrt(settings.noise_correlation) * draws[-1]
    noise *= np.sqrt((settings.noise * settings.brightness) ** 2 + np.square(settings.signal_noise * light))
    if settings.heavy_tails:
        degrees = 1 / settings.heavy_tails
        noise *= np.sqrt(degrees / rng.chisquare(degrees, light.shape[1]))
    return noise
