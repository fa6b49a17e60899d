"""Every public function and model method: first call, later calls, and growth with the data.

Each size runs in a process of its own, with the libraries imported and the solver loaded
beforehand (`startup.py` and `commands.py` time those). So a first call pays for the work that
later calls share, such as preparing the sources, and for any import of its own.
"""

import dataclasses
import gzip
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import common
import numpy as np
import pandas as pd

import survtl as st

SIZES = {"usual": (100, 2_000), "patients": (1_000, 2_000), "genes": (100, 20_000)}
MOST_GROWTH = 15  # for ten times the data: n log n, and the processor's caches running out
NOTICEABLE = 0.25  # seconds; the growth of anything quicker costs nobody anything
UNTIMED = {
    *("InputError", "Note", "PathWarning", "Study", "Evaluation"),  # types that do no work
    *("fetch_geo", "load_dataset", "run_study"),  # commands.py: fetch, demo and study
}


def made_up(patients, genes, name, seed):
    """Correlated log2 values, a sparse signal, and 60% censoring."""
    rng, shared = np.random.default_rng(seed), np.random.default_rng(0)
    z = rng.normal(size=(patients, 5)) @ shared.normal(0, 0.3, (5, genes))
    z += rng.normal(size=z.shape)
    death = rng.exponential(8 * np.exp(-0.3 * z[:, :10].sum(axis=1)))
    end = rng.uniform(0, 10, patients)
    ids = pd.Index([f"GSM{seed}{k:05}" for k in range(patients)], name="sample")
    X = pd.DataFrame((8 + z).round(3), ids).add_prefix("GENE")
    return st.Cohort(X, np.minimum(death, end).round(2), death <= end, name=name)


def write_cohort(cohort, path):
    cohort.X.assign(time=cohort.time, event=cohort.event * 1).to_csv(path)


def write_series(cohort, folder):
    """The cohort as a GEO series matrix, with a platform file that names its probes."""
    probes = [f"{k}_at" for k in range(len(cohort.genes))]
    fields = [
        ("geo_accession", cohort.X.index),
        ("platform_id", ["GPL1"] * len(cohort)),
        ("characteristics_ch1", [f"os_years: {time}" for time in cohort.time]),
        ("characteristics_ch1", [f"death: {event:d}" for event in cohort.event.tolist()]),
    ]
    head = "".join("\t".join([f"!Sample_{key}", *values]) + "\n" for key, values in fields)
    table = cohort.X.T.set_axis(probes).to_csv(sep="\t", index_label="ID_REF")
    text = f"!Series_geo_accession\tGSE1\n{head}!series_matrix_table_begin\n{table}"
    with gzip.open(folder / "GSE1_series_matrix.txt.gz", "wt", compresslevel=1) as file:
        file.write(text + "!series_matrix_table_end\n")
    platform = pd.DataFrame({"ID": probes, "Gene Symbol": cohort.genes})
    platform.to_csv(folder / "GPL1.txt", sep="\t", index=False)


def data_calls(target, sources):
    X, (patients, genes) = target.X, target.X.shape
    write_cohort(target, "target.csv")
    write_series(target, Path())
    ensembl = [f"ENSG{k:011}" for k in range(genes)]
    names = pd.DataFrame({"symbol": X.columns, "ensembl_gene_id": ensembl})
    names.assign(entrez_id=range(genes), prev_symbol="").to_csv("hgnc.tsv", sep="\t", index=False)
    by_id = target.replace(X=X.set_axis(ensembl, axis=1))
    series = "GSE1_series_matrix.txt.gz", "os_years", "death", "years", "GPL1.txt"
    return {
        "Cohort": lambda: st.Cohort(X, target.time, target.event),
        "make_outcome": lambda: st.make_outcome(target.time, target.event),
        "read_cohort": lambda: st.read_cohort("target.csv"),
        "read_expression": lambda: st.read_expression("target.csv"),
        "load_cohort": lambda: st.load_cohort("target.csv"),
        "load_geo": lambda: st.load_geo(*series),
        "inspect_data": lambda: st.inspect_data("target.csv"),
        "to_symbols": lambda: st.to_symbols(by_id, "hgnc.tsv"),
        "match_genes": lambda: st.match_genes([by_id, *sources], "hgnc.tsv"),
        "find_duplicates": lambda: st.find_duplicates([target, *sources]),
        "drop_duplicates": lambda: st.drop_duplicates(sources, target),
        "simulate_transfer": lambda: st.simulate_transfer(
            2, n_target=patients, n_source=patients, n_genes=genes
        ),
        "simulate_gompertz": lambda: st.simulate_gompertz(patients, n_genes=genes),
    }


def model_calls(target, sources):
    X, y = target.X, target.y
    models = {
        "Cox": st.Cox(),
        "AFT": st.AFT(),
        "LassoAFT": st.LassoAFT(screen_top=500),
        "PooledAFT": st.PooledAFT(sources, screen_top=500),
        "TransAFT": st.TransAFT(sources, screen_top=500),
        "SemiSupervised": st.SemiSupervised(),
        "Transfer(max_genes=25)": st.Transfer(sources, max_genes=25),
        "Transfer(model='aft')": st.Transfer(sources, model="aft"),
        "Transfer": st.Transfer(sources),
    }
    model = models["Transfer"]  # every model predicts through the same code
    return {f"{name}.fit": lambda m=m: m.fit(X, y) for name, m in models.items()} | {
        "fit_path": lambda: st.fit_path(X, y),
        "model.predict": lambda: model.predict(X),
        "model.predict, one patient": lambda: model.predict(X[:1]),
        "model.predict_time": lambda: model.predict_time(X),
        "model.predict_survival": lambda: model.predict_survival(X, [1, 3, 5]),
        "model.predict_table": lambda: model.predict_table(X, [1, 3, 5]),
        "model.score": lambda: model.score(X, y),
        "model.recalibrate": lambda: model.recalibrate(X, y),
        "model.coefficients": model.coefficients,
        "model.summary": model.summary,
        "model.describe": lambda: model.describe(unit="years"),
        "model.save": lambda: model.save("model.json"),
        "load": lambda: st.load("model.json"),
    }


def metric_calls(target):
    y, time, event, risk = target.y, target.time, target.event, target.X["GENE0"].to_numpy() - 8
    times = st.time_grid(y)
    survival = np.exp(-np.outer(np.exp(0.3 * risk), times / 8))
    return {
        "kaplan_meier": lambda: st.kaplan_meier(time, event),
        "stute_weights": lambda: st.stute_weights(time, event),
        "impute_times": lambda: st.impute_times(time, event),
        "time_grid": lambda: st.time_grid(y),
        "concordance": lambda: st.concordance(y, risk),
        "uno_concordance": lambda: st.uno_concordance(y, risk),
        "dynamic_auc": lambda: st.dynamic_auc(y, risk, times),
        "brier_score": lambda: st.brier_score(y, survival, times),
        "integrated_brier": lambda: st.integrated_brier(y, survival, times),
        "calibration": lambda: st.calibration(y, survival[:, 25], times[25]),
    }


def drawn(plot, *arguments):
    from matplotlib.figure import Figure

    figure = Figure()
    plot(*arguments, ax=figure.subplots())
    figure.draw_without_rendering()


def evaluation_calls(target, sources):
    """The loops run the cheapest model, in two folds: the fits are timed above."""
    lasso = st.LassoAFT(screen_top=500)
    quick = {"cv": 2, "repeats": 1, "progress": False}
    result = st.evaluate({"Transfer": st.Transfer(sources), "lasso": lasso}, target, **quick)
    path = st.Cox("lasso").fit(target.X.iloc[:, :200], target.y)
    result.fitted()
    analysis = 'target = "target.csv"\nmethod = "lasso-aft"\ncv = 2\nrepeats = 1\ncompare = false'
    Path("analysis.toml").write_text(analysis)
    of_result = "risk_groups comparison auc calibration source_weights occurrence".split()
    plots = {"kaplan_meier": target.y, "path": path, "tuning": path}
    return {
        "evaluate": lambda: st.evaluate(lasso, target, **quick),
        "Evaluation.table": lambda: dataclasses.replace(result).table,
        "Evaluation.differences": lambda: dataclasses.replace(result).differences,
        "Evaluation.occurrence": lambda: dataclasses.replace(result).occurrence,
        "hazard_ratio": lambda: st.hazard_ratio(result),
        "check_assumptions": lambda: st.check_assumptions(result),
        "paper_evaluation": lambda: st.paper_evaluation(result),
        "permutation_test": lambda: st.permutation_test(result, "lasso", 2, progress=False),
        "random_gene_sets": lambda: st.random_gene_sets(
            result, "lasso", 2, size=25, progress=False
        ),
        "verdict": lambda: st.verdict(result),
        **{
            f"plot_{name}": partial(drawn, getattr(st, f"plot_{name}"), given)
            for name, given in (dict.fromkeys(of_result, result) | plots).items()
        },
        "report": lambda: st.report(result),
        "read_analysis": lambda: st.read_analysis("analysis.toml"),
        "run_analysis": lambda: st.run_analysis("analysis.toml", overwrite=True),
    }


def measure(patients, genes):
    """For each call, its first time and the best later one. A slow call is made only once."""
    for name in dir(st):
        getattr(st, name)
    small = made_up(40, 20, "small", 9)
    st.Cox().fit(small)
    target, *sources = (made_up(patients, genes, f"cohort {k}", k) for k in range(1, 4))
    for make in (data_calls, model_calls, metric_calls, evaluation_calls):
        # Fresh sources, so that no group finds its work done by another.
        given = [target] if make is metric_calls else [target, [s.replace() for s in sources]]
        for name, call in make(*given).items():
            first = common.cpu_seconds(call, repeats=1)[0]
            later = common.cpu_seconds(call, 3, enough=0.2)[0] if first < 2 else first
            yield name, (first, later)


def shown(seconds):
    return f"{seconds:.2g} s" if seconds >= 0.995 else f"{float(f'{1000 * seconds:.2g}'):g} ms"


def rows(times):
    timed = {re.match(r"\w+", name)[0] for name in times["usual"]}
    if missing := set(dir(st)) - timed - UNTIMED:
        raise SystemExit(f"Add a call of {', '.join(sorted(missing))}.")
    for name, (_, later) in times["usual"].items():
        larger = {size: times[size][name] for size in ("patients", "genes")}
        met = all(big[1] < NOTICEABLE or big[1] / later <= MOST_GROWTH for big in larger.values())
        yield {
            "work": f"`{name}`",
            "measured": f"{shown(later)}; 10x the patients {shown(larger['patients'][1])}, "
            f"10x the genes {shown(larger['genes'][1])}",
            "target": f"growth within {MOST_GROWTH}x, or under {NOTICEABLE} s",
            "met": met,
        } | {
            f"{size}_{call}_seconds": f"{seconds:.3g}"
            for size in SIZES
            for call, seconds in zip(("first", "later"), times[size][name], strict=True)
        }


if __name__ == "__main__":
    if len(sys.argv) > 1:
        logging.disable()
        warnings.simplefilter("ignore")
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["SURVTL_CACHE"] = folder
            print(json.dumps(dict(measure(*SIZES[sys.argv[1]]))))
    else:
        runs = {size: subprocess.check_output([sys.executable, __file__, size]) for size in SIZES}
        common.record("functions", rows({size: json.loads(text) for size, text in runs.items()}))
