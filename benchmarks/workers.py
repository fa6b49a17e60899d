"""Two workers against one, by the clock on the wall: run this on an idle machine.

    python benchmarks/workers.py

The first parallel call includes starting the workers; later calls in a process reuse them.
One worker gets the best of three runs, so that a slow spell cannot flatter two.
"""

import time
from operator import itemgetter

import common
from joblib.externals.loky import get_reusable_executor

import survtl as st


def timed(models, cohort, repeats, n_jobs):
    start = time.perf_counter()
    table = st.evaluate(models, cohort, repeats=repeats, n_jobs=n_jobs, progress=False).table
    return time.perf_counter() - start, table


def compare(models, cohort, repeats):
    one, expected = min((timed(models, cohort, repeats, 1) for _ in range(3)), key=itemgetter(0))
    for call in ("first call", "later call"):
        two, table = timed(models, cohort, repeats, 2)
        same, fits = table.equals(expected), 5 * repeats * len(models)
        yield {
            "work": f"evaluate, {fits} fits at the paper's size, two workers, {call}",
            "measured": f"{one / two:.2f}x; numbers {'equal' if same else 'differ'}",
            "target": "1.6x; equal numbers",
            "met": bool(one / two >= 1.6 and same),
            "one_worker_seconds": round(one, 1),
            "two_workers_seconds": round(two, 1),
        }
    get_reusable_executor(reuse=True).shutdown()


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
