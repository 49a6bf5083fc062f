"""A comparison as tables of text."""

import math
from collections.abc import Callable

import numpy as np

from bayescompare.basics.phrases import counted, listing, number, with_error
from bayescompare.basics.tables import Page, Table
from bayescompare.jobs.comparison.record import ComparisonRecord
from bayescompare.jobs.describing import describe_data, describe_model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval
from bayescompare.scores.distance import Distance
from bayescompare.scores.score import SCORE_NAMES, Difference, Score

MOST_WEIGHTS_SHOWN = 12


def page(comparison: ComparisonRecord) -> Page:
    problem, model = comparison.problem, comparison.model
    width = counted(problem.design.width, "weight")
    columns = f"Formula {model.formula}" if model.formula else f"Basis {model.basis}"
    yield f"{describe_data(problem, comparison.test)}\n{columns} ({width}), {describe_model(model)}."
    yield methods_table(comparison)
    yield weights_table(comparison)
    if comparison.distances:
        yield distances_table(comparison)
    if (differences := differences_table(comparison)).rows:
        yield differences
    yield "\n".join(["Verdict", *(f"- {sentence}" for sentence in comparison.verdict.sentences)])


def _digits(fit: Fit, interval: Interval) -> int:
    """Monte Carlo error leaves about two sound digits, and one more for each tenfold narrowing of the interval."""
    width = (interval.q95 - interval.q05) / interval.median if interval.q05 < interval.q95 else 1.0
    return max(2 if fit.traits.stochastic else 4, 2 - math.floor(math.log10(3 * width)))


def _median(fit: Fit, name: str) -> str:
    return number(fit.headline[name].median, _digits(fit, fit.headline[name]))


def _span(fit: Fit, name: str) -> str:
    interval = fit.headline[name]
    digits = _digits(fit, interval)
    # A wide interval's lower end needs no finer place than its median has.
    low = number(interval.q05, max(digits - (interval.q05 < interval.median / 5), 2))
    return "" if interval.q05 == interval.q95 else f"{low} to {number(interval.q95, digits)}"


def elpd_cell(score: Score) -> str:
    """To a tenth of a nat, since paired differences between methods are far sharper than each score."""
    text = f"{score.elpd:.1f} ± {score.se:.1f}" if score.se < 1000 else with_error(score.elpd, score.se)
    return text if score.reliable else f"{text} ?"


def methods_table(comparison: ComparisonRecord) -> Table:
    fits, methods, rows = comparison.fits, comparison.settings.names, []

    def add(label: str, cell: Callable[..., str], *arguments: str, failed: str = "") -> None:
        cells = [cell(fits[method], *arguments) if method in fits else failed for method in methods]
        if any(cells):
            rows.append((label, *cells))

    def scored(show: Callable[[Score], str]) -> Callable[[Fit, str], str]:
        return lambda fit, key: show(score) if (score := comparison.scores[fit.method].get(key)) else ""

    for name in comparison.choose().headline:
        add(name, _median, name)
        add("  90% interval", _span, name)
    if comparison.problem.noise.conjugate:
        add("effective parameters γ", lambda fit: number(fit.effective_parameters, 3))
    add("log evidence", lambda fit: "" if fit.log_evidence is None else f"{fit.log_evidence:.2f}")
    add("  kind", lambda fit: fit.evidence_kind or "")
    for key, name in SCORE_NAMES.items():
        add(f"elpd, {name}", scored(elpd_cell), key)
        if key not in ("psis", "waic"):
            add("  RMSE", scored(lambda score: number(score.rmse, 3)), key)
            add("  90% coverage", scored(lambda score: f"{score.coverage:.0%}"), key)
    add("converged", lambda fit: "yes" if fit.converged else "NO", failed="FAILED")
    add("seconds", lambda fit: number(fit.seconds, 2))

    notes = [f"{method} failed. {error}" for method, error in comparison.failures.items()]
    notes += [f"{method}: {note}" for method, fit in fits.items() for note in fit.notes]
    for method, scores in comparison.scores.items():
        unreliable = {key: score.warning for key, score in scores.items() if not score.reliable}
        notes += [f"? {SCORE_NAMES[key]} is unreliable for {method}: {why}." for key, why in unreliable.items()]
    return Table("Methods (medians; a higher elpd is better)", ("", *methods), tuple(rows), (*notes, *comparison.notes))


def weights_table(comparison: ComparisonRecord, most: int | None = MOST_WEIGHTS_SHOWN) -> Table:
    """With `most=None` it holds every row."""
    linear = comparison.problem.design.is_linear
    estimates = [fit.coefficients if linear else fit.weights for fit in comparison.fits.values()]
    names = estimates[0].names
    estimates = [column.take(range(len(names))[:most]) for column in estimates]
    rows = [
        (name, *(with_error(column.mean[index], column.sd[index]) for column in estimates))
        for index, name in enumerate(names[:most])
    ]
    if not linear and comparison.problem.design.has_intercept:
        intercepts = [fit.intercept for fit in comparison.fits.values() if fit.intercept]
        rows.insert(0, ("intercept", *(with_error(intercept.mean, intercept.sd) for intercept in intercepts)))
    title = "Coefficients in the data's units" if linear else "Weights of the basis functions"
    notes: tuple[str, ...] = (
        (f"The first {most} of {len(names):,}. The JSON summary has them all.",) if most and len(names) > most else ()
    )
    if any(np.isinf(column.sd).any() for column in estimates):
        notes += (
            "An infinite sd is real: with one direction in the basis, the data cannot bound the weights' scale. "
            "Quantiles are finite, and distances are measured along that direction.",
        )
    return Table(f"{title} (mean ± sd)", ("", *comparison.fits), tuple(rows), notes)


def distances_table(comparison: ComparisonRecord) -> Table:
    measures: dict[str, Callable[[Distance], str]] = {
        "α/β: percentile": lambda distance: f"{distance.ratio_percentile:.0f}",
        "α/β: relative width": lambda distance: f"{distance.ratio_width:.2f}",
        "weights: largest shift, sds": lambda distance: f"{distance.weight_shift:.2f}",
        "weights: ratio of sds": lambda distance: f"{distance.sd_ratio_min:.2f} to {distance.sd_ratio_max:.2f}",
        "predictions: mean KL": lambda distance: "< 0.0001" if distance.kl < 1e-4 else number(distance.kl, 2),
    }
    rows = tuple((label, *map(show, comparison.distances.values())) for label, show in measures.items())
    reference = comparison.reference.method if comparison.reference else ""
    where = "training" if comparison.test is None else "test"
    title = f"Distance from full Bayes ({reference}; predictions at the {where} inputs)"
    return Table(title, ("", *comparison.distances), rows)


def shown_differences(comparison: ComparisonRecord) -> list[Difference]:
    """Against full Bayes if that is among the methods, and otherwise between every pair."""
    reference = comparison.reference.method if comparison.reference else None
    return [found for found in comparison.differences if found.second == reference or reference not in comparison.fits]


def differences_table(comparison: ComparisonRecord) -> Table:
    rows = tuple(
        (
            f"{found.first} − {found.second}",
            SCORE_NAMES[found.score],
            with_error(found.elpd, found.se),
            found.winner or "neither",
            listing(found.driving_lines),
        )
        for found in shown_differences(comparison)
    )
    return Table(
        "Differences in elpd (± paired standard error)", ("", "score", "difference", "winner", "driven by lines"), rows
    )
