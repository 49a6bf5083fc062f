"""Which degree does each criterion choose on the sinusoid, and what does the choice cost?"""

from functools import partial

from bayescompare.basics.phrases import listing
from bayescompare.basics.tables import Table
from bayescompare.report.document import Bullets, Plot, Section
from bayescompare.report.study_figures import against_axis, choices_along
from bayescompare.report.study_metrics import Metric
from bayescompare.study import summary
from bayescompare.study.summary import CRITERION_NAMES, Summary
from experiments.pages.statements import Page, claim, mean, percent, studies_run

LOSSES = [
    Metric("mean loss, nats a row", "test_loss", summary.mean, log=True),
    Metric("mean degree chosen", "weights", summary.mean),
]


def table(title, trials, cell):
    rows = tuple(
        (CRITERION_NAMES[criterion], *(cell(part) for _, part in group.groupby("rows")))
        for criterion, group in trials.groupby("criterion", sort=False)
    )
    return Table(title, ("", *(f"{count} rows" for count in trials.rows.unique())), rows)


def report(results):
    result = results["selection-sinusoid"]
    trials, loss = result.trials, result.trials.pivot_table("test_loss", "criterion", "rows")

    def at(criterion, rows):
        return trials[(trials.criterion == criterion) & (trials.rows == rows)]

    def cost(criterion, rows):
        return mean(at(criterion, rows), "test_loss")

    def excess_over_loo(criterion, rows):
        """Paired by dataset."""
        own = at(criterion, rows)
        return own.assign(excess=own.test_loss.to_numpy() - at(loo, rows).test_loss.to_numpy())

    evidence, loo = "log_evidence_marginal", "elpd_loo"
    claim(loss.loc[["aic", "bic"], 10].min() > 2 * loss[10].drop(["aic", "bic"]).max(), "AIC and BIC fail on 10 rows")
    claim(loss.loc[evidence, 50] < loss.loc[loo, 50] and loss.loc[evidence, 200] > 2 * loss.loc[loo, 200], "they cross")
    claim((loss.loc["elpd_validation"] > loss.loc[loo]).all(), "a validation set always costs more than LOO")
    claim((loss.loc[loo] / loss.min()).max() < 2, "LOO is within twice the best everywhere")
    excesses = {rows: excess_over_loo("elpd_validation", rows).excess for rows in loss.columns}
    clear = [str(rows) for rows, excess in excesses.items() if excess.mean() > 2 * excess.sem()]
    findings = (
        f"On 10 rows AIC and BIC overfit, mostly choosing degree {at('aic', 10).weights.mode()[0]}. AIC's choice costs "
        f"{cost('aic', 10)} nats a test row, against {cost(loo, 10)} for LOO and {cost(evidence, 10)} for the marginal "
        "evidence.",
        f"On 200 rows the evidence chooses worse than LOO, by {mean(excess_over_loo(evidence, 200), 'excess')} nats a "
        f"row. It keeps to the cubic on {percent(at(evidence, 200).weights == 3)} of datasets, when degree 5 has "
        "become the usual best. On 50 rows that caution may help: the same difference is "
        f"{mean(excess_over_loo(evidence, 50), 'excess')}.",
        f"A single validation set costs more than LOO at every size, and by over two paired standard errors on "
        f"{listing(clear)} rows.",
    )
    claim(at(loo, 200).best_basis.mode()[0] == "poly_5", "degree 5 is the usual best on 200 rows")
    candidates = result.manifest.study["candidates"]
    choices = (
        "The data are sin(2πx) plus noise of sd 0.3, and the candidates are polynomials of degree 0 to 9. Held-out "
        "scores are by exact full Bayes, with 10 folds or a quarter of the rows for validation. AIC and BIC are "
        "taken at the least-squares fit, and are undefined for degree 9 on 10 rows, which fits exactly. AIC's "
        "correction for small samples was not tried. On 10 rows S-fold is LOO.",
        Plot(
            "choices",
            "How often each criterion chose each degree.",
            partial(choices_along, Summary(result), "rows", candidates),
        ),
    )
    costs = (
        "Whichever criterion chose it, a degree is then fitted by exact full Bayes and scored on 200 new rows. The "
        "loss is the best candidate's mean log score on those rows less the chosen one's. That best is picked with "
        "hindsight, so no criterion can reach zero.",
        table("Mean loss in nats a row (± one standard error)", trials, lambda part: mean(part, "test_loss")),
        Plot(
            "loss",
            "Each criterion's mean loss, and the mean degree that it chose.",
            partial(against_axis, Summary(result), LOSSES, "rows"),
        ),
        "The evidence judges a basis together with its prior, here one α for all powers of x. It asks which model "
        "most likely made the data, which need not be the one that now predicts best.",
    )
    sections = Section("What is chosen", choices), Section("What it costs", costs)
    headline = (
        f"For a sinusoid on 10 rows, AIC's choice of degree costs {loss.loc['aic', 10]:.2f} nats a row, against "
        f"{loss.loc[loo, 10]:.2f} for LOO's. At every size LOO costs under twice as much as the best criterion."
    )
    opening = Section("", (Bullets(findings),))
    return Page("Model selection", headline, (opening, *sections, studies_run(results, "selection-sinusoid")))
