import numpy as np
from scipy.optimize import brentq
from scipy.stats import entropy

from seqodds.calls import odds
from seqodds.calls.quality import entropies, entropy_phred, error_probabilities, phred
from seqodds.io.letters import NO_CALL

RNG = np.random.default_rng(1)
CODES = RNG.integers(0, 256, (400, 100, 4), dtype=np.uint8)
CODES -= CODES.min(axis=-1, keepdims=True)
EXACT = 10 ** (-0.03 * CODES.astype(float))
EXACT /= EXACT.sum(axis=-1, keepdims=True)


def test_errors_are_the_rivals_share_whichever_base_is_called():
    for bases in (CODES.argmin(axis=-1), np.random.default_rng(2).integers(0, 4, CODES.shape[:2])):
        expected = np.where(bases[..., None] == np.arange(4), 0, EXACT).sum(axis=-1)
        np.testing.assert_allclose(error_probabilities(bases.astype(np.uint8), CODES), expected, rtol=1e-5)


def test_the_code_is_precise_to_q60():
    errors = np.geomspace(1e-6, 0.5, 1000)
    codes = odds.encode(np.column_stack([errors, 1 - errors, 0 * errors, 0 * errors]))
    stored = error_probabilities(np.ones(1000, np.uint8), codes)
    assert np.abs(10 * np.log10(stored / errors)).max() < 0.35


def test_an_n_is_a_guess_whatever_its_odds():
    assert set(phred(error_probabilities(np.full(100, NO_CALL, np.uint8), CODES[0]))) == {1}


def test_phred_rounds_to_nearest_and_stops_at_60():
    errors = np.append(10 ** (-np.array([0, 0.49, 0.51, 29.49, 29.51, 59.51, 90]) / 10), 0)
    assert phred(errors).tolist() == [0, 0, 1, 29, 30, 60, 60, 60]


def test_entropy_is_shannons():
    np.testing.assert_allclose(entropies(CODES[:, ::2]), entropy(EXACT[:, ::2], base=2, axis=-1), rtol=1e-5, atol=3e-7)


def test_entropy_scores_invert_the_entropy_of_an_even_split():
    def score(bits):
        return -10 * np.log10(brentq(lambda p: entropy([1 - p, p / 3, p / 3, p / 3], base=2) - bits, 1e-9, 0.75))

    bits = np.geomspace(3e-5, 1.99, 40)
    assert np.abs(entropy_phred(bits) - np.array([score(value) for value in bits])).max() < 0.52
    assert entropy_phred(np.array([0, 2.0])).tolist() == [60, 1]
