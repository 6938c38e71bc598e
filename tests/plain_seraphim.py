"""The published model's EM, one read at a time and in the paper's own terms: the twin of the kernels."""

import numpy as np
from scipy.stats import norm


def initial(u):
    """u is (cycles, 4), without missing cycles. Returns alpha, its variance, beta and its variance."""
    values = np.sort(u.ravel())
    alpha, beta, cut = values[int(5 / 6 * u.size)], values[u.size // 2], 2 * u.size // 3
    return [alpha, 0], np.mean((values[cut:] - alpha) ** 2), [beta, 0], np.mean((values[:cut] - beta) ** 2)


def posterior(u, x, alpha, var_alpha, beta, var_beta, mu_alpha, mu_beta, pi):
    signal = norm.logpdf(u, (x @ alpha)[:, None] + mu_alpha, np.sqrt(var_alpha))
    background = norm.logpdf(u, (x @ beta)[:, None] + mu_beta, np.sqrt(var_beta))
    log_f = np.stack([signal[:, c] + np.delete(background, c, axis=1).sum(axis=1) for c in range(4)], axis=1)
    z = pi * np.exp(log_f - log_f.max(axis=1, keepdims=True))
    return z / z.sum(axis=1, keepdims=True)


def call_read(u, measured, mu_alpha, mu_beta, pi, iterations):
    """The posteriors of the measured cycles, and the read's six parameters."""
    x = np.stack([np.ones(len(u)), np.arange(len(u))], axis=1)[measured]
    u, mu_alpha, mu_beta = u[measured], mu_alpha[measured], mu_beta[measured]
    fitted = initial(u)
    for _ in range(iterations):
        z = posterior(u, x, *fitted, mu_alpha, mu_beta, pi)
        alpha = np.linalg.lstsq(x, (z * (u - mu_alpha)).sum(axis=1))[0]
        beta = np.linalg.lstsq(x, ((1 - z) * (u - mu_beta)).sum(axis=1) / 3)[0]
        var_alpha = (z * (u - (x @ alpha)[:, None] - mu_alpha) ** 2).sum() / len(u)
        var_beta = ((1 - z) * (u - (x @ beta)[:, None] - mu_beta) ** 2).sum() / (3 * len(u))
        fitted = alpha, var_alpha, beta, var_beta
    return posterior(u, x, *fitted, mu_alpha, mu_beta, pi), np.hstack(fitted)
