"""Clinical columns beside the genes are left out or named, and real genes always stay."""

import numpy as np
import pandas as pd
import pytest

from survtl import read_cohort
from survtl.data.datasets import DATASETS, read_supplied

N = 60
rng = np.random.default_rng(0)
TIME, EVENT = rng.exponential(5, N), rng.random(N) < 0.4
OUTCOME = pd.DataFrame({"time": TIME, "event": EVENT})
RELAPSE = TIME * rng.uniform(0.3, 1, N)
LOG = rng.normal(7, 2, 200) + rng.normal(0, 0.8, (N, 200))
SPARSE = rng.poisson(2 ** (2 * LOG - 12))
SCALES = {
    "log": LOG.round(3),
    "z-scores": (LOG - LOG.mean(axis=0)) / LOG.std(axis=0),
    "linear": (2**LOG).round(1),
    "counts": SPARSE,
    "log counts": np.log2(SPARSE + 1).round(2),
    "estimated counts": SPARSE * np.where(np.arange(200) % 3, rng.uniform(0.9, 1, (N, 200)), 1),
}
SYMBOLS = [f"{stem}{k}" for stem in ("ABCA", "COL", "KRT", "ZNF") for k in range(50)]
NAMES = {
    "symbols": SYMBOLS,
    "probes": [f"{200000 + k}_s_at" for k in range(200)],
    "numbered": [f"gene_{k}" for k in range(200)],
    "mouse": [symbol.title() for symbol in SYMBOLS],
}
IN_WORDS = {
    "tumour_size": rng.lognormal(1, 0.4, N),
    "ki67_pct": rng.uniform(0, 100, N),
    "pfs_months": 12 * RELAPSE,
    "days_to_relapse": (365 * RELAPSE).round(),
    "dead_5y": 1 * (EVENT & (TIME < 5)),
    "albumin": rng.normal(7, 0.8, N),
    "Rezidiv nach Tagen": (365 * RELAPSE).round(),
    "BILIRUBIN_UMOL": rng.normal(7, 0.8, N),
    "Größe": rng.normal(7, 0.8, N),
    "wbc": rng.normal(7, 0.8, N),
}
LIKE_SYMBOLS = {
    "WBC": rng.normal(7, 2, N).round(1),
    "CA125": rng.lognormal(4, 1, N),
    "LVI": rng.integers(0, 2, N),
    "DOD": 1 * EVENT,
    "TTF2": 365 * RELAPSE,
    "TIME2": RELAPSE,
    "LRR": RELAPSE,
}
ODD_GENES = (
    "TTR EFS T MGMT BCR MUT OS9 TIMELESS AGER NODAL C1orf112 HLA-DRB1 HLA_DRA MT-CO1 DIO3-OS IGH@ "
    "OSTalpha Y_RNA Metazoa_SRP 5S_rRNA snoU13 hsa-miR-21-5p RP11-11C5.2 hCG_17324 hum_alu_at "
    "AFFX-BioB-3_st DKFZp434F142 p53 TGFβ1"
).split()


def read(*parts):
    return read_cohort(pd.concat([OUTCOME, *map(pd.DataFrame, parts)], axis=1))


def named(cohort, reason):
    return {name for note in cohort.notes if reason in note.reason for name in note.names}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("names", NAMES)
def test_columns_named_in_words_are_left_out(scale, names):
    genes = pd.DataFrame(SCALES[scale], columns=NAMES[names])
    cohort = read(IN_WORDS, genes) if len(scale) % 2 else read(genes, IN_WORDS)
    assert cohort.genes.tolist() == NAMES[names]
    assert named(cohort, "not a gene") == set(IN_WORDS) and not named(cohort, "in doubt")


@pytest.mark.parametrize("scale", ["log", "z-scores"])
def test_values_give_away_a_column_named_like_a_gene(scale):
    genes = pd.DataFrame(SCALES[scale], columns=SYMBOLS)
    cohort = read(genes.iloc[:, :100], LIKE_SYMBOLS, genes.iloc[:, 100:])
    assert cohort.genes.tolist() == SYMBOLS and named(cohort, "not a gene") == set(LIKE_SYMBOLS)


def test_a_word_amid_the_genes_is_named_and_can_be_excluded():
    genes = pd.DataFrame(SCALES["log"], columns=SYMBOLS).rename(columns={"COL49": "survivin"})
    assert named(read(genes), "in doubt") == {"survivin"} and "survivin" in read(genes).genes
    assert "survivin" not in read_cohort(OUTCOME.join(genes), exclude="survivin").genes


@pytest.mark.parametrize("scale", SCALES)
def test_real_genes_stay_wherever_they_stand(scale):
    rest = SYMBOLS[len(ODD_GENES) :]
    for names in (ODD_GENES + rest, rest[:80] + ODD_GENES + rest[80:], rest + ODD_GENES):
        assert read(pd.DataFrame(SCALES[scale], columns=names)).genes.tolist() == names


def test_a_gene_that_sets_the_time_stays():
    genes = pd.DataFrame(SCALES["log"], columns=SYMBOLS).assign(ABCA0=7 + np.log(TIME))
    assert read(genes).genes.tolist() == SYMBOLS


@pytest.mark.parametrize("name", DATASETS)
def test_the_example_data_need_no_note(name):
    if (cohort := read_supplied(name)) is None:
        pytest.skip("needs the file in $SURVTL_DATA")
    assert not cohort.notes
