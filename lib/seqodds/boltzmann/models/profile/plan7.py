"""The weights of Plan7's paths, local and multihit, as odds against HMMER's null (Eddy 2008).

Every letter outside a hit costs the same, so that cost is charged to all letters at once (`offset`) and given back
to those inside hits. A path is then a list of hits, between which letters weigh 1.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import FAINTEST, Profile
from seqodds.io.letters import AMBIGUOUS, CODED, PLAIN, Alphabet, encode

Statistic = Literal["forward", "viterbi"]

LN2 = math.log(2)
# A column's steps: the seven of the file, into its insert state or the next column; then into and out of a hit.
MM, MI, MD, IM, II, DM, DD, ENTER, EXIT = range(9)

# The composition of Swiss-Prot 50.8, which HMMER takes as its null, per ten million and in alphabetical order.
_SWISS_PROT = (
    "787945 151600 535222 668298 397062 695071 229198 590092 594422 963728 "
    "237718 414386 482904 395639 540978 683364 540687 673417 114135 304133"
)


@dataclass(frozen=True, eq=False)
class Weights:
    """Natural logarithms."""

    matches: np.ndarray  # (codes, columns)
    steps: np.ndarray  # (columns, 9)
    offset: float

    def to_power(self, power: float) -> "Weights":
        return Weights(self.matches * power, self.steps * power, self.offset * power)


def hmmer_background(alphabet: Alphabet) -> np.ndarray:
    """The share of each code."""
    shares = np.zeros(len(CODED[alphabet]))
    shares[encode("".join(sorted(PLAIN[alphabet])), alphabet)] = 1 if alphabet == "dna" else _SWISS_PROT.split()
    return shares / shares.sum()


def configure(profile: Profile, length: int, statistic: Statistic = "forward") -> Weights:
    """For a target of `length` letters. Insert states emit as the null does, whatever the file says."""
    stay, leave = math.log(length / (length + 3)), math.log(3 / (length + 3))
    steps = np.zeros((len(profile), 9))
    steps[:-1, :ENTER] = profile.transitions[1:-1]
    steps[:, ENTER] = _entries(profile.transitions) / 2  # after a hit, another is as likely as none
    steps[:, EXIT] = _exits(steps) if statistic == "forward" else 1
    with np.errstate(divide="ignore"):
        steps, matches = np.log(steps), _match_scores(profile)
    steps[:, ENTER] += leave
    steps[:, [MI, II]] -= stay
    null = length * math.log(length / (length + 1)) - math.log(length + 1)
    return Weights(matches - stay, steps, length * stay + leave - null)


def hmmer_log_p(profile: Profile, bits: float, statistic: Statistic) -> float | None:
    """HMMER's formula: an exponential tail for Forward, a Gumbel law for Viterbi. None if it is not calibrated."""
    if statistic not in profile.calibration:
        return None
    location, slope = profile.calibration[statistic]
    exponent = -slope * (bits - location)
    if statistic == "forward" or exponent < -30:
        return min(exponent, 0.0)
    return math.log(-math.expm1(-math.exp(min(exponent, 30))))


def _match_scores(profile: Profile) -> np.ndarray:
    """An ambiguous letter gets the mean score of those it stands for, and a stop matches nothing."""
    background = hmmer_background(profile.alphabet)[: profile.emissions.shape[1]]
    plain = np.log(profile.emissions / background).T
    meanings = (encode(letters, profile.alphabet) for letters in AMBIGUOUS[profile.alphabet].values())
    never = np.full(len(profile), -np.inf)
    means = [background[codes] @ plain[codes] / background[codes].sum() if len(codes) else never for codes in meanings]
    return np.vstack([plain, *means])


def _entries(transitions: np.ndarray) -> np.ndarray:
    """Each fragment of the profile is as likely as its first match state is to be used by a whole path."""
    occupancy = [1.0]
    for mm, mi, _, _, _, dm, _ in transitions[:-1].tolist():
        occupancy.append(occupancy[-1] * (mm + mi) + (1 - occupancy[-1]) * dm)
    used = np.where(np.greater(occupancy, FAINTEST), occupancy, 0)[1:]
    return used / (used @ np.arange(len(used), 0, -1))


def _exits(steps: np.ndarray) -> np.ndarray:
    """A hit may also end in a run of deletions, which aligns nothing more. Those are summed into its last match."""
    exits, runs = [], 0.0
    for md, dd in steps[::-1, [MD, DD]].tolist():
        exits.append(1 + md * runs)
        runs = 1 + dd * runs
    return np.array(exits[::-1])
