"""Which methods give the posterior at all? Simulation-based calibration."""

from functools import partial

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.report.style import GREY, method_look, new_figure
from bayescompare.study.calibration.checks import FALSE_ALARMS, LEVELS
from experiments.pages.statements import Page, claim, studies_run

PROBLEMS = {"linear": "15 rows, 5 correlated features", "grouped": "6 levels of 5 rows"}
DRAWN = {
    "sd of level": "the levels' sd",
    "weight 1 of level": "one level's effect",
    "coefficient between": "between slope",
}
SETTING = (
    "Each dataset's sds are drawn from half-normal hyperpriors, then its weights, then its targets, and the same model "
    "is fitted. If a method gives the posterior, each true value has a uniform rank among its draws. There is a check "
    "for each sd, one weight, each flat coefficient and the log likelihood. The chance that a correct method fails "
    f"even one check of a study is at most {FALSE_ALARMS:.0%}. This tests the computation, and cannot show that "
    "the model suits real data. The method fixed is left out, since it infers no precision."
)


def draw_ranks(checks):
    methods = list(dict.fromkeys(check.method for check in checks))
    figure = new_figure(0.95 * len(methods) + 0.9)
    axes = figure.subplots(len(methods), len(DRAWN), sharex=True, sharey="row", squeeze=False)
    for check in checks:
        if check.quantity not in DRAWN:
            continue
        ax, (low, high) = axes[methods.index(check.method), list(DRAWN).index(check.quantity)], check.band
        ax.fill_between(LEVELS, low - LEVELS, high - LEVELS, color=GREY, alpha=0.25, linewidth=0)
        ax.plot(LEVELS, check.ecdf - LEVELS, color=method_look(check.method).color, linewidth=1.2)
        if not check.passed:
            ax.text(1, 1, "fails", transform=ax.transAxes, ha="right", va="top", fontsize=8)
    for ax, title in zip(axes[0], DRAWN.values(), strict=True):
        ax.set_title(title)
    for ax, method in zip(axes[:, 0], methods, strict=True):
        ax.set_ylabel(method.replace("-", "-\n"))
    figure.supxlabel("rank of the true value", fontsize=10)
    return figure


def passes(table, method):
    own = table[table.method == method]
    return f"{own.passed.sum()} of {len(own)}"


def tolerance(result):
    return f"{100 * max(check.tolerance for check in result.checks):.0f}"


def own_section(studies):
    tables = {name: result.calibration for name, result in studies.items()}
    held = tables["grouped"].pivot(index="method", columns="quantity", values="coverage")
    for table in tables.values():
        clean, laplace = table.groupby("method").passed.all(), table[table.method == "laplace"]
        claim(set(clean[clean].index) == {"exact", "nuts"}, "only exact and nuts pass every check")
        on_sds, on_weights = (laplace.passed[laplace.quantity.str.contains(kind)] for kind in ("sd", "weight|coeff"))
        claim(on_weights.all() and not on_sds.all(), "Laplace's method passes on weights and fails on sds")
    rows = tuple(
        (
            method,
            *(passes(table, method) for table in tables.values()),
            *(f"{held.loc[method, name]:.0%}" for name in DRAWN),
        )
        for method in tables["grouped"].method.unique()
    )
    replicates = studies["grouped"].manifest.replicates
    blocks = (
        f"They pass every check, which with {replicates} datasets lets the ranks' distribution stray by up to "
        f"{tolerance(studies['grouped'])} points. Laplace's method passes on weights and coefficients, but not on "
        "sds. A point estimate must fail on sds, but the evidence fails on weights too. Variational Bayes and ADVI are "
        "too sure of the levels' sd: "
        f"their intervals hold it in {held.loc['vb', 'sd of level']:.0%} and {held.loc['advi', 'sd of level']:.0%} of "
        "datasets.",
        Plot(
            "ranks",
            "On 6 levels: the share of ranks below each value, less the uniform share, with the band that it must stay "
            "in. A curve that is high on the left and low on the right shows intervals that are too short. A curve can "
            "fail at its very ends, where the band is thinnest. Each row has its own scale.",
            partial(draw_ranks, studies["grouped"].checks),
        ),
        Table(
            "Checks passed, and on 6 levels the coverage of 90% intervals",
            ("", *PROBLEMS.values(), *DRAWN.values()),
            rows,
            (
                f"A coverage near 90% is known to {200 * (0.09 / replicates) ** 0.5:.0f} points. evidence and mackay "
                "give the sd as a single point, which never holds the truth.",
            ),
        ),
    )
    claim(held.loc[["vb", "advi"], "sd of level"].max() < 0.8, "variational methods are too sure of the sd")
    claim(
        not tables["grouped"].query("method == 'evidence' and quantity == 'weight 1 of level'").passed.any(),
        "the evidence fails on a weight",
    )
    return Section("Only quadrature and NUTS give the posterior", blocks), held


def pymc_section(result):
    table, converged = result.calibration, result.trials.groupby("method").converged.sum()
    replicates, clean = result.manifest.replicates, table.groupby("method").passed.all()
    claim(list(clean[clean].index) == ["pymc-nuts"], "both forms of pm.fit fail, and pm.sample passes")
    rows = tuple(
        (method, passes(table, method), f"{converged[method]} of {replicates}") for method in table.method.unique()
    )
    blocks = (
        f"PyMC's defaults take seconds a fit, so they had only {replicates} datasets of 6 levels. The bands then let "
        f"the ranks stray by up to {tolerance(result)} points. Both forms of pm.fit fail even so. That pm.sample "
        "passes says almost nothing: its distance from the exact posterior, in “What mends it?”, is the sharper test.",
        Table("", ("", "checks passed", "fits converged"), rows),
    )
    return Section("pm.fit's defaults fail even a weak check", blocks)


def report(results):
    on_own, held = own_section({name: results[f"calibration-{name}"] for name in PROBLEMS})
    headline = (
        "On data from the model's own prior, quadrature and NUTS pass every check, and Laplace's method those on "
        f"weights but not on sds. Variational Bayes holds a group's sd in {held.loc['vb', 'sd of level']:.0%} of "
        f"datasets, and ADVI in {held.loc['advi', 'sd of level']:.0%}."
    )
    sections = (
        Section("What is checked", (SETTING,)),
        on_own,
        pymc_section(results["calibration-pymc"]),
        studies_run(results, "calibration-linear", "calibration-grouped", "calibration-pymc"),
    )
    return Page("Calibration", headline, sections)
