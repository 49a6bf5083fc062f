"""Wall time and peak memory of the default `compare`, from a CSV file to its report."""

import argparse
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from inputs import GROUPS, INSTEVAL_FORMULA, frame, linear, many_levels, write, write_insteval
from measure import BAYESCOMPARE, duration, process

TARGET = "--target", "t"


class Input(NamedTuple):
    label: str
    table: Callable
    """Given a scratch folder, the table's path, or None if it cannot be had."""
    options: tuple[str, ...]


def simulated(rows, features, **settings):
    return lambda folder: write(frame(*linear(rows, features, **settings)), folder)


def diabetes(folder):
    from sklearn.datasets import load_diabetes

    return write(frame(*load_diabetes(return_X_y=True, scaled=False)), folder)


INPUTS = {
    "sleepstudy": Input(
        "sleepstudy, two groups",
        lambda folder: GROUPS / "sleepstudy.csv",
        ("--formula", "Reaction ~ Days + (Days || Subject)"),
    ),
    "diabetes": Input("diabetes, `--ard`", diabetes, (*TARGET, "--ard")),
    "tall": Input("100,000 × 20", simulated(100_000, 20), TARGET),
    "taller": Input("1,000,000 × 20", simulated(1_000_000, 20), TARGET),
    "square": Input("3,000 × 1,500", simulated(3_000, 1_500), TARGET),
    "fm-wide": Input("20 × 447, `--basis fm`", simulated(20, 447), (*TARGET, "--basis", "fm")),
    "fm": Input("2,000 × 200, `--basis fm`", simulated(2_000, 200), (*TARGET, "--basis", "fm")),
    "student-t": Input(
        "20,000 × 10, `--noise student-t`", simulated(20_000, 10, noise_dof=4), (*TARGET, "--noise", "student-t")
    ),
    "levels": Input(
        "100,000 rows, a text feature of 5,000 levels",
        lambda folder: write(many_levels(100_000, 5_000), folder),
        TARGET,
    ),
    "insteval": Input(
        "InstEval, `--methods evidence,exact --folds 0`",
        write_insteval,
        ("--formula", INSTEVAL_FORMULA, "--methods", "evidence,exact", "--folds", "0"),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=INPUTS, metavar="NAME", help="only these: %(choices)s")
    parser.add_argument("--seconds", type=float, default=120, help="give up after this long (default: 120)")
    parser.add_argument("--gigabytes", type=float, default=6, help="give up at this much memory (default: 6)")
    arguments = parser.parse_args()
    print("| input | time | peak memory |\n|---|--:|--:|")
    for name in arguments.names or INPUTS:
        label, table, options = INPUTS[name]
        caps = {"most_seconds": arguments.seconds, "most_bytes": 1e9 * arguments.gigabytes}
        with tempfile.TemporaryDirectory() as folder:
            path = table(folder)
            if path is None:
                print(f"| {label} | the table comes with lme4, which is not installed | |")
                continue
            run = process(*BAYESCOMPARE, "compare", path, *options, **caps)
        print(f"| {label} | {run.fault or duration(run.seconds)} | {run.peak_bytes / 1e9:.1f} GB |", flush=True)


if __name__ == "__main__":
    main()
