"""Reading speed and memory, beside a bare `pandas.read_csv` of the same file.

Every figure comes from a fresh process, after its imports. Memory is the rise of that process's
peak resident size, over the size of the cohort's matrix.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
import pandas as pd

MEASURE = """
import json, re, time
import pandas as pd
from survtl import load_geo, read_cohort

def resident(label):
    return int(re.search(label + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024

before, start = resident("VmRSS"), time.process_time()
result = {call}
seconds, rise = time.process_time() - start, resident("VmHWM") - before
print(json.dumps([seconds, rise / (getattr(result, "X", result).size * 8)]))
"""


def run(call, folder, cache):
    environment = os.environ | {"SURVTL_CACHE": cache, "SURVTL_DATA": ""}
    command = [sys.executable, "-c", MEASURE.format(call=call)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def measure(calls, folder):
    """The least CPU seconds and memory of each of `calls`, which take turns in three caches."""
    runs = [[run(call, folder, cache) for call in calls] for cache in "abc"]
    return np.min(runs, axis=0).tolist()


def write_rows(file, labels, values, separator):
    for label, row in zip(labels, values, strict=True):
        file.write(separator.join([label, *map(str, row.tolist())]) + "\n")


def write_tables(folder, rng, genes=20_000, patients=1_000):
    names, ids = [f"G{k}" for k in range(genes)], [f"P{k}" for k in range(patients)]
    values = rng.normal(8, 2, (genes, patients)).round(4)
    outcome = {"time": rng.exponential(5, patients).round(2), "event": np.arange(patients) % 2}
    outcome = pd.DataFrame(outcome, pd.Index(ids, name="sample"))
    outcome.to_csv(folder / "clinical.csv")
    for name, cells in (("tall.tsv", values), ("counts.tsv", (2**values).astype(int))):
        with open(folder / name, "w") as file:
            file.write("\t".join(["gene", *ids]) + "\n")
            write_rows(file, names, cells, "\t")
    with open(folder / "wide.csv", "w") as file:
        file.write(",".join(["sample", "time", "event", *names]) + "\n")
        write_rows(file, ids, np.hstack([outcome, values.T]), ",")


def write_series(folder, rng, probes=55_000, samples=300):
    ids = [f"GSM{k}" for k in range(1, samples + 1)]
    header = [
        ["!Series_geo_accession", "GSE20685"],
        ["!Sample_geo_accession", *ids],
        ["!Sample_platform_id", *["GPL570"] * samples],
        ["!Sample_characteristics_ch1", *(f"event_death: {k % 2}" for k in range(samples))],
        ["!Sample_characteristics_ch1", *["follow_up_duration (years): 5"] * samples],
        ["!series_matrix_table_begin"],
        ["ID_REF", *ids],
    ]
    with gzip.open(folder / "series.txt.gz", "wt", compresslevel=3) as file:
        file.writelines("\t".join(line) + "\n" for line in header)
        values = rng.normal(8, 2, (probes, samples)).round(6)
        write_rows(file, (f'"{k}_at"' for k in range(probes)), values, "\t")
        file.write("!series_matrix_table_end\n")
    symbols = (f"{k}_at\tG{rng.integers(25_000)}\n" for k in range(probes))
    table = f"!platform_table_begin\nID\tGene symbol\n{''.join(symbols)}!platform_table_end\n"
    (folder / "GPL570.annot").write_text(f"^Annotation\n{table}")


def compare(work, ours, theirs, folder):
    (seconds, memory), (peer, _) = measure([ours, theirs], folder)
    return seconds, [
        {
            "work": work,
            "measured": f"{seconds / peer:.2f}× the time of read_csv",
            "target": "at most 1.5×",
            "met": seconds <= 1.5 * peer,
            "seconds": round(seconds, 2),
            "peer_seconds": round(peer, 2),
        },
        {
            "work": f"{work}, memory",
            "measured": f"{memory:.1f}× the result",
            "target": "at most 3×",
            "met": memory <= 3,
        },
    ]


def main():
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder, rng)
        write_series(folder, rng)
        for layout, file, clinical, separator in (
            ("genes in rows", "tall.tsv", "clinical.csv", "\t"),
            ("counts, genes in rows", "counts.tsv", "clinical.csv", "\t"),
            ("genes in columns", "wide.csv", None, ","),
        ):
            ours = f"read_cohort({file!r}, {clinical!r})"
            theirs = f"pd.read_csv({file!r}, sep={separator!r})"
            rows += compare(f"20,000 × 1,000 table, {layout}", ours, theirs, folder)[1]
        ours = "load_geo('series.txt.gz')"
        theirs = "pd.read_csv('series.txt.gz', sep='\\t', comment='!')"
        first, series = compare("55,000 × 300 series matrix", ours, theirs, folder)
        again = measure([ours], folder)[0][0]
    reload = {
        "work": "The same series, from the cache",
        "measured": f"{first / again:.0f}× as fast as the first load",
        "target": "at least 10×",
        "met": first >= 10 * again,
        "seconds": round(again, 2),
    }
    common.record("reading", [*rows, *series, reload])


if __name__ == "__main__":
    main()
