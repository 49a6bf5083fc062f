"""Checks of the predictions, drawn by ArviZ, and an optimiser's path."""

from types import SimpleNamespace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayescompare.basics.errors import InputError
from bayescompare.jobs.comparison import Comparison
from bayescompare.report.chains import chain_fit, draw_by_arviz
from bayescompare.report.marks import looks_of
from bayescompare.report.style import GREY, INK, legend_above, legend_label, literal, panel, plain_log_ticks, styled
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.psis import largest_pareto_k

REPLICATES, MOST_ROWS = 20, 1000


def psis_method(comparison: Comparison) -> str | None:
    """The first with a PSIS-LOO score."""
    return next((method for method, scores in comparison.scores.items() if "psis" in scores), None)


def _require_psis(comparison: Comparison) -> str:
    if (method := psis_method(comparison)) is None:
        raise InputError("This figure needs the PSIS-LOO score of a method with Markov chains, such as nuts.")
    return method


def calibrated(comparison: Comparison) -> tuple[str, str]:
    """The method and score whose PIT values are drawn: full Bayes with real refits if it was scored, else PSIS."""
    if (reference := comparison.reference) and "loo" in comparison.scores.get(reference.method, {}):
        return reference.method, "loo"
    return _require_psis(comparison), "psis"


@styled()
def pareto_k(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Each row's Pareto k in PSIS-LOO. An infinite k is drawn at the top."""
    import xarray as xr

    method = _require_psis(comparison)
    fit, score = comparison.fits[method], comparison.scores[method]["psis"]
    assert score.pareto_k is not None
    figure, ax = panel(ax, 2.5)
    finite, limit = np.isfinite(score.pareto_k), largest_pareto_k(len(fit.posterior.variances.weight))
    values = xr.DataArray(np.where(finite, score.pareto_k, score.pareto_k[finite].max(initial=1) + 0.2), dims="row")
    dots = {"color": looks_of(comparison)[fit.method].color, "size": 12, "rasterized": len(values) > MOST_ROWS}
    source, data = SimpleNamespace(pareto_k=values, good_k=limit), values.to_dataset(name="pareto_k")
    draw_by_arviz("plot_khat", source, data, {"pareto_k": ax}, {}, visuals={"khat": dots})
    ax.axhline(limit, color=INK, linestyle="--", linewidth=1, label=f"unreliable above {limit:.2g}")
    # ArviZ places rows at 0, 1, 2…, and the tables name them by line.
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: str(score.lines[int(x)]) if 0 <= x < len(values) else ""))
    ax.set(xlabel="line of the data", ylabel="Pareto k")
    legend_above(ax)
    return figure


@styled()
def loo_pit(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """From the PIT values that were saved with the leave-one-out score of `calibrated`."""
    import xarray as xr

    method, key = calibrated(comparison)
    pit, colour = comparison.scores[method][key].pit, looks_of(comparison)[method].color
    figure, ax = panel(ax, 2.5)
    data = xr.Dataset({"t": ("row", pit)})
    dots = {"color": GREY, "rasterized": len(pit) > MOST_ROWS}
    visuals = {"title": False, "ecdf_lines": {"color": colour}, "suspicious_points": dots}
    options = {"group": "loo_pit", "sample_dims": ["row"], "visuals": visuals | {"p_value_text": False}}
    draw_by_arviz("plot_ecdf_pit", xr.DataTree.from_dict({"loo_pit": data}), data, {"t": ax}, {}, **options)
    ax.set(xlabel="LOO-PIT", ylabel="Δ ECDF", ylim=1.1 * np.array(ax.get_ylim()))
    return figure


@styled()
def predictive_check(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """The distribution of the targets, among those of datasets simulated from the first Markov chains."""
    import xarray as xr

    fit = chain_fit(comparison)
    figure, ax = panel(ax, 2.7)
    rows, colour = sample_rows(len(fit.data), 0, MOST_ROWS), looks_of(comparison)[fit.method].color
    replicates = min(REPLICATES, len(fit.posterior.variances.weight))
    thin = len(fit.posterior.variances.weight) // replicates
    tree = fit.to_arviz(posterior_predictive=True, rows=rows, thin=thin)
    drawn = xr.Dataset({"t": ("sample", np.zeros(replicates))})  # only its shape matters
    visuals = {"title": False, "remove_axis": False, "predictive_dist": {"color": colour, "width": 0.8}}
    options = {"kind": "ecdf", "num_samples": replicates, "visuals": visuals}
    draw_by_arviz("plot_ppc_dist", tree, drawn, {"t": ax}, {"aes": {"overlay_ppc": ["sample"]}}, **options)
    ax.lines[0].set_label(f"simulated from {literal(fit.method)}")
    ax.lines[-1].set_label("observed")
    # Heavy tails would otherwise squeeze the data into a sliver.
    observed, (left, right) = fit.data.t[rows], ax.get_xlim()
    ax.set_xlim(max(left, observed.min() - np.ptp(observed)), min(right, observed.max() + np.ptp(observed)))
    ax.set(xlabel=literal(fit.data.target_name, 60), ylabel="share of rows below")
    legend_above(ax)
    return figure


@styled()
def elbo_path(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Each variational method's ELBO at each step, on a log axis if some took far fewer steps than others."""
    paths = {method: fit.elbo for method, fit in comparison.fits.items() if fit.elbo is not None}
    if not paths:
        raise InputError("This figure needs a variational method, such as advi.")
    figure, ax = panel(ax, 2.6)
    marks, looks = [], looks_of(comparison)
    for method, path in paths.items():
        ax.plot(np.arange(1, len(path) + 1), path, color=looks[method].color, linewidth=0.7)
        ax.plot(len(path), path[-1], label=legend_label(method), zorder=3, **looks[method].points)
        marks += np.quantile(path[len(path) // 2 :], [0.01, 0.99]).tolist()
    if (reference := comparison.reference) and reference.log_evidence is not None:
        label = f"log evidence by {reference.method}"
        ax.axhline(reference.log_evidence, label=label, linewidth=1, **looks[reference.method].line)
        marks.append(reference.log_evidence)
    lengths = [len(path) for path in paths.values()]
    if max(lengths) > 20 * min(lengths):
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    span = np.ptp(marks) or 1.0
    ax.set(xlabel="step", ylabel="ELBO", ylim=(min(marks) - span, max(marks) + span / 5))
    if max(lengths) == 1:  # as when the optimum was found without steps
        ax.set(xlabel="", xticks=[])
    ax.ticklabel_format(axis="y", useOffset=False, style="plain")
    legend_above(ax)
    return figure
