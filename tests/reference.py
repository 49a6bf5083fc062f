"""The reference cases, and dense formulas that share no code with the package."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayescompare as bc

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
INFERRING = ["evidence", "mackay", "exact", "nuts", "advi"]


def case(name):
    return bc.read_table(CASES / f"{name}.csv", target="t")


def each_case(key=None):
    chosen = [entry for entry in EXPECTED if key is None or key in entry]
    ids = ["-".join([entry["file"][:-4], *map(str, entry["options"].values())]) for entry in chosen]
    return pytest.mark.parametrize("entry", chosen, ids=ids)


def fit_case(entry, method, **options):
    return bc.fit(bc.Model(**entry["options"]), case(entry["file"][:-4]), method, **options)


def basis_of(fit, data=None):
    return fit.problem.design.matrix((data or fit.data).inputs)


def dense_log_evidence(basis, t, alpha, beta, free):
    """ln p(t | α, β) from the N × N covariance, with a flat intercept integrated out by completing the square."""
    covariance = basis @ basis.T / alpha + np.eye(len(t)) / beta
    value = stats.multivariate_normal(cov=covariance).logpdf(t)
    if free:
        solved = np.linalg.solve(covariance, np.ones(len(t)))
        value += (solved @ t) ** 2 / solved.sum() / 2 + np.log(2 * np.pi / solved.sum()) / 2
    return value


class BruteForce:
    """Full Bayes under the default prior on a fixed grid of (ln α, ln β), with no intercept."""

    def __init__(self, basis, t, step=0.1):
        target_scale = np.sqrt(t @ t / len(t))
        weight_scale = target_scale / np.sqrt((basis**2).sum() / len(t))
        axes = np.arange(-22, 36, step) - 2 * np.log(weight_scale), np.arange(-8, 14, step) - 2 * np.log(target_scale)
        self.log_alpha, self.log_beta = (axis.ravel() for axis in np.meshgrid(*axes))
        alpha, beta = np.exp(self.log_alpha), np.exp(self.log_beta)
        precision = alpha[:, None, None] * np.eye(basis.shape[1]) + beta[:, None, None] * (basis.T @ basis)
        self.covariance = np.linalg.inv(precision)
        self.mean = beta[:, None] * (self.covariance @ (basis.T @ t))
        energy = beta * ((t - self.mean @ basis.T) ** 2).sum(1) + alpha * (self.mean**2).sum(1)
        log_joint = basis.shape[1] * self.log_alpha + len(t) * self.log_beta - energy - np.linalg.slogdet(precision)[1]
        log_joint = log_joint / 2 - len(t) / 2 * np.log(2 * np.pi)
        for sd, scale in ((alpha**-0.5, weight_scale), (beta**-0.5, target_scale)):
            log_joint += stats.halfcauchy(scale=scale).logpdf(sd) + np.log(sd / 2)
        self.log_evidence = logsumexp(log_joint) + 2 * np.log(step)
        self.mass = np.exp(log_joint - logsumexp(log_joint))
        self.step = step

    def components(self, vector, noisy):
        variance = vector @ self.covariance @ vector + noisy * np.exp(-self.log_beta)
        return stats.norm(self.mean @ vector, np.sqrt(variance))

    def quantile(self, logs, probability):
        axis, index = np.unique(logs.round(8), return_inverse=True)
        mass = np.bincount(index, self.mass)
        return np.interp(probability, mass.cumsum() - mass / 2, axis)
