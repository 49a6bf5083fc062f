"""Run every study in experiments/studies/, and write reports/ from the results.

    uv run python -m experiments.build

Trials are kept, so a second run only redraws.
"""

import argparse
import shutil
import time
import warnings
from pathlib import Path

import bayescompare as bc
from bayescompare.report.document import Bullets, Code, Document, Link, Section
from bayescompare.report.writers import write_markdown
from experiments.pages import atlas, model_selection, outlier_puzzle, real_data
from experiments.pages.statements import UnmetClaim

ROOT = Path(__file__).parents[1]
STUDIES = sorted((ROOT / "experiments" / "studies").glob("*.toml"))
REPORTS = {"outliers": outlier_puzzle, "atlas": atlas, "model-selection": model_selection, "real-data": real_data}


def run_studies(folder):
    results = {}
    for path in STUDIES:
        started = time.perf_counter()
        results[path.stem] = bc.run_study(path, folder / path.stem)
        print(f"{path.stem}: {time.perf_counter() - started:.0f} s", flush=True)
    return results


def write_reports(results, folder):
    sections = []
    for name, module in REPORTS.items():
        title, findings, body = module.report(results)
        shutil.rmtree(folder / f"{name}-images", ignore_errors=True)
        write_markdown(Document(title, (Section("", (Bullets(findings),)), *body)), folder / f"{name}.md")
        sections.append(Section(title, (Bullets(findings), Link("Read the report", f"{name}.md"))))
    versions = ", ".join(f"{name} {version}" for name, version in results["atlas-size"].manifest.versions.items())
    rebuild = (
        "Every number here comes from the study files in experiments/. This runs them all and writes these pages:",
        Code("uv run python -m experiments.build"),
        f"Computed with {versions}.",
    )
    write_markdown(Document("Findings", (*sections, Section("Rebuilding", rebuild))), folder / "README.md")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=ROOT / "reports")
    parser.add_argument("--results", type=Path, default=ROOT / "bayescompare-results", help="where trials are kept")
    arguments = parser.parse_args()
    warnings.simplefilter("error", UnmetClaim)
    write_reports(run_studies(arguments.results), arguments.out)
