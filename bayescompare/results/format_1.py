"""Format 1, turned into format 2's plain form. This module knows the two formats, and none of today's classes.

`result.npz` holds arrays and, under "records", a JSON list of typed records that refer to arrays and earlier records.
A type that is not converted here has the same keys in both formats.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.basics.phrases import counted, number

type Plain = dict[str, Any]

FILE = "result.npz"
TRAITS: dict[str, Plain] = {
    "evidence": {"description": "the highest maximum found of the evidence", "point_estimate": True},
    "mackay": {"description": "MacKay's re-estimation", "point_estimate": True},
    "exact": {"description": "full Bayes by quadrature", "full_bayes": True},
    "nuts": {"description": "full Bayes by NUTS", "full_bayes": True, "markov_chains": True, "stochastic": True},
    "advi": {"description": "mean-field ADVI", "mean_field": True, "stochastic": True},
    "fixed": {"description": "a fixed α and β", "infers": False, "point_estimate": True},
}
SHARED = {"Spectrum": "solvers", "Problem": "problems", "Fit": "fits"}
"""The types that go into tables."""


def migrate(folder: Path) -> Plain:
    tables: Plain = {"datasets": {}, "solvers": {}, "problems": {}, "fits": {}}
    records: list[Any] = []

    def decode(value: Any) -> Any:
        match value:
            case {"record": int(place)}:
                return records[place]
            case {"array": str(key)}:
                return arrays[key]
            case {"mapping": dict(items)}:
                return {key: decode(item) for key, item in items.items()}
            case {"dataset": str(file)}:
                tables["datasets"][file] = file
                return file
            case list(items):
                return [decode(item) for item in items]
        return value

    with (folder / FILE).open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        for place, record in enumerate(json.loads(arrays["records"].tobytes())):
            plain = decode({"mapping": record["fields"]})
            if convert := CONVERSIONS.get(record["type"]):
                plain = convert(plain, tables)
            if table := SHARED.get(record["type"]):
                tables[table][str(place)] = plain
                plain = str(place)
            records.append(plain)
    return {"result": records[-1], **tables}


def _design(old: Plain, tables: Plain) -> Plain:
    """Every level had a column, even of a feature with two, and splines were constant beyond the training range."""
    model, ones = old["model"], {"kind": "ones"}
    blocks: list[Plain] = [ones] if model["intercept"] == "penalized" else []
    learnt = {key: old[key] for key in ("centre", "scale", "low", "high")}
    blocks.append(
        {"kind": "expanded", "features": old["numeric_names"], "basis": model["basis"], "straight_beyond": False}
        | learnt
    )
    for feature, levels in old["levels"].items():
        blocks.append({"kind": "levels", "factors": [feature], "levels": levels[:, None].tolist()})
    return {
        "model": model,
        "noise": {"family": model["noise"], "known": False},
        "flat": [ones] if model["intercept"] == "free" else [],
        "blocks": blocks,
        "numeric_names": old["numeric_names"],
        "levels": {feature: levels.tolist() for feature, levels in old["levels"].items()},
        "constant_features": old["constant_features"],
        "centres_levels": False,
    }


def _solver(old: Plain, tables: Plain) -> Plain:
    """The only flat column was a free intercept."""
    width, rows = int(old["centred"]), old["rows"]
    flat = {
        "basis": old["column_means"][None][:width],
        "target": np.full(width, old["target_mean"]),
        "root": np.eye(width) / math.sqrt(rows),
        "log_volume": width * math.log(rows),
    }
    kept = {key: old[key] for key in ("singular", "directions", "projection", "residual_ss", "rows")}
    return {"kind": "spectral", "spectrum": kept | {"flat": flat, "known_noise": False}}


def _problem(old: Plain, tables: Plain) -> Plain:
    """All the weights shared one precision."""
    design, width = old["design"], len(tables["solvers"][old["spectrum"]]["spectrum"]["directions"])
    name = "all" if design["levels"] else "numeric"
    groups = {name: width} if width else {}
    return {"design": design | {"groups": groups}, "data": old["data"], "solver": old["spectrum"]}


def _points(old: Plain, tables: Plain) -> Plain:
    return {"kind": "points", "log_alpha": old["log_alpha"][..., None], "log_beta": old["log_beta"]}


def _log_normals(old: Plain, tables: Plain) -> Plain:
    mean, sd = old["mean"], old["sd"]
    of_beta = {"beta_mean": float(mean[1]), "beta_sd": float(sd[1])}
    return {"kind": "log_normals", "alpha_mean": mean[:1], "alpha_sd": sd[:1]} | of_beta


def _draws(old: Plain, tables: Plain) -> Plain:
    return {"kind": "draws", "flat": old.pop("intercept")[..., None]} | old


def _with_solver(kind: str) -> Callable[[Plain, Plain], Plain]:
    return lambda old, _: {"kind": kind, "solver": old.pop("spectrum")} | old


def _fit(old: Plain, tables: Plain) -> Plain:
    design = tables["problems"][old["problem"]]["design"]
    method, path, found, posterior = old["method"], old["path"], old["diagnostics"], old["posterior"]
    if posterior["kind"] == "draws" and not design["flat"]:  # the intercept was saved as zeros
        posterior["flat"] = posterior["flat"][..., :0]
    new = {
        "traits": TRAITS[method],
        "built_in": {"name": method, "options": old["options"]},
        "details": _details(old),
        "elbo": path.get("elbo"),
    }
    if method == "nuts":
        chains, draws = old["sample_stats"]["energy"].shape
        new["chains"] = {
            "number": chains,
            "draws": draws,
            "divergences": found["divergences"],
            "e_bfmi": found["e_bfmi"],
        }
    if "alpha" in path:
        new["iterates"] = {"alpha": path["alpha"][:, None], "beta": path["beta"]}
    return old | new


def _details(fit: Plain) -> list[str]:
    found, options, details = fit["diagnostics"], fit["options"], []
    match fit["method"]:
        case "nuts":
            chains, draws = fit["sample_stats"]["energy"].shape
            length = f"{chains} chains of {draws:,} draws after {found['tune']:,} tuning steps"
            details.append(f"{length}, target acceptance {found['target_accept']:g}")
            if fit["posterior"]["kind"] == "conditional":
                details.append("weights integrated out and then drawn exactly")
        case "advi":
            details.append(counted(int(found["steps"]), "natural-gradient step"))
            if found["jumped_to_optimum"]:
                details.append("helped by a jump to the ELBO's optimum")
        case "mackay":
            start = f"α = {number(options['start_alpha'])} and β = {number(options['start_beta'])}"
            details.append(f"{counted(found['iterations'], 'iteration')} from {start}")
            if options["shortcut"]:
                details.append("every parameter taken as well determined")
        case "fixed":
            details.append(f"α = {number(options['alpha'])}, β = {number(options['beta'])}")
    return details


def _settings(old: Plain, tables: Plain) -> Plain:
    methods = [
        {"name": name, "traits": TRAITS[name], "built_in": {"name": name, "options": old["options"]}}
        for name in old["methods"]
    ]
    return old | {"methods": methods}


def _comparison(old: Plain, tables: Plain) -> Plain:
    groups = tables["problems"][old["problem"]]["design"]["groups"]
    for distance in old["distances"].values():
        of_ratio = {key: distance[key] for key in ("ratio_percentile", "ratio_width")}
        distance["groups"] = dict.fromkeys(groups, of_ratio)
    return {"kind": "comparison"} | old


CONVERSIONS: dict[str, Callable[[Plain, Plain], Plain]] = {
    "Design": _design,
    "Spectrum": _solver,
    "Problem": _problem,
    "Points": _points,
    "LogNormals": _log_normals,
    "Grid": lambda old, _: {"kind": "grid"} | old,
    "Draws": _draws,
    "Conditional": _with_solver("conditional"),
    "Exact": _with_solver("exact_on_line"),
    "MeanField": _with_solver("mean_field"),
    "Fit": _fit,
    "Settings": _settings,
    "Comparison": _comparison,
    "Selection": lambda old, _: {"kind": "selection"} | old,
}
