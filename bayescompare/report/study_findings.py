"""What a study found: for each of a few questions, some sentences and the figure that shows them.

Nothing is pooled. Every number is that of one series at one grid point.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from bayescompare.basics.phrases import counted, listing
from bayescompare.report.document import Plot
from bayescompare.report.study_axes import point_text
from bayescompare.report.study_figures import against_axis, by_series, choices_along, in_panels, over_two_axes
from bayescompare.report.study_influence import influential_axes
from bayescompare.report.study_metrics import PARAMETERS, Metric, metric_titled
from bayescompare.study.summary import Cell, Point, Summary

MOST_PANELS, MOST_NAMED = 6, 4


class Question(NamedTuple):
    metric: Metric
    subject: str
    high_is_bad: bool = False


def _ask(title: str, subject: str, high_is_bad: bool = False) -> Question:
    return Question(metric_titled(title), subject, high_is_bad)


QUESTIONS = (
    (
        _ask("non-zero weights pruned", "share of non-zero weights that are pruned", high_is_bad=True),
        _ask("singular", "share of fits that are singular", high_is_bad=True),
        _ask("α/β agrees", "share of datasets on which α/β agrees with full Bayes"),
        _ask("median α/β", "median α/β"),
    ),
    (_ask("zero weights kept", "share of zero weights that are kept", high_is_bad=True),),
    *(
        (_ask(f"coverage of {PARAMETERS[stem]}", f"coverage of {PARAMETERS[stem]} by 90% intervals"),)
        for stem in ("intercept", "between", "effect")
    ),
    (_ask("weights agree", "share of datasets on which the weights agree with full Bayes"),),
    (_ask("mean loss", "mean loss against the best candidate (nats a row)", high_is_bad=True),),
    (_ask("chose the best", "share of datasets on which the best candidate is chosen"),),
    (
        _ask("coverage of non-zero weights", "coverage of the non-zero true weights by 90% intervals"),
        _ask("coverage of true weights", "coverage of the true weights by 90% intervals"),
        _ask("coverage of new targets", "coverage of new targets by 90% intervals"),
    ),
    (_ask("median gain", "median gain in test log score over full Bayes (nats a row)"),),
    (
        _ask("median RMSE against the truth", "median RMSE against the truth", high_is_bad=True),
        _ask("median test RMSE", "median test RMSE", high_is_bad=True),
        _ask("median S-fold elpd", "median S-fold elpd"),
        _ask("median LOO elpd", "median LOO elpd"),
    ),
)
"""A report answers the first of each group that the study recorded."""


@dataclass(frozen=True)
class Finding:
    summary: Summary
    question: Question

    @property
    def metric(self) -> Metric:
        return self.question.metric

    @cached_property
    def cells(self) -> list[Cell]:
        """From the worst to the best. Among equals, the one with the most replicates is first."""
        sign = -1 if self.question.high_is_bad else 1
        cells = self.summary.cells(self.metric.column, self.metric.estimator)
        return sorted(cells, key=lambda cell: (sign * cell.found.value, -cell.replicates))

    @cached_property
    def influential_axes(self) -> list[str]:
        return influential_axes(self.summary, self.metric.column)

    @property
    def varies(self) -> bool:
        return self.cells[0].found.value != self.cells[-1].found.value

    def text(self) -> str:
        sentences = [self._overall()]
        if self.summary.axes and self.varies:
            sentences += [self._worst(), self._axes()]
        elif any(map(self._is_thinned, self.cells)):
            least = min(cell.replicates for cell in self.cells)
            sentences.append(f"That rests on as few as {counted(least, 'replicate')}.")
        return " ".join(sentences)

    def _overall(self) -> str:
        by_series: dict[str, list[Cell]] = {}
        for cell in self.cells:
            by_series.setdefault(cell.series, []).append(cell)
        alike: dict[str, list[str]] = {}
        for name, cells in by_series.items():
            alike.setdefault(self._span(cells), []).append(name)
        parts = [f"{span} for {listing(names)}" for span, names in alike.items()]
        opening = "Across the grid, the" if self.summary.axes else "The"
        text = f"{opening} {self.question.subject} is "
        if len(parts) > MOST_NAMED:
            measure = "Judged by their worst grid points, the" if self.summary.axes else "The"
            return f"{text}{parts[-1]}, and {parts[0]}. {measure} others lie between."
        return f"{text}{'; '.join(parts)}."

    def _span(self, cells: Sequence[Cell]) -> str:
        if self.summary.axes:
            return self.metric.span([cell.found.value for cell in cells], self.metric.digits)
        return self.metric.with_interval(cells[0].found, self.metric.digits)

    @cached_property
    def contrast(self) -> tuple[Cell, Cell]:
        """The worst cell, and the best that differs from it only on the strongest axis, if there is such an axis.

        Among cells that tie for worst, it is the one with the sharpest contrast.
        """
        worst = self.cells[0]
        if not self.influential_axes:
            return worst, worst

        def line(cell: Cell) -> tuple[object, ...]:
            return cell.series, *(value for axis, value in cell.point.items() if axis != self.influential_axes[0])

        tied = {line(cell): cell for cell in reversed(self._tied_for_worst)}
        best_value = next(cell.found.value for cell in reversed(self.cells) if line(cell) in tied)
        best = next(cell for cell in self.cells if line(cell) in tied and cell.found.value == best_value)
        return tied[line(best)], best

    @property
    def _tied_for_worst(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.found.value == self.cells[0].found.value]

    def _worst(self) -> str:
        worst, best = self.contrast
        end = "highest" if self.question.high_is_bad else "lowest"
        text = f"It is {end} for {worst.series} at {point_text(worst.point)}"
        if ties := len(self._tied_for_worst) - 1:
            text += f" (tied with {counted(ties, 'other')})"
        text += f": {self._value(worst)}"
        if best.found.value != worst.found.value:
            axis = self.influential_axes[0]
            text += f", against {self._value(best)} with {point_text({axis: best.point[axis]})}"
        return text + "."

    def _value(self, cell: Cell) -> str:
        text = self.metric.with_interval(cell.found, self.metric.digits)
        if self._is_thinned(cell):
            text += f" from only {counted(cell.replicates, 'replicate')}"
        return text

    def _is_thinned(self, cell: Cell) -> bool:
        """Whether failures left it few replicates. That the whole study has few is said once, elsewhere."""
        return cell.rests_on_few and cell.replicates < self.summary.result.manifest.replicates

    def _axes(self) -> str:
        if not self.influential_axes:
            return "No axis has a clear effect with this many replicates."
        first, *others = self.influential_axes
        if others:
            return f"It changes most with {first}, and also with {listing(others)}."
        return f"It changes with {first}."

    @property
    def ranked_axes(self) -> list[str]:
        rest = [axis for axis in self.summary.axes if axis not in self.influential_axes]
        return self.influential_axes + sorted(rest, key=lambda axis: -len(self.summary.axes[axis]))

    def held(self, *shown: str) -> Point:
        """The other axes, at their values in the worst cell."""
        return {axis: value for axis, value in self.contrast[0].point.items() if axis not in shown}


def findings(summary: Summary) -> list[Finding]:
    found = []
    for group in QUESTIONS:
        candidates = (Finding(summary, question) for question in group if question.metric.suits(summary))
        if answered := next((finding for finding in candidates if finding.cells), None):
            found.append(answered)
    return found


def finding_plots(summary: Summary, found: Sequence[Finding]) -> list[Plot]:
    """One figure for all the findings, or with several axes, one for each."""
    if summary.axes:
        found = [finding for finding in found if finding.varies]
    metrics = [finding.metric for finding in found]
    if len(summary.axes) > 1:
        return [_two_axes_plot(summary, finding) for finding in found]
    if not found or len(summary.points) == 1:
        return []
    if not summary.axes:
        return [Plot("findings", "The findings, side by side.", partial(by_series, summary, metrics))]
    (axis,) = summary.axes
    return [Plot("findings", f"The findings, against {axis}.", partial(against_axis, summary, metrics, axis))]


def _two_axes_plot(summary: Summary, finding: Finding) -> Plot:
    def suits_lines(axis: str) -> tuple[bool, bool, int]:
        values = summary.axes[axis]
        return len(values) > MOST_PANELS, not isinstance(values[0], str | bool), len(values)

    across, other = sorted(finding.ranked_axes[:2], key=suits_lines, reverse=True)
    held, metric = finding.held(across, other), finding.metric
    draw = in_panels if len(summary.axes[other]) <= MOST_PANELS else over_two_axes
    caption = f"The {finding.question.subject}, by {across} and {other}.{_held_text(held)}"
    return Plot(metric.column, caption, partial(draw, summary, metric, across, other, held))


def choices_plot(loss: Finding, candidates: list[str]) -> Plot:
    axis = loss.ranked_axes[0]
    held = loss.held(axis)
    caption = f"How often each criterion chose each candidate, against {axis}.{_held_text(held)}"
    return Plot("choices", caption, partial(choices_along, loss.summary, axis, candidates, held))


def _held_text(held: Point) -> str:
    return f" Only at {point_text(held)}, as in the grid point that the finding names." if held else ""
