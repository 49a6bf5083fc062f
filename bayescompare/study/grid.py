"""From a study's settings to its checked grid points."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.options import SELECTION_VALIDATION
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.settings import Settings
from bayescompare.methods import find_method, find_methods, reference_method, require_read
from bayescompare.methods.method import Method, Outline
from bayescompare.model.design import Design
from bayescompare.study.calibration.prior import require_stated_scales
from bayescompare.study.calibration.ranks import quantity_names, rank_layout, run_ranks
from bayescompare.study.cell import Cell, Layout, Runner
from bayescompare.study.choices import CHOICES, criteria, run_criteria
from bayescompare.study.data_section import DataSection
from bayescompare.study.file import SECTIONS, Section, StudyFile, axis_values, check_document, points, read_document
from bayescompare.study.identity import Value, code_version, digest
from bayescompare.study.measures import DEFAULT_SCORES, MEASURES
from bayescompare.study.sources import Sampling, Simulator
from bayescompare.study.trials import run_methods, trial_layout
from bayescompare.study.variants import Variant, formulas_of, suited_methods, variants

type Written = str | os.PathLike[str] | Mapping[str, Any]
"""A study file's path, or its content as a dictionary."""

MOST_CELLS = 100_000
RUNNERS: dict[str, Runner] = {
    "trials": run_methods,
    "comparison": run_methods,
    "selection": run_criteria,
    "calibration": run_ranks,
}


@dataclass(frozen=True, eq=False)
class Study:
    file: StudyFile
    axes: tuple[str, ...]
    """Their columns' names."""
    cells: tuple[Cell, ...]
    layout: Layout
    notes: tuple[str, ...]

    @property
    def replicates(self) -> int:
        return self.file.replicates or 1

    @property
    def trials(self) -> int:
        return self.replicates * sum(len(cell.labels) for cell in self.cells)


def plan_study(written: Written, simulator: Simulator | None = None, max_replicates: int | None = None) -> Study:
    """Check the whole study, without fitting anything."""
    if isinstance(written, Mapping):
        return _plan(check_document(written, "study"), Path(), simulator, max_replicates)
    if not isinstance(written, str | os.PathLike):
        raise InputError(f"A study is a TOML file's path or a dictionary, not a {type(written).__name__}.")
    path = Path(written).expanduser()
    try:
        return _plan(check_document(read_document(path), path.stem[:60]), path.parent, simulator, max_replicates)
    except InputError as error:
        raise InputError(f"{written}: {error}") from None


def _plan(file: StudyFile, base: Path, simulator: Simulator | None, max_replicates: int | None) -> Study:
    if file.replicates and max_replicates is not None:
        file = replace(file, replicates=min(file.replicates, max_replicates))
    data = DataSection(file.data, base, simulator)
    axes = _axes(file, dict(zip(SECTIONS, (data.varied, file.model, file.options), strict=True)))
    file, with_methods = _find_methods(file, base)
    planner, every = _Planner(with_methods, _scores(file)), list(variants(file))
    formulas, cells = formulas_of(every), []
    for point in points(data.varied):
        for variant in every:
            written = {"data": point, **variant.written}
            where = tuple(written[section][key] for section, key in axes)
            cells.append(planner.cell(where, variant, *data.sampling(point, formulas)))
    planner.require_used(cells, every)
    layout = planner.layout()
    return Study(file, _column_names(axes, layout), tuple(cells), layout, (*planner.notes(), *data.notes))


def _find_methods(file: StudyFile, base: Path) -> tuple[StudyFile, StudyFile]:
    """The file as it is saved, with its methods as text, and the same with them found, once for all grid points."""
    if file.methods is None:
        return file, file
    found = find_methods(file.methods, {}, base)
    if file.replicates is not None:
        for method in found:
            method.require_refits("A study")
    written = [item if isinstance(item, str) else find_method(item, {}).name for item in file.methods]
    return replace(file, methods=tuple(dict.fromkeys(written))), replace(file, methods=found)


def _axes(file: StudyFile, sections: dict[str, Section]) -> list[tuple[str, str]]:
    """Each one's section and key."""
    axes = [(name, key) for name, section in sections.items() for key in section if isinstance(section[key], tuple)]
    if axes and file.replicates is None:
        hint = " Set replicates to select over a grid." if file.kind == "selection" else ""
        raise InputError(f"[{axes[0][0]}] {axes[0][1]} is a list, but a single {file.kind} has no axes.{hint}")
    size = math.prod(len(axis_values(sections[name], key)) for name, key in axes)
    if size > MOST_CELLS:
        raise InputError(f"The grid has {size:,} points, and the limit is {MOST_CELLS:,}.")
    return axes


@dataclass
class _Planner:
    """Makes grid points, and gathers what holds of them all."""

    file: StudyFile
    scores: tuple[str, ...]
    skipped: dict[str, str] = field(default_factory=dict)
    """Methods that do not suit some point, each with the reason at one of those."""
    run_somewhere: dict[str, Method] = field(default_factory=dict)
    lacks_reference: bool = False
    quantities: list[str] = field(default_factory=list)
    """That a calibration ranks."""

    def cell(self, where: tuple[Value, ...], variant: Variant, sampling: Sampling, example: Dataset | None) -> Cell:
        file, models, designs = self.file, variant.models, variant.designs(example)
        outline = variant.outline(designs, example)
        methods, obstacles = suited_methods(file, outline, variant.options)
        self.skipped |= obstacles
        settings = Settings(methods, file.folds, self._validation, file.seed, options=variant.options)
        if file.kind == "selection":
            labels, deciding = criteria(outline, designs, settings), settings
        else:
            labels, deciding = settings.names, replace(settings, methods=())  # a method can be added
        if file.kind == "calibration":
            self._add_quantities(designs)
        else:
            methods += self._reference(outline, variant)
        self.run_somewhere |= {method.name: method for method in methods}

        seed_key = sampling.seed_key(file.seed)
        drawn = seed_key, sampling.settings, sampling.content, sampling.folds_by
        key = digest(code_version(), *drawn, file.kind, models, list(models), deciding, self.scores)
        compiles = any(method.compile for method in methods)
        run = RUNNERS[file.kind]
        return Cell(key, where, sampling, seed_key, models, settings, self.scores, labels, run, compiles)

    @property
    def _validation(self) -> float:
        if self.file.validation is not None:
            return self.file.validation
        return SELECTION_VALIDATION if self.file.kind == "selection" else 0

    def _reference(self, outline: Outline, variant: Variant) -> tuple[Method, ...]:
        reference = reference_method(outline, variant.options)
        if reference.obstacle(outline):
            self.lacks_reference = True
            return ()
        return (reference,)

    def _add_quantities(self, designs: Sequence[Design]) -> None:
        if not designs:
            raise InputError("A calibration needs an example of the data, and the simulator fails for seed 0.")
        (design,) = designs
        require_stated_scales(design.model, design.noise)
        self.quantities += [name for name in quantity_names(design) if name not in self.quantities]

    def require_used(self, cells: Sequence[Cell], every: Sequence[Variant]) -> None:
        """Refuse a method or an option that would do nothing at any point."""
        chosen = {name for cell in cells for name in cell.settings.names}
        for name, obstacle in self.skipped.items():
            if name not in chosen:
                raise InputError(f"The method {name!r} {obstacle}, and so suits no point of this study.")
        require_read({name: None for variant in every for name in variant.options}, self.run_somewhere.values())

    def layout(self) -> Layout:
        if self.file.kind == "selection":
            return CHOICES
        return rank_layout(self.quantities) if self.file.kind == "calibration" else trial_layout(self.scores)

    def notes(self) -> list[str]:
        notes = [f"{name} is skipped at some grid points: it {obstacle}." for name, obstacle in self.skipped.items()]
        if self.lacks_reference and self.file.kind == "trials":
            notes.append("Some grid points are too large for full Bayes, and have no distances from it.")
        return notes


def _scores(file: StudyFile) -> tuple[str, ...]:
    asked = DEFAULT_SCORES if file.scores is None else file.scores
    for name in asked:
        require_choice("score", name, MEASURES)
    if "kfold" in asked and not file.folds:
        raise InputError("The score 'kfold' needs folds of 2 or more.")
    return tuple(name for name in MEASURES if name in asked or (name == "percentile" and "distance" in asked))


def _column_names(axes: list[tuple[str, str]], layout: Layout) -> tuple[str, ...]:
    """An axis takes its section as a prefix where its name alone would clash, as `noise` can."""
    uses = Counter([key for _, key in axes] + list(layout.schema))
    return tuple(key if uses[key] == 1 else f"{section}_{key}" for section, key in axes)
