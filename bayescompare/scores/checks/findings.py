"""Telling the model's faults apart, since each has its own cure and one can pass for another.

Outliers and far values are set aside first, and the other rows refitted. A pattern that remains is not theirs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks import advice, patterns
from bayescompare.scores.checks.features import FarValues, correlations, far_values, numeric_features, target_copy
from bayescompare.scores.checks.outliers import outlying_rows
from bayescompare.scores.checks.patterns import Curve, Spread
from bayescompare.scores.checks.residuals import refit, residuals
from bayescompare.scores.folds import sample_rows

MOST_ROWS, FEWEST_ROWS, MOST_PROBES, MOST_FAR_FEATURES = 2000, 12, 12, 3
HEAVY_TAIL_NATS, HEAVY_REST_NATS = 4.5, 1.5
"""By which Student-t noise must fit better: with no outliers, and once some have been set aside."""
MANY_OUTLIERS, MANY_OUTLIERS_SHARE = 10, 0.1
LOG_NATS, LOG_NATS_A_ROW = 4.0, 0.02
GROSS_SDS, DISAGREEING_SDS, DOMINANT_SHARE = 6.0, 4.0, 0.9
MOST_TIED = 0.3
"""With a larger share of equal targets, Student-t noise may collapse onto them."""
LEAST_EXCESS_SCATTER = 1.2


class Finding(NamedTuple):
    kind: str
    """A key of `advice.FAULTS`."""
    text: str
    """What was seen, and what to do."""


@dataclass(frozen=True)
class ModelCheck:
    findings: tuple[Finding, ...]
    outlying_lines: tuple[int, ...]


class Patterns(NamedTuple):
    curve: Curve | None = None
    spread: Spread | None = None
    skewness: float | None = None
    tail_nats: float = 0.0
    excess_scatter: float | None = None
    """The residuals' sd in known standard errors, if it is too large."""


def check_model(reference: Fit) -> ModelCheck:
    """What is wrong with the model for these data, judged from its fit by full Bayes."""
    problem, data = reference.problem, reference.data
    sample = sample_rows(len(data), 0, MOST_ROWS)
    outliers, far = outlying_rows(reference), far_values(problem)[:MOST_FAR_FEATURES]
    if copy := target_copy(problem, sample):  # which leaves residuals that mean nothing
        finding = Finding("target_copy", advice.on_copy(problem, *copy))
        return ModelCheck((finding,), tuple(data.lines[outliers].tolist()))
    suspects = np.concatenate([outliers, *(values.rows for values in far)])
    kept = np.setdiff1d(sample, suspects)
    clean = refit(reference, data.take(kept)) if len(suspects) else None
    seen = _patterns(clean, np.arange(len(kept))) if clean else _patterns(reference, kept)

    findings = []
    if far := [values for values in far if _decides_the_fit(values, data, clean)]:
        findings.append(Finding("leverage", advice.on_leverage(far, reference, clean)))

    heavy_tails = seen.tail_nats > (HEAVY_REST_NATS if len(outliers) else HEAVY_TAIL_NATS)
    heavy_tails |= len(outliers) > max(MANY_OUTLIERS, MANY_OUTLIERS_SHARE * len(data))
    has_symptom = seen.curve or seen.spread or seen.skewness or heavy_tails or len(outliers)
    if has_symptom and (nats := _gain_from_log(reference, kept, clean)):
        findings.append(Finding("log_target", advice.on_log(problem, nats, data.lines[outliers].tolist())))
        return ModelCheck(tuple(findings), tuple(data.lines[outliers].tolist()))

    if seen.curve:
        findings.append(Finding("curve", advice.on_curve(problem, seen.curve)))
    if seen.excess_scatter:
        findings.append(Finding("excess_scatter", advice.on_excess_scatter(seen.excess_scatter)))
    if seen.spread:
        findings.append(Finding("uneven_noise", advice.on_spread(problem, seen.spread)))
        heavy_tails = False  # which any mixture of scales has
        if len(outliers):
            noisiest = max(seen.spread.first, seen.spread.last)
            outliers = outliers[np.abs(residuals(reference, outliers).value) > GROSS_SDS * noisiest]
    lines = data.lines[outliers].tolist()
    if tails := _on_tails(reference, lines, heavy_tails, seen.skewness):
        findings.append(tails)
    return ModelCheck(tuple(findings), tuple(lines))


def _on_tails(reference: Fit, lines: list[int], heavy_tails: bool, skewness: float | None) -> Finding | None:
    problem, t = reference.problem, reference.data.t
    if lines or heavy_tails or skewness:
        values, counts = np.unique(t, return_counts=True)
        if counts.max() > max(MOST_TIED * len(t), 3):
            return Finding("ties", advice.on_ties(values[counts.argmax()], counts.max() / len(t), lines))
    if skewness:
        return Finding("skewed_noise", advice.on_skew(problem, skewness, lines))
    if reference.nu:
        return None
    if heavy_tails:
        return Finding("heavy_tails", advice.on_heavy_tails(lines))
    return Finding("outliers", advice.on_outliers(lines)) if lines else None


def _patterns(fit: Fit, rows: Indices) -> Patterns:
    from scipy.special import chdtrc

    if len(rows) < 3:
        return Patterns()
    found = residuals(fit, rows)
    data, residual, fitted = fit.data.take(rows[found.usable]), found.value[found.usable], found.fitted[found.usable]
    excess = None
    if fit.problem.noise.known and len(data) > 2:
        scatter = float(np.sqrt(np.mean(residual**2)))
        spare = max(len(data) - fit.problem.design.flat_width, 1)
        if scatter > LEAST_EXCESS_SCATTER and chdtrc(spare, spare * scatter**2) < patterns.FALSE_ALARM_RATE:
            excess = scatter if fit.problem.noise.conjugate else None
    if min(len(data), fit.problem.count) < FEWEST_ROWS or residual.std() <= 1e-12 * np.abs(data.t).max():
        return Patterns(excess_scatter=excess)

    varies = fitted.std() > 1e-7 * data.t.std()
    fitted = patterns.standardised(fitted) if varies else np.zeros(len(data))
    probes, prediction = _probes(fit, data), {advice.PREDICTION: fitted} if varies else {}
    # A feature comes first for a curve, since it says where to bend. The prediction does for uneven noise.
    curve = patterns.find_curve(
        residual, fitted, probes | prediction if len(probes) != 1 or data.inputs.text else probes
    )
    rest = curve.remainder if curve else patterns.without(residual, fitted)
    if data.inputs.weights is not None and np.ptp(data.inputs.weights):
        probes[advice.WEIGHTS] = data.inputs.weights
    spread = patterns.find_spread(rest, prediction | probes, _factors(fit, data))
    if curve and spread and not curve.despite_uneven_noise:
        curve = None
    skewness = patterns.skewness(rest) if patterns.is_skewed(rest) else None
    return Patterns(curve, spread, skewness, patterns.heavy_tail_nats(rest), excess)


def _probes(fit: Fit, data: Dataset) -> dict[str, Array]:
    """The numeric features that vary, or of many those that follow the target most closely."""
    candidates = []
    for names, columns in numeric_features(fit.problem.design, data.inputs):
        strength = np.abs(correlations(columns, data.t))
        for column in np.argsort(-strength)[:MOST_PROBES]:
            if np.ptp(columns[:, column]):
                candidates.append((strength[column], names[column], columns[:, column]))
    candidates.sort(key=lambda candidate: -candidate[0])
    return {name: values for _, name, values in candidates[:MOST_PROBES]}


def _factors(fit: Fit, data: Dataset) -> dict[str, np.ndarray]:
    from bayescompare.model.levels import learn_levels

    learnt = {name: learn_levels(data.inputs, name) for name in list(fit.problem.design.levels)[:MOST_PROBES]}
    return {name: labels[codes] for name, (labels, codes) in learnt.items()}


def _decides_the_fit(far: FarValues, data: Dataset, clean: Fit | None) -> bool:
    """Far values are harmless if they lie on the other rows' line, unless they alone fix its slope."""
    if far.share > DOMINANT_SHARE:
        return True
    if clean is None:
        return False
    rows = data.take(far.rows[:MOST_ROWS])
    prediction = clean.predict(rows)
    return bool((np.abs(rows.t - prediction.mean) > DISAGREEING_SDS * prediction.sd).any())


def _gain_from_log(reference: Fit, rows: Indices, clean: Fit | None) -> float | None:
    """In nats of evidence, if it is clear. Scaling the log by the geometric mean allows for the Jacobian."""
    formula, data = reference.model.parsed_formula, reference.data.take(rows)
    if reference.problem.noise.known or (formula and formula.transform) or len(rows) < FEWEST_ROWS:
        return None
    if reference.data.t.min() <= 0 or patterns.skewness(reference.data.t) < patterns.LEAST_SKEWNESS:
        return None
    logs = np.log(data.t)
    on_logs = Dataset.from_parts(data.inputs, np.exp(logs.mean()) * logs, data.target_name, data.lines)
    plain, logged = clean or refit(reference, data), refit(reference, on_logs)
    if plain is None or logged is None or plain.log_evidence is None or logged.log_evidence is None:
        return None
    nats = logged.log_evidence - plain.log_evidence
    return nats if nats > max(LOG_NATS, LOG_NATS_A_ROW * len(rows)) else None
