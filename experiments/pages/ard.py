"""What does automatic relevance determination lose, and gain, by fixing each weight's precision?"""

from functools import partial

from scipy import stats

from bayescompare.basics.tables import Table
from bayescompare.report.document import Plot, Section
from bayescompare.study import summary
from experiments.pages.curves import Panel, coverage, curves
from experiments.pages.statements import Page, at, claim, mean, percent, share, share_span, studies_run, trials_of

TRUTHS = {"dense": 0, "sparse": 0.75}
SETTING = (
    "Automatic relevance determination (ARD) gives each weight its own α, and the evidence prunes a weight by making "
    "that α infinite. Full Bayes of the same model is a horseshoe prior with a fixed global scale, sampled by NUTS. "
    "There are 8 independent features, and the signal's variance is on average four times the noise's. A dense truth "
    "has 8 normal weights, and a sparse one has 2. Neither is drawn from the horseshoe.",
    "In figures, evidence is ARD, nuts is full Bayes, laplace is Laplace's method and vb is variational Bayes. ARD's "
    "gain is its log score on new rows less another fit's on the same data, so a positive gain favours ARD.",
)


def pruning_section(ard):
    named = ard.assign(truth=ard.sparsity.map({sparsity: name for name, sparsity in TRUTHS.items()}))
    few, many = (at(named, truth="dense", rows=rows) for rows in (15, 200))
    kept, limit = at(named, truth="sparse", rows=200), 2 * stats.norm.sf(1)
    claim(few.false_pruning.mean() > 2 * many.false_pruning.mean() > 0.1, "false pruning falls slowly")
    claim(abs(kept.false_keeping.mean() - limit) < 0.03, "zero weights are kept as often as |z| > 1")
    panels = [Panel("true weights pruned", named, "false_pruning"), Panel("zero weights kept", named, "false_keeping")]
    blocks = (
        f"Of a dense truth it prunes {percent(few.false_pruning)} of the weights on 15 rows, and "
        f"{percent(many.false_pruning)} on 200. It keeps {share(kept, 'false_keeping')} of "
        "zero weights on 200 rows, and more rows will not help: with orthogonal features it keeps a weight whose "
        f"estimate is over one standard error from 0, which happens to {limit:.0%} of zero weights.",
        Plot(
            "pruning",
            "ARD's two errors of selection.",
            partial(curves, [panels], "rows", "truth", labels=["share of weights"], legend_title="truth"),
        ),
    )
    return Section("Pruning is no test of whether a weight is zero", blocks)


def coverage_section(ard, trials):
    dense, sparse = (at(trials, sparsity=sparsity) for sparsity in TRUTHS.values())
    own = at(ard, sparsity=0).groupby("rows").weight_coverage.mean()
    full, laplace = (at(dense, method=method) for method in ("nuts", "laplace"))
    claim(own[15] < 0.5 and own[200] < 0.83, "ARD's intervals fail on a dense truth")
    for fits in (full, laplace):
        claim(fits.groupby("rows").weight_coverage.mean().min() > 0.75, "integrating the precisions mends most of that")
    panels = [
        coverage("dense", dense, "weight_coverage"),
        coverage("sparse: non-zero weights", sparse, "nonzero_coverage"),
        coverage("sparse: zero weights", sparse, "zero_coverage"),
    ]
    blocks = (
        f"A pruned weight's interval is the single point 0. So of a dense truth ARD's intervals hold {own[15]:.0%} on "
        f"15 rows, and still only {own[200]:.0%} on 200. Full Bayes holds "
        f"{share_span(full, 'weight_coverage', 'rows')}. Laplace's method, which prunes nothing, holds "
        f"{share_span(laplace, 'weight_coverage', 'rows')}.",
        Plot(
            "coverage",
            f"The coverage of true weights, on the {trials.replicate.nunique()} datasets at each size that NUTS fitted "
            f"too. The text's figures for ARD rest on {ard.replicate.nunique()}.",
            partial(curves, [panels], "rows", labels=["coverage"]),
        ),
    )
    return Section("Its intervals miss the weights that it prunes", blocks), own


def paired(trials, baseline):
    """With the log score less the baseline's on the same dataset, and the weights' RMSE over it."""
    both = trials.merge(baseline, on=["rows", "sparsity", "replicate"], suffixes=("", "_baseline"))
    return both.assign(
        gain=both.test_log_score - both.test_log_score_baseline,
        error_ratio=both.weight_rmse / both.weight_rmse_baseline,
    )


def loss_section(against_bayes):
    few, many = at(against_bayes, rows=15), at(against_bayes, rows=200)
    dense, sparse = (at(few, sparsity=sparsity) for sparsity in TRUTHS.values())
    for cell in (dense, sparse):
        claim(cell.gain.mean() < -2 * cell.gain.sem(), "ARD predicts worse than full Bayes on 15 rows")
    claim(many.groupby("sparsity").gain.mean().abs().max() < 0.005, "the two predict alike on 200 rows")
    panels = [
        Panel(name, at(against_bayes, sparsity=sparsity), "gain", 0, summary.mean) for name, sparsity in TRUTHS.items()
    ]
    blocks = (
        f"On 15 rows ARD's mean gain over full Bayes is {mean(dense, 'gain')} nats a row for a dense truth, and "
        f"{mean(sparse, 'gain')} for a sparse one. It is behind on {percent(dense.gain < 0)} of dense datasets but "
        f"only {percent(sparse.gain < 0)} of sparse ones, whose mean comes from a few large losses. Its intervals hold "
        f"{percent(few.test_coverage)} of new targets, against {percent(few.test_coverage_baseline)}. On 200 rows the "
        "mean gain is within 0.005 of zero.",
        Plot("gain", "ARD's mean gain over full Bayes.", partial(curves, [panels], "rows", labels=["nats a row"])),
    )
    return Section("On few rows it predicts worse than full Bayes on average, for either truth", blocks)


def merits_section(against_bayes, against_one):
    baselines = {"over full Bayes's": against_bayes, "over that of one α for all": against_one}
    panels = [
        Panel(
            title, fits.assign(truth=fits.sparsity.map({0: "dense", 0.75: "sparse"})), "error_ratio", 1, summary.median
        )
        for title, fits in baselines.items()
    ]
    rows = tuple(
        (str(count), *(mean(at(fits, sparsity=0.75, rows=count), "gain") for fits in baselines.values()))
        for count in (15, 50, 200)
    )
    to_bayes, to_one = (at(fits, sparsity=0.75, rows=200).error_ratio.median() for fits in baselines.values())
    speed = (against_bayes.seconds_baseline / against_bayes.seconds).median()
    claim(to_one < to_bayes < 0.9, "ARD estimates a sparse truth better")
    claim(at(against_one, sparsity=0).error_ratio.median() > 1, "one α estimates a dense truth better")
    blocks = (
        f"For a sparse truth on 200 rows, the RMSE of its weights is typically {1 - to_bayes:.0%} below that of full "
        f"Bayes's posterior means, and {1 - to_one:.0%} below that of the evidence with one α for all. It is also "
        f"about {round(speed, -1):.0f} times as fast as NUTS. For a dense truth, one α is the better model. A "
        "horseshoe that learnt its global scale could shrink the zeros harder, and was not tried.",
        Plot(
            "errors",
            "The median ratio of ARD's RMSE of the weights to another fit's. Under 1, ARD is better.",
            partial(curves, [panels], "rows", "truth", labels=["ARD's error"], legend_title="truth"),
        ),
        Table("ARD's mean gain for a sparse truth, in nats a row", ("rows", "over full Bayes", "over one α"), rows),
    )
    return Section("It estimates a sparse truth better", blocks), to_bayes


def report(results):
    trials, alone = trials_of(results["ard-bayes"]), results["ard-evidence"].trials
    ard = at(alone, ard=True)
    against_bayes = paired(at(trials, method="evidence"), at(trials, method="nuts"))
    on_coverage, held = coverage_section(ard, trials)
    on_merits, error_ratio = merits_section(against_bayes, paired(ard, at(alone, ard=False)))
    headline = (
        f"ARD's intervals hold {held[15]:.0%} of a dense truth's weights on 15 rows, and {held[200]:.0%} on 200. It "
        f"keeps {percent(at(ard, rows=200).false_keeping.dropna())} of zero weights even on 200 rows. But there it "
        f"estimates a sparse truth with {1 - error_ratio:.0%} less error than full Bayes of the same model."
    )
    sections = (
        Section("What is compared", SETTING),
        on_coverage,
        pruning_section(ard),
        loss_section(against_bayes),
        on_merits,
        studies_run(results, "ard-evidence", "ard-bayes"),
    )
    return Page("Automatic relevance determination", headline, sections)
