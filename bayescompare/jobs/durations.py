"""What to say before a job that will take many minutes. The estimates are good to a factor of about three."""

from bayescompare.jobs.settings import Settings
from bayescompare.methods.method import Outline
from bayescompare.model.design import Design
from bayescompare.model.sparse import Columns

MANY_MINUTES = 3
MATRIX_MULTIPLICATIONS_A_MINUTE, MULTIPLICATIONS_TO_BUILD_A_CELL = 2.5e12, 300
SKIP_REFITS = "--folds 0 skips the refits"


def slow_warnings(settings: Settings, design: Design, rows: int) -> tuple[str, ...]:
    """A sentence on each slow method, and on slow refits, with how to do without them."""
    folds, outline = min(settings.folds, rows), Outline.of(design, rows)
    fits = 1 + folds + bool(settings.validation)
    minutes = {method.name: method.minutes(outline) * fits for method in settings.methods}
    quick = [name for name, estimate in minutes.items() if estimate < MANY_MINUTES]
    ways = [SKIP_REFITS] if folds else []
    if quick:
        ways.append(f"--methods {','.join(quick)} leaves it out")
    advice = f" {', and '.join(ways)}." if ways else ""
    warnings = [f"{name} may take {_about(minutes[name])}.{advice}" for name in minutes if name not in quick]
    if (shared := folds * _minutes_to_decompose(design, rows)) >= MANY_MINUTES:
        warnings.append(
            f"With {design.width:,} basis functions on {rows:,} rows, the refits may take {_about(shared)} whatever "
            f"the methods. {SKIP_REFITS}."
        )
    return tuple(warnings)


def _minutes_to_decompose(design: Design, rows: int) -> float:
    """Of one fold, which its methods share."""
    if Columns.of(design):  # many levels are kept sparse
        return 0.0
    width = design.width + design.flat_width
    rank = min(rows, width)
    products, eigenvectors = rows * width * (rank + MULTIPLICATIONS_TO_BUILD_A_CELL), 5 * rank**3
    return (products + eigenvectors) / MATRIX_MULTIPLICATIONS_A_MINUTE


def _about(minutes: float) -> str:
    return f"about {float(f'{minutes:.1g}'):,.0f} minutes"
