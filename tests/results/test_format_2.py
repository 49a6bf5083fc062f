import gc
import inspect
import json
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest

import bayescompare as bc
from bayescompare.methods.method import Method
from bayescompare.posterior.records import Traits
from bayescompare.results.codecs import Record, Tables
from bayescompare.results.layout.formulas import FORMULA_BLOCK
from bayescompare.results.layout.problems import BASIC_BLOCK
from bayescompare.results.layout.results import AGREEMENT

RNG = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {
        "x": RNG.uniform(1, 5, 40),
        "array": RNG.normal(size=40),
        "g": RNG.choice(["inf", "b/c", "é", "d"], 40),
        "two": RNG.choice(["u", "v"], 40),
    }
)
TARGET = np.sin(FRAME.x) + (FRAME.g == "d") + RNG.normal(0, 0.3, 40)
SIZES = RNG.uniform(0.2, 0.5, 40)
NEW = FRAME[:3].assign(x=[2.0, 9.0, 0.5], g=["d", "new", "inf"])
SHORT = {"draws": 100, "chains": 2, "retries": 0}
CASES = {
    "two groups": (
        bc.Model(),
        {"weights": SIZES, "clusters": np.arange(40) // 4},
        "evidence,mackay,exact,nuts,advi,fixed",
        {"alpha": {"levels": 2.0}, **SHORT},
    ),
    "joint": (bc.Model("spline_4", intercept="penalized"), {}, "nuts", {"joint": True, **SHORT}),
    "known noise": (bc.Model(formula="t ~ x + (1 | g)"), {"se": SIZES}, "evidence,exact", {}),
    "formula": (
        bc.Model(formula="t ~ two * array + s(x) + (0 + log(x) | g) + ridge(sqrt(x), exp(array))"),
        {},
        "evidence,exact",
        {},
    ),
}


def assert_same_fit(loaded, live):
    assert loaded.predict(NEW).to_frame().equals(live.predict(NEW).to_frame())
    assert loaded.to_frame().equals(live.to_frame())
    assert np.array_equal(loaded.draws().weights, live.draws().weights)
    assert (loaded.traits, loaded.details, loaded.chains) == (live.traits, live.details, live.chains)
    np.testing.assert_equal(loaded.path, live.path)


def quick(methods="evidence,exact"):
    return bc.compare(bc.Model(), bc.Dataset(FRAME[["x"]], TARGET), methods, folds=0)


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_result_comes_back_bit_for_bit(tmp_path, name):
    model, columns, methods, options = CASES[name]
    live = bc.compare(model, bc.Dataset(FRAME, TARGET, target_name="t", **columns), methods, folds=2, **options)
    assert not live.failures
    loaded = bc.load(bc.save(live, tmp_path))
    assert loaded.to_dict() == live.to_dict()
    assert repr(loaded) == repr(live)
    assert loaded.settings == live.settings
    assert_same_fit(loaded.reference, live.reference)
    assert (loaded.reference is loaded.fits.get("exact")) == ("exact" in methods)
    for method, fit in live.fits.items():
        assert_same_fit(loaded.fits[method], fit)
        assert loaded.fits[method].fitter == fit.fitter
        assert loaded.fits[method].problem is loaded.problem
        for key, score in live.scores[method].items():
            np.testing.assert_equal(loaded.scores[method][key].clusters, score.clusters)
    assert bc.save(loaded, tmp_path) == tmp_path  # it is still the same result


def test_no_field_of_a_saved_class_is_left_out_of_the_layout():
    unsaved = {"places", "whole_ss"}  # only a fold, which is never saved, has the second
    for record in (found for found in gc.get_objects() if type(found) is Record):
        saved = {at.path.rpartition(".")[2] for at in record.keys.values()}
        assert set(inspect.signature(record.build).parameters) - unsaved == saved, record.of
    assert all(kind == record.of.kind for kind, record in (BASIC_BLOCK.kinds | FORMULA_BLOCK.kinds).items())


def test_keys_may_be_added_later():
    earlier = {"ratio": True, "weights": False, "predictions": True}
    assert AGREEMENT.read(earlier | {"of a later release": 1}, Tables()).causes == ()


def test_anothers_method_keeps_its_traits_and_is_not_reattached(tmp_path):
    name = "My-own_1"
    own = Method(name, lambda problem, rng: {"alpha": 1.0, "beta": 2.0}, Traits("a guess", point_estimate=True))
    live = quick([own, "exact"])
    (tmp_path / f"{name}.nc").write_text("mine")
    with pytest.raises(bc.InputError, match=f"{name}.nc"):
        bc.save(live, tmp_path)
    loaded = bc.load(bc.save(bc.load(bc.save(live, tmp_path / "first")), tmp_path / "second"))
    assert (tmp_path / "second" / f"{name}.nc").is_file()
    assert loaded.to_dict() == live.to_dict()
    assert loaded.fits[name].fitter is None
    assert loaded.fits[name].traits == loaded.settings.methods[0].traits == own.traits
    with pytest.raises(bc.InputError, match="holds no code"):
        loaded.settings.methods[0].run(loaded.problem)


def test_each_candidate_may_have_its_own_data(tmp_path):
    first = bc.select([bc.Model(), bc.Model("poly_2")], bc.Dataset(FRAME[["x"]], TARGET), folds=0)
    second = bc.select([bc.Model("rbf"), bc.Model("sigmoid")], bc.Dataset(FRAME[["array"]], TARGET), folds=0)
    both = replace(first, models=first.models | second.models, candidates=first.candidates | second.candidates)
    loaded = bc.load(bc.save(both, tmp_path))
    assert sorted(path.name for path in tmp_path.glob("*.parquet")) == ["data-2.parquet", "data.parquet"]
    for name, candidate in both.candidates.items():
        assert_same_fit(loaded.candidates[name].fit, candidate.fit)


def test_the_files_can_be_read_as_documented(tmp_path):
    live = quick()
    saved = json.loads((bc.save(live, tmp_path) / "result.json").read_text(), parse_constant=pytest.fail)
    with h5py.File(tmp_path / "arrays.h5") as file:
        assert file["result.scores.exact.loo.pointwise"][...].tolist() == live.scores["exact"]["loo"].pointwise.tolist()
        spectrum = saved["solvers"]["solver"]["spectrum"]
        s, V, z = (file[spectrum[key]["array"]][...] for key in ("singular", "directions", "projection"))
        point = saved["fits"]["evidence"]["posterior"]["precisions"]
        ratio = np.exp(file[point["log_alpha"]["array"]][0, 0, 0] - file[point["log_beta"]["array"]][0, 0])
    assert V @ (s * z / (s**2 + ratio)) == pytest.approx(live.fits["evidence"].weights.mean)


@pytest.mark.parametrize("name", ["result.json", "arrays.h5", "data.parquet"])
@pytest.mark.parametrize("harm", ["missing", "cut", "changed"])
def test_a_damaged_file_is_refused(tmp_path, name, harm):
    path = bc.save(quick(), tmp_path) / name
    content = path.read_bytes()
    path.unlink()
    if harm == "cut":
        path.write_bytes(content[: len(content) // 2])
    elif harm == "changed":
        old = b'"rows": 40' if name == "result.json" else content[100:116]
        path.write_bytes(content.replace(old, old[:-1] + bytes([old[-1] ^ 1]), 1))
    with pytest.raises(bc.InputError, match="damaged"):
        bc.load(tmp_path)


def test_a_save_imports_neither_pandas_nor_xarray(tmp_path):
    script = """
import sys, bayescompare as bc
bc.save(bc.compare(bc.Model(), bc.outliers(), "evidence,exact", folds=0), sys.argv[1])
assert not {"pandas", "xarray"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
