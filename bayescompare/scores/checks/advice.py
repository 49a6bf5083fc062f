"""Each fault of a model in words, with the advice that fits it."""

from collections.abc import Sequence

from bayescompare.algebra.problem import Problem
from bayescompare.basics.phrases import counted, listing, number
from bayescompare.posterior.fit import Fit
from bayescompare.scores.checks.features import FarValues
from bayescompare.scores.checks.patterns import Curve, Spread

PREDICTION, WEIGHTS = "the prediction", "the rows' weight"
MOST_LINES = 10

FAULTS = {
    "target_copy": "a feature that may be the target itself",
    "leverage": "rows with extreme leverage",
    "log_target": "a skewed target",
    "curve": "a missed curve",
    "excess_scatter": "more scatter than the standard errors allow",
    "uneven_noise": "uneven noise",
    "ties": "many equal targets",
    "skewed_noise": "skewed noise",
    "heavy_tails": "heavy tails",
    "outliers": "outliers",
}


def at_lines(lines: Sequence[int]) -> str:
    return f"{'line' if len(lines) == 1 else 'lines'} {listing(lines, MOST_LINES)}"


def outlying(lines: Sequence[int]) -> str:
    return f"{counted(len(lines), 'outlying row')} ({at_lines(lines)})"


def _with_outliers(lines: Sequence[int]) -> str:
    return f", with {outlying(lines)}" if lines else ""


def on_copy(problem: Problem, feature: str, remainder: float) -> str:
    left = "none" if remainder < 1e-12 else f"only one part in {float(number(1 / remainder, 1)):,.0f}"
    cure = (
        "take it out of the formula" if problem.model.formula else "leave it out of --features, or name it in --exclude"
    )
    return (
        f"{feature} may be the target in other units or on another scale: by itself it leaves {left} of the "
        f"variance of {problem.data.target_name} unexplained. If so, {cure}."
    )


def on_leverage(far: Sequence[FarValues], reference: Fit, clean: Fit | None) -> str:
    worst, one = far[0], len(far[0].rows) == 1
    values = listing([number(value) for value in worst.values[:4]]) if len(worst.rows) <= 4 else "far out"
    text = [
        f"{counted(len(worst.rows), 'row')} ({at_lines(reference.data.lines[worst.rows].tolist())}) "
        f"{'has' if one else 'have'} extreme leverage: there {worst.feature} is {values}, and elsewhere it runs from "
        f"{number(worst.usual[0])} to {number(worst.usual[1])}."
    ]
    if clean and reference.problem.design.is_linear and worst.feature in reference.coefficients.names:
        full, without = reference.coefficients[worst.feature], clean.coefficients[worst.feature].median
        if not full.q05 <= without <= full.q95:
            text.append(
                f"Without {'it' if one else 'them'} and any outliers, the coefficient of {worst.feature} is about "
                f"{number(without, 3)}, not {number(full.median, 3)}."
            )
    if len(far) > 1:
        text.append(f"There are such values in {listing([other.feature for other in far[1:]])} too.")
    text.append("Check for a slip or a code for a missing value. If the values are right, try the feature's log.")
    if reference.nu:
        text.append("Student-t noise is no sure guard against errors in a feature.")
    return " ".join(text)


def _transformed(problem: Problem, function: str) -> str:
    """No formula gives quite the model that has none, so there the table must change."""
    target = problem.data.target_name
    if problem.model.formula:
        return f"put {function}({_in_formula(target)}) on the left of the formula"
    return f"replace {target} by its {function} in the table"


def _in_formula(name: str) -> str:
    from bayescompare.model.formula.variables import backquoted  # imports the parser

    return backquoted(name)


def on_log(problem: Problem, nats: float, lines: Sequence[int]) -> str:
    return (
        f"{problem.data.target_name} is positive and skewed{_with_outliers(lines)}, and the same model fits its log "
        f"better, by {number(nats, 2)} nats. So {_transformed(problem, 'log')}."
    )


def on_curve(problem: Problem, curve: Curve) -> str:
    if problem.model.formula:
        name = _in_formula(curve.along)
        cure = f"Try s({name}), or I({name}^2) if it has under four values"
        if curve.along == PREDICTION:
            cure = "Try smooths, s(x), or interactions"
    elif problem.design.is_linear:
        cure = "Try --basis poly_2 or spline_6, and let `bayescompare select` choose"
    else:
        cure = "Try a richer basis, and let `bayescompare select` choose"
    return (
        f"The model misses a curve: a bend along {curve.along} accounts for {curve.share:.0%} of the residuals' "
        f"variance. {cure}."
    )


def on_excess_scatter(scatter: float) -> str:
    return (
        f"The rows scatter {scatter:.1f} times as much as their standard errors allow, so the intervals are too short. "
        "Check that the column holds standard errors, or give each row an effect of its own, as in (1 | study)."
    )


def on_spread(problem: Problem, spread: Spread) -> str:
    first, last = number(spread.first, 2), number(spread.last, 2)
    unit = ""
    if problem.noise.known:
        unit = " standard errors"
    elif problem.data.inputs.weights is not None:
        unit = " at a weight of 1"
    if spread.levels:
        seen = f"The noise differs by {spread.along}: its sd is about {first}{unit} for {spread.levels[0]}"
        seen += f" and {last} for {spread.levels[1]}."
    else:
        verb = "grows" if spread.last > spread.first else "shrinks"
        seen = f"The noise {verb} with {spread.along}: its sd is about {first}{unit} at the low end"
        seen += f" and {last} at the high end."
    if problem.noise.known:
        cure = "Check the standard errors."
    elif problem.data.inputs.weights is not None:
        cure = "Check the weights, which should be proportional to 1/variance."
    else:
        cure = "Give each row a precision, 1/variance, with --weights, or transform the target."
    return f"{seen} So predictive intervals are too short for some rows and too long for others. {cure}"


def on_ties(value: float, share: float, lines: Sequence[int]) -> str:
    return (
        f"Many targets are equal ({share:.0%} are {number(value)}), which continuous noise suits poorly"
        f"{_with_outliers(lines)}. A model for counts, classes or censored values may be needed."
    )


def on_skew(problem: Problem, skewness: float, lines: Sequence[int]) -> str:
    formula = problem.model.parsed_formula
    can_take_root = problem.data.t.min() >= 0 and not problem.noise.known and not (formula and formula.transform)
    cure = "Look for a missing feature, or transform the target"
    if skewness > 0 and can_take_root:
        cure = f"Look for a missing feature, or {_transformed(problem, 'sqrt')}"
    side = "right" if skewness > 0 else "left"
    return f"The noise is skewed to the {side} (skewness {skewness:.1f}){_with_outliers(lines)}. {cure}."


def on_heavy_tails(lines: Sequence[int]) -> str:
    return f"The noise has heavier tails than a Gaussian throughout{_with_outliers(lines)}. Use --noise student-t."


def on_outliers(lines: Sequence[int]) -> str:
    check = "Check that row. If it is right" if len(lines) == 1 else "Check those rows. If they are right"
    return f"Gaussian noise cannot explain {outlying(lines)}. {check}, try --noise student-t."
