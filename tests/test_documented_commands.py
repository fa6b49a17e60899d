"""The commands and code that the book prints without running them."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer
from fastcore.nbio import read_nb

import survtl as st
from survtl.cli import app, run

NBS = Path(__file__).parents[1] / "nbs"


def blocks(path, language):
    text = "\n".join(cell.source for cell in read_nb(path).cells if cell.cell_type == "markdown")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(path):
    lines = "".join(blocks(path, "sh")).replace("\\\n", "").splitlines()
    words = [shlex.split(line.removeprefix("uv run "), comments=True) for line in lines]
    return [line[1:] for line in words if line[:1] == ["survtl"]]


@pytest.fixture
def readme_files(tmp_path, monkeypatch):
    "The files that the README names, with a table in the place of the GEO series."
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURVTL_DATA", str(tmp_path))
    world = st.simulate_transfer(n_sources=2, n_target=80, n_genes=40, n_true=5)

    def genes(cohort, prefix):
        table = pd.DataFrame(cohort.X.to_numpy()).add_prefix("GENE")
        return table.rename(f"{prefix}{{}}".format).rename_axis("sample")

    for source, name in zip(world.sources, ["GSE20685.csv.gz", "other_cohort.csv"], strict=True):
        genes(source, name[0]).assign(time=source.time, event=source.event).to_csv(name)
    X = genes(world.target, "P")
    X.T.to_csv("expression.tsv", sep="\t")
    X[:3].T.to_csv("new_patients.tsv", sep="\t")
    outcome = {"os_months": 12 * world.target.time, "status": world.target.event.astype(int)}
    pd.DataFrame(outcome, X.index).to_excel("clinical.xlsx")


def test_the_readme_gives_one_model_from_the_shell_and_from_python(readme_files, capsys):
    _demo, fit, predict = commands(NBS / "index.ipynb")
    assert run([*fit, "--no-compare", "--repeats", "1"]) == 0
    capsys.readouterr()
    assert run(predict) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 3

    (code,) = blocks(NBS / "index.ipynb", "python")
    exec(code, {})
    assert "Verdict" in capsys.readouterr().out
    assert "Verdict" in Path("report.html").read_text("utf-8")
    assert st.load("model.json").coef_ == pytest.approx(st.load("results/model.json").coef_)


def test_every_printed_option_exists():
    known = typer.main.get_command(app).commands
    printed = [command for path in NBS.rglob("*.ipynb") for command in commands(path)]
    assert printed
    for name, *words in printed:
        options = {flag for p in known[name].params for flag in [*p.opts, *p.secondary_opts]}
        assert {word for word in words if word.startswith("--")} <= options, (name, words)
