"""The guess at a scale, the order of patients, and the checks on new patients."""

import numpy as np
import pandas as pd
import pytest
from made_up import cohort, counts
from numpy.testing import assert_allclose

import survtl as st
from survtl.data.folds import canonical_order, stratified_folds
from survtl.data.harmonising import detect_scale
from survtl.models.scores import same_platform

DATA, NEW = cohort(0, genes=200), cohort(1, genes=200)


@pytest.mark.parametrize("seed", range(10))
def test_other_data_are_never_taken_for_linear(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(5, 100), rng.integers(1, 300)
    z = rng.normal(size=(n, p))
    log = rng.gamma(4, 1.5, p) + 0.7 * z
    clinical = rng.lognormal(5, 1, (n, 8))
    for x in (
        *(z * unit for unit in (1, 1e6, rng.lognormal(0, 4, p))),
        *(log + constant for constant in (0, 50, 1e6, rng.lognormal(5, 2, p))),
        rng.uniform(0, 1000, (n, p)),
        rng.standard_t(2, (n, p)) * 100,
        rng.binomial(2, 0.3, (n, p)) * 1.0,
        clinical,
        np.hstack([log, clinical]),
    ):
        assert detect_scale(x) == "log"


def test_linear_data_of_each_kind_are_recognised_with_gaps():
    rng = np.random.default_rng(0)
    level = rng.normal(1, 3, 2000) + rng.normal(size=(30, 2000))
    level[rng.random(level.shape) < 0.02] = np.nan
    level[:, 7] = np.nan
    assert detect_scale(2 ** (level + 8)) == "linear"
    assert detect_scale(2**level) == "linear+1"
    assert detect_scale(np.round(2**level * 10)) == "counts"


def test_a_clinical_column_is_not_logged_with_the_genes():
    age = np.linspace(30, 80, 60)
    model = st.Cox("ridge", 1.0, unpenalized=["age"]).fit(counts(DATA.X).assign(age=age), DATA.y)
    assert model.coefficients().loc["age", "mean"] == pytest.approx(55)


@pytest.mark.parametrize("binary", [False, True])
def test_canonical_order_ignores_row_order(binary):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 6))
    x = 1.0 * (x > 0) if binary else x - x.mean(axis=1, keepdims=True)
    time, event, rows = rng.integers(0, 3, 50), rng.random(50) < 0.5, rng.permutation(50)
    again = rows[canonical_order(x[rows], time[rows], event[rows])]
    assert np.array_equal(x[again], x[canonical_order(x, time, event)])


def test_folds_spread_events_within_strata():
    event, strata = np.arange(100) % 10 == 0, np.arange(100) // 50
    folds = stratified_folds(event, 5, strata=strata)
    assert (pd.crosstab(folds[event], strata[event]) == 1).all(axis=None)
    assert (folds != stratified_folds(event, 5, 1, strata)).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("genes", [1, 3, 10, 100])
@pytest.mark.parametrize("shared", [0.0, 0.9])
def test_honest_patients_raise_no_alarm(genes, shared):
    rng = np.random.default_rng(genes)
    x = np.sqrt(1 - shared) * rng.standard_t(5, (1030, genes)) + np.sqrt(shared) * rng.normal(
        size=(1030, 1)
    )
    model = st.Cox("ridge", 1.0).fit(x[:30], DATA.y[:30])
    batch = model.predict(x[30:])
    extremes = np.argsort(x[30:].sum(axis=1))[[0, -1]]
    assert [model.predict(x[[30 + i]])[0] for i in extremes] == batch[extremes].tolist()


def test_doubtful_patients_are_named():
    model = st.Cox("ridge", 1.0).fit(DATA.X, DATA.y)

    def second(values):
        table = NEW.X.copy()
        table.iloc[1] = values
        return table

    row = NEW.X.iloc[1]
    for values, message in (
        (2**row, "patient-1-1 seems to be on another scale"),
        (np.nan, "patient-1-1 has next to no values"),
        (row.where(row.index != "G0", 9999), "patient-1-1 has G0 = 9999"),
        (row.where(row.index != "G0", -np.inf), "patient-1-1 has an infinite value of G0"),
    ):
        with pytest.raises(st.InputError, match=message):
            model.predict(second(values))
    with pytest.warns(UserWarning, match="patient-1-1 rests on missing"):
        model.predict(second(row.where(np.arange(200) % 2 == 0)))
    with pytest.warns(UserWarning, match="batch effect"):
        model.predict(NEW.X + 0.5)
    with pytest.raises(st.InputError, match="at least 10 patients"):
        model.predict(NEW.X[:3], rescale=True)


def test_absent_genes_are_filled_only_on_request_and_only_a_few():
    model = st.Cox("ridge", 1.0).fit(DATA.X, DATA.y)
    filled = model.predict(NEW.X.drop(columns="G9"), fill_missing=True)
    assert_allclose(filled, model.predict(NEW.X.assign(G9=DATA.X.G9.mean())), atol=1e-12)
    with pytest.raises(st.InputError, match="too much to fill in"):
        model.predict(NEW.X.iloc[:, :20], fill_missing=True)


def test_names_in_another_letter_case():
    model = st.Cox("ridge", 1.0).fit(DATA.X, DATA.y)
    lower = NEW.X.rename(columns=str.lower).iloc[:, ::-1]
    assert model.predict(lower).tolist() == model.predict(NEW.X).tolist()
    assert model.predict(NEW.X.assign(g9=0)).tolist() == model.predict(NEW.X).tolist()


def test_a_sparse_model_needs_only_its_own_genes():
    model = st.Cox("lasso", 0.25).fit(DATA.X, DATA.y)
    panel = model.coefficients().index
    assert 0 < len(panel) < 10
    assert model.predict(NEW.X[panel]).tolist() == model.predict(NEW.X).tolist()


def test_a_panel_alone_is_checked_and_rescaled():
    wide, new = cohort(0, genes=2500), cohort(1, genes=2500)
    model = st.Cox("lasso", 0.13).fit(wide.X, wide.y)
    panel = new.X[model.coefficients().index]
    with pytest.raises(st.InputError, match="another scale or platform"):
        model.predict(panel + 1.5)
    assert_allclose(model.predict(2**panel, rescale=True), model.predict(panel, rescale=True))


def test_same_platform():
    assert same_platform(DATA, NEW) and not same_platform(DATA, NEW.replace(X=NEW.X + 1))
