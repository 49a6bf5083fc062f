"""Every command's options."""

import argparse
import csv
from typing import Any, NoReturn

from bayescompare.basics.errors import InputError
from bayescompare.basics.options import OPTIONS, SCORED_ROWS, SELECTION_VALIDATION
from bayescompare.data.options import READING_KEYS

FORMULA_HELP = 'as in R, such as "y ~ x + s(z) + (1 | g)"'


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def build_parser() -> Parser:
    parser = Parser(
        prog="bayescompare",
        description="Fit a Bayesian linear model by the evidence approximation, NUTS and ADVI, "
        "and hold each against the exact posterior.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> Parser:
        return commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)

    compare = command("compare", "fit one model by several methods and compare them")
    compare.add_argument(
        "table", nargs="?", help="text, Excel, Parquet, Stata or SPSS file (default: the outlier example)"
    )
    compare.add_argument("--formula", help=f"{FORMULA_HELP}, in place of --target, --features and --basis")
    compare.add_argument("--basis", help="such as poly_2,rbf (default: linear)")
    compare.add_argument(
        "--methods",
        help="(default: evidence,exact,nuts,advi). There are also mackay, fixed, laplace, vb, pymc-nuts, pymc-advi and "
        "pymc-fullrank, and MODULE:FUNCTION runs your own code",
    )
    _add_job_options(compare, validation=0.0)

    select = command("select", "choose a basis or a formula by held-out scores, AIC, BIC and the evidence")
    select.add_argument("table", help="text, Excel, Parquet, Stata or SPSS file")
    select.add_argument(
        "--formula", action="append", default=[], help=f"a candidate {FORMULA_HELP}; repeat it for each"
    )
    select.add_argument("--basis", action="append", default=[], help="a candidate; repeat it for each")
    select.add_argument("--degrees", metavar="LOW-HIGH", help="polynomial candidates, such as 0-9")
    select.add_argument(
        "--method", help="the method behind the held-out scores, or MODULE:FUNCTION (default: full Bayes)"
    )
    _add_job_options(select, validation=SELECTION_VALIDATION)

    predict = command("predict", "apply a saved result to a new table, and print CSV")
    predict.add_argument("result", metavar="RESULT_DIR")
    predict.add_argument("table", help="its columns are matched by name")
    predict.add_argument("--method", help="of a comparison (default: full Bayes)")
    predict.add_argument(
        "--basis",
        "--formula",
        dest="candidate",
        metavar="NAME",
        help="a selection's candidate, or a formula's number (default: LOO's choice; after --folds-by, S-fold's)",
    )
    _add_format_options(predict.add_argument_group("reading the table (default: as the training table was read)"))
    predict.add_argument("--header", action="store_true", default=None, help="this table has one, unlike that one")

    report = command("report", "rebuild the report of a saved result, or export its figures and tables")
    report.add_argument("result", metavar="RESULT_DIR")
    report.add_argument(
        "--format", choices=("html", "markdown"), help="of the report (default: html, unless exporting)"
    )
    report.add_argument("--figures", choices=("pdf", "svg", "png"), help="export each figure to RESULT_DIR/figures")
    report.add_argument("--tables", choices=("csv", "latex"), help="export each table to RESULT_DIR/tables")

    run = command("run", "run or resume a study from a TOML file")
    run.add_argument("study", metavar="STUDY.toml")
    run.add_argument("--out", metavar="DIR", help="(default: a folder in bayescompare-results, named after the study)")
    run.add_argument("--workers", type=int, metavar="N", help="local processes (default: up to one for each core)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler instead")
    run.add_argument("--max-replicates", type=int, metavar="N", help="run at most this many, as a quick check")
    run.add_argument("--dry-run", action="store_true", help="check the file, count the trials and estimate the time")
    run.add_argument("--no-report", dest="report", action="store_false", help="skip report.html")
    return parser


def _comma_list(text: str) -> list[str]:
    """Quotes keep a comma inside an item."""
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True)) or [""]


def _add_format_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--missing",
        metavar="CODE,CODE",
        type=_comma_list,
        action="extend",
        help="codes for a missing value, as in --missing=-999, or --missing age:99 for one column",
    )
    group.add_argument("--decimal", metavar="MARK", help="'.' or ',', where a number such as 1,234 has two readings")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook, or its number (default: the first that fits)")
    group.add_argument(
        "--no-header", dest="header", action="store_false", default=None, help="the columns are named 1, 2, 3, …"
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as keywords of `read_table`."""
    given = {name: getattr(arguments, name, None) for name in READING_KEYS}
    return {name: value for name, value in given.items() if value is not None}


def _add_job_options(parser: Parser, validation: float) -> None:
    data = parser.add_argument_group("data")
    data.add_argument("--target", metavar="COLUMN", help="the column to predict")
    for flag, text in (
        ("--features", "the columns to predict it from (default: all that can serve)"),
        ("--exclude", "columns that are not features"),
        ("--levels", "columns that hold levels, even if they are written in digits"),
        ("--as-is", "columns to take as written, without looking for codes, identifiers, variant spellings or totals"),
    ):
        data.add_argument(flag, metavar="A,B", type=_comma_list, action="extend", help=text)
    _add_format_options(data)
    data.add_argument("--weights", metavar="COLUMN", help="each row's precision, as in R's lm")
    data.add_argument("--se", metavar="COLUMN", help="each row's known standard error, as in meta-analysis")
    data.add_argument("--test", metavar="TABLE", help="a held-out table to score")

    model = parser.add_argument_group("model")
    model.add_argument("--intercept", metavar="free|penalized|none", help="(default: free; penalized in the example)")
    model.add_argument("--no-standardize", dest="standardize", action="store_false", help="use raw features")
    model.add_argument("--ard", action="store_true", help="give each weight a precision of its own")
    model.add_argument(
        "--prior",
        metavar="SPEC",
        default="half-cauchy",
        help="half-cauchy[:SCALE], half-normal[:SCALE] or log-normal:MU,SIGMA on the sds, or gamma:SHAPE,RATE on "
        "the precisions (default: half-cauchy, scaled to the data)",
    )
    model.add_argument("--alpha-prior", metavar="SPEC", help="for the weights alone")
    model.add_argument("--beta-prior", metavar="SPEC", help="for the noise alone")
    model.add_argument("--noise", metavar="gaussian|student-t", default="gaussian", help="(default: gaussian)")

    scores = parser.add_argument_group("scores")
    scores.add_argument("--folds", type=int, default=10, help="of S-fold; 0 skips it (default: 10)")
    scores.add_argument("--folds-by", metavar="COLUMN", help="hold out whole levels of this column, not single rows")
    scores.add_argument(
        "--validation", type=float, default=validation, metavar="SHARE", help="to hold out once (default: %(default)g)"
    )
    scores.add_argument(
        "--scored-rows",
        type=int,
        default=SCORED_ROWS,
        metavar="N",
        help="score a sample of this size (default: %(default)s)",
    )
    scores.add_argument("--seed", type=int, default=0, help="(default: 0)")

    output = parser.add_argument_group("output")
    output.add_argument("--out", metavar="DIR", help="(default: a new folder in bayescompare-results)")
    output.add_argument("--no-report", dest="report", action="store_false", help="skip report.html")
    output.add_argument("--json", action="store_true", help="print one JSON object instead of tables")

    tuning = parser.add_argument_group("samplers and optimisers")
    for name, (method, option) in OPTIONS.items():
        flag, text = f"--{name.replace('_', '-')}", f"{method}: {option.metadata['help']}"
        if option.type is bool:
            tuning.add_argument(flag, action="store_true", help=text)
        elif option.default is None:
            tuning.add_argument(flag, metavar="X", help=text)
        else:
            kind = type(option.default)
            tuning.add_argument(
                flag, type=kind, default=option.default, metavar="X", help=f"{text} (default: %(default)s)"
            )
