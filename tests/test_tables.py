"""Tables as people save them give the same cohort as a clean file, or an error that says why."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survtl import Cohort, InputError, read_cohort
from survtl.data.tables import read_expression

GENES = ["ESR1", "TP53", "OS9", "AGER", "EFS", "ID1"]
IDS = pd.Index([f"{k:03}" for k in range(7, 31)], name="sample")
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(1, 3, (24, 6)).round(3), IDS, GENES)
OUTCOME = pd.DataFrame({"time": rng.uniform(1, 90, 24).round(2), "event": [1, 0, 0] * 8}, IDS)
TABLE = OUTCOME.join(X)
CSV = TABLE.to_csv(lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        content = content.to_csv() if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_clean(cohort):
    assert sorted(cohort.genes) == sorted(GENES)
    assert_array_equal(cohort.X.loc[IDS, GENES], X)
    order = cohort.X.index.get_indexer(IDS)
    assert_array_equal(np.c_[cohort.time, cohort.event][order], OUTCOME)
    assert len(cohort) == len(IDS)


def named(cohort, reason):
    return [name for note in cohort.notes if reason in note.reason for name in note.names]


TITLED = "Étude µ 2024\n\n" + CSV
SAVES = {
    "clean": CSV,
    "utf-8 mark": CSV.encode("utf-8-sig"),
    "windows-1252": TITLED.encode("cp1252"),
    "utf-16": TABLE.to_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "mac line ends": CSV.replace("\n", "\r"),
    "decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "fixed decimal commas": TABLE.to_csv(sep="\t", decimal=",", float_format="%.3f"),
    "all quoted": TABLE.to_csv(quoting=1),
    "spaces": CSV.replace(",", " , "),
    "typographic minus": CSV.replace("-", "−"),
    "title with separators": "Cohort A,,,,,,,,\nExported,3 May,,,,,,,\n,,,,,,,,\n" + CSV,
    "comments": "# a, b\n#time,event\n" + CSV + "# end\n",
    "header as comment": "# " + CSV,
    "excel's hint": "sep=;\n" + CSV.replace(",", ";"),
    "group names": ",Outcome,Outcome" + ",Genes" * 6 + "\n" + CSV,
    "units": f"{HEADER}\n,months,0/1" + ",log2" * 6 + "\n" + BODY,
    "footnote": CSV + "Values are log2, normalised\n",
    "totals": CSV + "Total" + ",9" * 8 + "\n",
    "empty rows": CSV.replace("\n010", "\n\n,,,,,,,,\n010") + ",,,,,,,,\n\n",
    "separator after every line": CSV.replace("\n", ",\n"),
    "separator after rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "capitals": CSV.replace("time", "Time").replace("event", "EVENT "),
    "write.table": TABLE.to_csv(sep=" ", index_label=False, quoting=2),
    "write.table with quotes": TABLE.assign(note='"a" b').to_csv(
        doublequote=False, escapechar="\\", quoting=2
    ),
    "write.csv with row numbers": TABLE.reset_index().to_csv(),
    "id last": TABLE.reset_index().iloc[:, ::-1].to_csv(index=False),
    "a row pasted twice": CSV + BODY.split("\n")[3],
    "genes in rows": TABLE.T.to_csv(),
    "genes in rows, words": TABLE.replace({"event": {1: "Dead", 0: "Alive"}}).T.to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
}


@pytest.mark.parametrize("kind", SAVES)
def test_ordinary_saves(save, kind):
    assert_clean(read_cohort(save(SAVES[kind])))


def test_other_formats(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    TABLE.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
    for source in [*tmp_path.iterdir(), TABLE, TABLE.reset_index()]:
        assert_clean(read_cohort(source))
    assert_array_equal(TABLE[GENES], X)


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        X.T.to_excel(book, sheet_name="Genes")
        OUTCOME.to_excel(book, sheet_name="Clinical")
    assert_clean(read_cohort(f"{path}#Genes", path))
    with pytest.raises(InputError, match="sheets Genes, Clinical"):
        read_expression(path)


@pytest.mark.parametrize(
    ("gene", "encoding"), [("Gène1", "cp1252"), ("TGFβ1", "utf-8"), ("TGFβ1", "utf-16")]
)
def test_an_accent_far_into_the_file(save, gene, encoding):
    rows = "".join(f"G{k},1.5,2.5\n" for k in range(20_000))
    path = save(f"gene,P1,P2\n{rows}{gene},1,2\n".encode(encoding))
    assert read_expression(path).columns[-1] == gene


EXPRESSIONS = {
    "patients in rows": X.to_csv(),
    "genes in rows": X.T.to_csv(sep="\t"),
    "write.table": X.T.to_csv(sep="\t", index_label=False),
    "xena": X.T.to_csv(sep="\t", index_label="sample"),
    "cbioportal": X.T.assign(Entrez_Gene_Id=range(6)).to_csv(sep="\t", index_label="Hugo_Symbol"),
    "gct": "#1.2\n6\t24\n" + X.T.assign(Description="na").to_csv(sep="\t", index_label="Name"),
    "featurecounts": "# Program\n" + X.T.assign(Chr="1;1", Length=900).to_csv(index_label="Geneid"),
}


@pytest.mark.parametrize("kind", EXPRESSIONS)
def test_joined_by_id(save, kind):
    clinical = save(OUTCOME.sample(frac=1, random_state=1), "clinical.csv")
    cohort = read_cohort(save(EXPRESSIONS[kind]), clinical)
    assert_clean(cohort)
    assert not cohort.notes
    assert_array_equal(read_expression(save(EXPRESSIONS[kind]), genes=GENES).loc[IDS], X)


def test_one_new_patient(save):
    for one in (X[:1], X[:1].T):
        path = save(one.rename_axis(None).rename_axis(None, axis=1).to_csv(sep="\t"))
        assert read_expression(path, genes=GENES).to_dict() == X[:1].to_dict()


def test_units_above_new_patients(save):
    assert read_expression(save("sample,ESR1,TP53\n,-,-\nP1,7.5,6\nP2,7,6\n")).shape == (2, 2)


def test_unmatched_ids_are_named_and_007_is_not_7(save, caplog):
    cohort = read_cohort(save(X.T), save(OUTCOME.rename({"007": "7"}), "clinical.csv"))
    assert named(cohort, "not in clinical.csv") == ["007"]
    assert named(cohort, "not in data.csv") == ["7"]
    assert "007" in caplog.text and "007" in repr(cohort)
    with pytest.raises(InputError, match="share no patient id.*007.*P007"):
        read_cohort(save(X.T), save(OUTCOME.rename("P{}".format), "clinical.csv"))


def test_row_numbers_do_not_pass_for_ids(save):
    numbered = OUTCOME.set_axis(range(24)).rename_axis("patient").iloc[::-1].reset_index()
    cohort = read_cohort(save(X.set_axis(range(24)).T), save(numbered, "clinical.csv"))
    assert_array_equal(cohort.time, OUTCOME["time"])


def test_numeric_ids_under_any_name(save):
    ids = pd.Index(range(124, 100, -1), name="UPN")
    alone = read_cohort(save(TABLE.set_axis(ids)))
    joined = read_cohort(save(X.set_axis(ids)), save(OUTCOME.set_axis(ids * 1.0)[::-1], "c.csv"))
    for cohort in (alone, joined):
        assert cohort.X.index[0] == "124"
        assert_array_equal(np.c_[cohort.time, cohort.event, cohort.X], TABLE)


def test_numbered_genes_and_numbered_patients(save):
    genes = X.set_axis(range(1, 25)).set_axis(range(1, 7), axis=1).T
    cohort = read_cohort(save(genes), save(OUTCOME.set_axis(range(1, 25)), "clinical.csv"))
    assert_array_equal(cohort.X, X)


def test_cbioportal_patients_meet_tcga_samples(save):
    genes = "Hugo_Symbol\tTCGA.AA.0001.06\tTCGA.AA.0001.01\tTCGA.AA.0002.11\tTCGA.AA.0002.01\n"
    clinical = (
        "#Patient Identifier\tOverall Survival Status\tOverall Survival (Months)\n"
        "#STRING\tSTRING\tNUMBER\n#1\t1\t1\nPATIENT_ID\tOS_STATUS\tOS_MONTHS\n"
        "TCGA-AA-0002\t0:LIVING\t60\nTCGA-AA-0001\t1:DECEASED\t6\n"
    )
    paths = save(genes + "ESR1\t1.5\t2.5\t3.5\t4.5\n"), save(clinical, "patients.txt")
    cohort = read_cohort(*paths, "OS_MONTHS", "OS_STATUS", unit="months")
    assert cohort.X["ESR1"].tolist() == [2.5, 4.5]
    assert cohort.y.tolist() == [(True, 0.5), (False, 5.0)]
    assert cohort.endpoint == "overall survival"
    assert named(cohort, "normal tissue") == ["TCGA.AA.0002.11"]
    assert named(cohort, "second sample") == ["TCGA.AA.0001.06"]


def with_events(happened, censored, name="event"):
    codes = np.where(TABLE["event"], happened, censored)
    return TABLE.assign(event=codes).rename(columns={"event": name})


@pytest.mark.parametrize(
    "codes",
    ["TRUE/FALSE", "Yes/no", "Dead/Alive", "1:DECEASED/0:LIVING", "1.0/0.0", "relapse/no relapse"],
)
def test_event_codes(save, codes):
    assert_clean(read_cohort(save(with_events(*codes.split("/")))))


@pytest.mark.parametrize(
    ("happened", "censored", "name"),
    [
        (2, 1, "status"),
        ("D", "A", "status"),
        (0, 1, "censored"),
        ("No", "Yes", "alive"),
        (0, 1, "status (0=dead, 1=alive)"),
        (1, -1, "status"),
    ],
)
def test_the_direction_is_never_guessed(save, happened, censored, name):
    path = save(with_events(happened, censored, name))
    with pytest.raises(InputError, match="event_value"):
        read_cohort(path, event=name)
    assert_clean(read_cohort(path, event=name, event_value=happened))
    assert_clean(read_cohort(path, event=name, event_value=str(happened)))
    with pytest.raises(InputError, match="not one"):
        read_cohort(path, event=name, event_value="gone")


@pytest.mark.parametrize(
    "codes", [[2, 0, 1], ["Dead", "Alive", "Relapse"], ["Dead", "Alive", "Lost"]]
)
def test_three_event_codes(save, codes):
    path = save(TABLE.assign(event=codes * 8))
    with pytest.raises(InputError, match="event_value"):
        read_cohort(path)
    assert_clean(read_cohort(path, event_value=codes[0]))
    assert read_cohort(path, event_value=codes[::2]).event.sum() == 16


def test_units(save):
    for unit, per_year in {"days": 365.25, "Months": 12, "y": 1}.items():
        cohort = read_cohort(save(TABLE.assign(time=TABLE["time"] * per_year)), unit=unit)
        assert_allclose(cohort.time, TABLE["time"])
        assert cohort.unit == "years"
    with pytest.raises(InputError, match="days, weeks"):
        read_cohort(save(CSV), unit="hours")


def test_missing_values_and_time_zero(save):
    table = TABLE.astype(object)
    table.loc["007", "time"], table.loc["008", "event"], table.loc["009", "time"] = "NA", "", 0
    table.loc["010", "TP53"], table.loc["011", GENES] = "#N/A", ""
    cohort = read_cohort(save(table))
    assert named(cohort, "no time or event") == ["007", "008"]
    assert named(cohort, "no expression") == ["011"]
    assert named(cohort, "missing values") == ["TP53"]
    assert cohort.time[0] == 0 and cohort.X.isna().sum().sum() == 1


EXTRAS = {
    "dfs_time": TABLE["time"] * rng.uniform(0.5, 1, 24),
    "PFI.time": rng.uniform(1, 9, 24),
    "daysToDeath": rng.uniform(1, 9, 24),
    "time2": rng.uniform(1, 9, 24),
    "OS": TABLE["event"],
    "Age": rng.uniform(40, 80, 24),
    "Alter": rng.integers(40, 80, 24),
    "ER": rng.integers(0, 2, 24),
    "Q7": np.where(TABLE["event"], 1.5, TABLE["time"] / 12),
    "TTR": TABLE["time"] * rng.uniform(0.7, 0.9, 24),
    "Q8": "01.02.2020",
    "albumin": rng.uniform(3, 5, 24),
    "hospital": "St. Mary's, ward 2",
    "PAM50": ["LumA", "Basal"] * 12,
    "seen": "2020-01-31",
}


@pytest.mark.parametrize("turned", [False, True])
def test_clinical_columns_are_never_genes(save, turned):
    table = TABLE.assign(**EXTRAS)
    cohort = read_cohort(save(table.T if turned else table))
    assert_clean(cohort)
    assert sorted(named(cohort, "not a gene")) == sorted(EXTRAS)


def test_counts_are_genes(save):
    counts = pd.DataFrame(rng.poisson([0.3, 1, 5, 50, 500, 5000], (24, 6)), IDS, GENES)
    cohort = read_cohort(save(OUTCOME.join(counts.assign(__no_feature=9))))
    assert_array_equal(cohort.X, counts)


def test_covariates(save):
    clinical = OUTCOME.assign(Age=range(40, 64), therapy=["None", "chemo", "Chemo", "NA"] * 6)
    paths = save(X.T), save(clinical, "clinical.csv")
    cohort = read_cohort(*paths, covariates=["age", "therapy"])
    assert_clean(cohort)
    assert cohort.covariates == ("age", "therapy") and cohort.X["age"].dtype == float
    assert cohort.X["therapy"].value_counts().to_dict() == {"Chemo": 12, "None": 6}
    with pytest.raises(InputError, match="is the outcome"):
        read_cohort(*paths, covariates=["Time"])
    with pytest.raises(InputError, match="Age of patient 028 is '>60'"):
        read_cohort(paths[0], clinical.replace({"Age": {61: ">60"}}), covariates="Age")


def test_a_gene_twice_and_a_gene_made_into_a_date(save):
    genes = pd.concat([X.T - 1, X.T, X.T.iloc[:2].set_axis(["2-Sep", "2024-03-01"])])
    cohort = read_cohort(save(genes), OUTCOME)
    assert_clean(cohort)
    assert named(cohort, "more than once") == GENES
    assert named(cohort, "date") == ["2-Sep", "2024-03-01"]


def test_names_stay_text(save):
    cohort = read_cohort(save(TABLE.rename(columns={"ESR1": "=1+1", "EFS": "NA"})), name="<b>")
    assert {"=1+1", "NA"} < set(cohort.genes) and "<b>" not in cohort._repr_html_()


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234", "567", "12"], "\t", [1234, 567, 12]),
        (["1.234", "567", "12"], ";", [1234, 567, 12]),
        (["1.234", "5.678", "9.125"], ";", [1.234, 5.678, 9.125]),
        (["1,234", "5,678", "9,125"], ";", [1.234, 5.678, 9.125]),
        (["1,234", "0,678", "9,125"], "\t", [1.234, 0.678, 9.125]),
        (["1.234,5", "1.234", "1\xa0234,5"], ";", [1234.5, 1234, 1234.5]),
        (["1,234", "5,678", "9,125"], "\t", None),
        (["7.5", "7,125", "6.25"], "\t", None),
    ],
)
def test_marks(save, cells, separator, expected):
    rows = [f"G{k}{separator}{cell}" for k, cell in enumerate(cells)]
    path = save("\n".join([f"gene{separator}P1", *rows]))
    if expected:
        assert read_expression(path).loc["P1"].tolist() == expected
    else:
        with pytest.raises(InputError, match="`decimal`"):
            read_expression(path)
        assert read_expression(path, decimal=",").loc["P1"].max() < 10


def test_a_patient_whose_numbers_are_all_open_is_not_left_out(save):
    counts = X.T.map(lambda x: f"{2000 + 100 * x:,.0f}").assign(**{"007": 500})
    with pytest.raises(InputError, match="`decimal`"):
        read_cohort(save(counts), OUTCOME)
    assert read_cohort(save(counts), OUTCOME, decimal=".").X.min().tolist() == [500] * 6


def edited(row, column, value):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    return table.to_csv()


FAULTS = {
    "data.csv: The time is negative for patient 009": edited("009", "time", -1),
    "time of patient 009 is 'soon'": edited("009", "time", "soon"),
    "TP53 of patient 009 is '<0.1'": edited("009", "TP53", "<0.1"),
    "TP53 has infinite values": edited("009", "TP53", "-Inf"),
    "no column 'time'.*os_months": CSV.replace("time", "os_months"),
    "no column 'time'.*no column 'event'": CSV.replace("time,event", "t_os,dead"),
    "2 columns named 'time'": CSV.replace("ESR1", "time"),
    "same id: 007": CSV.replace("008,", "007,", 1),
    "Line 25 of data.csv has . cells": CSV[:-20],
    "Line 4 of data.csv has 10 cells": CSV.replace("\n009,", "\n009,5,"),
    "no header": BODY,
    "no rows": HEADER,
    "is empty": "",
    "no genes": OUTCOME,
    "cut short": gzip.compress(CSV.encode())[:-20],
    "quote is not closed.*009": CSV.replace("\n009", '\n"009'),
    "not a table": bytes(5000),
    "Save it as CSV": np.random.default_rng(0).bytes(5000),
    "no column 'time' or 'event'. Name the": X.T,
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(save, message):
    with pytest.raises(InputError, match=message):
        read_cohort(save(FAULTS[message]))


def test_large_tables_are_read_in_blocks(save, monkeypatch):
    monkeypatch.setattr("survtl.data.delimited._BLOCK", 200)
    for kind in ("decimal commas", "empty rows", "genes in rows, words"):
        assert_clean(read_cohort(save(SAVES[kind])))
    assert_clean(read_cohort(save(TABLE.assign(remark='two\nlines, "quoted"'))))


@pytest.mark.parametrize("decimal", ".,")
def test_wide_tables_equal_pandas_to_the_last_bit(save, decimal, monkeypatch):
    monkeypatch.setattr("survtl.data.delimited._BLOCK", 9000)
    draw = np.random.default_rng(2)
    wide = pd.DataFrame(draw.normal(size=(24, 150)) * 10.0 ** draw.integers(-9, 9, 150), IDS)
    wide = wide.add_prefix("G")
    wide.iloc[15:, 7] = np.nan
    path = save(OUTCOME.join(wide).to_csv(sep=";", decimal=decimal, na_rep="NA"))
    assert_array_equal(read_cohort(path).X, wide)


def test_from_anndata():
    import anndata
    from scipy.sparse import csr_matrix

    obs = with_events("Dead", "Alive")[["time", "event"]].assign(
        sample="batch", stage=["I", "II"] * 12
    )
    data = anndata.AnnData(csr_matrix(X), obs.rename_axis(None), pd.DataFrame(index=GENES))
    cohort = Cohort.from_anndata(data, covariates=["stage"])
    assert_clean(cohort)
    assert cohort.covariates == ("stage",) and "AnnData" in cohort.origin


def test_a_cohort_cannot_change():
    values = X.to_numpy().copy()
    cohort = Cohort(values, OUTCOME["time"], OUTCOME["event"])
    values[:] = 0
    table = cohort.X
    table["new"], cohort.time[:] = 1, 0
    with pytest.raises(ValueError, match="read-only"):
        cohort.X.to_numpy()[0] = 0
    with pytest.raises(AttributeError):
        cohort.name = "other"
    assert_array_equal(cohort.X, X)
    assert_array_equal(cohort.time, OUTCOME["time"])


def test_a_cohort_aligns_series_and_refuses_its_outcome_as_a_gene():
    assert_clean(Cohort(X, OUTCOME["time"][::-1], OUTCOME["event"][::-1]))
    with pytest.raises(InputError, match="holds the outcome"):
        Cohort(TABLE, TABLE["time"], TABLE["event"])
