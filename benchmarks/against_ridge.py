"""The evidence against scikit-learn and mlpack."""

import json
import sys
import tempfile
from functools import partial
from importlib.util import find_spec

import numpy as np
from inputs import QUICK, frame, linear, size, standardized, write
from measure import ABSENT, BAYESCOMPARE, Row, best, checked, fastest
from sklearn.linear_model import ARDRegression, BayesianRidge

import bayescompare as bc
from bayescompare.estimator import BayesianRegressor

SKLEARN_SCRIPT = """import sys, pandas, sklearn.linear_model
table = pandas.read_csv(sys.argv[1])
print(getattr(sklearn.linear_model, sys.argv[2])().fit(table.drop(columns="t"), table["t"]).coef_.tolist())"""


def small():
    for shape in ((30, 2), (500, 10)):
        yield from _in_process("evidence", *linear(*shape), BayesianRidge, with_mlpack=True)


def large():
    for shape in ((10_000, 100), (1_000_000, 50), (5_000, 1_000)):
        yield from _in_process("evidence", *linear(*shape), BayesianRidge, with_mlpack=True)
    yield from _in_process("evidence", *linear(200, 3_000), BayesianRidge)


def collinear():
    for shape in ((20_000, 50), (3_000, 500)):
        X, t = linear(*shape, correlation=1 - 1e-9)
        yield from _in_process("evidence, ill-conditioned", X, t, BayesianRidge, with_mlpack=True)
    # Above, the target hardly depends on the directions that ΦᵀΦ loses. Here it does.
    rng = np.random.default_rng(1)
    x = rng.uniform(size=20_000)
    powers, t = standardized(x[:, None] ** np.arange(1, 15)), np.sin(12 * x) + rng.normal(0, 0.01, len(x))
    yield from _in_process("evidence, the powers of one feature", powers, t, BayesianRidge, with_mlpack=True)


def ard():
    for shape in ((100, 10), (1_000, 100), (5_000, 500)):
        yield from _in_process("ARD", *linear(*shape, sparsity=0.8), ARDRegression)
    for shape in ((400, 10), (1_000, 100)):  # these may have several maxima, so we climb from many starts
        yield from _in_process("ARD, correlated", *linear(*shape, sparsity=0.8, correlation=0.5), ARDRegression)
    yield _on_command_line("quick `compare --ard`", *linear(100, 10, sparsity=0.8), ARDRegression)


def quick():
    for shape in ((100, 2), (100_000, 20), (200, 3_000)):
        yield _on_command_line("quick `compare`", *linear(*shape), BayesianRidge)


def _fit(X, t, peer):
    fit = bc.fit(bc.Model(ard=peer is ARDRegression), bc.Dataset(X, t), "evidence")
    return fit, fit.weights.mean


def _in_process(work, X, t, peer, with_mlpack=False):
    seconds, (fit, weights) = best(partial(_fit, X, t, peer))
    ours = checked(seconds, _is_stationary(fit, X, t))

    def by_estimator(estimator):
        seconds, slopes = best(lambda: estimator.fit(X, t).coef_)
        return checked(seconds, _agree(slopes, weights))

    theirs, name = by_estimator(peer()), f"`{peer.__name__}`"
    yield Row(f"{work}, {size(X)}", ours, name, theirs)
    yield Row("… through the estimator", by_estimator(BayesianRegressor(ard=peer is ARDRegression)), name, theirs)
    if with_mlpack:
        yield Row("… through the API", ours, "mlpack", _by_mlpack(X, t, weights))


def _by_mlpack(X, t, weights):
    if find_spec("mlpack") is None:
        return ABSENT
    from mlpack import BayesianLinearRegression

    seconds, model = best(lambda: BayesianLinearRegression(center=True).fit(input_=X, responses=t))
    at_origin, *along_axes = model.predict(test=np.eye(len(weights) + 1, len(weights), k=-1)).ravel()
    return checked(seconds, _agree(np.array(along_axes) - at_origin, weights))


def _on_command_line(work, X, t, peer):
    weights = _fit(X, t, peer)[1]

    def summary_is_right(printed):
        found = json.loads(printed)["methods"]["evidence"]["weights"]
        return _agree([weight["mean"] for weight in found.values()], weights)

    flags = ("--ard", *QUICK, "--methods", "evidence") if peer is ARDRegression else QUICK
    with tempfile.TemporaryDirectory() as folder:
        path = write(frame(X, t), folder)
        ours = fastest(*BAYESCOMPARE, "compare", path, "--target", "t", *flags, "--json").side(summary_is_right)
        run = fastest(sys.executable, "-c", SKLEARN_SCRIPT, path, peer.__name__)
    theirs = run.side(lambda printed: _agree(json.loads(printed), weights))
    return Row(f"{work}, {size(X)}", ours, f"pandas and `{peer.__name__}`", theirs)


def _agree(slopes, weights):
    """The peers spend no degree of freedom on the intercept, so a right answer can be a little off."""
    return np.linalg.norm(slopes - weights) < 0.02 * np.linalg.norm(weights)


def _is_stationary(fit, X, t):
    """Whether the weights solve the ridge equations, and each finite α satisfies MacKay's α|w|² = γ."""
    ratios = np.broadcast_to([group.ratio.median for group in fit.groups.values()], X.shape[1])
    kept = np.isfinite(ratios)
    basis, weights, ratios, centred = X[:, kept], fit.weights.mean[kept], ratios[kept], t - t.mean()
    gradient = basis.T @ (centred - basis @ weights) - ratios * weights
    solved = np.abs(gradient).max() < 1e-8 * np.abs(basis.T @ centred).max()
    if np.isinf(fit.beta.median):
        return solved
    alphas = ratios * fit.beta.median
    if len(fit.groups) == 1:
        # By QR and the SVD, since a small gradient says little where the features are nearly collinear.
        triangle = np.linalg.qr(np.column_stack([basis, centred]), mode="r")
        left, singular, right = np.linalg.svd(triangle[:, :-1], full_matrices=False)
        gains = singular / (singular**2 + ratios[0])
        solved &= np.linalg.norm(gains * (triangle[:, -1] @ left) @ right - weights) < 1e-6 * np.linalg.norm(weights)
        return solved and np.isclose(alphas @ weights**2, gains @ singular, rtol=1e-4)
    determined = 1 - ratios * np.diag(np.linalg.inv(basis.T @ basis + np.diag(ratios)))
    return solved and np.allclose(alphas * weights**2, determined, atol=1e-3)
