"""The saved keys of comparisons and selections, with their settings and scores."""

from typing import Any

from bayescompare.basics.options import DEFAULT_OPTIONS
from bayescompare.basics.strict_json import strict
from bayescompare.jobs.comparison import Comparison
from bayescompare.jobs.selection.record import Candidate, Selection
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.posterior.records import Interval
from bayescompare.results.codecs import ARRAY, FLAG, INTEGER, NUMBER, TEXT, TEXTS, ByName, Leaf, Many, OneOf, Record
from bayescompare.results.layout.fits import FIT, SavedMethod
from bayescompare.results.layout.problems import DATASET, MODEL, PROBLEM
from bayescompare.scores.agreement import Agreement
from bayescompare.scores.checks import PriorVariant
from bayescompare.scores.distance import Distance, GroupDistance
from bayescompare.scores.intervals import Differing, IntervalPair
from bayescompare.scores.pruning import Pruning
from bayescompare.scores.ratio_path import RatioPath, Surface
from bayescompare.scores.score import Difference, Score
from bayescompare.scores.verdict import Verdict


def _changed(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value != DEFAULT_OPTIONS.get(name)}


OPTIONS = Leaf(lambda changed: strict(DEFAULT_OPTIONS | changed), _changed)
"""The defaults are saved too, since a later release may have others."""
SETTINGS = Record(
    Settings,
    methods=Many(SavedMethod()),
    folds=INTEGER,
    validation=NUMBER,
    seed=INTEGER,
    scored_rows=INTEGER,
    options=OPTIONS,
)
PROVENANCE = Record(Provenance, versions=ByName(TEXT), command=TEXT)

LINES = Many(INTEGER)
SCORE = Record(
    Score,
    lines=ARRAY,
    pointwise=ARRAY,
    error=ARRAY,
    pit=ARRAY,
    population=INTEGER,
    pareto_k=ARRAY,
    warning=TEXT,
    clusters=ARRAY,
)
DIFFERENCE = Record(
    Difference, score=TEXT, first=TEXT, second=TEXT, elpd=NUMBER, se=NUMBER, winner=TEXT, driving_lines=LINES
)
INTERVAL = Record(Interval, q05=NUMBER, median=NUMBER, q95=NUMBER)
INTERVAL_PAIRS = Many(Record(IntervalPair, name=TEXT, kind=TEXT, own=INTERVAL, full=INTERVAL))
DIFFERING = Record(
    Differing,
    compared=ByName(INTEGER),
    departing=ByName(INTEGER),
    too_short=ByName(INTEGER),
    worst=INTERVAL_PAIRS,
    zero_changes=INTEGER,
    across_zero=INTERVAL_PAIRS,
)
GROUP_DISTANCE = Record(GroupDistance, ratio_percentile=NUMBER, ratio_width=NUMBER, percentile_error=NUMBER)
DISTANCE = Record(
    Distance,
    ratio_percentile=NUMBER,
    ratio_width=NUMBER,
    weight_shift=NUMBER,
    sd_ratio_min=NUMBER,
    sd_ratio_max=NUMBER,
    kl=NUMBER,
    groups=ByName(GROUP_DISTANCE),
    kl_error=NUMBER,
    intervals=DIFFERING,
)
AGREEMENT = Record(Agreement, ratio=FLAG, weights=FLAG, predictions=FLAG, causes=TEXTS)
PRIOR_VARIANT = Record(
    PriorVariant, name=TEXT, ratio=INTERVAL, q10=NUMBER, q90=NUMBER, sds=ByName(INTERVAL), changes=INTERVAL_PAIRS
)
PRUNING = Record(Pruning, pruned=INTEGER, kept=INTEGER, not_ruled_out=INTERVAL_PAIRS, doubted=INTERVAL_PAIRS)
VERDICT = Record(
    Verdict,
    sentences=TEXTS,
    agreements=ByName(AGREEMENT),
    outlying_lines=LINES,
    prior_variants=Many(PRIOR_VARIANT),
    findings=TEXTS,
    pruning=ByName(PRUNING),
)

COMPARISON = Record(
    Comparison,
    problem=PROBLEM,
    test=DATASET,
    settings=SETTINGS,
    fits=ByName(FIT),
    failures=ByName(TEXT),
    reference=FIT,
    scores=ByName(ByName(SCORE)),
    differences=Many(DIFFERENCE),
    distances=ByName(DISTANCE),
    chain_misses=ByName(NUMBER),
    verdict=VERDICT,
    surface=Record(Surface, log_alpha=ARRAY, log_beta=ARRAY, log_evidence=ARRAY, maxima=ARRAY),
    path=Record(RatioPath, ratio=ARRAY, curves=ByName(ARRAY), optima=ByName(NUMBER)),
    notes=TEXTS,
    provenance=PROVENANCE,
)
CANDIDATE = Record(Candidate, fit=FIT, criteria=ByName(NUMBER), scores=ByName(SCORE), notes=TEXTS)
SELECTION = Record(
    Selection,
    models=ByName(MODEL),
    candidates=ByName(CANDIDATE),
    failures=ByName(TEXT),
    test=DATASET,
    settings=SETTINGS,
    provenance=PROVENANCE,
    raw=DATASET,
)
RESULT = OneOf(comparison=COMPARISON, selection=SELECTION)
