"""Why does the evidence choose an α/β whose line looks so bad?"""

from functools import partial

import numpy as np

import bayescompare as bc
from bayescompare import report as figures
from bayescompare.basics.phrases import number, with_error
from bayescompare.basics.tables import Table
from bayescompare.report.document import Bullets, Plot, Section
from bayescompare.report.study_figures import over_two_axes
from bayescompare.report.study_metrics import Metric
from bayescompare.report.style import GREY, method_look, new_figure
from bayescompare.scores.score import paired
from bayescompare.study.summary import Summary, median
from experiments.pages.statements import Page, claim, percent, spread, studies_run

TRUTH = bc.simulate_outliers().noise_free
OUTLYING = slice(100, None)


def truth_rmse(fit):
    return np.sqrt(np.mean((fit.predict(TRUTH).mean - TRUTH.t) ** 2))


def draw_lines(lines, data):
    figure, grid = new_figure(3.4), np.linspace(-5, 108, 2)[:, None]
    for ax, limits, title in zip(figure.subplots(1, 2), [None, (-300, 900)], ["all rows", "closer"], strict=True):
        ax.plot(data.inputs.numeric, data.t, "o", color=GREY, markersize=3, markeredgewidth=0)
        for label, fit in lines.items():
            ax.plot(grid, fit.predict(grid).mean, label=label, **method_look(fit.method).line)
        ax.set(xlabel="x", ylabel="t", ylim=limits, title=title)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def estimates(comparison):
    rows = []
    for method, fit in comparison.fits.items():
        score = comparison.scores[method]["kfold"]
        rows.append((method, str(fit.ratio), with_error(score.elpd, score.se), number(truth_rmse(fit), 3)))
    header = "", "α/β (90% interval)", "S-fold elpd", "RMSE from the clean line"
    return Table("With Gaussian noise", header, tuple(rows))


def scored_apart(gaussian, robust):
    rows = []
    for comparison, method in ((gaussian, "exact"), (robust, "nuts"), (robust, "advi")):
        fit, by_row = comparison.fits[method], comparison.scores[method]["kfold"].pointwise
        sums = (f"{part.sum():.1f}" for part in (by_row[: OUTLYING.start], by_row[OUTLYING], by_row))
        rows.append((f"{method}, {fit.model.noise}", *sums, number(truth_rmse(fit), 3)))
    header = "", "100 clean rows", "5 outliers", "all rows", "RMSE from the clean line"
    return Table("S-fold elpd, on the same folds", header, tuple(rows))


def over_draws(trials):
    rows = tuple(
        (
            f"{method}, {noise}",
            spread(group.ratio_median),
            "" if group.ratio_agrees.isna().all() else percent(group.ratio_agrees),
            spread(group.truth_rmse),
            spread(group.test_log_score),
        )
        for (noise, method), group in trials.groupby(["noise", "method"], sort=False)
    )
    header = "", "α/β", "agrees with full Bayes", "RMSE from the clean line", "log score a clean test row"
    return Table("Over the draws (median, and 5th to 95th percentile)", header, rows)


def report(results):
    gaussian, robust = results["outliers-gaussian"], results["outliers-student-t"]
    draws, sweep = results["outliers-draws"].trials, results["outliers-sweep"]
    evidence, exact, heavy = gaussian.fits["evidence"], gaussian.fits["exact"], robust.fits["nuts"]
    best_ratio = gaussian.path.optima["truth"]
    best = bc.fit(gaussian.model, gaussian.data, "fixed", alpha=best_ratio, beta=1)
    _, gain, error = paired(robust.scores["nuts"]["kfold"], gaussian.scores["exact"]["kfold"])
    nats_lost = evidence.log_evidence - np.interp(best_ratio, gaussian.path.ratio, gaussian.path.curves["evidence"])
    by_draw = draws.pivot(index="replicate", columns=["noise", "method"], values="truth_rmse")
    cells = sweep.trials.pivot_table("truth_rmse", ["outliers", "outlier_size"], ["noise", "method"], "median")
    gap = (cells["gaussian", "evidence"] / cells["gaussian", "exact"] - 1).abs().max()
    gross, slight = (cells["student-t", "nuts"].unstack()[sizes] for sizes in ([0.1, 1], 0.01))
    claim(gaussian.verdict.agreements["evidence"].agrees, "the evidence agrees with full Bayes")
    claim(truth_rmse(heavy) < truth_rmse(best) / 10, "Student-t noise beats the best α/β tenfold")
    claim((by_draw["student-t", "nuts"] < by_draw["gaussian", "exact"] / 10).all(), "it does so on every draw")
    claim(slight[40] > 0.8 * cells["gaussian", "exact"][40, 0.01], "many slight outliers defeat Student-t noise")

    findings = (
        f"The approximation is not to blame. The evidence picks α/β = {evidence.ratio}, and full Bayes gives "
        f"{exact.ratio}. They miss the clean line by an RMSE of {truth_rmse(evidence):.0f} and "
        f"{truth_rmse(exact):.0f}.",
        f"No α/β mends it. The best, {best_ratio:.0f}, can be found only by knowing the clean line, and still misses "
        f"it by {truth_rmse(best):.0f}.",
        f"Gaussian noise is what is wrong. With Student-t noise (ν = {number(heavy.nu.median, 2)}) the RMSE is "
        f"{truth_rmse(heavy):.1f}, and the S-fold elpd is higher by {with_error(gain, error)}.",
    )
    lines = {"exact": exact, "evidence": evidence, f"α/β fixed at {best_ratio:.0f}": best, "nuts, Student-t": heavy}
    metric = Metric("median RMSE from the clean line", "truth_rmse", median, log=True)
    sections = (
        Section(
            "The puzzle",
            (
                "One hundred points lie near the line t = 3x + 2, and five more lie far above its right end. The "
                "model is a line with a penalized intercept. α/β, the weights' precision over the noise's, is the "
                "ridge penalty. A value near 100 gives a line that looks much better than the evidence's choice. Would "
                "integrating over α and β find it?",
                "The RMSE is the fitted line's distance from 3x + 2 at new inputs. The S-fold elpd is the log score "
                "of held-out rows, summed; higher is better.",
                Plot(
                    "lines",
                    "The mean prediction of four fits. The evidence and exact lines lie on top of each other. A large "
                    "α/β flattens the line, and Student-t noise goes through the clean points.",
                    partial(draw_lines, lines, gaussian.data),
                ),
            ),
        ),
        Section(
            "Full Bayes gives the same answer",
            (
                estimates(gaussian),
                Plot(
                    "ratio",
                    "What each method believes about α/β, with medians and 90% intervals below. The exact posterior "
                    f"puts {100 - exact.posterior.precisions.ratio_percentile(np.log(100)):.1g}% above 100.",
                    partial(figures.ratio_posterior, gaussian),
                ),
                f"Cross-validation does not find it either. LOO picks {number(gaussian.path.optima['loo'], 2)} and "
                f"S-fold {number(gaussian.path.optima['kfold'], 2)}, though both curves are all but flat below 20. "
                f"Every criterion counts the outliers as data to be predicted. At {best_ratio:.0f} the evidence is "
                f"{nats_lost:.0f} nats below its maximum. That value looks good only because shrinking the weights "
                "towards zero happens to offset the outliers' pull.",
                Plot(
                    "path",
                    "The evidence and three errors at each fixed α/β, with their optima.",
                    partial(figures.ratio_path, gaussian),
                ),
            ),
        ),
        Section(
            "Student-t noise solves it",
            (
                "Gaussian noise widens every prediction to cover five rows, and the clean rows pay for it. Student-t "
                f"noise infers its degrees of freedom, ν = {heavy.nu}, and so lets those five lie far out. The scores "
                "can be compared between the two kinds of noise, though α/β cannot.",
                scored_apart(gaussian, robust),
            ),
        ),
        Section(
            "It is not one draw's luck",
            (
                f"Each of {len(by_draw)} draws has new noise in x, and the same five outliers. On every one, the "
                "Student-t line is over ten times closer to the clean line than the Gaussian one.",
                over_draws(draws),
            ),
        ),
        Section(
            "More outliers, and larger ones",
            (
                "Size 1 is the original height above the line. With Gaussian noise the error grows with both number "
                f"and size, and in no cell does the evidence's differ from full Bayes's by over {gap:.1%}. Student-t "
                f"noise keeps the median error to at most {gross.max().max():.1f} at sizes 0.1 and 1, even with 40 "
                "outliers beside the 100 clean rows. It does not help with many slight ones, a few noise sds high, "
                f"which pass for data: 40 of size 0.01 leave an error of {slight[40]:.1f}.",
                Plot(
                    "sweep",
                    "The median RMSE from the clean line, by the outliers' number and size. Darker is better. Each "
                    f"cell has only {sweep.manifest.replicates} datasets, so differences among values under 2 are "
                    "noise.",
                    partial(over_two_axes, Summary(sweep), metric, "outliers", "outlier_size"),
                ),
            ),
        ),
        studies_run(results, "outliers-gaussian", "outliers-student-t", "outliers-draws", "outliers-sweep"),
    )
    headline = (
        "The evidence's line through the outlier data looks bad, but full Bayes gives the same line. Student-t noise "
        f"cuts the error from {truth_rmse(evidence):.0f} to {truth_rmse(heavy):.1f}."
    )
    return Page("The outlier puzzle", headline, (Section("", (Bullets(findings),)), *sections))
