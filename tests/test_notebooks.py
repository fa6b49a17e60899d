"""Run every notebook: its examples are tests."""

import os
import re
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import pytest
from execnb.shell import CaptureShell
from fastcore.nbio import read_nb

NBS = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted(p for p in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts)
# These pages quote stored results or constants, so their text must be what a run gives now.
QUOTING = {"index.ipynb", "limits.ipynb", "benchmarks.ipynb"}
each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda p: p.relative_to(NBS).as_posix()
)


def computed_text(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join("".join(output.get("data", {}).get("text/markdown", "")) for output in outputs)


@each_notebook
def test_notebook_runs(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    notebook = read_nb(path)
    with mock.patch.dict(os.environ, SURVTL_QUICK="1"):
        CaptureShell().run_all(
            notebook, exc_stop=True, preproc=lambda cell: "#| eval: false" in cell.source
        )
    plt.close("all")
    if path.name in QUOTING:
        stored = computed_text(read_nb(path))
        assert stored and stored == computed_text(notebook), "Stale: run tools/build-readme."


@each_notebook
def test_notebook_is_whole_in_the_book(path):
    title = read_nb(path).cells[0].source.strip()
    assert re.fullmatch(r"# .+\n+> .+", title), "nbdev drops any other text in the first cell."
    assert f" {path.relative_to(NBS).as_posix()}\n" in (NBS / "sidebar.yml").read_text()
