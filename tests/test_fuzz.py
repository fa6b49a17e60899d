"""Whatever damage a file has suffered, its reader keeps the rest right or raises `InputError`."""

import gzip
import io
import os
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from made_up_geo import annotation, family, series_matrix

from survtl import Cohort, InputError, load_geo, read_cohort
from survtl.data.genes import read_hgnc
from survtl.data.inspection import inspect_data
from survtl.data.tables import read_expression

ROUNDS = int(os.environ.get("SURVTL_FUZZ_ROUNDS", 12))  # raise it for a longer search
PIECES = [
    *(bytes([byte]) for byte in b',;\t\n\r"# -.:=!^e0\0\xff'),
    *(word.encode() for word in "NA inf 1e999 1,234 007 time gene Total 2-Sep µ ²".split()),
]

rng = np.random.default_rng(0)
IDS = pd.Index([f"GSM{k}" for k in range(12)], name="sample")
X = pd.DataFrame(rng.normal(7, 2, (12, 3)).round(3), IDS, ["ESR1", "TP53", "MKI67"])
CLINICAL = pd.DataFrame(
    {"time": rng.uniform(1, 9, 12).round(1), "event": ["Dead", "Alive"] * 6, "age": range(50, 62)},
    IDS,
)
TABLE = CLINICAL.join(X)
PROBES = X.T.set_axis(["1_at", "2_at", "3_at"])
SYMBOLS = dict(zip(PROBES.index, X, strict=True))
FIELDS = [[f"time: {time} y", f"event: {event}"] for time, event, _ in CLINICAL.to_numpy()]
GOOD = {
    "matrix": series_matrix("GSE1", FIELDS, PROBES),
    "GPL1.annot": annotation(SYMBOLS),
}
HGNC = "hgnc_id\tsymbol\tstatus\tprev_symbol\nHGNC:1\tSEPTIN2\tApproved\tSEPT2|NEDD5\n"


def mutated(data, draw):
    """`data` with bytes or whole lines replaced, lost, repeated or cut off."""
    for _ in range(draw.randint(1, 3)):
        parts = data.splitlines(True) if draw.random() < 0.3 else [bytes([byte]) for byte in data]
        at = int(len(parts) * draw.random() ** 2)  # most often near the header
        end = at + draw.choice([0, 1, 1, 2, 5, 5, 20, len(parts)])
        parts[at:end] = draw.choice([[], parts[at:end] * 2, *[[draw.choice(PIECES)]] * 3])
        data = b"".join(parts)
    return data


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def mutated_sheet(data, draw):
    """A sound archive around a damaged sheet."""

    def write(buffer):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
            for name in old.namelist():
                part = old.read(name)
                new.writestr(name, mutated(part, draw) if name.endswith("sheet1.xml") else part)

    return saved(write)


def with_age(*paths):
    return read_cohort(*paths, covariates="age")


def with_matrix(path):
    return load_geo(path.with_name("matrix"), annotation=path)


READERS = {  # a sound file, its reader, and how to damage it
    "one table": (TABLE.to_csv(), with_age, mutated),
    "turned": (TABLE.T.to_csv(sep="\t"), with_age, mutated),
    "decimal commas": (TABLE.to_csv(sep=";", decimal=",", quoting=1), with_age, mutated),
    "expression": (X.T.to_csv(index_label=False), lambda path: with_age(path, CLINICAL), mutated),
    "clinical": (CLINICAL.to_csv(), lambda path: with_age(X, path), mutated),
    "new patients": (X[:2].T.to_csv(), read_expression, mutated),
    "inspection": (TABLE.to_csv(), inspect_data, mutated),
    "gzip": (gzip.compress(TABLE.to_csv().encode(), mtime=0), with_age, mutated),
    "parquet": (saved(TABLE.to_parquet), with_age, mutated),
    "workbook": (saved(TABLE.to_excel), with_age, mutated),
    "sheet": (saved(TABLE.to_excel), with_age, mutated_sheet),
    "series matrix": (GOOD["matrix"], load_geo, mutated),
    "soft": (family("GSE1", FIELDS, PROBES, SYMBOLS, ["GPL1"] * 12), load_geo, mutated),
    "platform": (GOOD["GPL1.annot"], with_matrix, mutated),
    "probe table": (pd.Series(SYMBOLS, name="symbol").to_csv(), with_matrix, mutated),
    "hgnc": (HGNC, read_hgnc, mutated),
}


def wrong_cells(result):
    """How many values differ from the truth. Damage may reach a row or a column, never the rest."""
    if isinstance(result, Cohort):
        result = result.X.assign(time=result.time, event=result.event)
    if not isinstance(result, pd.DataFrame):
        return 0
    found, truth = result.align(TABLE.assign(event=TABLE["event"] == "Dead"), "inner")
    return (found.notna() & (found != truth)).drop(columns="age", errors="ignore").sum().sum()


@pytest.mark.parametrize("kind", READERS)
def test_damage_gives_a_result_or_an_input_error(kind, tmp_path, monkeypatch):
    def offline(url, *arguments, **options):
        raise InputError(f"There is no {url}.")

    monkeypatch.setattr("survtl.data.geo_archive.download", offline)
    for name, text in GOOD.items():
        (tmp_path / name).write_text(text, "utf-8")
    sound, read, damage = READERS[kind]
    sound, path = sound.encode() if isinstance(sound, str) else sound, tmp_path / "data"
    path.write_bytes(sound)
    assert wrong_cells(read(path)) == 0
    for seed in range(ROUNDS):
        path.write_bytes(damage(sound, random.Random(f"{kind} {seed}")))
        try:
            result = read(path)
        except InputError as error:
            assert len(str(error)) < 2000
        else:
            assert wrong_cells(result) <= len(IDS), seed
