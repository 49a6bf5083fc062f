"""Diagnostics of a Markov chain, drawn by ArviZ, and of an optimiser."""

import math
import warnings
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import with_error
from bayescompare.basics.tables import Table
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import SYMBOLS, Fit
from bayescompare.posterior.precisions import Points
from bayescompare.report.style import GREY, INK, legend_above, literal, method_look, new_figure, panel, styled
from bayescompare.scores.folds import sample_rows
from bayescompare.scores.loo import largest_pareto_k
from bayescompare.scores.score import Score

if TYPE_CHECKING:
    import xarray as xr

RANKED_DRAWS, REPLICATES, MOST_ROWS = 250, 20, 1000
CHAIN_COLOURS = ("#332288", "#88ccee", "#999933", "#aa4499")
"""None is a method's colour."""


def chain_fit(comparison: Comparison) -> Fit:
    for fit in comparison.fits.values():
        if fit.traits.markov_chains:
            return fit
    raise InputError("This figure needs a method with Markov chains, such as nuts.")


def _psis(comparison: Comparison) -> Score:
    if (score := comparison.scores[chain_fit(comparison).method].get("psis")) is None:
        raise InputError("This figure needs the PSIS-LOO score, which could not be had.")
    return score


def calibrated(comparison: Comparison) -> tuple[str, str]:
    """The method and score whose PIT values are drawn: full Bayes with real refits if it was scored, else PSIS."""
    if (reference := comparison.reference) and "loo" in comparison.scores.get(reference.method, {}):
        return reference.method, "loo"
    _psis(comparison)
    return chain_fit(comparison).method, "psis"


def _logs(fit: Fit) -> dict[str, Array]:
    """Logs, because their means exist. `to_arviz` would draw every weight as well."""
    points = fit.posterior.precisions
    assert isinstance(points, Points)
    logs = {"alpha": points.logs("alpha"), "beta": points.logs("beta"), "ratio": points.logs("ratio")}
    if fit.problem.noise.known:
        logs = {"alpha": logs["alpha"]}
    dof = fit.posterior.dof_draws
    return logs if dof is None else logs | {"nu": np.log(dof)}


def _chains(fit: Fit, thin: int = 1) -> "xr.DataTree":
    import xarray as xr

    def group(arrays: dict[str, Array]) -> xr.Dataset:
        found = xr.Dataset({name: (("chain", "draw"), values) for name, values in arrays.items()})
        return found.assign_coords({dim: range(size) for dim, size in found.sizes.items()}).thin(draw=thin)

    return xr.DataTree.from_dict({"posterior": group(_logs(fit)), "sample_stats": group(fit.sample_stats)})


def _arviz(plot: str, source: Any, data: Any, axes: dict[str, Axes], aes: dict[str, Any], **options: Any) -> None:
    """Have ArviZ draw each variable on our axes. Its own would belong to pyplot, and open a window in a notebook."""
    import arviz_plots
    import xarray as xr

    def held(item: object) -> xr.DataArray:
        return xr.DataArray(np.array(item, dtype=object))

    figure = xr.Dataset({"figure": held(next(iter(axes.values())).figure)})
    targets = xr.DataTree.from_dict({"/": figure, "plot": xr.Dataset({name: held(ax) for name, ax in axes.items()})})
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about its own use of xarray, and what the tables already flag
        collection = arviz_plots.PlotCollection(data, targets, backend="matplotlib", **aes)
        getattr(arviz_plots, plot)(source, plot_collection=collection, backend="matplotlib", **options)


@styled()
def trace_and_rank(comparison: Comparison, axes: Sequence[Sequence[Axes]] | None = None) -> Figure:
    """Takes a row of two axes for each of ln α, ln β, ln α/β and, with Student-t noise, ln ν."""
    fit = chain_fit(comparison)
    tree, names = _chains(fit), list(_logs(fit))
    grid = new_figure(0.5 + 1.35 * len(names)).subplots(len(names), 2, sharex="col") if axes is None else axes
    traces, ranks = (dict(zip(names, column, strict=True)) for column in zip(*grid, strict=True))
    aes = {"aes": {"color": ["chain"], "overlay": ["chain"]}, "color": list(CHAIN_COLOURS)}
    bare = {"title": False, "xlabel": False}
    lines = {"width": 0.5, "alpha": 0.7, "rasterized": True}
    _arviz("plot_trace", tree, tree["posterior"].dataset, traces, aes, visuals=bare | {"trace": lines})
    tree = _chains(fit, math.ceil(tree["posterior"].sizes["draw"] / RANKED_DRAWS))
    visuals = bare | {"remove_axis": False, "ecdf_lines": {"width": 1}}
    _arviz("plot_rank", tree, tree["posterior"].dataset, ranks, aes, visuals=visuals)
    for name in names:
        traces[name].set_ylabel(f"ln {SYMBOLS[name]}")
        ranks[name].set_ylabel("Δ ECDF")
        for text in ranks[name].texts:  # its test's level is called α too
            text.set_visible(False)
    traces[names[-1]].set_xlabel("draw")
    ranks[names[-1]].set_xlabel("fractional rank")
    return panel(traces[names[0]])[0]


@styled()
def energy(comparison: Comparison, ax: Axes | None = None) -> Figure:
    import xarray as xr

    fit = chain_fit(comparison)
    figure, ax = panel(ax, 2.5)
    kinds = xr.Dataset({"Energy": (("column", "energy"), [[0, 0]])}, {"energy": ["marginal", "transition"]})
    aes = {"aes": {"color": ["energy"]}, "color": [method_look(fit.method).color, GREY]}
    visuals = {"legend": False, "title": False, "remove_axis": False}
    _arviz("plot_energy", _chains(fit), kinds, {"Energy": ax}, aes, kind="kde", show_bfmi=False, visuals=visuals)
    for line, label in zip(ax.lines, ("energy, centred", "change in one step"), strict=True):
        line.set_label(label)
    ax.set(xlabel="energy", ylabel="density")
    legend_above(ax)
    return figure


@styled()
def pareto_k(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """An infinite k is drawn at the top."""
    import xarray as xr

    fit, score = chain_fit(comparison), _psis(comparison)
    assert score.pareto_k is not None
    figure, ax = panel(ax, 2.5)
    finite, limit = np.isfinite(score.pareto_k), largest_pareto_k(len(fit.posterior.variances.weight))
    values = xr.DataArray(np.where(finite, score.pareto_k, score.pareto_k[finite].max(initial=1) + 0.2), dims="row")
    dots = {"color": method_look(fit.method).color, "size": 12, "rasterized": len(values) > MOST_ROWS}
    source, data = SimpleNamespace(pareto_k=values, good_k=limit), values.to_dataset(name="pareto_k")
    _arviz("plot_khat", source, data, {"pareto_k": ax}, {}, visuals={"khat": dots})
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
    pit, colour = comparison.scores[method][key].pit, method_look(method).color
    figure, ax = panel(ax, 2.5)
    data = xr.Dataset({"t": ("row", pit)})
    dots = {"color": GREY, "rasterized": len(pit) > MOST_ROWS}
    visuals = {"title": False, "ecdf_lines": {"color": colour}, "suspicious_points": dots}
    options = {"group": "loo_pit", "sample_dims": ["row"], "visuals": visuals | {"p_value_text": False}}
    _arviz("plot_ecdf_pit", xr.DataTree.from_dict({"loo_pit": data}), data, {"t": ax}, {}, **options)
    ax.set(xlabel="LOO-PIT", ylabel="Δ ECDF", ylim=1.1 * np.array(ax.get_ylim()))
    return figure


@styled()
def predictive_check(comparison: Comparison, ax: Axes | None = None) -> Figure:
    import xarray as xr

    fit = chain_fit(comparison)
    figure, ax = panel(ax, 2.7)
    rows, colour = sample_rows(len(fit.data), 0, MOST_ROWS), method_look(fit.method).color
    thin = len(fit.posterior.variances.weight) // REPLICATES
    tree = fit.to_arviz(posterior_predictive=True, rows=rows, thin=thin)
    drawn = xr.Dataset({"t": ("sample", np.zeros(REPLICATES))})  # only its shape matters
    visuals = {"title": False, "remove_axis": False, "predictive_dist": {"color": colour, "width": 0.8}}
    options = {"kind": "ecdf", "num_samples": REPLICATES, "visuals": visuals}
    _arviz("plot_ppc_dist", tree, drawn, {"t": ax}, {"aes": {"overlay_ppc": ["sample"]}}, **options)
    ax.lines[0].set_label(f"simulated from {fit.method}")
    ax.lines[-1].set_label("observed")
    # Heavy tails would otherwise squeeze the data into a sliver.
    observed, (left, right) = fit.data.t[rows], ax.get_xlim()
    ax.set_xlim(max(left, observed.min() - np.ptp(observed)), min(right, observed.max() + np.ptp(observed)))
    ax.set(xlabel=literal(fit.data.target_name, 60), ylabel="share of rows below")
    legend_above(ax)
    return figure


def chain_table(comparison: Comparison) -> Table:
    from arviz_stats import summary

    fit = chain_fit(comparison)
    rows = tuple(
        (
            f"ln {SYMBOLS[name]}",
            with_error(row["mean"], row["mcse_mean"]),
            with_error(row["sd"], row["mcse_sd"]),
            *(f"{row[key]:.0f}" for key in ("ess_bulk", "ess_tail")),
            f"{row['r_hat']:.3f}",
        )
        for name, row in summary(_chains(fit), round_to="none").iterrows()
    )
    assert fit.chains
    chains, draws, divergences, e_bfmi = fit.chains
    note = f"{chains} chains of {draws:,} draws, {divergences} of them divergent; smallest E-BFMI {e_bfmi:.2f}."
    header = ("", "mean", "sd", "bulk ESS", "tail ESS", "R-hat")
    return Table(f"Chains ({fit.method}; ± Monte Carlo error)", header, rows, (note,))


@styled()
def elbo_path(comparison: Comparison, ax: Axes | None = None) -> Figure:
    paths = {method: fit.elbo for method, fit in comparison.fits.items() if fit.elbo is not None}
    if not paths:
        raise InputError("This figure needs a variational method, such as advi.")
    figure, ax = panel(ax, 2.6)
    marks = []
    for method, path in paths.items():
        ax.plot(np.arange(1, len(path) + 1), path, color=method_look(method).color, linewidth=0.7, label=method)
        marks += np.quantile(path[len(path) // 2 :], [0.01, 0.99]).tolist()
    if (reference := comparison.reference) and reference.log_evidence is not None:
        label = f"log evidence by {reference.method}"
        ax.axhline(reference.log_evidence, label=label, linewidth=1, **method_look(reference.method).line)
        marks.append(reference.log_evidence)
    span = np.ptp(marks) or 1.0
    ax.set(xlabel="step", ylabel="ELBO", ylim=(min(marks) - span, max(marks) + span / 5))
    ax.ticklabel_format(axis="y", useOffset=False, style="plain")
    legend_above(ax)
    return figure
