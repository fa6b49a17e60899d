"""Two workers against one, by the clock on the wall: run this on an idle machine.

    python benchmarks/workers.py

The first parallel call includes starting the workers; later calls in a process reuse them.
The three kinds of call take turns, and each keeps its best of three.
"""

import time

import common
from joblib.externals.loky import get_reusable_executor

import survtl as st


def timed(models, cohort, repeats, n_jobs):
    start = time.perf_counter()
    table = st.evaluate(models, cohort, repeats=repeats, n_jobs=n_jobs, progress=False).table
    return time.perf_counter() - start, table


def one_round(models, cohort, repeats):
    runs = [timed(models, cohort, repeats, n_jobs) for n_jobs in (1, 2, 2)]
    get_reusable_executor(reuse=True).shutdown()
    return [seconds for seconds, _ in runs], all(table.equals(runs[0][1]) for _, table in runs)


def compare(models, cohort, repeats):
    seconds, equal = zip(*(one_round(models, cohort, repeats) for _ in range(3)), strict=True)
    one, first, later = map(min, zip(*seconds, strict=True))
    fits = 5 * repeats * len(models)
    for call, two in (("first call", first), ("later call", later)):
        yield {
            "work": f"evaluate, {fits} fits at the paper's size, two workers, {call}",
            "measured": f"{one / two:.2f}x; numbers {'equal' if all(equal) else 'differ'}",
            "target": "1.6x; equal numbers",
            "met": one / two >= 1.6 and all(equal),
            "one_worker_seconds": round(one, 1),
            "two_workers_seconds": round(two, 1),
        }


if __name__ == "__main__":
    data = st.simulate_transfer()
    models = {
        "Transfer": st.Transfer(data.sources),
        "TransAFT": st.TransAFT(data.sources),
        "Cox": st.Cox(),
    }
    st.evaluate(models, data.target, cv=2, repeats=1, progress=False)  # compile and load
    rows = [row for repeats in (10, 60) for row in compare(models, data.target, repeats)]
    common.record("workers", rows)
