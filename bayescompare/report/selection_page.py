"""The selection report: what it says, and in which order."""

from functools import partial

from bayescompare.basics.phrases import counted, listing
from bayescompare.jobs.describing import describe_data
from bayescompare.jobs.selection.criteria import CRITERIA
from bayescompare.jobs.selection.record import Selection
from bayescompare.report import methods_section
from bayescompare.report.comparison_page import fit_caption
from bayescompare.report.document import Bullets, Document, Plot, Section
from bayescompare.report.fit_figures import fitted
from bayescompare.report.selection_figures import criteria

CRITERIA_CAPTION = (
    "Each criterion across the candidates, less its value at its choice (the star), so higher is better. Rings are "
    "too close to the choice to tell apart, a cross is an unreliable score, and a gap is an undefined or infinite one. "
    "Deep axes are logarithmic below −1."
)


def selection_document(selection: Selection) -> Document:
    data, choosers = selection.data, dict[str, list[str]]()
    for criterion, name in selection.best.items():
        choosers.setdefault(name, []).append(CRITERIA[criterion])
    choices = {
        name: f"{name} is the choice of {listing(choosers[name])}."
        for name in sorted(choosers, key=lambda name: -len(choosers[name]))
    }
    fits = {name: selection.choose(name) for name in choices}
    plots = tuple(
        Plot(f"fitted-{selection.labels[name]}", f"{choices[name]} {fit_caption(fit.problem)}", partial(fitted, fit))
        for name, fit in fits.items()
    )
    about_data = describe_data(selection.overview, selection.test)
    sections = (
        Section("Choices", (Bullets(tuple(choices.values())), about_data, selection.table())),
        Section("The criteria", (Plot("criteria", CRITERIA_CAPTION, partial(criteria, selection)),)),
        Section("The chosen fits", plots),
        _methods(selection),
    )
    kind = "formula" if any(model.formula for model in selection.models.values()) else "basis"
    return Document(f"Choice of {kind}: {data.target_name}" + (f" ({data.source})" if data.source else ""), sections)


def _methods(selection: Selection) -> Section:
    data, settings, sharing = selection.data, selection.settings, dict[str, list[str]]()
    for name in selection.models:
        sharing.setdefault(methods_section.assumptions(selection.choose(name).problem), []).append(name)
    keys = {key for candidate in selection.candidates.values() for key in candidate.scores}
    # The notes call formulas by their numbers.
    candidates = [name if label == name else f"({label}) {name}" for name, label in selection.labels.items()]
    sentences = [
        f"We compared {counted(len(selection.models), 'Bayesian linear model')} of {data.target_name} in "
        f"{counted(len(data), 'row')}: {listing(candidates)}.",
        *(text if len(sharing) == 1 else f"For {listing(names)}: {text}" for text, names in sharing.items()),
        f"Each was fitted by {selection.choose().traits.description}.",
        "AIC and BIC were taken at the least-squares fit." if selection.heights("aic") else "",
        methods_section.score_sentences(settings, data, keys),
        *selection.notes,
    ]
    return methods_section.reproduction(selection.provenance, [" ".join(filter(None, sentences))])
