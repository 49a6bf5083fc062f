"""Random problems with several groups, and dense formulas for them that share no code with the package."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp

import bayescompare as bc

FORMULAS = [
    "t ~ x + (1 | g) + (1 | h)",
    "t ~ x + z + (x || g)",
    "t ~ 0 + x + (1 | g) + (0 + u | h)",
    "t ~ h + (1 | g) + s(x, k=6)",
    "t ~ (1 | g) + (1 | h) + ridge(x, z)",
    "t ~ ard(x, z, u, v, g)",
    "t ~ x + (1 | g)",
]


def table(seed, rows=30):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)) * [1, 10, 0.1, 1] + [0, 2000, 0, 0], columns=list("xzuv"))
    g, h = np.arange(rows) % 6, rng.permutation(np.arange(rows) % 3)
    t = frame.x + rng.choice([0, 1, 5]) * rng.normal(size=6)[g] + rng.choice([0, 1]) * rng.normal(size=3)[h]
    return frame.assign(g=[f"g{i}" for i in g], h=[f"h{i}" for i in h]), t.to_numpy() + rng.normal(size=rows)


def dataset(seed, weighting=None, rows=30):
    """`weighting` is None, "weights" or "se"."""
    extra = {weighting: np.random.default_rng(seed).uniform(0.5, 2, rows)} if weighting else {}
    return bc.Dataset(*table(seed, rows), **extra)


class Dense:
    """The model of a fit's design, through matrices over all rows or all columns."""

    def __init__(self, fit):
        self.design, inputs = fit.problem.design, fit.data.inputs
        self.flat, self.basis, self.t = self.design.flat_matrix(inputs), self.design.matrix(inputs), fit.data.t
        self.weights = np.ones(len(self.t)) if inputs.weights is None else inputs.weights
        self.known, self.group = inputs.known_noise, self.design.group_of_column

    def log_evidence(self, alpha, beta):
        """REML, from the N × N covariance. `alpha` is (points ×) groups."""
        alpha, beta = np.atleast_2d(alpha), np.atleast_1d(beta)
        covariance = (self.basis / alpha[:, None, self.group]) @ self.basis.T
        covariance += np.diag(1 / self.weights) / beta[:, None, None]
        joined = np.column_stack([self.flat, self.t])
        products = joined.T @ np.linalg.solve(covariance, np.broadcast_to(joined, (len(alpha), *joined.shape)))
        flat = products[:, :-1, :-1]
        misfit = products[:, -1, -1] - (products[:, -1:, :-1] @ np.linalg.solve(flat, products[:, :-1, -1:]))[:, 0, 0]
        volumes = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(flat)[1]
        return -(misfit + volumes + (len(self.t) - self.flat.shape[1]) * np.log(2 * np.pi)) / 2

    def posterior(self, alpha, beta):
        """The mean and covariance of (b, w) at each point."""
        alpha, beta = np.atleast_2d(alpha), np.atleast_1d(beta)
        columns = np.hstack([self.flat, self.basis])
        penalty = np.hstack([np.zeros((len(alpha), self.flat.shape[1])), alpha[:, self.group]])
        precision = beta[:, None, None] * (columns.T * self.weights @ columns)
        covariance = np.linalg.inv(precision + penalty[:, None] * np.eye(columns.shape[1]))
        return beta[:, None] * (covariance @ (columns.T @ (self.weights * self.t))), covariance

    def default_scales(self):
        """Of each group's half-Cauchy hyperprior, and then of the noise's."""
        root = np.sqrt(self.weights)[:, None]
        scaled = np.column_stack([self.basis, self.t]) * root
        squares = ((scaled - self.flat * root @ np.linalg.lstsq(self.flat * root, scaled)[0]) ** 2).sum(axis=0)
        count = len(self.t) - self.flat.shape[1]
        noise = max((squares[-1] / count) ** 0.5, self.known)
        by_group = np.sqrt(np.bincount(self.group, squares[:-1]) / count)
        return np.append(noise / by_group / len(by_group) ** 0.5, noise)

    def grid(self, axes, log_prior=None):
        """Full Bayes on even axes of each ln sd, the noise's last. Gives the sds, their masses and the log evidence."""
        logs = np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1).T
        sds = np.exp(logs)
        if log_prior is None:
            log_prior = stats.halfcauchy(scale=self.default_scales()[: len(axes)]).logpdf
        joint = (log_prior(sds) + logs).sum(axis=1) + sum(np.log(axis[1] - axis[0]) for axis in axes)
        if self.known:
            sds = np.column_stack([sds, np.ones(len(sds))])
        joint += np.concatenate(
            [self.log_evidence(part[:, :-1] ** -2, part[:, -1] ** -2) for part in np.array_split(sds, 40)]
        )
        return sds, np.exp(joint - logsumexp(joint)), logsumexp(joint)
