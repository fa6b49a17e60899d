"""Every command at the usual size and at ten times it, and what the shared base adds to each fit.

Each command is a new process, with the solver already compiled (`startup.py` times compiling).
The demo needs the `data` extra, or its two cohorts in $SURVTL_DATA.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import common
import numpy as np
from functions import MOST_GROWTH, SIZES, made_up, write_cohort, write_series

import survtl as st
from survtl.models.base import Fit, SurvivalModel

SURVTL = Path(sys.executable).with_name("survtl")


def command_seconds(*command, repeats=3):
    """The least CPU time of a command, which is its wall time on an idle core."""
    spent = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        spent.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(spent)


def survtl_seconds(arguments, repeats=3):
    return command_seconds(SURVTL, *arguments.split(), repeats=repeats)


class NoWork(SurvivalModel):
    """A model whose own fit costs nothing."""

    def __init__(self, sources=()):
        self.sources = sources

    def _fit(self, target, sources):
        return Fit(np.full(len(target.names), 1e-3))


def cohort(patients, genes, seed=0):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(1, 200, patients), rng.random(patients) < 0.5
    return st.Cohort(rng.standard_normal((patients, genes)), time, event)


def row(work, measured, target, met):
    return {"work": work, "measured": measured, "target": target, "met": bool(met)}


def fixed_size():
    help_ = survtl_seconds("--help")
    yield row("`survtl --help`", f"{help_:.2f} s", "0.3 s", help_ <= 0.3)
    demo = survtl_seconds("demo --out demo --overwrite", repeats=2)
    yield row("`survtl demo`, after the first run", f"{demo:.1f} s", "30 s", demo <= 30)
    st.load_dataset("rchop").X[:1].rename_axis("sample").to_csv("patient.csv")
    pandas = command_seconds(sys.executable, "-c", "import pandas", repeats=5)
    predict = survtl_seconds("predict demo/model.json patient.csv", repeats=5)
    yield row(
        "`survtl predict` of one patient on 3,833 genes, against importing pandas",
        f"{predict:.2f} s, {predict / pandas:.2f}x",
        "2x",
        predict <= 2 * pandas,
    )
    first, again = (survtl_seconds("study simulation --quick --out study", 1) for _ in range(2))
    measured = f"{first:.1f} s; resumed when complete, {again:.1f} s"
    yield row("`survtl study simulation --quick`", measured, "faster when resumed", again < first)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served_as_gse1(cohort):
    """GEO imitated on this machine, with one series, and a cache that holds only its platform."""
    matrix = Path("geo/series/GSEnnn/GSE1/matrix")
    matrix.mkdir(parents=True)
    write_series(cohort, matrix)
    Path("cache").mkdir()
    shutil.move(matrix / "GPL1.txt", "cache")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory="geo")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        os.environ["SURVTL_GEO_URL"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["SURVTL_CACHE"] = str(Path("cache").resolve())
        yield
        server.shutdown()


SIZED = [
    "inspect target.csv",
    "fit target.csv --source a.csv --source b.csv --out results",
    "inspect results/model.json",
    "predict results/model.json new.csv --times 1,3,5",
    "recalibrate results/model.json new.csv --out local.json",
    "fetch GSE1",
]


def sized_seconds(patients, genes):
    for seed, name in enumerate(["target", "a", "b", "new"], 1):
        write_cohort(last := made_up(patients, genes, name, seed), f"{name}.csv")
    with served_as_gse1(last):
        return [survtl_seconds(command, repeats=1) for command in SIZED]


def growing():
    times = []
    for size, shape in SIZES.items():
        Path(size).mkdir()
        with chdir(size):
            times.append(sized_seconds(*shape))
    for command, usual, patients, genes in zip(SIZED, *times, strict=True):
        yield row(
            f"`survtl {command}`, cohorts of 100 × 2,000",
            f"{usual:.1f} s; 10x the patients {patients:.1f} s, 10x the genes {genes:.1f} s",
            f"growth within {MOST_GROWTH}x",
            max(patients, genes) <= MOST_GROWTH * usual,
        )


def shared_work():
    target = cohort(240, 7_399)
    seconds, _ = common.cpu_seconds(lambda: NoWork().fit(target.X, target.y), repeats=10)
    work = "Checks, ordering and curves around one fit of 240 × 7,399"
    yield row(work, f"{seconds * 1000:.0f} ms", "10 ms", seconds <= 0.01)

    target, *sources = (made_up(175 if k else 117, 6_600, str(k), k) for k in range(9))
    loo = partial(st.evaluate, NoWork(sources), target, "loo", 1, progress=False)
    seconds = common.cpu_seconds(loo, repeats=2)[0] / (len(target) + 10)
    work = "All work around one leave-one-out fit of 117 × 6,600, with 8 sources"
    yield row(work, f"{seconds * 1000:.0f} ms", "10 ms", seconds <= 0.01)

    target, sources = cohort(100, 20_000), [cohort(1_000, 20_000, k) for k in range(1, 11)]
    model = NoWork(sources)
    first, _ = common.cpu_seconds(lambda: model.fit(target.X, target.y), repeats=1)
    again, _ = common.cpu_seconds(lambda: model.fit(target.X, target.y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts kilobytes
    yield row(
        "Preparing 10,000 source patients × 20,000 genes; peak memory includes the cohorts",
        f"{first:.1f} s, then {again:.2f} s a fit; {peak:.1f} GB",
        "8 GB",
        peak <= 8,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows = [*fixed_size(), *growing(), *shared_work()]
    common.record("commands", rows)
