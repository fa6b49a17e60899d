"""The commands, as a user types them."""

import io
import os
import shlex
import signal
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from made_up import cohort
from numpy.testing import assert_allclose

import survtl as st
from survtl import analysis, cli
from survtl.analysis import RESULTS

QUICK = "--cv 3 --repeats 1 --no-compare"
NEW = cohort(5, n=30)


def write(path, data, **names):
    table = pd.concat(
        [pd.DataFrame({"time": data.time, "event": data.event * 1}, data.X.index), data.X], axis=1
    )
    table.rename(columns=names).rename_axis("sample").to_csv(path)


def run(command):
    return cli.run(shlex.split(command))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with cohorts, and the results of one default run in `first`."""
    folder, target = tmp_path_factory.mktemp("project"), cohort(0)
    with chdir(folder):
        write("ours.csv", target.replace(X=target.X.rename(index={"patient-0-0": "=1+1"})))
        write("public.csv", cohort(1))
        write("new.csv", NEW)
        write("other.csv", NEW.replace(X=NEW.X.drop(columns="G7") * 2))
        assert run("fit ours.csv --source public.csv --cv 3 --repeats 1 --out first") == 0
    return folder


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def asked(monkeypatch):
    """Stops a fit where the evaluation would start, and gives the arguments that it had."""
    seen = {}

    def evaluate(models, target, **options):
        seen.update(options, models=models, target=target)
        raise KeyboardInterrupt

    monkeypatch.setattr(st, "evaluate", evaluate)
    return seen


def test_fit_writes_four_files_with_the_model_that_python_fits(here):
    assert sorted(contents(here / "first")) == sorted(RESULTS)
    model = st.Transfer([cohort(1)]).fit(cohort(0).X, cohort(0).y)
    assert_allclose(st.load("first/model.json").coef_, model.coef_, atol=1e-6)
    genes, scores = (pd.read_csv(f"first/{name}.csv", index_col=0) for name in ("genes", "scores"))
    assert set(genes.index[:2]) == {"G0", "G1"} and genes.occurrence.G0 == 1
    assert scores.index[0] == "'=1+1" and list(scores)[:4] == ["risk", "group", "time", "event"]
    assert {"risk: Trans-AFT", "risk: Cox (target only)"} < set(scores)
    assert st.concordance(scores, scores.risk) > 0.65


def test_predict_prints_the_saved_models_table(here, capsys):
    assert run("predict first/model.json new.csv --times 0.5,1") == 0
    printed = capsys.readouterr().out
    assert printed.startswith("sample,risk,group,median_time,survival_0.5,survival_0.5_low")
    expected = st.load("first/model.json").predict_table(NEW.X, [0.5, 1])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed), index_col=0), expected)


def test_times_past_follow_up_get_a_warning_and_a_folder_stands_for_its_model(here, capsys):
    assert run("predict first new.csv --times 1") == 0 and "Warning" not in capsys.readouterr().err
    assert run("predict first new.csv --times 60") == 0 and "follow-up" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--max-genes 3", "--method semi"])
def test_the_yardstick_is_the_same_model_without_sources(here, asked, option):
    assert run(f"fit ours.csv --source public.csv --no-compare {option}") == 130
    main, alone = asked["models"].values()
    assert alone.get_params() == main.get_params() | {"sources": []}


def test_an_external_cohort_without_a_covariate_is_told_so(here, capsys):
    data = cohort(0)
    write("aged.csv", data.replace(X=data.X.assign(age=np.arange(60))), time="os")
    assert run("fit aged.csv --time os --covariate age --validate new.csv") == 1
    assert "external cohort, which needs the covariates age" in capsys.readouterr().err


def test_an_external_cohort_in_another_unit(here, capsys, asked):
    write("days.csv", NEW.replace(time=NEW.time * 365.25))
    command = "fit ours.csv --unit years --validate days.csv --cv LOO"
    assert run(command) == 1 and "--validate-unit" in capsys.readouterr().err
    run(f"{command} --validate-unit days")
    assert_allclose(asked["validation"].time, NEW.time)


def test_another_platform_is_refused_then_rescaled_or_recalibrated(here, capsys):
    assert run("predict first/model.json other.csv --fill-missing") == 1
    printed = capsys.readouterr()
    assert not printed.out and "--rescale" in printed.err and "--no-check" in printed.err
    assert run("predict first/model.json other.csv --fill-missing --rescale") == 0
    rescaled = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert (
        run("recalibrate first/model.json other.csv --rescale --fill-missing --out local.json") == 0
    )
    assert_allclose(st.load("local.json").predict(NEW.X[:1] * 2), rescaled.risk[0])


def test_validation_on_another_platform_a_panel_and_tests_of_chance(here, capsys):
    command = "fit ours.csv --validate other.csv --max-genes 3 --permutations 2 --random-sets 2"
    assert run(f"{command} {QUICK} --out validated") == 0
    messages = capsys.readouterr().err
    assert "not measured in other): G7" in messages and "standardised within the cohort" in messages
    assert 0 < len(pd.read_csv("validated/genes.csv")) <= 3


def test_an_analysis_file_with_covariates_from_another_folder(tmp_path, capsys):
    data = cohort(0)
    data.X.T.to_csv(tmp_path / "genes.tsv", sep="\t")
    clinical = {
        "months": data.time * 12,
        "status": data.event + 1,
        "stage": np.tile(["I", "II"], 30),
    }
    pd.DataFrame(clinical, data.X.index.rename("id"))[::-1].to_csv(tmp_path / "clinic.csv")
    write(tmp_path / "public.csv", cohort(1), time="dfs", event="relapse")
    (tmp_path / "analysis.toml").write_text("""
        method = "transfer"
        out = "results"
        [target]
        path = "genes.tsv"
        clinical = "clinic.csv"
        time = "months"
        event = "status"
        event-value = 2
        unit = "months"
        covariates = ["stage"]
        endpoint = "death"
        [[source]]
        path = "public.csv"
        time = "dfs"
        event = "relapse"
        endpoint = "relapse"
    """)
    assert run(f"fit {tmp_path}/analysis.toml --method TransAFT {QUICK}") == 0
    assert "mix of endpoints" in capsys.readouterr().err
    model = st.load(tmp_path / "results/model.json")
    assert "TransAFT" in repr(model) and "years" in repr(model) and "stage=II" in model.coef_names_
    assert_allclose(pd.read_csv(tmp_path / "results/scores.csv").time.sum(), data.time.sum())
    command = f"predict {tmp_path}/results/model.json {tmp_path}/genes.tsv"
    assert run(command) == 1 and "stage" in capsys.readouterr().err
    assert run(f"{command} --clinical {tmp_path}/clinic.csv") == 0
    expected = model.predict(data.X.assign(stage=clinical["stage"]))
    risk = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0).risk
    assert_allclose(risk[data.X.index], expected)


def test_sources_are_read_the_targets_way_or_the_default_way(here, asked):
    write("named.csv", cohort(0), time="os", event="dead")
    write("alike.csv", cohort(2), time="os", event="dead")
    assert run("fit named.csv --time os --event dead --source alike.csv --source public.csv") == 130
    assert [s.event.sum() for s in asked["models"]["Transfer"].sources] == [
        cohort(k).event.sum() for k in (2, 1)
    ]


@pytest.mark.parametrize("method", analysis.METHODS)
def test_the_method_asked_for_comes_first(here, asked, method):
    assert run(f"fit ours.csv --source public.csv --method {method} --seed 3 --jobs 2") == 130
    name, model = next(iter(asked["models"].items()))
    assert name == analysis.METHODS[method].label
    assert model.random_state == asked["random_state"] == 3 and asked["n_jobs"] == 2


@pytest.mark.parametrize(
    "command, message",
    [
        ("fit absent.csv", "absent.csv"),
        ("fit absent.toml", "absent.toml"),
        ("fit ours.csv --time os", "os"),
        ("fit ours.csv --method magic", "Choose from transfer"),
        ("fit ours.csv --method trans-aft", "needs at least one source"),
        ("fit ours.csv --method cox --max-genes 5", "--max-genes works with"),
        ("fit ours.csv --max-genes 0", "--max-genes:"),
        ("fit ours.csv --max-genes few", "--max-genes"),
        ("fit ours.csv --cv many", "--cv: give a number of folds"),
        ("fit ours.csv --cv 1", "cv"),
        ("fit ours.csv --jobs 0", "--jobs must be"),
        ("fit ours.csv --repeats 99999999999", "--repeats"),
        ("fit ours.csv --event-value 0 --source public.csv", "unclear whether --event-value"),
        ("fit ours.csv --out first", "--overwrite"),
        ("fit ours.csv --out ours.csv", "Cannot write"),
        ("fit ours.csv --validate ours.csv", "patient"),
        ("predict new.csv first/model.json", "not a survtl model"),
        ("predict first/model.json absent.csv", "absent.csv"),
        ("predict first/model.json new.csv --times soon", "--times"),
        ("predict first/model.json new.csv --times -1", "0 or more"),
        ("predict first/model.json new.csv --level 95", "--level"),
        ("recalibrate first/model.json new.csv --out first/model.json", "already exists"),
        ("inspect absent.csv", "absent.csv"),
        ("fetch breast", "breast"),
        ("study unknown", "unknown"),
        ("train", "No such command"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(here, capsys, command, message):
    before = set(here.iterdir()), contents(here / "first")
    assert run(command) in (1, 2)
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    assert (set(here.iterdir()), contents(here / "first")) == before


@pytest.mark.parametrize(
    "text, message",
    [
        ("target = ours.csv", "not valid TOML"),
        ('method = "cox"', "target: Field required"),
        ('[target]\npath = "ours.csv"\nmethod = "cox"', "target.method: there is no such key"),
        ('target = "ours.csv"\nsource = "a"\nsources = ["b"]', "two ways"),
        ('target = "data\\new.csv"', "backslashes in single quotes"),
        pytest.param("target = " + "[" * 5000, "analysis.toml", id="nested without end"),
    ],
)
def test_mistakes_in_an_analysis_file(tmp_path, capsys, text, message):
    (tmp_path / "analysis.toml").write_text(text, encoding="utf-8-sig")
    assert run(f"fit {tmp_path}/analysis.toml") == 1 and message in capsys.readouterr().err


def test_a_full_disk_leaves_earlier_results_whole(here, capsys):
    resource, before = pytest.importorskip("resource"), contents(here / "first")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    command = f"fit ours.csv {QUICK} --out first --overwrite"
    real = analysis.write_files

    def cramped(files):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            real(files)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(analysis, "write_files", cramped)
        assert run(command) == 1
    assert "Nothing was changed" in capsys.readouterr().err and contents(here / "first") == before


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_a_terminated_run_leaves_earlier_results_whole(here):
    before = contents(here / "first")
    command = "fit ours.csv --repeats 200 --out first --overwrite".split()
    start = [sys.executable, "-c", "from survtl.cli import main; main()", *command]
    with subprocess.Popen(start, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130 and contents(here / "first") == before


def test_each_demo_gets_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURVTL_DATA", str(tmp_path))
    write("rchop.csv.gz", cohort(0))
    write("chop.csv.gz", cohort(1))
    (tmp_path / "survtl-demo").mkdir()
    (tmp_path / "survtl-demo/model.json").write_text("earlier")
    assert run("demo") == 0
    assert contents(tmp_path / "survtl-demo") == {"model.json": b"earlier"}
    assert sorted(contents(tmp_path / "survtl-demo-2")) == sorted(RESULTS)


def test_inspect_shows_cohorts_and_models(here, capsys):
    assert run("inspect ours.csv --time os") == 0 and "--time" in capsys.readouterr().out
    assert run("inspect ours.csv") == run("inspect first/model.json") == run("inspect first") == 0
    printed = capsys.readouterr().out
    assert "log values" in printed and "Transfer" in printed


@pytest.mark.parametrize(
    "command, unwanted",
    [
        ("--help", "numpy pandas"),
        ("predict first/model.json new.csv", "sklearn scipy numba matplotlib"),
    ],
)
def test_quick_commands_import_no_slow_library(here, command, unwanted):
    code = "import sys, survtl.cli; assert not survtl.cli.run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, *command.split()], capture_output=True, text=True, check=True
    )
    assert not set(done.stdout.splitlines()[-1].split()) & set(unwanted.split())
