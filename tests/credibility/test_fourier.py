from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from seqodds.boltzmann.credibility.distribution import Distribution
from seqodds.boltzmann.credibility.fourier import difference_distribution
from seqodds.errors import InputError, UsageError


@dataclass
class Known:
    truth: np.ndarray
    cells: int = 10**6
    batch: int = 32
    asked: int = 0

    @property
    def largest(self):
        return len(self.truth) - 1

    def characteristic(self, angles):
        self.asked += len(angles)
        return np.exp(1j * np.outer(angles, np.arange(len(self.truth)))) @ self.truth


def variation(found, truth):
    return np.abs(found.dense(len(truth)) - truth).sum() / 2


modes = st.tuples(st.floats(0, 1), st.floats(0.01, 30), st.floats(-12, 0))


@given(st.integers(1, 1500), st.lists(modes, min_size=1, max_size=4), st.sampled_from([1e-2, 1e-4, 2e-7]))
def test_the_error_bound_holds_for_any_mixture(support, modes, tolerance):
    differences = np.arange(support)
    truth = sum(
        10**weight * np.exp(-np.abs(differences - round(at * (support - 1))) / width) for at, width, weight in modes
    )
    truth /= truth.sum()
    found = difference_distribution(Known(truth), tolerance, threads=1)
    assert variation(found, truth) <= found.error + 1e-11 <= tolerance + 1e-9
    assert found.probabilities.min() >= 0


@pytest.mark.parametrize("distance", [32, 64, 96, 128, 256, 512, 1024, -64, -512])
def test_a_faint_mode_that_folds_onto_the_main_one_is_found(distance):
    truth = np.zeros(2000)
    truth[[700, 700 + distance]] = 1 - 1e-6, 1e-6
    assert variation(difference_distribution(Known(truth)), truth) < 1e-10


def test_a_narrow_distribution_needs_few_angles():
    model = Known(stats.binom.pmf(np.arange(4000) - 2500, 400, 0.5))
    found = difference_distribution(model, threads=1)
    assert model.asked < 150
    assert found.mean == pytest.approx(2700)
    for level in (0.01, 0.5, 0.95, 0.999):
        assert found.limit(level) == 2500 + stats.binom.ppf(level, 400, 0.5)
    assert np.array_equal(found.probabilities, difference_distribution(model, threads=3).probabilities)


def test_what_the_model_leaves_out_is_in_the_error():
    assert difference_distribution(Known(np.array([0.5, 0.499]))).error == pytest.approx(0.001)


def test_a_level_that_is_met_exactly_is_met():
    assert Distribution(3, np.array([0.5 - 1e-15, 0, 0.5]), 0).limit(0.5) == 3


def test_refusals():
    with pytest.raises(UsageError, match="a level is"):
        Distribution(0, np.ones(1), 0).limit(95)
    with pytest.raises(InputError, match="too diffuse"):
        difference_distribution(Known(np.full(1000, 0.001), cells=10**11))
