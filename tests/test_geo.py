"""GEO's traps, downloads from a local server, HGNC's table and the example data."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up_geo import annotation, archive_path, family, known_series, pack, series_matrix, serving
from numpy.testing import assert_allclose, assert_array_equal

from survtl import Cohort, InputError, load_dataset, load_geo, read_cohort
from survtl.data import datasets
from survtl.data.files import supplied
from survtl.data.genes import match_genes, to_symbols
from survtl.data.geo import fetch_geo
from survtl.data.geo_outcomes import KNOWN
from survtl.data.inspection import inspect_data
from survtl.data.loading import load_cohort, load_expression

SYMBOLS = {"1_at": "ESR1", "2_at": "ESR1", "3_at": "A /// B", "4_at": "", "007": "TP53"}
VALUES = pd.DataFrame(
    [[7, 2, np.nan, 1, 1], [5, 3, 4, 1, 1], [9] * 5, [9] * 5, [1.5, 2.5, 3.5, 1, 1]],
    list(SYMBOLS),
    [f"GSM{k}" for k in range(1, 6)],
)
TEXTS = [
    ["tissue: tumor", "cellularity: high", "cellularity: 70%", "os:6", "dead (1: yes): 1"],
    ["os: 18", "dead (1: yes): 0", "subtype: Normal", "note: ratio 1:2"],
    ["dead (1: yes): 1", "tissue: tumor", "OS: 0"],
    ["tissue: normal breast", "os: 24", "dead (1: yes): 0"],
    ["tissue: tumor", "os: NA", "dead (1: yes): NA"],
]
OUTCOME = {"time": "os", "event": "dead (1: yes)", "unit": "months"}
MATRIX = series_matrix("GSE1234", TEXTS, VALUES)
SERIES_URL = archive_path("GSE1234", "GSE1234_series_matrix.txt.gz")
PLATFORM_URL = archive_path("GPL1", "GPL1.annot.gz")
REAL_GEO = supplied("GSE25066_pData.txt")
REAL = {name: supplied(f"{name}.csv.gz") for name in ("chop", "rchop", "dlbcl", "mcl", "aml")}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with serving() as server:
        server.replies |= {SERIES_URL: pack(MATRIX), PLATFORM_URL: pack(annotation(SYMBOLS))}
        monkeypatch.setenv("SURVTL_GEO_URL", server.url)
        monkeypatch.setenv("SURVTL_HGNC_URL", f"{server.url}/hgnc")
        monkeypatch.setenv("SURVTL_CACHE", "cache")
        monkeypatch.setenv("SURVTL_DATA", "")
        monkeypatch.setattr(datasets, "_PENSIM", server.url)
        monkeypatch.setattr("survtl.data.download.PAUSES", (0, 0))
        monkeypatch.chdir(tmp_path)
        yield server


def save(text, name="series.txt"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def assert_right(cohort):
    assert cohort.X.to_dict("list") == {"ESR1": [7, 3, 4], "TP53": [1.5, 2.5, 3.5]}
    assert cohort.y.tolist() == [(True, 0.5), (False, 1.5), (True, 0.0)]
    assert [note.names for note in cohort.notes[:4]] == [("GSM4",), ("GSM5",), ("4_at",), ("3_at",)]


def test_an_accession_is_downloaded_once(server):
    assert [path.name for path in fetch_geo("gse1234")] == [Path(SERIES_URL).name, "GPL1.annot.gz"]
    assert_right(load_geo("GSE1234", **OUTCOME))
    assert server.asked == [
        "/series/GSE1nnn/GSE1234/matrix/GSE1234_series_matrix.txt.gz",
        PLATFORM_URL,
    ]


@pytest.mark.parametrize(
    "content",
    [
        MATRIX,
        MATRIX.replace("\n", " \r\n").encode("cp1252"),
        MATRIX.replace('"', "").replace("\n", "\t\t\n").encode("utf-16"),
        pack(family("GSE1234", TEXTS, VALUES, SYMBOLS, ["GPL1"] * 5)),
    ],
    ids=["matrix", "windows", "spreadsheet", "family"],
)
def test_local_files(server, content):
    table = save(pd.Series(SYMBOLS, name="symbol").to_csv(index_label="probe"), "probes.csv")
    assert_right(load_geo(save(content), annotation=table, **OUTCOME))
    assert not server.asked
    assert_right(load_geo(save(content), **OUTCOME))
    assert_array_equal(load_geo(save(content), annotation=False, **OUTCOME).X, VALUES.T[:3])


def test_values_are_kept_whole():
    keys = ["note", "cellularity (1)", "cellularity (2)"]
    table = load_geo("GSE1234", covariates=keys, **OUTCOME).X[keys]
    assert table.stack().tolist() == ["high", "70%", "ratio 1:2"]


@pytest.mark.parametrize("accession", KNOWN)
def test_the_built_in_table(accession):
    cohort = load_geo(save(known_series(accession, 30, 10, "GPL1")), annotation=False)
    assert len(cohort) == 30 and 2 < cohort.time.max() <= 10
    assert cohort.endpoint == KNOWN[accession].endpoint


def test_an_unknown_outcome_lists_the_fields(server):
    with pytest.raises(InputError, match=r"(?s)time='os', such as 6.*event='dead \(1: yes\)'"):
        load_geo("GSE1234")
    with pytest.raises(InputError, match="(?s)no field 'os_or_last_contact_years'.*subtype"):
        load_geo(save(MATRIX.replace("GSE1234", "GSE88770")))
    with pytest.raises(InputError, match="Give `unit`"):
        load_geo("GSE1234", "os", "dead (1: yes)")
    assert PLATFORM_URL not in server.asked
    found = inspect_data("GSE1234")
    assert found.cohort is None and "time: 'os'" in str(found) and found.facts["samples"] == "5"


def test_platforms_are_never_stacked(server):
    platforms = ["GPL96", "GPL97", "GPL96", "GPL97", "GPL97"]
    path = save(family("GSE7", TEXTS, VALUES, SYMBOLS, platforms))
    with pytest.raises(InputError, match="GPL96, GPL97. Choose"):
        load_geo(path, **OUTCOME)
    assert load_geo(path, platform="GPL97", **OUTCOME).X.index.tolist() == ["GSM2"]
    path = save(family("GSE4922", TEXTS, VALUES, SYMBOLS, platforms))
    assert load_geo(path, **OUTCOME).X.index.tolist() == ["GSM1", "GSM3"]

    names = [f"GSE7-GPL{k}_series_matrix.txt.gz" for k in (1, 2)]
    server.replies[archive_path("GSE7", "")] = "".join(f'<a href="{n}">' for n in names).encode()
    server.replies[archive_path("GSE7", names[0])] = pack(MATRIX)
    with pytest.raises(InputError, match="GPL1, GPL2. Choose"):
        load_geo("GSE7", **OUTCOME)
    assert_right(load_geo("GSE7", platform="GPL1", **OUTCOME))


def test_a_series_with_no_table_serves_as_the_clinical_table():
    path = save(series_matrix("GSE5", TEXTS, VALUES[:0]))
    with pytest.raises(InputError, match="no data table.*read_cohort"):
        load_geo(path, **OUTCOME)
    counts = save("gene,tumour_2,tumour_1\nESR1,20,10\n", "counts.csv")
    assert read_cohort(counts, path, **OUTCOME).y.tolist() == [(False, 1.5), (True, 0.5)]


BAD_REPLIES = {
    "cut short": (pack(MATRIX)[:99], len(pack(MATRIX))),
    "was cut short": pack(MATRIX)[:-9],
    "reply was cut short": pack(MATRIX[:-30]),
    "not the file.*html": b"<html>Service unavailable</html>",
    "not the file": b"",
    "answered 503": 503,
    "past the limit": (b"", 2**40),
}


@pytest.mark.parametrize("message", BAD_REPLIES)
def test_a_bad_download_is_retried_and_never_cached(server, message):
    server.replies[SERIES_URL] = [BAD_REPLIES[message]] * 4 + [pack(MATRIX)]
    with pytest.raises(InputError, match=f"3 tries.*{message}"):
        load_geo("GSE1234", **OUTCOME)
    assert len(server.asked) == 3 and not list(Path("cache").iterdir())
    assert_right(load_geo("GSE1234", **OUTCOME))


def test_missing_files(server):
    with pytest.raises(InputError, match="no series matrix for GSE9"):
        load_geo("GSE9")
    del server.replies[PLATFORM_URL]
    with pytest.raises(InputError, match="no annotation for GPL1"):
        load_geo("GSE1234", **OUTCOME)
    record = "/query/acc.cgi?targ=self&acc=GPL1&form=text&view=full"
    server.replies[record] = annotation(SYMBOLS, start="^PLATFORM").encode()
    assert_right(load_geo("GSE1234", **OUTCOME))


def test_damaged_files_and_wrong_annotations():
    soft = family("GSE1234", TEXTS, VALUES, SYMBOLS, ["GPL1"] * 5)
    for text in (MATRIX[:-25], MATRIX[:-40], MATRIX[: MATRIX.index("!series_m")], soft[:-30]):
        with pytest.raises(InputError, match="cut short"):
            load_geo(save(text), **OUTCOME)
    with pytest.raises(InputError, match="2_at of patient GSM2 is 'x'"):
        load_geo(save(MATRIX.replace("\t3.0", "\tx")), **OUTCOME)
    with pytest.raises(InputError, match="does not fit GPL1"):
        load_geo("GSE1234", annotation=save(annotation({"007": "TP53"}, "GPL2")), **OUTCOME)


def test_a_parsed_series_is_cached_until_a_file_changes(monkeypatch):
    monkeypatch.setattr("survtl.data.caching._WORTH_CACHING", 0)
    path = save(MATRIX)
    assert_right(load_geo(path, **OUTCOME))
    with monkeypatch.context() as patch:
        patch.setattr("survtl.data.files.TextFile.open", None)
        assert_right(load_geo(path, **OUTCOME))
    for entry in Path("cache/parsed").rglob("output.pkl"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert_right(load_geo(path, **OUTCOME))
    assert load_geo(save(MATRIX.replace("1.5", "1.75")), **OUTCOME).X["TP53"].iloc[0] == 1.75


def test_supplied_files_come_first(server, monkeypatch):
    monkeypatch.setenv("SURVTL_DATA", os.pathsep.join(["absent", "."]))
    for name in ("GSE58812", "lung"):
        save(pack("sample,time,event,1_at,2_at\nGSM1,2.5,1,7,8\nGSM2,4,0,6,5\n"), f"{name}.csv.gz")
    usual = load_geo("GSE58812", "os (days)", "death", "days")
    for cohort in (load_geo("GSE58812"), usual, load_dataset("lung"), load_cohort("lung")):
        assert cohort.time.tolist() == [2.5, 4] and "SURVTL_DATA" in cohort.origin
    assert load_geo("GSE58812", annotation=save(annotation(SYMBOLS))).X["ESR1"].tolist() == [8, 6]
    with pytest.raises(InputError, match="no column 'mfs'"):
        load_geo("GSE58812", time="mfs")
    assert not server.asked


def test_lung_is_checked_by_hash(server, monkeypatch):
    import rdata

    parts = {
        "beer.exprs": pd.DataFrame({"AD10": [8.5, 7], "AD2": [6, 5.5]}, ["A_at", "B_at"]),
        "beer.survival": pd.DataFrame({"status": [0.0, 1.0], "os": [18.0, 6.0]}, ["AD2", "AD10"]),
    }
    hashes = {}
    for name, frame in parts.items():
        rdata.write_rda("part.rda", {name: frame})
        content = server.replies[f"/data/{name}.rda"] = Path("part.rda").read_bytes()
        hashes[name] = hashlib.sha256(content).hexdigest()
    with pytest.raises(InputError, match="hash"):
        load_dataset("lung")
    assert not list(Path("cache").iterdir())
    monkeypatch.setattr(datasets, "_LUNG", hashes)
    lung = load_dataset("lung")
    assert lung.X.loc["AD10"].to_dict() == {"A_at": 8.5, "B_at": 7}
    assert lung.y.tolist() == [(True, 0.5), (False, 1.5)]


@pytest.mark.parametrize("name", REAL)
def test_survset_agrees_with_the_original_sources(name):
    if REAL[name] is None:
        pytest.skip(f"needs {name}.csv.gz in $SURVTL_DATA")
    ours, theirs = load_dataset(name), read_cohort(REAL[name])
    assert ours.genes.equals(theirs.genes)
    assert_allclose(*(np.c_[c.time, c.event, c.X] for c in (ours, theirs)), atol=6e-5)


HGNC = (
    "hgnc_id\tsymbol\tstatus\tprev_symbol\tentrez_id\tensembl_gene_id\n"
    "HGNC:1\tTP53\tApproved\t\t7157\tENSG00000141510\n"
    'HGNC:2\tSEPTIN2\tApproved\t"SEPT2|OLD1"\t4735\tENSG00000168385\n'
    'HGNC:3\tNEW3\tApproved\t"TP53|OLD1"\t3\t\n'
)


def toy(*genes):
    return Cohort(pd.DataFrame([range(len(genes))], columns=genes), [1], [1])


def test_hgnc_is_fetched_only_when_names_differ(server):
    server.replies["/hgnc"] = HGNC.encode()
    ensembl = toy("ENSG00000141510.16", "ENSG00000168385.2", "ENSG00000000001.1")
    assert match_genes([ensembl, toy("ENSG00000141510.9")])[1].genes[0] == "ENSG00000141510"
    assert match_genes([toy("SEPT2"), toy("TP53")])[0].genes[0] == "SEPT2"
    assert not server.asked
    target, source = match_genes([ensembl, toy("SEPT2", "TP53", "OLD1", "SEPTIN2")])
    assert target.genes.tolist() == ["TP53", "SEPTIN2", "ENSG00000000001"]
    assert source.X.iloc[0].to_dict() == {"SEPTIN2": 3, "TP53": 1, "OLD1": 2}
    assert "SEPT2 → SEPTIN2" in repr(source)
    assert to_symbols(toy("7157", "?|4735")).genes.tolist() == ["TP53", "SEPTIN2"]
    new = save("id,P1\nENSG00000141510.3,5\nENSG00000168385.1,6\n", "new.csv")
    assert load_expression(new, genes=["SEPT2", "TP53"]).loc["P1", "SEPT2"] == 6
    assert server.asked == ["/hgnc"]


def test_genes_meet_in_any_letter_case():
    _, source = match_genes([toy("TP53", "C1orf112"), toy("c1orf112", "tp53", "myc")])
    assert source.genes.tolist() == ["C1orf112", "TP53", "myc"]


def test_a_cache_that_cannot_be_written_only_costs_time(monkeypatch):
    monkeypatch.setattr("survtl.data.caching._WORTH_CACHING", 0)
    monkeypatch.setenv("SURVTL_CACHE", save("a file, not a folder", "taken"))
    assert_right(load_geo(save(MATRIX), annotation=save(annotation(SYMBOLS), "GPL1"), **OUTCOME))


@pytest.mark.skipif(REAL_GEO is None, reason="needs real GEO files in $SURVTL_DATA")
class TestRealFiles:
    def test_series(self):
        for name in ("GSE99709_series_matrix.txt.gz", "GSE93431_family.soft.gz"):
            with pytest.raises(InputError, match="no data table"):
                load_geo(REAL_GEO.with_name(name))
        path = REAL_GEO.with_name("GSE285754_series_matrix.txt.gz")
        with pytest.raises(InputError, match="No field looks like an outcome"):
            load_geo(path)
        assert load_expression(path, annotation=False).shape == (18, 757)

    def test_outcome_strings_and_annotations(self):
        raw = pd.read_csv(REAL_GEO, sep="\t", index_col=0, dtype=str)
        raw = raw.loc[pd.read_csv(REAL_GEO.with_name("GSE25055_phenotype.tsv"), sep="\t").Sample_ID]
        texts = [[cell for cell in row if ": " in str(cell)] for row in raw.to_numpy()]
        values = pd.DataFrame(1.5, ["1007_s_at", "1053_at", "200000_s_at"], raw.index)
        path = save(series_matrix("GSE25055", texts, values, "GPL96"))
        cohort = load_geo(path, annotation=REAL_GEO.with_name("GPL96.txt.gz"))
        assert (len(cohort), (cohort.time > 0).sum()) == (310, 309)
        assert cohort.event[cohort.time > 0].sum() == 65
        assert cohort.genes.tolist() == ["DDR1", "RFC2", "PRPF8"]
        with pytest.raises(InputError, match="does not fit GPL96"):
            load_geo(path, annotation=REAL_GEO.with_name("GPL97.annot.gz"))

    @pytest.mark.parametrize(
        ("series", "time", "event", "patients"),
        [
            ("GSE21653", "dfs_time_months", "dfs_evt", 252),
            ("GSE20711", "t_os", "e_os", 88),
            ("GSE20685", "follow_up_duration_years", "event_death", 327),
            ("GSE25065", "drfs_even_time_years", "drfs_1_event_0_censored", 198),
        ],
    )
    def test_phenotype_tables(self, series, time, event, patients):
        path = REAL_GEO.with_name(f"{series}_phenotype.tsv")
        genes = pd.DataFrame(1.5, ["ESR1"], pd.read_csv(path, sep="\t").Sample_ID)
        assert len(read_cohort(genes, path, time, event)) == patients
