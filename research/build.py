"""Run every study in experiments/, and write reports/ from the results.

    uv run python research/build.py

Results are kept in bayescompare-results/, so a second run only redraws.
"""

import argparse
import shutil
import time
from pathlib import Path

import atlas
import model_selection
import outlier_puzzle
import real_data

import bayescompare as bc
from bayescompare.report.document import Bullets, Code, Document, Link, Section
from bayescompare.report.writers import write_markdown

ROOT = Path(__file__).parents[1]
REPORTS = {"outliers": outlier_puzzle, "atlas": atlas, "model-selection": model_selection, "real-data": real_data}


def run_studies():
    results = {}
    for path in sorted((ROOT / "experiments").glob("*.toml")):
        started = time.perf_counter()
        results[path.stem] = bc.run_study(path)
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
        Code("uv run python research/build.py"),
        f"Computed with {versions}.",
    )
    write_markdown(Document("Findings", (*sections, Section("Rebuilding", rebuild))), folder / "README.md")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=ROOT / "reports")
    write_reports(run_studies(), parser.parse_args().out)
