"""Processes and a real Dask cluster on loopback give the serial numbers, and survive deaths."""

import os
import signal
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import survtl as st
from survtl.evaluation import parallel
from survtl.evaluation.parallel import Workers
from survtl.evaluation.studies import Study, run_study


def cluster_of(n_workers, **options):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
        **options,
    )


@pytest.fixture(scope="module")
def cluster():
    with cluster_of(2, scheduler_kwargs={"allowed_failures": 1}) as started:
        yield started


def test_serial_parallel_and_dask_agree_exactly(cluster):
    data = st.simulate_transfer(n_sources=2, n_target=60, n_source=60, n_genes=40)
    models = {"transfer": st.Transfer(data.sources), "paper": st.TransAFT(data.sources)}
    run = partial(st.evaluate, models, data.target, cv=3, repeats=2)
    serial = run()
    for other in (run(n_jobs=2), run(scheduler=cluster.scheduler_address)):
        for table in ("table", "scores", "occurrence"):
            assert_frame_equal(getattr(serial, table), getattr(other, table), check_exact=True)


def test_each_worker_receives_and_unpacks_the_shared_data_once(cluster):
    sources, seen = np.random.default_rng(0).random(250_000), []

    def job(task):
        seen.append(task)
        return os.getpid(), len(seen), sources[task]

    with Client(cluster, set_as_default=False) as client:
        for workers in (Workers(2), Workers(scheduler=client)):
            found = pd.DataFrame(workers.map(job, range(40), ""), columns=["pid", "count", "value"])
            assert (found.groupby("pid")["count"].max() == found.groupby("pid").size()).all()
            assert (found["value"] == sources[:40]).all()
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        assert all(sum(t["total"] > 1.9e6 for t in log) <= 1 for log in logs.values())


def test_joblibs_dask_backend_sends_the_work_to_its_cluster(cluster):
    with Client(cluster) as client, joblib.parallel_config("dask"):
        found = Workers(None).map(lambda _: os.getpid(), range(6), "")
        assert set(found) <= set(client.run(os.getpid).values())


def test_a_killed_dask_worker_costs_nothing(cluster, tmp_path):
    def job(task):
        if task == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return -task

    assert Workers(scheduler=cluster.scheduler_address).map(job, range(8), "") == [
        *range(0, -8, -1)
    ]
    assert (tmp_path / "died").exists()


def test_workers_that_keep_dying_give_a_clear_error(cluster):
    for workers in (Workers(2), Workers(scheduler=cluster.scheduler_address)):
        with pytest.raises(st.InputError, match="short of memory"):
            workers.map(os._exit, [1], "")


@pytest.mark.filterwarnings("error")
def test_an_interruption_stops_the_workers_without_a_word():
    results = Workers(2).each(time.sleep, [0, 60, 60], "")
    next(results)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert Workers(2).map(signal.getsignal, [signal.SIGINT], "") == [signal.SIG_IGN]


def test_a_cluster_without_workers_gives_a_clear_error(monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE", 0.2)
    with cluster_of(0) as empty, pytest.raises(st.InputError, match="no worker"):
        Workers(scheduler=empty.scheduler_address).map(abs, [1], "")


def test_a_study_resumes_and_never_mixes_in_stale_results(tmp_path, monkeypatch):
    computed, stop_at = [], [2]

    def run(seed, quick):
        if seed in stop_at:
            raise KeyboardInterrupt
        computed.append(seed)
        return [{"seed": np.int64(seed), "value": np.float64(seed) / 3, "gap": np.nan}]

    def tasks(repeats, quick):
        return [{"seed": seed, "quick": quick} for seed in range(repeats)]

    (data := tmp_path / "data").mkdir()
    monkeypatch.setenv("SURVTL_DATA", str(data))
    study = partial(run_study, Study(tasks, run, 4, pd.DataFrame.describe), folder=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        study()
    stop_at.clear()
    table = study()
    assert computed == [0, 1, 2, 3] and table["value"].tolist() == [0, 1 / 3, 2 / 3, 1]
    next(tmp_path.glob("study/*.json")).write_text('[{"seed"')
    assert_frame_equal(study(), table)
    assert len(computed) == 5
    study(quick=True)
    (data / "new.csv.gz").touch()
    study()
    assert len(computed) == 13
