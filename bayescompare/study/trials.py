"""One replicate of a study of methods: a row for each method."""

from bayescompare.algebra.problem import prepare
from bayescompare.data.simulators import Simulation
from bayescompare.study.cell import Cell, Layout, Row
from bayescompare.study.measures import BASICS, MEASURES, Measure, Replicate


def _measures(scores: tuple[str, ...]) -> list[Measure]:
    return [BASICS, *(MEASURES[name] for name in scores)]


def run_methods(cell: Cell, simulation: Simulation, seed: int, methods: tuple[str, ...]) -> dict[str, Row | Exception]:
    replicate = Replicate(simulation, prepare(cell.model, simulation.data), cell.settings, seed)
    measures = _measures(cell.scores)
    outcomes: dict[str, Row | Exception] = {}
    for method in methods:
        try:
            fit = replicate.fit(method)
            row: Row = {}
            for measure in measures:
                row |= measure.take(fit, replicate)
            outcomes[method] = row
        except Exception as error:
            outcomes[method] = error
    return outcomes


def trial_layout(scores: tuple[str, ...]) -> Layout:
    columns = {name: kind for measure in _measures(scores) for name, kind in measure.columns.items()}
    return Layout("method", columns)
