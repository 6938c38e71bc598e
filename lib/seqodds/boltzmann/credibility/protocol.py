"""What a model gives to the Fourier method."""

from typing import Protocol

import numpy as np


class Differences(Protocol):
    """D, the whole number of differences between one reference solution and a random one from the ensemble."""

    @property
    def largest(self) -> int:
        """D lies from 0 to this. It need not be tight: only the range that holds the probability is transformed."""

    @property
    def cells(self) -> int:
        """The work for one angle, roughly, in cells of a pairwise alignment."""

    @property
    def batch(self) -> int:
        """How many angles `characteristic` should get at once."""

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        """The mean of ω^D for each ω = exp(i × angle): the forward sum at ω over the forward sum at 1.

        It is called from several threads, with 1 to `batch` angles from 0 to π, and must be good to about 1e-12.
        A model may leave out improbable solutions, the same ones at every angle, if it still divides by the sum over
        all of them. What angle 0 then lacks of 1 is counted in the error bound.
        """
