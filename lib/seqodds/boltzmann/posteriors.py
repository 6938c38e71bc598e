"""Pairs of positions with their posterior probabilities, as every model's ensemble gives them."""

from dataclasses import dataclass

import numpy as np

MIN_POSTERIOR = 0.01  # fainter pairs are not listed, which bounds the list at 100 pairs a letter
_ABOVE_HALF = 0.5 + 1e-9  # two rivals of exactly one half must not both get in by rounding


@dataclass(frozen=True, eq=False)
class Pairs:
    positions: np.ndarray  # (pairs, 2): in the query and in the target, from 0
    posteriors: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"Pairs({len(self)} pairs" + (f", mean posterior {self.posteriors.mean():.3f})" if len(self) else ")")


def centroid_of(dots: Pairs) -> Pairs:
    """The pairs that are likelier than not."""
    likely = dots.posteriors > _ABOVE_HALF
    return Pairs(dots.positions[likely], dots.posteriors[likely])
