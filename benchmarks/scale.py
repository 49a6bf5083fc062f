"""Time and peak memory at a size and at ten times that size, each in a new process.

uv run python benchmarks/scale.py
"""

import sys

from measure import duration, process

SCRIPT = """import time, bayescompare as bc
data = bc.simulate_linear(rows={rows}, features={features}, test_rows=1).data
X, model = data.inputs.numeric, bc.Model()
def best(work):
    times = []
    for _ in range({runs}):
        started = time.perf_counter(); work(); times.append(time.perf_counter() - started)
    return min(times)
print(best(lambda: {work}), best(lambda: X.T @ X if len(X) > X.shape[1] else X @ X.T))"""
FIT, LOO = 'bc.fit(model, bc.Dataset(X, data.t), "evidence").weights.mean', 'bc.loo(bc.fit(model, data, "exact"))'
WORK = [
    *(("evidence fit", FIT, 3, 10_000 * times, 100) for times in (1, 10)),
    *(("evidence fit", FIT, 2, 1_000_000 * times, 50) for times in (1, 10)),
    *(("evidence fit", FIT, 2, 5_000 * times, 1_000) for times in (1, 10)),
    *(("evidence fit", FIT, 3, 200, 3_000 * times) for times in (1, 10)),
    *(("exact LOO", LOO, 1, 10_000 * times, 50) for times in (1, 10)),
]


def show(label, rows, features, seconds, peak, floor):
    over_floor = f"{seconds / floor:.1f}×" if floor else ""
    sizes = f"{peak / 1e9:.2f} GB | {8 * rows * features / 1e9:.2f} GB"
    print(f"| {label} | {rows:,} × {features:,} | {duration(seconds)} | {over_floor} | {sizes} |", flush=True)


print("| work | size | time | over one Gram product | peak memory | of which data |\n|---|--:|--:|--:|--:|--:|")
for label, work, runs, rows, features in WORK:
    run = process(sys.executable, "-c", SCRIPT.format(rows=rows, features=features, work=work, runs=runs))
    seconds, floor = map(float, run.printed.split())
    show(label, rows, features, seconds, run.peak_bytes, floor if work == FIT else None)
