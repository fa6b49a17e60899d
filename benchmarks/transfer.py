"""`Transfer` against one stratified ridge `cv.glmnet` on the pooled data, and how it scales.

    python benchmarks/transfer.py [peer] [scaling] [memory]

Results are stored only when no part is named. Real collections come from $SURVTL_DATA. `Transfer`
is timed on new cohort objects, so its time includes checking the input, the search for duplicate
patients and all work on the sources; "refit" is a further fit, as in cross-validation. glmnet gets
standardised genes and 5 folds, half its default. $RSCRIPT may list several R installations,
separated like PATH: the fastest counts.
"""

import resource
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from common import RSCRIPTS, cpu_seconds, record, run_r

# isort: split
import numpy as np

import survtl as st
from survtl.studies.transfer import available, load_collection

GLMNET = """
t <- get_array("time"); x <- get_array("x", length(t))
y <- stratifySurv(Surv(t, get_array("event")), get_array("strata"))
ties <- if (packageVersion("glmnet") >= "5.0") list(cox.ties = "breslow")
options <- c(list(quote(x), quote(y), family = "cox", alpha = 0, nfolds = 5), ties)
set.seed(0)
put_array("seconds", cpu_seconds(function() do.call(cv.glmnet, options), 1))
"""


def fresh_fit(target, sources, **options):
    return st.Transfer([s.replace() for s in sources], **options).fit(target.X, target.y)


def glmnet_seconds(cohorts):
    x = np.vstack([(c.X - c.X.mean()) / c.X.std().replace(0, 1) for c in cohorts])
    time, event = (np.concatenate([getattr(c, a) for c in cohorts]) for a in ("time", "event"))
    ranks = np.unique(time, return_inverse=True)[1] + 1  # glmnet refuses a time of 0
    strata = np.repeat(range(len(cohorts)), [len(c) for c in cohorts])
    return min(
        run_r(GLMNET, rscript, x=x, time=ranks, event=event, strata=strata)["seconds"][0]
        for rscript in RSCRIPTS
    )


def against_glmnet(name, target, sources, **options):
    ours, model = cpu_seconds(lambda: fresh_fit(target, sources, **options))
    refit, _ = cpu_seconds(lambda: model.fit(target.X, target.y))
    theirs = glmnet_seconds([target, *sources])
    return {
        "work": f"Transfer, {name}",
        "measured": f"{theirs / ours:.1f}x as fast as ridge cv.glmnet",
        "target": "5x",
        "met": theirs >= 5 * ours,
        "survtl seconds": round(ours, 3),
        "refit seconds": round(refit, 3),
        "peer seconds": round(theirs, 3),
    }


def peer():
    for count in (8, 24):
        problem = st.simulate_transfer(count)
        name = f"the paper's size, K = {count}"
        yield against_glmnet(name, problem.target, problem.sources, model="aft")
    for collection in available():
        target, *sources = load_collection(collection)
        yield against_glmnet(collection, target, sources)


def simulated(patients, genes):
    problem = st.simulate_transfer(5, n_source=patients // 5, n_genes=genes)
    return problem.target, problem.sources


def cost(patients, genes):
    """CPU seconds and peak bytes of one fit."""
    target, sources = simulated(patients, genes)
    seconds, _ = cpu_seconds(lambda: fresh_fit(target, sources), enough=2)
    tracemalloc.start()
    fresh_fit(target, sources)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def scaling():
    base = cost(1000, 2000)
    for what, size in (("source patients", (10_000, 2000)), ("genes", (1000, 20_000))):
        seconds, memory = (large := cost(*size)) / base
        yield {
            "work": f"Transfer, ten times the {what} of 1,000 × 2,000",
            "measured": f"{seconds:.1f}x the time, {memory:.1f}x the memory",
            "target": "12x",
            "met": max(seconds, memory) <= 12,
            "survtl seconds": round(large[0], 3),
        }


def largest():
    target, sources = simulated(10_000, 20_000)
    seconds, _ = cpu_seconds(lambda: st.Transfer(sources).fit(target.X, target.y), 1)
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def memory():
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, peak = process.submit(largest).result()
    yield {
        "work": "Transfer, 10,000 source patients × 20,000 genes",
        "measured": f"{peak:.1f} GB for the whole process, data included",
        "target": "8 GB",
        "met": peak <= 8,
        "survtl seconds": round(seconds, 3),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, scaling, memory)}
    rows = []
    for name in sys.argv[1:] or parts:
        for row in parts[name]():
            print(*row.values(), sep=" | ", file=sys.stderr)
            rows.append(row)
    if not sys.argv[1:]:
        record("transfer", rows)
