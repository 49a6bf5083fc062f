"""Each dependency at work, through the public API and the command line alone.

.ci/run also runs this at the lowest versions that pyproject.toml allows, with only pytest and xlsxwriter beside them.
"""

import ast
import io
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayescompare as bc

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"größe": RNG.normal(size=60).round(3), "site": RNG.choice(["a", "é"], 60)})
TABLE["t"] = (2 * TABLE["größe"] + (TABLE["site"] == "a") + RNG.normal(size=60) / 5).round(3)
WRITERS = {
    "utf-8.csv": lambda path: TABLE.to_csv(path, index=False),
    "windows.csv": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    "table.xlsx": lambda path: TABLE.to_excel(path, index=False, engine="xlsxwriter"),
    "table.parquet": TABLE.to_parquet,
}


def run(folder, *arguments):
    command = [sys.executable, "-X", "utf8", "-m", "bayescompare", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke")
    TABLE.to_csv(folder / "table.csv", index=False)
    summary = json.loads(run(folder, "compare", "table.csv", "--target", "t", "--folds", "2", "--out", "out", "--json"))
    return folder, summary


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_fit_of_its_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    expected = bc.fit(bc.Model(), bc.Dataset(TABLE[["größe", "site"]], TABLE["t"]))
    found = bc.fit(bc.Model(), bc.read_table(tmp_path / name, "t", ["größe", "site"]))
    assert found.log_evidence == approx(expected.log_evidence)
    assert found.predict(TABLE).mean == approx(expected.predict(TABLE).mean)


def test_every_method_finds_the_slope(compared):
    methods = compared[1]["methods"]
    assert {"evidence", "exact", "nuts", "advi"} <= set(methods)
    for method in methods.values():
        assert method["converged"]
        slope = method["coefficients"]["größe"]
        assert slope["mean"] == approx(2, abs=4 * slope["sd"])
    assert not methods["nuts"]["misses_exact"]


def test_the_saved_result_opens_predicts_and_reports(compared):
    folder, summary = compared
    fit = bc.load(folder / "out").choose()
    predicted = pd.read_csv(io.StringIO(run(folder, "predict", "out", "table.csv")))
    assert predicted["mean"].to_numpy() == approx(fit.predict(TABLE).mean)
    loo = az.loo(az.from_netcdf(folder / "out/nuts.nc"))
    assert loo.elpd == approx(summary["methods"]["nuts"]["elpd_psis"], abs=0.1)
    assert "<img" in (folder / "out/report.html").read_text("utf-8")
    run(folder, "report", "out", "--format", "markdown", "--tables", "latex")
    assert any(r"\alpha" in path.read_text("utf-8") for path in folder.glob("out/tables/*.tex"))
    assert list(folder.glob("out/report-images/*.png"))


def test_student_t_noise_resists_outliers():
    data = bc.Dataset(TABLE[["größe"]], 2 * TABLE["größe"] + RNG.normal(size=60) / 5 + 30 * (TABLE.index < 3))
    fit = bc.fit(bc.Model(noise="student-t"), data, "nuts")
    assert fit.converged
    assert fit.predict(pd.DataFrame({"größe": [0.0, 1.0]})).median == approx([0, 2], abs=0.2)


def test_a_selection_finds_the_degree():
    x = np.linspace(-1, 1, 40)
    data = bc.Dataset(x, 3 * x**2 + RNG.normal(size=40) / 10)
    assert bc.select([bc.Model("poly_1"), bc.Model("poly_2")], data).choose().model.basis == "poly_2"


def test_a_study_runs_on_workers_and_reports(tmp_path):
    study = 'methods = ["evidence", "exact"]\nreplicates = 3\n[data]\nsource = "linear"\nrows = [10, 20]\nfeatures = 2'
    (tmp_path / "study.toml").write_text(study)
    run(tmp_path, "run", "study.toml", "--workers", "2", "--out", "out")
    assert bc.load_study(tmp_path / "out").trials["converged"].tolist() == [True] * 12
    assert "<img" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_estimator_works_in_scikit_learn():
    from sklearn.model_selection import cross_val_score

    from bayescompare.estimator import BayesianRegressor

    assert cross_val_score(BayesianRegressor(), TABLE[["größe"]], TABLE["t"], cv=2).min() > 0.8


def test_every_imported_library_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    declared = set()
    for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
        declared.update(re.match(r"[\w-]+", requirement)[0] for requirement in requirements)
    modules = set()
    for path in Path(bc.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    for module in modules - sys.stdlib_module_names - {"bayescompare"}:
        assert declared & {name.lower().replace("_", "-") for name in providers[module]}, module
