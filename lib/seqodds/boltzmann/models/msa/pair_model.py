"""A pair hidden Markov model for two relatives, suited to the share of their letters that are identical."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import Bio
import numpy as np

from seqodds.io.letters import PLAIN, Alphabet, background

_DISTANCES = np.geomspace(0.02, 1, 24)  # the models on offer, as shares of the greatest distance
_RATES = np.array([0.3, 0.85, 1.85])  # of slow, usual and fast sites, which are equally common
_TRANSITION_BIAS = 3.0  # Kimura's κ, typical of nuclear DNA


@dataclass(frozen=True)
class Evolution:
    """A gap's chance of opening is given at the greatest distance, and falls with the square root of the distance."""

    greatest_distance: float  # substitutions a site; an aligner makes even unrelated rows look about this close
    short_open: float
    short_extend: float
    long_open: float
    long_extend: float
    fragment_open: float  # for letters left unaligned at an end, of which there may be any number
    profile_distance: float  # of the model that compares profiles, as a share of the greatest


# For protein, chosen for the fewest misranked pairs in structural families; for DNA, typical values.
EVOLUTION = {
    "protein": Evolution(3.0, 0.025, 0.7, 0.004, 0.93, 1e-4, 0.6),
    "dna": Evolution(0.9, 0.025, 0.5, 0.002, 0.93, 1e-3, 0.6),
}


class PairModels:
    """The weights of `kernels.forward` at each distance. Odds are against unrelated letters."""

    def __init__(self, alphabet: Alphabet, evolution: Evolution) -> None:
        shares, values, vectors = _substitution_process(alphabet)
        decay = np.exp(evolution.greatest_distance * _DISTANCES[:, None, None] * _RATES[:, None] * values).mean(axis=1)
        odds = np.einsum("ak,dk,bk->dab", vectors, decay, vectors)
        self.identities = np.einsum("daa,a->d", odds, shares**2)
        short, long = (chance * np.sqrt(_DISTANCES) for chance in (evolution.short_open, evolution.long_open))
        self.log_odds = np.log(odds / (1 + short + long)[:, None, None] ** 2, dtype=np.float32)
        self.for_profiles = int(np.abs(_DISTANCES - evolution.profile_distance).argmin())
        kinds = (short, evolution.short_extend), (long, evolution.long_extend)
        self.gaps = np.column_stack(np.broadcast_arrays(*(w for chance, e in kinds for w in (chance * (1 - e), e))))
        self._evolution = evolution

    def nearest(self, identities: np.ndarray) -> np.ndarray:
        return np.abs(identities[:, None] - self.identities).argmin(axis=1)

    def overhangs(self, longest: int) -> np.ndarray:
        """The weight of leaving 0, 1, 2 and more letters unaligned at an end."""
        e, extensions = self._evolution, np.arange(longest)
        return np.append(1, e.short_open * (1 - e.short_extend) * e.short_extend**extensions + e.fragment_open)


@cache
def pair_models(alphabet: Alphabet) -> PairModels:
    return PairModels(alphabet, EVOLUTION[alphabet])


def _substitution_process(alphabet: Alphabet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Letter frequencies, and λ and V such that the odds after t substitutions a site are V exp(λt) Vᵀ."""
    shares = background(alphabet)[: len(PLAIN[alphabet])]
    is_transversion = np.add.outer(range(4), range(4)) % 2
    exchange = np.where(is_transversion, 1, _TRANSITION_BIAS) if alphabet == "dna" else _protein_exchange()
    rates = exchange * shares * (1 - np.eye(len(shares)))
    rates = (rates - np.diag(rates.sum(axis=1))) / (shares @ rates.sum(axis=1))
    root = np.sqrt(shares)[:, None]
    values, vectors = np.linalg.eigh(root * rates / root.T)
    return shares, values, vectors / root


def _protein_exchange() -> np.ndarray:
    """BLOSUM62's odds, squared: a rate favours like for like more than a distant alignment shows."""
    # Biopython's file lists the letters in our order. Its own loader would add a fifth to the command's time.
    lines = (Path(Bio.__file__).parent / "Align/substitution_matrices/data/BLOSUM62").read_text().splitlines()
    rows = [line.split()[1:] for line in lines if line[:1].isalpha()]
    return np.exp2(np.array(rows, float)[: len(PLAIN["protein"]), : len(PLAIN["protein"])])
