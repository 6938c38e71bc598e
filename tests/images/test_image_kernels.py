"""Each kernel against scipy, or against a plain twin."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from seqodds.images import spot_kernels
from seqodds.images.filters import BandPass, blurred, local_maxima
from seqodds.images.neighbours import pairs_within
from seqodds.images.pixel_kernels import resample

REACH = 9.0


@pytest.fixture
def image():
    return np.random.default_rng(1).normal(size=(37, 53)).astype(np.float32)


@pytest.mark.parametrize("variance", [1.0, 5.0, 300.0])
def test_blur(image, variance):
    expected = ndimage.gaussian_filter(image, variance**0.5, mode="mirror", truncate=6)
    np.testing.assert_allclose(blurred(image, variance), expected, atol=1e-3)


def test_a_hot_pixel_is_removed_and_a_sharp_spot_is_not():
    band, hot = BandPass.matched(1.0), np.zeros((41, 41))
    hot[20, 20] = 100
    spot = ndimage.gaussian_filter(hot, 0.6)
    assert not band.apply(hot).any()
    assert band.apply(spot)[20, 20] == pytest.approx(100 * band.blurred(0.36).at(0.0), rel=0.04)


@pytest.mark.parametrize("degrees", [0, 0.3, -5, 40])
def test_resampling(image, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    transform = np.array([[1.01 * cosine, -sine, -3.3], [sine, cosine, 2.6], [0, 0, 1]])
    out = np.zeros((40, 2, 50), np.float32)
    resample(image, transform, out, 1)
    x, y, _ = np.tensordot(transform, [*np.indices((40, 50))[::-1], np.ones((40, 50))], 1)
    expected = ndimage.map_coordinates(image, [y, x], order=3, prefilter=False)
    expected[(x < 1) | (y < 1) | (x >= 51) | (y >= 35)] = np.nan
    np.testing.assert_allclose(out[:, 1], expected, atol=1e-4)


def test_local_maxima(image):
    expected = np.argwhere(((image == ndimage.maximum_filter(image, 3)) & (image > 1))[1:-1, 1:-1]) + 1
    assert np.array_equal(np.transpose(local_maxima(image, 1)), expected)


def test_neighbours():
    places, points = np.random.default_rng(1).uniform(-20, 60, (2, 300, 2))
    pairs = pairs_within(places, points, 7)
    expected = KDTree(places).sparse_distance_matrix(KDTree(points), 7)
    found = dict(zip(zip(pairs.place, pairs.point, strict=True), np.sqrt(pairs.squared), strict=True))
    assert found == pytest.approx(dict(expected.items()))
    assert not len(pairs_within(places, points[:0], 7).place)


def test_contrast():
    values, out = np.random.default_rng(1).normal(size=(300, 5, 4)).astype(np.float32), np.zeros(300, np.float32)
    spot_kernels.contrasts(values.reshape(300, 20), 4, 1.0, out, np.empty((3, 128), np.float32))
    lead = values.max(axis=2) - values.mean(axis=2)
    np.testing.assert_allclose(out, lead.sum(axis=1) - lead.max(axis=1), atol=1e-5)


def gaussian_table(variance):
    squared = np.arange(1026) * REACH**2 / 1024
    return np.column_stack([(-0.5 / variance) ** k * np.exp(-0.5 * squared / variance) / variance for k in range(3)])


def test_two_overlapping_spots_are_fitted_exactly():
    true_positions, true = np.array([[14.3, 15.1], [16.2, 16.4]]), np.array([[900, 0, 300], [50, 700, 400]], "f4")
    squared = np.square(np.indices((32, 32))[::-1].transpose(1, 2, 0)[:, :, None] - true_positions).sum(axis=3)
    stack = (3 * np.exp(-0.5 * squared / (3 - 1 / 3)) / (3 - 1 / 3) @ true).astype(np.float32)
    left = stack.copy()
    spot_kernels.subtract_spots(left, 0, true_positions, true, 3 * gaussian_table(3 - 1 / 3), REACH)
    assert abs(left).max() < 0.1

    positions, amplitudes, splines = true_positions.round(), np.zeros_like(true), np.empty((2, 3, 4), np.float32)
    near, model = (np.array([0, 2, 4]), np.array([0, 1, 0, 1])), (positions, amplitudes, 3 * gaussian_table(3), REACH)
    spot_kernels.fit_spots(stack, np.ones(2, bool), *near, *model, 200, splines, np.empty((3, 3), np.float32))
    np.testing.assert_allclose(positions, true_positions, atol=0.03)
    np.testing.assert_allclose(amplitudes, true, atol=15)
    terms = np.empty((2, 5, 3), np.float32)
    spot_kernels.residuals(stack, positions + 0.7, *near, true_positions, true, *model[2:], splines, terms)
    assert abs(terms).max() < 25  # where the spots' own derivatives are in the hundreds
