"""Tandem repeats and biased stretches, by the posteriors of a hidden Markov model.

As in tantan (Frith 2011), each period has a state whose letters tend to copy the one that far back, so the first
unit of a repeat stays unmasked. One more state draws its letters from the composition of those just before.
"""

import numpy as np

from seqodds.boltzmann.masking.repeat_kernels import LANES, RepeatModel, background_posteriors
from seqodds.io.letters import Alphabet

_LEAVE = 0.035  # so a stretch is about 30 letters long
_RAREST = 0.002  # the frequency allowed for a letter that the background lacks, such as N
_PRIOR_LETTERS = 5  # of the background, added to a sequence's own composition
_DOMINANT = 0.7  # a letter this common, and unevenly spread, is a run that hides behind its own share
_PIECE, _OVERLAP = 1 << 20, 1 << 11  # letters taken at once, which bounds memory


def _model(faithful: tuple[int, float], loose: float, entry: float, memory: float, prior: float) -> RepeatModel:
    """`faithful` is the longest period and its fidelity; periods up to LANES also have a state of `loose` fidelity.

    Each of the three kinds of state is entered at the rate `entry`, with periods in proportion to 1 / period.
    """
    longest, fidelity = faithful
    weights = [1 / np.arange(periods, 0, -1) for periods in (longest, LANES)]
    entries = np.concatenate([entry * each / each.sum() for each in weights]).reshape(-1, LANES)
    fidelities = np.array([fidelity] * (longest // LANES) + [loose], np.float32)
    periods = np.array([*range(longest, 0, -LANES), LANES])
    return RepeatModel(periods, fidelities, entries.astype(np.float32), entry, memory, prior, _LEAVE)


# Long periods must be faithful, since the diverged repeats of a protein family are its evidence of descent. The entry
# rates mask a few in a hundred random sequences of ordinary length, and then only a few letters.
MODELS: dict[Alphabet, RepeatModel] = {
    "dna": _model(faithful=(96, 0.85), loose=0.5, entry=5e-4, memory=15.0, prior=5.0),
    "protein": _model(faithful=(48, 0.8), loose=0.35, entry=1e-3, memory=16.0, prior=16.0),
}


def find_repeats(codes: np.ndarray, alphabet: Alphabet, background: np.ndarray) -> np.ndarray:
    """For each letter, whether it is more likely than not to lie in a repeat or a biased stretch.

    A bias of the whole sequence is no such stretch, since the null allows for it. So where the sequence's own
    composition explains its letters better than the standard one, a stretch must stand out against both.
    """
    standard = np.maximum(background, _RAREST)
    found, log_odds = _under(codes, standard, MODELS[alphabet])
    if not found.any():
        return found
    counts = np.bincount(codes, minlength=len(standard))
    own = (counts + _PRIOR_LETTERS * standard) / (len(codes) + _PRIOR_LETTERS)
    found_by_own, own_log_odds = _under(codes, own, MODELS[alphabet])
    is_mostly_one_run = own.max() > _DOMINANT and found_by_own.any()
    if is_mostly_one_run or own_log_odds + counts @ np.log(own / standard) < log_odds:
        return found
    return found & found_by_own


def _under(codes: np.ndarray, frequencies: np.ndarray, model: RepeatModel) -> tuple[np.ndarray, float]:
    found, log_odds = np.empty(len(codes), bool), 0.0
    for start in range(0, len(codes), _PIECE):
        before = min(start, _OVERLAP)
        piece = codes[start - before : start + _PIECE + _OVERLAP]
        posteriors = np.empty(len(piece), np.float32)
        log_odds += background_posteriors(piece, frequencies, model, posteriors)
        found[start : start + _PIECE] = posteriors[before : before + _PIECE] < 0.5
    return found, log_odds
