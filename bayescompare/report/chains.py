"""Whether Markov chains mixed: a table, their traces and ranks, and their energy."""

import math
import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.phrases import counted, with_error
from bayescompare.basics.tables import Table
from bayescompare.jobs.comparison import Comparison
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.precisions import Points
from bayescompare.report.marks import looks_of, with_reference
from bayescompare.report.style import GREY, legend_above, literal, new_figure, panel, styled

if TYPE_CHECKING:
    import xarray as xr

RANKED_DRAWS, MOST_TRACES, MOST_TABULATED = 250, 5, 12
CHAIN_COLOURS = ("#332288", "#88ccee", "#999933", "#aa4499")


def chain_fits(comparison: Comparison) -> dict[str, Fit]:
    """Those with Markov chains. Full Bayes is among them even if it was not asked for, as the verdict rests on it."""
    fits = with_reference(comparison)
    return {method: fit for method, fit in fits.items() if fit.traits.markov_chains and sampled_logs(fit)}


def chain_fit(comparison: Comparison, method: str | None = None) -> Fit:
    """By default the first."""
    fits = chain_fits(comparison)
    if not fits:
        raise InputError("This figure needs a method with Markov chains, such as nuts.")
    method = method or next(iter(fits))
    require_choice("method with Markov chains", method, fits)
    return fits[method]


def sampled_logs(fit: Fit) -> dict[str, Array]:
    """The hyperparameters that the chains moved in, as chains × draws. Logs, because their means exist."""
    points, design = fit.posterior.precisions, fit.problem.design
    if not isinstance(points, Points):
        return {}
    if design.reads_by_sd:
        logs = {f"ln sd of {name}": -points.log_alpha[..., group] / 2 for group, name in enumerate(design.groups)}
        logs["ln noise scale" if design.noise.has_dof else "ln noise sd"] = -points.log_beta / 2
    else:
        logs = {"ln α": points.logs("alpha"), "ln β": points.logs("beta"), "ln α/β": points.logs("ratio")}
    if (dof := fit.posterior.dof_draws) is not None:
        logs["ln ν"] = np.log(dof)
    return {name: values for name, values in logs.items() if np.isfinite(values).all() and np.ptp(values) > 0}


def _worst(logs: dict[str, Array], most: int) -> dict[str, Array]:
    """All of them, or else half by the largest R-hat and the rest by the smallest bulk ESS."""
    if len(logs) <= most:
        return logs
    from arviz_stats.base import array_stats

    names, draws = list(logs), np.array(list(logs.values()))
    by_ess = np.argsort(array_stats.ess(draws, method="bulk"))
    by_rhat = np.argsort(-array_stats.rhat(draws))[: most // 2] if draws.shape[1] > 1 else by_ess[:0]
    return {names[index]: draws[index] for index in list(dict.fromkeys([*by_rhat, *by_ess]))[:most]}


def _tree(logs: dict[str, Array], stats: dict[str, Array], thin: int = 1) -> "xr.DataTree":
    """Variables are numbered, since a group's name may be one that xarray reserves."""
    import xarray as xr

    def group(arrays: dict[str, Array]) -> xr.Dataset:
        found = xr.Dataset({name: (("chain", "draw"), values) for name, values in arrays.items()})
        return found.assign_coords({dim: range(size) for dim, size in found.sizes.items()}).thin(draw=thin)

    groups = {"posterior": group({f"v{index}": values for index, values in enumerate(logs.values())})}
    if stats:
        groups["sample_stats"] = group(stats)
    return xr.DataTree.from_dict(groups)


def draw_by_arviz(
    plot: str, source: Any, data: Any, axes: dict[str, Axes], aes: dict[str, Any], **options: Any
) -> None:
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
def trace_and_rank(
    comparison: Comparison, axes: Sequence[Sequence[Axes]] | None = None, method: str | None = None
) -> Figure:
    """The draws and ranks of each hyperparameter, or of the five that mixed worst. Takes a row of two axes for each.

    `method` is by default the first with Markov chains.
    """
    fit = chain_fit(comparison, method)
    logs = _worst(sampled_logs(fit), MOST_TRACES)
    tree = _tree(logs, fit.sample_stats)
    if axes is None:
        axes = new_figure(0.5 + 1.35 * len(logs)).subplots(len(logs), 2, sharex="col", squeeze=False).tolist()
    posterior = tree["posterior"].dataset
    traces, ranks = (dict(zip(map(str, posterior), column, strict=True)) for column in zip(*axes, strict=True))
    bare = {"title": False, "xlabel": False}
    lines = {"width": 0.5, "alpha": 0.7, "rasterized": True}
    draw_by_arviz(
        "plot_trace", tree, posterior, traces, _by_chain(posterior.sizes["chain"]), visuals=bare | {"trace": lines}
    )
    ranked = {name: _two_or_more_chains(values) for name, values in logs.items()}
    chains, draws = next(iter(ranked.values())).shape
    tree = _tree(ranked, {}, math.ceil(draws / RANKED_DRAWS))
    visuals = bare | {"remove_axis": False, "ecdf_lines": {"width": 1}}
    draw_by_arviz("plot_rank", tree, tree["posterior"].dataset, ranks, _by_chain(chains), visuals=visuals)
    for name, (trace, rank) in zip(logs, axes, strict=True):
        start, of, group = name.partition(" of ")
        trace.set_ylabel(f"{start} of\n{literal(group, 16)}" if of else name)
        rank.set_ylabel("Δ ECDF")
        for text in rank.texts:  # its test's level is called α too
            text.set_visible(False)
    axes[-1][0].set_xlabel("draw")
    axes[-1][1].set_xlabel("fractional rank")
    return panel(axes[0][0])[0]


def _by_chain(chains: int) -> dict[str, Any]:
    return {"aes": {"color": ["chain"], "overlay": ["chain"]}, "color": list(islice(cycle(CHAIN_COLOURS), chains))}


def _two_or_more_chains(values: Array) -> Array:
    """A lone chain has no other to be ranked against, so its halves are."""
    chains, draws = values.shape
    return values if chains > 1 else values[0, draws % 2 :].reshape(2, -1)


def has_energy(fit: Fit) -> bool:
    return "energy" in fit.sample_stats


@styled()
def energy(comparison: Comparison, ax: Axes | None = None, method: str | None = None) -> Figure:
    """A Hamiltonian sampler's energy, beside its change in one step."""
    import xarray as xr

    fit = chain_fit(comparison, method)
    if not has_energy(fit):
        raise InputError(f"The chains of {fit.method} have no energy.")
    figure, ax = panel(ax, 2.5)
    kinds = xr.Dataset({"Energy": (("column", "energy"), [[0, 0]])}, {"energy": ["marginal", "transition"]})
    aes = {"aes": {"color": ["energy"]}, "color": [looks_of(comparison)[fit.method].color, GREY]}
    visuals = {"legend": False, "title": False, "remove_axis": False}
    tree = _tree({"energy": fit.sample_stats["energy"]}, fit.sample_stats)
    draw_by_arviz("plot_energy", tree, kinds, {"Energy": ax}, aes, kind="kde", show_bfmi=False, visuals=visuals)
    for line, label in zip(ax.lines, ("energy, centred", "change in one step"), strict=True):
        line.set_label(label)
    ax.set(xlabel="energy", ylabel="density")
    legend_above(ax)
    return figure


def chain_table(fit: Fit, most: int | None = MOST_TABULATED) -> Table:
    """Of the `most` hyperparameters that mixed worst, or of all if that is None."""
    from arviz_stats import summary

    every = sampled_logs(fit)
    logs = _worst(every, most or len(every))
    found = summary(_tree({name: _two_or_more_chains(values) for name, values in logs.items()}, {}), round_to="none")
    rows = tuple(
        (
            name,
            with_error(row["mean"], row["mcse_mean"]),
            with_error(row["sd"], row["mcse_sd"]),
            *(f"{row[key]:.0f}" for key in ("ess_bulk", "ess_tail")),
            f"{row['r_hat']:.3f}",
        )
        for name, (_, row) in zip(logs, found.iterrows(), strict=True)
    )
    chains, draws = next(iter(logs.values())).shape
    run = f"{counted(chains, 'chain')} of {draws:,} draws"
    if fit.chains and fit.chains.divergences is not None:
        run += f", {fit.chains.divergences} of them divergent"
    if fit.chains and fit.chains.e_bfmi is not None:
        run += f"; smallest E-BFMI {fit.chains.e_bfmi:.2f}"
    notes = [f"{run}."]
    if len(logs) < len(every):
        notes.append(f"These are the {len(logs)} of {len(every):,} with the largest R-hat or the smallest bulk ESS.")
    header = ("", "mean", "sd", "bulk ESS", "tail ESS", "R-hat")
    return Table(f"Chains ({fit.method}; ± Monte Carlo error)", header, rows, tuple(notes))
