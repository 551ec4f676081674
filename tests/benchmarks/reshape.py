"""Joins and reshapes beside data.table and pandas. Run: python -m tests.benchmarks.reshape [ROWS ...]

A step is timed with the data and the libraries loaded, as the best of three runs. A whole run reads the files, fits
the model and runs every check; data.table's reads the files, does the step and calls lm.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regspec.data.sample import prepare
from regspec.runner.job import Job

WEEKS = ["w0", "w1", "w2", "w3", "w4"]
PEOPLE = 'data "visits.csv"\ndata people = "people.csv"\n'
# Each job's spec, its step in pandas, and its step and formula in R. The rows are those of the longest table.
JOBS = {
    "join on a number": (
        PEOPLE + "join people { by = person }\nmodel y ~ x + age",
        lambda t: t["visits"][["person", "x", "y"]].merge(t["people"][["person", "age"]], "left", validate="m:1"),
        ("visits[people, age := i.age, on = 'person']", "y ~ x + age"),
    ),
    "join on text": (
        PEOPLE + "join people { by = code }\nmodel y ~ x + age",
        lambda t: t["visits"][["code", "x", "y"]].merge(t["people"][["code", "age"]], "left", validate="m:1"),
        ("visits[people, age := i.age, on = 'code']", "y ~ x + age"),
    ),
    "longer": (
        f'data "people.csv"\nlonger score {{ columns = [{", ".join(WEEKS)}], names = week }}\nmodel score ~ week + age',
        lambda t: t["people"].melt("age", WEEKS),
        ("melt(people, 'age', paste0('w', 0:4))", "value ~ variable + age"),
    ),
    "group means and collapse": (
        'data "visits.csv"\nlet a = mean(x, by = person)\nlet b = mean(y, by = person)\ncollapse person\nmodel b ~ a',
        lambda t: t["visits"].groupby("person", sort=False)[["x", "y"]].mean(),
        ("visits[, .(a = mean(x), b = mean(y)), by = person]", "b ~ a"),
    ),
}


def write(rows, folder):
    random, count = np.random.default_rng(7), rows // 5
    person, order = random.integers(count, size=rows), random.permutation(count)
    codes = pa.array([f"P{number}" for number in range(count)])
    numbers = {name: random.normal(size=count).round(4) for name in ["age", *WEEKS]}
    tables = {
        "people": pa.table({"person": order, "code": codes.take(order), **numbers}),
        "visits": pa.table(
            {"person": person, "code": codes.take(person), **{name: random.normal(size=rows).round(4) for name in "xy"}}
        ),
    }
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")
    return {name: table.to_pandas() for name, table in tables.items()}


def best(action, *given):
    """Wall and CPU seconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter(), time.process_time()
        action(*given)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return "{:.3f} s ({:.3f})".format(*min(times))


def whole(call, folder):
    start = time.perf_counter()
    process = subprocess.Popen(call, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f})"


def in_r(step, formula, folder):
    if not shutil.which("Rscript"):
        return ["", ""]
    read = "".join(f"{name} <- fread('{name}.csv'); " for name in ("visits", "people") if name in step)
    start = f"library(data.table); setDTthreads(2); {read}"
    timed = f"t <- replicate(3, system.time({step})); t <- t[, which.min(t[3, ])]; "
    timed += "cat(sprintf('%.3f s (%.3f)', t[3], t[1] + t[2]))"
    alone = subprocess.run(["Rscript", "-e", start + timed], cwd=folder, capture_output=True, text=True, check=True)
    return [alone.stdout, whole(["Rscript", "-e", f"{start}summary(lm({formula}, {step}))"], folder)]


if __name__ == "__main__":
    print("| Job | Rows | Step | data.table | pandas | Whole run | data.table and lm |\n|---|--:|--:|--:|--:|--:|--:|")
    for rows in map(int, sys.argv[1:] or [1_000_000, 10_000_000]):
        with tempfile.TemporaryDirectory() as name:
            tables = write(rows, folder := Path(name))
            for title, (text, in_pandas, r_call) in JOBS.items():
                (folder / "a.regspec").write_text(text)
                job = Job.load(folder / "a.regspec")
                step, (r_step, r_whole) = best(prepare, job.spec, job.frame()), in_r(*r_call, folder)
                run = whole([sys.executable, "-m", "regspec", "run", "a.regspec", "--no-figures"], folder)
                print(
                    f"| {title} | {rows:,} | {step} | {r_step} | {best(in_pandas, tables)} | {run} | {r_whole} |",
                    flush=True,
                )
