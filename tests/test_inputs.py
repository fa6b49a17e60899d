"""Awkward inputs and scikit-learn's conventions, through every model that they can reach."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from made_up import BORROWING, MODELS, SOURCES, cohort, counts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.metrics import concordance_index_censored, integrated_brier_score

import survtl as st

TARGET, NEW = cohort(0), cohort(7, n=40)
X, Y = TARGET.X, TARGET.y
TIMES = np.array([0.0, 0.2, 0.7, 1.5])

every_model = pytest.mark.parametrize("name", MODELS)
every_borrower = pytest.mark.parametrize("name", BORROWING)


@cache
def fitted(name):
    return MODELS[name]().fit(X, Y)


def assert_same(model, name, new=NEW.X, unit=1.0):
    """`model` on `new` gives the curves of the plain fit on the plain new patients."""
    expected = fitted(name).predict_survival(NEW.X, TIMES)
    assert_allclose(model.predict_survival(new, TIMES * unit), expected, atol=1e-4)


def assert_sound(model, table):
    result = model.predict_table(table, TIMES, check=False)
    survival, low, high = (result.iloc[:, 3 + k :: 3].to_numpy() for k in range(3))
    assert np.isfinite(result.risk).all() and (result.median_time >= 0).all()
    assert (np.diff(survival) <= 0).all()
    assert ((0 <= low) & (low <= survival) & (survival <= high) & (high <= 1)).all()


# What must not matter


@every_model
def test_higher_risk_is_worse(name):
    model = fitted(name)
    assert model.score(NEW.X, NEW.y) > 0.65
    assert (model.coef_[0] > 0) == (model.family_ == "cox")
    order = np.argsort(model.predict(NEW.X))
    times = model.predict_time(NEW.X)[order]
    assert (times[1:] <= times[:-1]).all()
    assert_sound(model, NEW.X)


@every_model
def test_row_order_and_ids_do_not_matter_even_with_ties(name):
    y = st.make_outcome(np.ceil(Y["time"] * 3), Y["event"])
    rows = np.random.default_rng(0).permutation(len(X))
    shuffled = MODELS[name]().fit(X.iloc[rows].reset_index(drop=True), y[rows])
    plain = MODELS[name]().fit(X, y)
    assert_array_equal(shuffled.coef_, plain.coef_)
    assert shuffled.predict_table(NEW.X, TIMES).equals(plain.predict_table(NEW.X, TIMES))


@every_model
def test_a_constant_added_to_every_gene_and_days_for_years(name):
    days = st.make_outcome(Y["time"] * 365.25, Y["event"])
    assert_same(MODELS[name]().fit(X + 1000, days), name, NEW.X + 1000, unit=365.25)


@every_model
def test_linear_intensities_give_the_log_model(name):
    model = MODELS[name]().fit(2**X, Y)
    assert_same(model, name, 2**NEW.X)
    assert any("linear intensities" in str(note) for note in model.notes_)


@pytest.mark.parametrize("name", ["Cox", "TransAFT"])
def test_tied_times_fall_in_the_same_folds_on_either_scale(name):
    y = st.make_outcome(np.ceil(Y["time"] * 3), Y["event"])
    assert_allclose(MODELS[name]().fit(2**X, y).coef_, MODELS[name]().fit(X, y).coef_, atol=1e-9)


@pytest.mark.parametrize("dtype", ["Float64", "float32", "object", "float64[pyarrow]"])
def test_other_kinds_of_number(dtype):
    table = X.astype(dtype)
    table.iloc[0, 5] = np.nan if dtype == "float32" else pd.NA
    expected = st.Cox("ridge", 1.0).fit(X.assign(G5=X.G5[1:]), Y).predict(X[1:])
    assert_allclose(st.Cox("ridge", 1.0).fit(table, Y).predict(table[1:]), expected, atol=1e-5)


@every_model
def test_columns_in_another_order_or_extra_at_prediction(name):
    other = NEW.X.iloc[:, ::-1].assign(ward="B", extra=1.0)
    assert_array_equal(fitted(name).predict(other), fitted(name).predict(NEW.X))


@every_model
def test_one_patient_alone_scores_exactly_as_in_a_batch(name):
    model = fitted(name)
    alone = pd.concat(model.predict_table(NEW.X[i : i + 1], TIMES) for i in range(5))
    assert alone.equals(model.predict_table(NEW.X, TIMES)[:5])
    assert model.predict(NEW.X.iloc[3]) == model.predict(NEW.X.to_numpy())[3]


@every_model
def test_arrays_match_by_position(name):
    assert_same(MODELS[name]().fit(X.to_numpy(), Y), name, NEW.X.to_numpy())
    with pytest.raises(st.InputError, match="by position.* 23 .* 24"):
        fitted(name).predict(NEW.X.to_numpy()[:, 1:])


def test_an_outcome_table_is_joined_by_id():
    y = pd.DataFrame({"time": Y["time"], "event": Y["event"]}, X.index)
    assert_array_equal(st.Cox().fit(X, y[::-1]).coef_, fitted("Cox").coef_)


# Gaps, constants and clinical columns


@every_model
def test_constant_and_empty_genes_get_no_coefficient(name):
    table = X.assign(G3=0.1, G4=np.nan, G5=np.r_[9.0, np.full(59, 7.0)])
    model = MODELS[name]().fit(table, Y)
    assert not model.coef_[[3, 4]].any() and np.isfinite(model.coef_).all()


@pytest.mark.filterwarnings("ignore:Up to")
@every_model
def test_gaps_are_filled_from_training_alone(name):
    train, new = X.copy(), NEW.X.copy()
    train.iloc[:4, 0] = new.iloc[:4, 0] = np.nan
    model = MODELS[name]().fit(train, Y)
    assert_allclose(model.predict(new), model.predict(new.fillna(train.mean())), atol=1e-12)
    assert any(note.count == 4 and note.names == ("G0",) for note in model.notes_)


@every_model
def test_clinical_columns_are_unpenalised_even_if_only_the_target_has_them(name):
    rng = np.random.default_rng(0)
    table = X.assign(days_old=rng.gamma(4, 5000, 60), stage=rng.choice(["I", "II", "III"], 60))
    model = MODELS[name](unpenalized=["days_old", "stage"]).fit(table, Y)
    assert model.coef_names_[-3:].tolist() == ["days_old", "stage=II", "stage=III"]
    assert model.coef_[-3:].all() and model.feature_names_in_.tolist() == list(table)
    assert model.predict(table[:1]) == model.predict(table)[0]
    with pytest.raises(st.InputError, match="patient-0-0 has stage = IV"):
        model.predict(table[:1].assign(stage="IV"))


BAD = {
    "negative for patient patient-0-2": (
        X,
        pd.DataFrame({"time": np.r_[1, 1, -1, 3:60], "event": 1}),
    ),
    "no events": (X, st.make_outcome(Y["time"], np.zeros(60))),
    "60 patients but 59 outcomes": (X, Y[1:]),
    "ward is not numeric": (X.assign(ward="B"), Y),
    "column time": (X.assign(time=Y["time"]), Y),
    "named G0": (X.rename(columns={"G1": "G0"}), Y),
    "G2 has values that are infinite": (X.assign(G2=-np.inf), Y),
    "shape": (X.G0.to_numpy(), Y),
    "empty": (X.iloc[:, :0], Y),
}


@every_model
def test_bad_input_is_named(name):
    for message, data in BAD.items():
        with pytest.raises(st.InputError, match=message):
            MODELS[name]().fit(*data)
    with pytest.raises(st.InputError, match="'age'"):
        MODELS[name](unpenalized=["age"]).fit(X, Y)


# Weights, strata and offsets


@pytest.mark.parametrize(
    "model", [st.Cox("lasso", 0.05, "breslow"), st.AFT("weibull", "ridge", 0.5)]
)
def test_weight_2_is_a_repeated_row_and_weight_0_no_row(model):
    weight = np.arange(60) % 3
    rows = np.repeat(np.arange(60), weight)
    weighted = clone(model).fit(X, Y, sample_weight=weight).predict_table(NEW.X, TIMES)
    repeated = clone(model).fit(X.iloc[rows], Y[rows]).predict_table(NEW.X, TIMES)
    pd.testing.assert_frame_equal(weighted, repeated, atol=1e-4)


@pytest.mark.parametrize("model", [st.Cox("ridge", 0.5), st.AFT("lognormal", "ridge", 0.5)])
def test_each_stratum_has_its_own_curve(model):
    site = np.tile(["slow", "fast"], 30)
    y = st.make_outcome(Y["time"] * np.where(site == "slow", 20, 1), Y["event"])
    model = clone(model).fit(X, y, strata=site)
    slow, fast = model.predict_survival(X.iloc[[0, 0]], [1.0], strata=["slow", "fast"])
    assert slow > fast + 0.1
    for strata, message in ((None, "pass `strata`"), ("mars", "mars is new")):
        with pytest.raises(st.InputError, match=message):
            model.predict_time(X, strata=strata)


@pytest.mark.parametrize("model", [st.Cox("ridge", 0.5), st.AFT("lognormal", "ridge", 0.5)])
def test_a_constant_offset_changes_no_curve(model):
    shifted = clone(model).fit(X, Y, offset=np.full(60, 2.0))
    expected = clone(model).fit(X, Y).predict_survival(X, TIMES)
    assert_allclose(shifted.predict_survival(X, TIMES, offset=2.0), expected, atol=1e-4)


@pytest.mark.parametrize("model", [st.Cox("lasso", 99.0), st.AFT("stute", "lasso", 99.0)])
def test_no_gene_selected_predicts_the_baseline_and_says_so(model):
    model = clone(model).fit(X, Y)
    assert not model.predict(NEW.X).any() and model.score(NEW.X, NEW.y) == 0.5
    curve = st.kaplan_meier(Y["time"], Y["event"])(TIMES)
    assert_allclose(model.predict_survival(NEW.X[:1], TIMES)[0], curve, atol=0.01)
    assert "0 genes selected" in str(model.notes_[-1])


# Sources


@every_borrower
def test_a_source_in_days_on_a_linear_scale_in_another_order(name):
    first = SOURCES[0].subset(slice(None, None, -1))
    first = first.replace(X=2 ** first.X.iloc[:, ::-1], time=first.time * 365.25)
    assert_same(MODELS[name]([first, SOURCES[1]]).fit(X, Y), name)


@every_borrower
def test_a_source_that_lacks_genes_is_still_used(name):
    partial = SOURCES[0].replace(X=SOURCES[0].X.iloc[:, :12].assign(G2=5.0))
    model = MODELS[name]([partial]).fit(X, Y)
    halved = MODELS[name]([partial.subset(slice(30))]).fit(X, Y)
    assert np.isfinite(model.coef_).all() and not np.allclose(model.coef_, halved.coef_)
    assert any(note.count == 13 for note in model.notes_)


@every_borrower
def test_no_shared_genes_shows_names_from_each_side(name):
    probes = SOURCES[0].replace(X=SOURCES[0].X.add_suffix("_at"))
    with pytest.raises(st.InputError, match="cohort 1.*no shared genes.*G0_at.*G0, G1"):
        MODELS[name]([probes]).fit(X, Y)


@every_borrower
def test_target_patients_in_a_source_are_left_out(name):
    y = np.concatenate([SOURCES[0].y, Y[:15]])
    leaky = st.Cohort(pd.concat([SOURCES[0].X, X[:15]]), y["time"], y["event"], name="leaky")
    model = MODELS[name]([leaky, SOURCES[1], TARGET]).fit(X, Y)
    assert_same(model, name)
    assert "15 patients of leaky left out (also in the target)" in str(model.notes_[0])


def test_counts_borrow_from_arrays_and_depth_does_not_matter():
    train, new = counts(X), counts(NEW.X)
    model = st.Transfer(SOURCES).fit(train, Y)
    assert_allclose(model.predict(new * 7), model.predict(new), atol=1e-12)
    assert model.predict(new[:1]) == model.predict(new)[0]
    assert np.corrcoef(model.predict(new), fitted("Transfer").predict(NEW.X))[0, 1] > 0.9
    from_counts = [source.replace(X=counts(source.X)) for source in SOURCES]
    assert st.Transfer(from_counts).fit(X, Y).score(NEW.X, NEW.y) > 0.7


def test_sources_must_be_a_list_of_cohorts():
    for sources, message in (
        (iter(SOURCES), "as a list"),
        (["GSE1"], "load_geo"),
        (X, "DataFrame"),
    ):
        with pytest.raises(st.InputError, match=message):
            st.Transfer(sources).fit(X, Y)


def test_mixed_endpoints_are_noted():
    sources = [SOURCES[0].replace(endpoint="death"), SOURCES[1].replace(endpoint="relapse")]
    assert any("mix of endpoints" in str(note) for note in st.Transfer(sources).fit(X, Y).notes_)


# New patients that do not match


@every_model
def test_missing_genes_and_other_scales_are_refused_with_a_way_on(name):
    model, rng = fitted(name), np.random.default_rng(0)
    with pytest.raises(st.InputError, match="lack 1 .*G0"):
        model.predict(NEW.X.drop(columns="G0"))
    platform = NEW.X * 1.5 + rng.normal(0, 2, 24)
    for other in (2**NEW.X, platform, platform[:1], (NEW.X - NEW.X.mean()) / NEW.X.std()):
        with pytest.raises(st.InputError, match="another scale or platform.*rescale"):
            model.predict(other)
    rescaled = model.predict(NEW.X, rescale=True)
    assert_allclose(model.predict(platform, rescale=True), rescaled, atol=1e-9)
    assert_allclose(model.predict(2**NEW.X, rescale=True), rescaled, atol=1e-9)


# Odd cohorts


def first_events(count, data=TARGET):
    return data.replace(event=data.event & (data.event.cumsum() <= count))


ODD = {
    "5 events": lambda: first_events(5),
    "95% censored": lambda: first_events(6, cohort(3, n=120)),
    "no censoring": lambda: TARGET.replace(event=np.ones(60)),
    "all times tied": lambda: TARGET.replace(time=np.full(60, 2.0)),
    "times of 0": lambda: TARGET.replace(time=np.floor(Y["time"] * 4)),
    "one gene": lambda: TARGET.replace(X=X[["G0"]]),
    "copies of a gene": lambda: TARGET.replace(X=X.assign(G2=X.G0, G3=X.G0)),
    "all genes constant": lambda: TARGET.replace(X=X * 0 + 0.1),
    "a gene that orders the deaths": lambda: TARGET.replace(X=X.assign(G0=-np.log(Y["time"]))),
    "huge values": lambda: TARGET.replace(X=(X - X.mean()) * 1e60, time=Y["time"] * 1e12),
    "tiny values": lambda: TARGET.replace(X=X * 1e-60, time=Y["time"] * 1e-12),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ODD)
@every_model
def test_odd_cohorts_give_a_sound_model_that_saves(name, kind, tmp_path):
    data = ODD[kind]()
    model = MODELS[name]().fit(data.X, data.y)
    assert_sound(model, data.X)
    model.save(tmp_path / "model.json")
    saved = st.load(tmp_path / "model.json")
    assert saved.predict_table(data.X, TIMES).equals(model.predict_table(data.X, TIMES))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ODD)
def test_odd_cohorts_get_sound_metrics_and_a_verdict(kind):
    models = {name: MODELS[name]() for name in ("Transfer-panel", "TransAFT")}
    result = st.evaluate(models, ODD[kind](), cv=3, repeats=1)
    table = result.table
    assert ((0 <= table.c_low) & (table.c_low <= table.c_index) & (table.c_high <= 1)).all()
    assert table.ibs.between(0, 1).all() or kind == "all times tied"
    said = st.verdict(result)
    assert "nan" not in str(said) and not (said.signal and kind == "all genes constant")


@pytest.mark.parametrize("events", [1, 3])
@every_model
def test_very_few_events_give_a_sound_model_or_a_clear_error(name, events):
    try:
        model = MODELS[name]().fit(X, first_events(events).y)
    except st.InputError as error:
        assert "event" in str(error)
    else:
        assert_sound(model, X)


@every_borrower
def test_thirty_sources_some_of_them_useless(name):
    sources = [cohort(seed, n=15, name="same") for seed in range(10, 38)]
    sources += [first_events(0, SOURCES[0]), SOURCES[1].subset([0])]
    model = MODELS[name](sources).fit(X, Y)
    assert model.score(NEW.X, NEW.y) > 0.65
    assert sum(note.what == "sources" for note in model.notes_) == 2


# scikit-learn and scikit-survival


@every_model
def test_clone_pickle_and_display(name):
    model = fitted(name)
    copy = clone(model)
    assert getattr(copy, "sources", None) is getattr(model, "sources", None)
    with pytest.raises(NotFittedError):
        copy.predict(X)
    assert not hasattr(copy, "coef_") and repr(copy).startswith(type(model).__name__)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert "60 patients" in model._repr_html_()


@every_model
def test_pipeline_and_cross_val_score(name):
    pipeline = make_pipeline(StandardScaler(), MODELS[name]())
    assert cross_val_score(pipeline, X, Y, cv=2, error_score="raise").mean() >= 0.5


def test_grid_search_and_scikit_survival_metrics():
    search = GridSearchCV(st.Cox("lasso"), {"alpha": [0.1, 99.0]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"alpha": 0.1}
    expected = concordance_index_censored(NEW.event, NEW.time, search.predict(NEW.X))[0]
    assert search.score(NEW.X, NEW.y) == pytest.approx(expected)
    survival = search.best_estimator_.predict_survival(X, TIMES[1:])
    assert integrated_brier_score(Y, Y, survival, TIMES[1:]) < 0.2


@every_model
def test_fit_leaves_the_users_data_alone(name):
    values = np.asfortranarray(2 ** X.to_numpy())
    values[0, 5] = np.nan
    before = values.copy()
    MODELS[name]().fit(values, Y).predict(values, rescale=True)
    assert_array_equal(values, before)


def test_a_failed_fit_leaves_no_earlier_model_behind():
    model = st.Cox().fit(X, Y)
    with pytest.raises(st.InputError):
        model.fit(X, Y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_names_stay_text_in_html():
    html = st.Cox("ridge").fit(X.rename(columns={"G0": "<b>"}), Y)._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_a_cohort_brings_its_outcome_and_unit_and_a_transposed_table_is_named():
    model = fitted("Cox").describe(endpoint="relapse", unit="years")
    assert model.score(NEW) == model.score(NEW.X, NEW.y)
    local = model.recalibrate(NEW.replace(unit="days"))
    assert local.predict_table(X).equals(model.recalibrate(NEW.X, NEW.y).predict_table(X))
    assert {("unit of time", "days"), ("endpoint", "relapse")} <= set(local.summary())
    with pytest.raises(st.InputError, match="genes are in the rows"):
        model.predict(NEW.X.T)
