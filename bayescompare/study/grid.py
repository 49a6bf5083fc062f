"""From a study's settings to its checked grid points."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.options import SELECTION_VALIDATION, changed_options
from bayescompare.data.dataset import Dataset, left_out_note
from bayescompare.data.options import LIST_KEYS, READING_KEYS
from bayescompare.jobs.selection.run import name_candidates
from bayescompare.jobs.settings import Settings
from bayescompare.methods import choose_methods, find_methods, reference_method, require_read
from bayescompare.methods.method import Method, Outline
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.model.noise import Noise
from bayescompare.study.cell import Cell, Layout
from bayescompare.study.choices import CHOICES, criteria
from bayescompare.study.file import SECTIONS, Section, StudyFile, check_document, read_document
from bayescompare.study.identity import Value, canonical, code_version, digest
from bayescompare.study.measures import DEFAULT_SCORES, MEASURES
from bayescompare.study.sources import Simulator, Source, configure, custom_source, open_source
from bayescompare.study.trials import trial_layout

type Written = str | os.PathLike[str] | Mapping[str, Any]
"""A study file's path, or its content as a dictionary."""

MOST_CELLS = 100_000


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
    data = dict(file.data)
    source_of = _source_reader(data, base, simulator)
    sections = dict(zip(SECTIONS, (data, file.model, file.options), strict=True))
    axes = [(name, key) for name, section in sections.items() for key in section if isinstance(section[key], tuple)]
    if axes and file.replicates is None:
        hint = " Set replicates to select over a grid." if file.kind == "selection" else ""
        raise InputError(f"[{axes[0][0]}] {axes[0][1]} is a list, but a single {file.kind} has no axes.{hint}")
    size = math.prod(len(_values(section, key)) for section in sections.values() for key in section)
    if size > MOST_CELLS:
        raise InputError(f"The grid has {size:,} points, and the limit is {MOST_CELLS:,}.")

    scores = _scores(file)
    layout = CHOICES if file.kind == "selection" else trial_layout(scores)
    variants = list(_variants(file))
    validation = file.validation
    if validation is None:
        validation = SELECTION_VALIDATION if layout is CHOICES else 0
    cells = []
    skipped: dict[str, str] = {}
    run_somewhere: dict[str, Method] = {}
    for point in _points(data):
        source = source_of(point)
        taken = ("source", "target") if simulator is None else ()
        sampling, example = configure(source, {key: value for key, value in point.items() if key not in taken})
        seed_key = sampling.seed_key(file.seed)
        for variant, models, options in variants:
            outline = _outline(models, example)
            methods, obstacles = _usable(file, outline, options)
            skipped |= obstacles
            settings = Settings(methods, file.folds, validation, file.seed, options=options)
            labels = criteria(outline, settings) if layout is CHOICES else settings.names
            deciding = settings if layout is CHOICES else replace(settings, methods=())  # a method can be added
            identity = seed_key, sampling.settings, sampling.content, file.kind, models, list(models), deciding, scores
            where = tuple({"data": point, **variant}[section][key] for section, key in axes)
            key = digest(code_version(), *identity)
            compiles = any(method.compile for method in (*methods, reference_method(outline, options)))
            cells.append(Cell(key, where, sampling, seed_key, models, settings, scores, labels, layout.run, compiles))
            run_somewhere |= {method.name: method for method in (*methods, reference_method(outline, options))}
    chosen_somewhere = {name for cell in cells for name in cell.settings.names}
    for name, obstacle in skipped.items():
        if name not in chosen_somewhere:
            raise InputError(f"The method {name!r} {obstacle}, and so suits no point of this study.")
    require_read({name: None for *_, options in variants for name in options}, run_somewhere.values())
    notes = [f"{name} {obstacle}, so it is skipped at some points." for name, obstacle in skipped.items()]
    notes += _table_notes(cells)
    return Study(file, _column_names(axes, layout), tuple(cells), layout, tuple(notes))


def _table_notes(cells: list[Cell]) -> list[str]:
    """What was left out of each table, or changed in reading it."""
    tables = dict.fromkeys(cell.sampling.source.table for cell in cells)
    notes = []
    for table in tables:
        if table is not None:
            sentences = [left_out_note(table.left_out), table.dropped_note, *table.notes]
            notes += [f"{table.source}: {sentence}" for sentence in sentences if sentence]
    return list(dict.fromkeys(notes))


def _source_reader(data: Section, base: Path, simulator: Simulator | None) -> Callable[[dict[str, Value]], Source]:
    """Takes a table's reading options out of `data`: their lists name columns or codes, and are no axes."""
    if simulator is not None:
        if "source" in data:
            raise InputError("[data] names a source, and a simulator is passed too. Leave one out.")
        source = custom_source(simulator)
        return lambda point: source
    reading = {}
    if "target" in data:
        reading = {key: data.pop(key) for key in READING_KEYS if key in data}
    for key, value in reading.items():
        if isinstance(value, tuple) and key not in LIST_KEYS:
            raise InputError(f"[data] {key} says how the table is read, so it takes one value and not a list.")
    read = cache(open_source)
    return lambda point: read(point.get("source"), point.get("target"), base, **reading)


def _values(section: Section, key: str) -> tuple[Value, ...]:
    value = section[key]
    return value if isinstance(value, tuple) else (value,)


def _points(section: Section) -> list[dict[str, Any]]:
    return [dict(zip(section, values, strict=True)) for values in product(*(_values(section, key) for key in section))]


def _scores(file: StudyFile) -> tuple[str, ...]:
    asked = DEFAULT_SCORES if file.scores is None else file.scores
    for name in asked:
        require_choice("score", name, MEASURES)
    if "kfold" in asked and not file.folds:
        raise InputError("The score 'kfold' needs folds of 2 or more.")
    return tuple(name for name in MEASURES if name in asked or (name == "percentile" and "distance" in asked))


def _variants(file: StudyFile) -> Iterator[tuple[dict[str, dict[str, Value]], dict[str, Model], dict[str, Any]]]:
    """Each combination of [model] and [options], with its models and options."""
    for key in file.model:
        require_choice("[model] setting", key, [item.name for item in fields(Model)])
    selecting = file.kind == "selection"
    if selecting and "basis" in file.model:
        raise InputError("A selection takes its bases from candidates. Remove basis from [model].")
    if selecting and len(file.methods or ()) > 1:
        raise InputError("A selection scores its candidates by one method. List only one in methods.")
    for point, tuning in product(_points(file.model), _points(file.options)):
        model = Model(**point)
        candidates = [replace(model, basis=basis) for basis in file.candidates] or [model]
        yield {"model": point, "options": tuning}, name_candidates(candidates), changed_options(canonical(tuning))


def _outline(models: dict[str, Model], example: Dataset | None) -> Outline:
    """Of the model with the most groups. Learning the designs also refuses one that is too large."""
    if example is None:
        return Outline(Noise(next(iter(models.values())).noise))
    outlines = [Outline.of(learn_design(model, example), len(example)) for model in models.values()]
    return max(outlines, key=lambda outline: outline.groups)


def _usable(file: StudyFile, outline: Outline, options: dict[str, Any]) -> tuple[tuple[Method, ...], dict[str, str]]:
    """The methods that suit a grid point, and why any others that were named do not. Some must."""
    if file.methods is None:
        asked = [reference_method(outline, options)] if file.kind == "selection" else None
        return choose_methods(outline, asked, options), {}
    named = find_methods(file.methods, options)
    obstacles = {method.name: obstacle for method in named if (obstacle := method.obstacle(outline))}
    usable = [method for method in named if method.name not in obstacles]
    return choose_methods(outline, usable or named, options), obstacles


def _column_names(axes: list[tuple[str, str]], layout: Layout) -> tuple[str, ...]:
    """An axis takes its section as a prefix where its name alone would clash, as `noise` can."""
    uses = Counter([key for _, key in axes] + list(layout.schema))
    return tuple(key if uses[key] == 1 else f"{section}_{key}" for section, key in axes)
