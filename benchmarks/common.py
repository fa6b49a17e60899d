"""What the benchmarks share: a clock, a way to call R, and the results files.

Import this module before numpy, so that every library runs on one thread.
"""

import csv
import os
import subprocess
import tempfile
import time
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

RESULTS = Path(__file__).with_name("results")
RSCRIPTS = os.environ.get("RSCRIPT", "Rscript").split(os.pathsep)

R_PRELUDE = """
suppressMessages({library(glmnet); library(survival)})
get_array <- function(name, rows = NULL) {
  values <- readBin(name, "double", file.size(name) / 8)
  if (is.null(rows)) values else matrix(values, rows)
}
put_array <- function(name, values) writeBin(as.double(values), paste0(name, ".out"))
cpu_seconds <- function(work, repeats = 3, enough = 5) {
  spent <- c()
  while (length(spent) < repeats && sum(spent) < enough)
    spent <- c(spent, sum(system.time(work())[1:2]))
  min(spent)
}
"""


def cpu_seconds(work, repeats=3, enough=5.0):
    """The least CPU time of `repeats` calls (fewer after `enough` seconds), and the result."""
    spent = []
    while len(spent) < repeats and sum(spent) < enough:
        start = time.process_time()
        result = work()
        spent.append(time.process_time() - start)
    return min(spent), result


def run_r(code, rscript=None, **arrays):
    """Run R `code`, which reads `get_array(name, rows)` and answers with `put_array(name, x)`."""
    import numpy as np

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, values in arrays.items():
            np.asarray(values, float).ravel(order="F").tofile(folder / key)
        (folder / "script.R").write_text(R_PRELUDE + code)
        program = rscript or RSCRIPTS[0]
        subprocess.run([program, "script.R"], cwd=folder, check=True)
        return {path.stem: np.fromfile(path) for path in folder.glob("*.out")}


def record(topic, rows):
    """Print `rows` and store them as the current results of `topic`.

    Each row is a dict with `work`, `measured`, `target` (texts) and `met` (a bool), then any
    further columns, such as the seconds of each side.
    """
    rows = [print(*row.values(), sep=" | ", flush=True) or row for row in rows]
    RESULTS.mkdir(exist_ok=True)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with open(RESULTS / f"{topic}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
