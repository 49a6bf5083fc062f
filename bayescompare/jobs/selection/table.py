"""A selection as a table, with notes on what can be compared."""

from typing import TYPE_CHECKING

from bayescompare.basics.phrases import listing, number
from bayescompare.basics.tables import Table
from bayescompare.jobs.selection.criteria import CRITERIA, EVIDENCES

if TYPE_CHECKING:
    from bayescompare.jobs.selection.record import Selection


def criteria_table(selection: "Selection") -> Table:
    """A row for each candidate and a column for each criterion. One group's α/β comes first."""
    shown = [criterion for criterion in CRITERIA if selection.heights(criterion)]
    rows = [
        [_row_label(selection, name), *(_cell(selection, name, criterion) for criterion in shown)]
        for name in selection.candidates
    ]
    rows.append(["choice", *(f"{_choice(selection, criterion)}  " for criterion in shown)])
    header = ["", *(CRITERIA[criterion] for criterion in shown)]
    fits = [found.fit for found in selection.candidates.values()]
    if not any(fit.problem.design.reads_by_sd for fit in fits):
        ratios = [number(fit.ratio.median, 3) if "ratio" in fit.intervals else "" for fit in fits]
        for row, cell in zip([header, *rows], ["α/β", *ratios, ""], strict=True):
            row.insert(1, cell)
    notes = ["* the choice; + within a paired standard error of it, or 1 nat for AIC, BIC and the evidence."]
    notes += [f"{name}: {note}" for name, found in selection.candidates.items() for note in found.notes]
    notes += [f"{name} could not be fitted. {error}" for name, error in selection.failures.items()]
    title = f"Candidates (log scale, higher is better; held-out scores by {selection.settings.names[0]})"
    return Table(title, tuple(header), tuple(map(tuple, rows)), (*notes, *selection.notes))


def _row_label(selection: "Selection", name: str) -> str:
    label = selection.labels[name]
    return name if label == name else f"{label}: {name}"


def _cell(selection: "Selection", name: str, criterion: str) -> str:
    height, score = selection.candidates[name].height(criterion), selection.candidates[name].score(criterion)
    if height is None:
        return ""
    mark = " "
    if score and not score.reliable:
        mark = "?"
    elif selection.best.get(criterion) == name:
        mark = "*"
    elif name in selection.close.get(criterion, ()):
        mark = "+"
    return f"{height:.1f} {mark}" if abs(height) < 1e9 else f"{number(height)} {mark}"


def _choice(selection: "Selection", criterion: str) -> str:
    if criterion in selection.best:
        return selection.labels[selection.best[criterion]]
    return "none" if selection.can_rank(criterion) else "not ranked"


def comparability_notes(selection: "Selection") -> list[str]:
    """Why criteria are shifted, left out or not ranked."""
    fits, notes = [found.fit for found in selection.candidates.values()], []
    if selection.raw is not None:
        scores = "Held-out scores, AIC and BIC" if selection.heights("aic") else "Held-out scores"
        notes.append(
            f"{scores} are all on the scale of {selection.raw.target_name}: those of a transformed target include "
            "its Jacobian. Each candidate's fit and predictions stay on its own scale."
        )
    if len(selection.comparable) > 1 and any(selection.heights(key) for key in EVIDENCES):
        notes.append(_why_not_ranked(selection))
    if fits[0].problem.noise.conjugate and any(fit.model.formula and fit.problem.design.groups for fit in fits):
        notes.append(
            "AIC and BIC are left out. They would count each of a group's weights as a free parameter, "
            "and so judge a model without its shrinkage."
        )
    return notes


def _why_not_ranked(selection: "Selection") -> str:
    fits = [found.fit for found in selection.candidates.values()]
    differences = []
    if len({frozenset(fit.problem.design.flat_names) for fit in fits}) > 1:
        differences.append("their flat columns")
    if len({fit.data.target_name for fit in fits}) > 1:
        differences.append("their targets' scales")
    note = (
        f"The evidences are not ranked, because the candidates differ in {listing(differences)}. A flat prior has no "
        "natural height, so a change of units would change the order."
    )
    alike = [listing([selection.labels[name] for name in names]) for names in selection.comparable if len(names) > 1]
    return f"{note} These can be compared with each other: {'; '.join(alike)}." if alike else note
