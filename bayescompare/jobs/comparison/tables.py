"""A comparison as tables of text."""

import math
from collections.abc import Callable, Iterable

from bayescompare.basics.phrases import counted, listing, number, with_error
from bayescompare.basics.tables import Page, Table
from bayescompare.jobs.comparison.estimate_tables import levels_table, weights_table
from bayescompare.jobs.comparison.record import ComparisonRecord
from bayescompare.jobs.describing import describe_data, describe_model
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.records import Interval
from bayescompare.scores.agreement import group_agrees
from bayescompare.scores.monte_carlo import is_sampled
from bayescompare.scores.pruning import is_point_estimate, selected_groups
from bayescompare.scores.score import SCORE_NAMES, Difference, Score
from bayescompare.scores.verdict.words import PLURALS

__all__ = [
    "differences_table",
    "distances_table",
    "elpd_cell",
    "levels_table",
    "methods_table",
    "page",
    "shown_differences",
    "weights_table",
]

MOST_GROUPS_SHOWN = 10


def page(comparison: ComparisonRecord) -> Page:
    problem, model = comparison.problem, comparison.model
    width = counted(problem.design.width, "weight")
    columns = f"Formula {model.formula}" if model.formula else f"Basis {model.basis}"
    yield f"{describe_data(problem, comparison.test)}\n{columns} ({width}), {describe_model(model)}."
    yield methods_table(comparison)
    yield from (table for table in (weights_table(comparison), levels_table(comparison)) if table.rows)
    if comparison.distances:
        yield distances_table(comparison)
    if (differences := differences_table(comparison)).rows:
        yield differences
    yield "\n".join(["Verdict", *(f"- {sentence}" for sentence in comparison.verdict.sentences)])


def _digits(fit: Fit, interval: Interval) -> int:
    """Monte Carlo error leaves about two sound digits, and one more for each tenfold narrowing of the interval."""
    least = 2 if fit.traits.stochastic or is_sampled(fit) else 4
    if not 0 < interval.q05 < interval.q95 < math.inf:
        return least
    return max(least, 2 - math.floor(math.log10(3 * (interval.q95 - interval.q05) / interval.median)))


def _median(fit: Fit, name: str) -> str:
    interval = fit.headline[name]
    return number(interval.median, _digits(fit, interval))


def _span(fit: Fit, name: str) -> str:
    interval = fit.headline[name]
    digits = _digits(fit, interval)
    # A wide interval's lower end needs no finer place than its median has.
    low_digits = max(digits - 1, 2) if interval.q05 < interval.median / 5 else digits
    return (
        "" if interval.q05 == interval.q95 else f"{number(interval.q05, low_digits)} to {number(interval.q95, digits)}"
    )


def _shown_groups(comparison: ComparisonRecord, most: int | None) -> list[str]:
    """Of too many, those with the largest sds, in the model's order."""
    groups = comparison.choose().groups
    largest = set(sorted(groups, key=lambda name: -groups[name].sd.median)[:most])
    return [name for name in groups if name in largest]


def _groups_note(comparison: ComparisonRecord, shown: list[str]) -> tuple[str, ...]:
    fit = comparison.choose()
    if len(shown) == len(fit.groups):
        return ()
    return (f"The {len(shown)} largest of {len(fit.groups):,} sds, by {fit.method}. The JSON summary has them all.",)


def _kept(fit: Fit) -> str:
    groups = selected_groups(fit)
    kept = sum(fit.groups[name].sd.median > 0 for name in groups)
    return f"{kept:,} of {len(groups):,}" if is_point_estimate(fit) else ""


def elpd_cell(score: Score) -> str:
    """To a tenth of a nat, since paired differences between methods are far sharper than each score."""
    text = f"{score.elpd:.1f} ± {score.se:.1f}" if score.se < 1000 else with_error(score.elpd, score.se)
    return text if score.reliable else f"{text} ?"


def methods_table(comparison: ComparisonRecord, most: int | None = MOST_GROUPS_SHOWN) -> Table:
    """With `most=None` it has rows for every group."""
    fits, methods, rows = comparison.fits, comparison.settings.names, []

    def add(label: str, cell: Callable[..., str], *arguments: str, failed: str = "") -> None:
        cells = [cell(fits[method], *arguments) if method in fits else failed for method in methods]
        if any(cells):
            rows.append((label, *cells))

    def scored(show: Callable[[Score], str]) -> Callable[[Fit, str], str]:
        return lambda fit, key: show(score) if (score := comparison.scores[fit.method].get(key)) else ""

    shown = _shown_groups(comparison, most)
    hidden = {f"sd of {name}" for name in comparison.problem.design.groups.keys() - shown}
    for name in comparison.choose().headline:
        if name not in hidden:
            add(name, _median, name)
            add("  90% interval", _span, name)
    if selected_groups(comparison.choose()):
        add("weights kept", _kept)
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

    notes = list(_groups_note(comparison, shown))
    notes += [f"{method} failed. {error}" for method, error in comparison.failures.items()]
    # An optimiser's start can decide where it ends.
    notes += [
        f"{method}: {', '.join(fit.details)}." for method, fit in fits.items() if fit.elbo is not None and fit.details
    ]
    notes += [f"{method}: {note}" for method, fit in fits.items() for note in fit.notes]
    for method, scores in comparison.scores.items():
        unreliable = {key: score.warning for key, score in scores.items() if not score.reliable}
        notes += [f"? {SCORE_NAMES[key]} is unreliable for {method}: {why}." for key, why in unreliable.items()]
    return Table("Methods (medians; a higher elpd is better)", ("", *methods), tuple(rows), (*notes, *comparison.notes))


def distances_table(comparison: ComparisonRecord, most: int | None = MOST_GROUPS_SHOWN) -> Table:
    """With `most=None` it has rows for every group."""
    distances, design = list(comparison.distances.values()), comparison.problem.design
    rows: list[tuple[str, ...]] = []

    def add(label: str, cells: Iterable[str]) -> None:
        rows.append((label, *cells))

    shown = _shown_groups(comparison, most)
    for name in shown:
        groups = [distance.groups[name] for distance in distances]
        if design.reads_by_sd:  # a larger α/β is a smaller sd
            add(f"sd of {name}: percentile", (f"{100 - group.ratio_percentile:.0f}" for group in groups))
            add("  relative width", (f"{group.ratio_width:.2f}" for group in groups))
        else:
            add("α/β: percentile", (f"{group.ratio_percentile:.0f}" for group in groups))
            add("α/β: relative width", (f"{group.ratio_width:.2f}" for group in groups))
    notes = _groups_note(comparison, shown)
    if notes:
        departing = (sum(not group_agrees(group) for group in distance.groups.values()) for distance in distances)
        add("sds that depart", (f"{count:,} of {len(design.groups):,}" for count in departing))
    if design.reads_by_sd and not design.noise.known and shown:
        notes += ("Each group's sd is taken here as a multiple of the noise sd.",)

    shifts = [f"{distance.weight_shift:.2f}" for distance in distances]
    ratios = [f"{distance.sd_ratio_min:.2f} to {distance.sd_ratio_max:.2f}" for distance in distances]
    intervals = [distance.intervals for distance in distances if distance.intervals]
    if intervals:
        add("medians: largest shift, sds", shifts)
        add("90% intervals: ratio of lengths", ratios)
        for kind, compared in intervals[0].compared.items():
            add(
                f"  {PLURALS[kind]} that depart",
                (f"{each.departing.get(kind, 0):,} of {compared:,}" for each in intervals),
            )
    else:  # format 1 measured means and sds
        add("weights: largest shift, sds", shifts)
        add("weights: ratio of sds", ratios)
    add("predictions: mean KL", ("< 0.0001" if found.kl < 1e-4 else number(found.kl, 2) for found in distances))
    reference = comparison.reference.method if comparison.reference else ""
    where = "training" if comparison.test is None else "test"
    title = f"Distance from full Bayes ({reference}; predictions at the {where} inputs)"
    return Table(title, ("", *comparison.distances), tuple(rows), notes)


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
