import numpy as np
import pytest

import plain_seraphim
from seqodds.basecall.crosstalk import li_speed
from seqodds.basecall.lanes import by_cluster, from_lanes
from seqodds.basecall.seraphim import kernels, model
from seqodds.calls.odds import decode

CYCLES = 36


def draw_from_equation_one(reads, sd, pi=(0.25,) * 4):
    rng = np.random.default_rng(5)
    j = np.arange(CYCLES)
    alpha = np.stack([rng.normal(11, 0.3, reads), rng.normal(-0.015, 0.004, reads)], axis=1)
    beta = np.stack([rng.normal(8, 0.1, reads), rng.normal(0.01, 0.003, reads)], axis=1)
    mu = np.zeros((2, CYCLES, 4))
    mu[:, :, 3] = np.outer([0.3, 0.5], j / CYCLES)  # T drifts up
    mu[0, 15, 1] -= 0.4
    mu -= mu.mean(axis=2, keepdims=True)
    bases = rng.choice(4, (reads, CYCLES), p=pi)
    lines = [
        (line[:, :1] + line[:, 1:] * j)[..., None] + effect for line, effect in zip((alpha, beta), mu, strict=True)
    ]
    u = np.where(np.eye(4, dtype=bool)[bases], *lines) + rng.normal(0, sd, (reads, CYCLES, 4))
    return np.ascontiguousarray((2**u).transpose(1, 2, 0), dtype=np.float32), bases, alpha, beta, mu


def unmixed_model(pi):
    zeros = np.zeros((CYCLES, 4), np.float32)
    return model.Seraphim(np.eye(4), 0.0, zeros, zeros, np.array(pi))


def test_recovers_the_parameters_of_its_own_equation():
    pi = (0.3, 0.2, 0.15, 0.35)
    intensities, bases, alpha, beta, mu = draw_from_equation_one(2000, 0.3, pi)
    fitted = unmixed_model([0.25] * 4)
    u, measured = fitted.transform(by_cluster(intensities), np.arange(2000))
    model.expectation_maximisation(fitted, u, measured, learn_effects=True, learn_pi=True)
    odds, values = model.call(fitted, by_cluster(intensities), threads=2)

    assert np.mean(odds.argmin(axis=2) == bases) > 0.9995
    assert fitted.pi == pytest.approx(pi, abs=0.01)
    assert fitted.mu_alpha == pytest.approx(mu[0], abs=0.08)
    assert fitted.mu_beta == pytest.approx(mu[1], abs=0.05)
    for name, truth, points in (("signal", alpha, CYCLES), ("background", beta, 3 * CYCLES)):
        intercept_error, slope_error = 2 * 0.3 / points**0.5, 0.3 * (12 / points) ** 0.5 / CYCLES
        assert np.sqrt(np.mean((values[f"{name}_intercept"] - truth[:, 0]) ** 2)) < 1.15 * intercept_error
        assert np.sqrt(np.mean((values[f"{name}_slope"] - truth[:, 1]) ** 2)) < 1.15 * slope_error
        assert values[f"{name}_sd"].mean() == pytest.approx(0.3, rel=0.06)


def test_kernels_equal_the_plain_twin_with_missing_cycles():
    intensities, _, _, _, mu = draw_from_equation_one(21, 0.9)
    intensities[[3, 20], :, 4] = 0
    intensities[0, 2, 7] = np.nan
    fitted = unmixed_model([0.4, 0.1, 0.2, 0.3])
    fitted.mu_alpha, fitted.mu_beta = mu.astype(np.float32)
    z, lines = model.expectation_maximisation(fitted, *fitted.transform(by_cluster(intensities), np.arange(21)))
    odds, values = model.call(fitted, by_cluster(intensities), threads=1)
    for i, (read_z, read_lines) in enumerate(zip(from_lanes(z, 21), from_lanes(lines, 21), strict=True)):
        measured = (intensities[:, :, i] > 0).all(axis=1)
        u = np.log2(np.where(measured[:, None], intensities[:, :, i], 1).astype(float))
        plain_z, plain = plain_seraphim.call_read(u, measured, *mu, fitted.pi, model.ITERATIONS)
        assert read_z[measured] == pytest.approx(plain_z, abs=2e-3)
        assert read_lines == pytest.approx(plain, abs=2e-3)
        assert decode(odds[i])[measured] == pytest.approx(plain_z, abs=0.02)
        entropy = -(plain_z * np.log2(plain_z + 1e-300)).sum() + 2 * (~measured).sum()
        assert values["entropy"][i] == pytest.approx(entropy, abs=0.02)
        gap = plain[0] - plain[3] + (plain[1] - plain[4]) * np.arange(CYCLES)
        assert values["snr"][i] == pytest.approx(np.mean(gap**2) / ((plain[2] + plain[5]) / 2), rel=5e-3)


def test_weighted_medians_equal_numpy():
    rng = np.random.default_rng(1)
    values, weights = rng.normal(0, 2, (2, 5, 301)).astype(np.float32)
    expected = np.quantile(values, 0.5, axis=1, weights=weights**2, method="inverted_cdf")
    assert kernels.weighted_medians(values, weights**2) == pytest.approx(expected, abs=5e-4)


def test_li_speed_finds_the_crosstalk():
    rng = np.random.default_rng(2)
    crosstalk = np.array([[1, 0.3, 0, 0], [0.7, 1, 0, 0], [0, 0, 1, 0.1], [0, 0.05, 0.45, 1]])
    dyes = np.eye(4)[rng.integers(4, size=6000)].T * rng.lognormal(7, 0.4, 6000)
    assert li_speed(crosstalk @ dyes + rng.normal(30, 20, dyes.shape)) == pytest.approx(crosstalk, abs=0.03)
