"""Run every study in experiments/studies/, and write reports/ from the results.

    uv run python -m experiments.build

Trials are kept, so a second run does little but redraw. Nothing is written if the results contradict a claim.
"""

import argparse
import shutil
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import bayescompare as bc
from bayescompare.report.as_markdown import escape
from bayescompare.report.document import Document, Section
from bayescompare.report.writers import write_markdown
from bayescompare.study.grid import plan_study
from experiments.grids import write_grids
from experiments.pages import ard, atlas, calibration, model_selection, outlier_puzzle, real_data, remedies, reml
from experiments.pages.statements import UnmetClaim

ROOT = Path(__file__).parents[1]
STUDIES = sorted((ROOT / "experiments" / "studies").glob("*.toml"))
PAGES = {
    "reml": reml,
    "ard": ard,
    "atlas": atlas,
    "remedies": remedies,
    "calibration": calibration,
    "real-data": real_data,
    "outliers": outlier_puzzle,
    "model-selection": model_selection,
}
INDEX = """\
# Findings

The evidence approximation fixes the weights' precision α and the noise's β where the marginal likelihood is highest.
For a mixed model that is REML. Full Bayes integrates over them, by quadrature (`exact`) or by NUTS. Intervals should
hold 90% of true values. A fit *agrees* with full Bayes if it is within [the verdict's thresholds](../docs/scores.md).

{findings}

`uv run python -m experiments.build` runs [the studies](../experiments/studies), checks the pages' claims against them,
and writes these pages and [the full grids](grids). Computed with {versions}.
"""


def run_studies(folder, workers):
    results = {}
    for path in STUDIES:
        started = time.perf_counter()
        if plan_study(path).file.replicates:
            results[path.stem] = bc.run_study(path, folder / path.stem, workers=workers)
        else:  # a comparison takes seconds, and would refuse a folder that holds an earlier version of it
            with TemporaryDirectory() as scratch:
                results[path.stem] = bc.run_study(path, scratch)
        print(f"{path.stem}: {time.perf_counter() - started:.0f} s", flush=True)
    return results


def write_reports(results, folder):
    pages = {name: module.report(results) for name, module in PAGES.items()}
    for name, page in pages.items():
        shutil.rmtree(folder / f"{name}-images", ignore_errors=True)
        write_markdown(Document(page.title, (Section("", (page.headline,)), *page.sections)), folder / f"{name}.md")
    shutil.rmtree(folder / "grids", ignore_errors=True)
    write_grids(results, folder / "grids")
    findings = "\n".join(f"- **[{page.title}]({name}.md)** {escape(page.headline)}" for name, page in pages.items())
    used = results["atlas-size"].manifest.versions
    versions = ", ".join(f"{name} {used[name]}" for name in ("bayescompare", "numpy", "pymc", "nutpie"))
    (folder / "README.md").write_text(INDEX.format(findings=findings, versions=versions), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=ROOT / "reports")
    parser.add_argument("--results", type=Path, default=ROOT / "bayescompare-results", help="where trials are kept")
    parser.add_argument("--workers", type=int, help="by default one for each core")
    arguments = parser.parse_args()
    warnings.simplefilter("error", UnmetClaim)
    write_reports(run_studies(arguments.results, arguments.workers), arguments.out)
