"""The saved keys of a model, its design and its reduced rows."""

from typing import Any

from bayescompare.algebra.cholesky import CholeskySolver
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.levels.sums import LevelSums
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.spectral import SpectralSolver
from bayescompare.algebra.spectrum import FlatFit, Spectrum
from bayescompare.model.blocks import Block, Expanded, Indicator, Levels, Ones
from bayescompare.model.design import Design
from bayescompare.model.model import Model
from bayescompare.model.noise import Noise
from bayescompare.results.codecs import (
    ARRAY,
    FLAG,
    INTEGER,
    LABELS,
    NUMBER,
    TEXT,
    TEXTS,
    ByName,
    Codec,
    Leaf,
    Many,
    OneOf,
    Record,
    Shared,
    Tables,
)

DATASETS = "datasets"
DATASET = Shared(DATASETS, Leaf(lambda data: data, lambda data: data), lambda _: "data")
"""This table holds the datasets themselves, since each has a file of its own."""

MODEL = Record(
    Model,
    basis=TEXT,
    intercept=TEXT,
    standardize=FLAG,
    prior=TEXT,
    alpha_prior=TEXT,
    beta_prior=TEXT,
    noise=TEXT,
    formula=TEXT,
    ard=FLAG,
)
BASIC_BLOCK = OneOf(
    ones=Record(Ones),
    expanded=Record(
        Expanded, features=TEXTS, basis=TEXT, centre=ARRAY, scale=ARRAY, low=ARRAY, high=ARRAY, straight_beyond=FLAG
    ),
    indicator=Record(Indicator, feature=TEXT, levels=LABELS, centre=NUMBER, scale=NUMBER),
    levels=Record(Levels, factors=TEXTS, levels=LABELS, slope=TEXT),
)


class AnyBlock(Codec):
    """Formulas are slow to import, so their blocks are looked up only when one is met."""

    def _write(self, value: Block, tables: Tables) -> Any:
        return self._codec(value.kind).write(value, tables)

    def _read(self, plain: Any, tables: Tables) -> Any:
        return self._codec(plain["kind"]).read(plain, tables)

    def _codec(self, kind: str) -> OneOf:
        if kind in BASIC_BLOCK.kinds:
            return BASIC_BLOCK
        from bayescompare.results.layout.formulas import FORMULA_BLOCK

        return FORMULA_BLOCK


BLOCK = AnyBlock()
DESIGN = Record(
    Design,
    model=MODEL,
    noise=Record(Noise, family=TEXT, known=FLAG),
    flat=Many(BLOCK),
    blocks=Many(BLOCK),
    groups=ByName(INTEGER),
    numeric_names=TEXTS,
    levels=ByName(LABELS),
    constant_features=TEXTS,
    centres_levels=FLAG,
)
SPECTRUM = Record(
    Spectrum,
    singular=ARRAY,
    directions=ARRAY,
    projection=ARRAY,
    residual_ss=NUMBER,
    rows=INTEGER,
    flat=Record(FlatFit, basis=ARRAY, target=ARRAY, root=ARRAY, log_volume=NUMBER),
    known_noise=FLAG,
)
LEVEL_SUMS = Record(
    LevelSums,
    narrow=SPECTRUM,
    level_places=ARRAY,
    block_sizes=Many(INTEGER),
    gram_rows=ARRAY,
    gram_columns=ARRAY,
    gram_values=ARRAY,
    cross=ARRAY,
    frame_gram=ARRAY,
)
SOLVER = Shared(
    "solvers",
    OneOf(
        spectral=Record(SpectralSolver, spectrum=SPECTRUM),
        cholesky=Record(CholeskySolver, spectrum=SPECTRUM, sizes=Many(INTEGER)),
        levels=Record(LevelSolver, sums=LEVEL_SUMS, sizes=Many(INTEGER)),
    ),
    lambda _: "solver",
)
PROBLEM = Shared(
    "problems", Record(Problem, design=DESIGN, data=DATASET, solver=SOLVER, counts=ARRAY), lambda _: "problem"
)
