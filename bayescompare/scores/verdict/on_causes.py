"""The causes of a departure, in the words of those who think in α and β, and of those who think in sds."""

from collections.abc import Sequence

from bayescompare.basics.phrases import listing
from bayescompare.posterior.fit import Fit
from bayescompare.scores.causes import poorly_determined
from bayescompare.scores.pruning import selected_groups
from bayescompare.scores.verdict.words import MOST_NAMED

CAUSES = {
    "given": "its precisions were given, not inferred",
    "unconverged": "it did not converge",
    "hyperprior": "the hyperprior overrules the data",
    "boundary": "its α or β is infinite, on the boundary",
    "several_maxima": "the evidence has several maxima",
    "correlated_weights": "mean field ignores the correlations between the weights",
    "mean_field": "mean field ignores that α and the weights depend on each other",
    "few_parameters": "few parameters are well determined, so the data say little about α",
    "few_rows": "few rows are left over to determine β",
    "influential_rows": "a few rows are influential",
    "undetermined_weights": "the data leave some combinations of the weights open, as when features are near copies "
    "or outnumber the rows, so their intervals rest on an α that it takes as known",
    "uncertain_precisions": "it takes α as known, though the data leave it uncertain",
    "narrow_precisions": "it understates the uncertainty in α/β",
}
IN_SDS = {
    "given": "its sds were given, not inferred",
    "boundary": "it puts an sd at exactly 0",
    "mean_field": "mean field ignores that a group's sd and its weights depend on each other",
    "few_parameters": "it takes the sd of {groups} as known, though the data say little about it",
    "few_rows": "few rows are left over to determine the noise sd",
    "undetermined_weights": "it takes each sd as known, though the data leave it uncertain",
    "uncertain_precisions": "it takes each sd as known, though the data leave it uncertain",
    "narrow_precisions": "it understates the uncertainty in the sds",
}
WITH_ARD = {
    "boundary": "it prunes weights to exactly 0",
    "few_parameters": "it takes each weight's prior sd as known, though that rests on one weight",
}


def on_causes(causes: Sequence[str], reference: Fit) -> str:
    if not causes:
        return "No cause was found."
    words = dict(CAUSES)
    if reference.problem.design.reads_by_sd:
        words |= IN_SDS
        if selected_groups(reference):
            words |= WITH_ARD
        elif "few_parameters" in causes:
            groups = poorly_determined(reference)
            names = f"{'each of ' if len(groups) > 1 else ''}{listing(groups, MOST_NAMED)}"
            words["few_parameters"] = words["few_parameters"].format(groups=names)
    return f"Likely cause{'s' if len(causes) > 1 else ''}: {'; '.join(words[cause] for cause in causes)}."
