"""Spreadsheets as a clinic sends them give the right outcome, or an error that says what to do."""

from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from survtl import InputError, read_cohort
from survtl.data.inspection import inspect_data

IDS = [f"GB-{k:02}" for k in range(12)]
TIME, DIED = np.arange(12) * 3.5 + 1, np.arange(12) % 3 == 0
GENES = pd.DataFrame(np.random.default_rng(0).normal(7, 1, (2, 12)), ["ESR1", "TP53"], IDS)
SHEET = pd.DataFrame(
    {
        "Patient ID": IDS,
        "Age": range(50, 62),
        "Date of death": np.where(DIED, [date(2020, 1, 1) + timedelta(t) for t in TIME], None),
        "PFS months": TIME / 2,
        "OS months": TIME,
        "Died": np.where(DIED, ["Yes", "YES", "y", "yes"] * 3, ["No", "no ", "N"] * 4),
    }
)
NAMES = list(SHEET)


@pytest.fixture
def read(tmp_path):
    def read(above=(NAMES,), rows=SHEET, below=(), key=(), time="OS months", event="Died"):
        book = openpyxl.Workbook()
        for row in [*above, *rows.to_numpy().tolist(), *below]:
            book.active.append(row)
        other = book.create_sheet("Key", 0)
        for row in key:
            other.append(row)
        book.save(tmp_path / "clinic.xlsx")
        return read_cohort(GENES, tmp_path / "clinic.xlsx", time, event, covariates="age")

    return read


def assert_right(cohort):
    assert cohort.y.tolist() == list(zip(DIED, TIME, strict=True))
    assert cohort.X["age"].tolist() == SHEET["Age"].tolist()


HEADERS = {
    "title": [["Audit 2024"], ["Exported by", "the registry"], [], NAMES],
    "groups": [["Patient", None, "Outcome"], NAMES],
    "merged downwards": [[*NAMES[:2], "Outcome"], [None, None, *NAMES[2:]]],
    "mostly merged": [[*NAMES[:4], "Outcome"], [None] * 4 + NAMES[4:]],
    "two levels": [[*NAMES[:3], "PFS", "OS"], [None] * 3 + ["months", "months", "Died"]],
    "line breaks": [[name.replace(" ", "\n") for name in NAMES]],
}


@pytest.mark.parametrize("kind", HEADERS)
def test_headers(read, kind):
    assert_right(cohort := read(HEADERS[kind]))
    assert not cohort.notes


def test_remarks_and_a_key_are_not_patients(read):
    key = [[name, "as recorded", "text"] for name in NAMES * 9]
    cohort = read(below=[[], ["* lost to follow-up"], ["Median", 55.5]], key=key)
    assert_right(cohort)
    assert [note.what for note in cohort.notes] == ["sheets", "rows"]


def test_ids_as_typed(read):
    assert_right(read(rows=SHEET.replace({"Patient ID": {"GB-": "gb"}}, regex=True)))


@pytest.mark.parametrize("option", ["time", "event"])
def test_dates_are_no_outcome(read, option):
    with pytest.raises(InputError, match="Date of death holds dates"):
        read(**{option: "Date of death"})


@pytest.mark.parametrize("column", ["OS months", "Died"])
def test_survivors_are_never_all_left_out(read, column):
    with pytest.raises(InputError, match=f"{column} is filled in only for patients with the event"):
        read(rows=SHEET.assign(**{column: np.where(DIED, SHEET[column], None)}))


def test_each_option_gets_its_own_suggestions(read):
    with pytest.raises(InputError, match=r"Likely: PFS months, OS months\. .*Likely: Died\.$"):
        read(time=None, event=None)


def test_inspection_offers_outcomes_and_covariates():
    found = inspect_data(SHEET.assign(OS_STATUS=np.where(DIED, "1:DECEASED", "0:LIVING")))
    kinds = found.outcomes.set_index("field")["kind"]
    assert kinds[["OS months", "Died", "OS_STATUS"]].tolist() == ["time", "event", "event"]
    assert found.facts["candidate covariates"] == "Age"
