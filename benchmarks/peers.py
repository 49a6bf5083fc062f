"""The same work as a researcher would write it without bayescompare. Run as a script, it is the plain comparison."""

import logging
import sys
import warnings

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from sklearn.linear_model import BayesianRidge

logging.getLogger("pymc").setLevel(logging.CRITICAL)
warnings.simplefilter("ignore")


def standardized(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def plain_model(X, t):
    basis = standardized(X)
    with pm.Model() as model:
        weight_sd = pm.HalfCauchy("weight_sd", t.std() / np.sqrt(basis.shape[1]))
        noise_sd = pm.HalfCauchy("noise_sd", t.std(ddof=1))
        pm.Deterministic("log_ratio", 2 * pm.math.log(noise_sd / weight_sd))
        mean = t.mean() + pm.Flat("offset") + basis @ pm.Normal("w", 0, weight_sd, shape=basis.shape[1])
        pm.Normal("t", mean, noise_sd, observed=t)
    return model


def non_centred_model(basis, group, t):
    """Several groups with bayescompare's default priors. `group` numbers the group of each column."""
    basis = basis - basis.mean(axis=0)
    group_ss = np.bincount(group, (basis**2).sum(axis=0))
    scales = np.sqrt(len(t) * t.var() / (len(group_ss) * group_ss))
    with pm.Model() as model:
        weight_sd = pm.HalfCauchy("weight_sd", scales)
        noise_sd = pm.HalfCauchy("noise_sd", t.std(ddof=1))
        weights = weight_sd[group] * pm.Normal("z", shape=len(group))
        pm.Normal("t", t.mean() + pm.Flat("offset") + basis @ weights, noise_sd, observed=t)
    return model


def sample(model):
    return pm.sample(model=model, chains=4, random_seed=0, progressbar=False, compute_convergence_checks=False)


def ridge(X, t):
    return BayesianRidge().fit(standardized(X), t)


def nuts(X, t):
    return sample(plain_model(X, t))


def advi(X, t):
    with plain_model(X, t):
        return pm.fit(random_seed=0, progressbar=False).sample(1000)


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    X, t = table.drop(columns="t").to_numpy(), table["t"].to_numpy()
    point, chains, approximate = ridge(X, t), nuts(X, t), advi(X, t)
    print(
        point.lambda_ / point.alpha_,
        *(np.exp(tree.posterior.log_ratio.median().item()) for tree in (chains, approximate)),
    )
    pm.compute_log_likelihood(chains, model=plain_model(X, t), progressbar=False)
    loo = az.loo(chains, pointwise=True)
    az.plot_trace_dist(chains, var_names=["weight_sd", "noise_sd", "log_ratio"]).savefig("trace.png")
    az.plot_rank(chains, var_names=["weight_sd", "noise_sd", "log_ratio"]).savefig("rank.png")
    az.plot_energy(chains).savefig("energy.png")
    az.plot_khat(loo).savefig("khat.png")
