"""`evaluate`: no leak, the same numbers however the cohort is given, and clear refusals."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

import survtl as st
from survtl.evaluation.chance import permutation_test, random_gene_sets
from survtl.evaluation.checks import check_assumptions, hazard_ratio, paper_evaluation
from survtl.evaluation.metrics import dynamic_auc, uno_concordance
from survtl.evaluation.report import report
from survtl.evaluation.trials import sources_of
from survtl.evaluation.verdict import verdict

RIDGE = st.Cox("ridge", alpha=0.5)


def draw(n=60, seed=0, effect=1.0, genes=12, **options):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, genes)), [f"P{i}" for i in range(n)]).add_prefix("g")
    time, end = rng.exponential(np.exp(-effect * X["g0"])), rng.uniform(0.5, 3, n)
    return st.Cohort(X, np.minimum(time, end), time <= end, **options)


def joined(a, b):
    return st.Cohort(
        pd.concat([a.X, b.X], ignore_index=True), *np.c_[[a.time, a.event], [b.time, b.event]]
    )


def with_covariates(cohort):
    stage = np.resize(["I", "II"], len(cohort)).astype(object)
    stage[3], stage[5] = "rare", None
    return cohort.replace(X=cohort.X.assign(stage=stage), covariates=["g0", "stage"])


class Memoriser(BaseEstimator):
    """Perfect on any patient whom it has seen, in training or in a source, and blind otherwise."""

    def __init__(self, sources=()):
        self.sources = sources

    def fit(self, X, y):
        seen = [(X, y), *((source.X, source.y) for source in self.sources)]
        self.times_ = {g: t for X, y in seen for g, t in zip(X["g0"], y["time"], strict=True)}
        return self

    def predict(self, X):
        return np.array([-self.times_.get(g, 0) for g in X["g0"]])


@pytest.mark.parametrize("cv", [4, "loo"])
def test_no_held_out_patient_is_seen_in_training_or_in_a_source(cv):
    cohort, external = draw(30), draw(20, seed=1)
    source = joined(joined(cohort, external), draw(25, seed=2))
    overlapping = joined(external, cohort.subset(range(5)))
    result = st.evaluate(Memoriser([source]), cohort, cv, 1, validation=overlapping)
    assert not result.scores.to_numpy().any() and not result.validation.scores.to_numpy().any()
    assert len(sources_of(result.fitted())[0]) == 25 and len(result.validation.cohort) == 20
    c = result.c_index()
    assert c.value == 0.5 and c.low < 0.42 and not verdict(result).signal


def test_folds_match_a_loop_written_by_hand():
    cohort = draw()
    result = st.evaluate(RIDGE, cohort, cv=3, repeats=2)
    counts, scores = np.zeros(2), np.zeros(60)
    for _, fold in result.folds.items():
        for test in (fold.to_numpy() == k for k in range(3)):
            fit = st.Cox("ridge", alpha=0.5).fit(cohort.X[~test], cohort.y[~test])
            risk = fit.predict(cohort.X[test])
            _, *pairs = concordance_index_censored(cohort.event[test], cohort.time[test], risk)
            counts += pairs[:2]
            scores[test] += risk / 2
    assert_allclose(result.table["c_index"], counts[0] / counts.sum())
    assert_allclose(result.scores["Cox"], scores, atol=1e-10)


def test_leave_one_out_scores_and_occurrence_come_from_single_fits():
    cohort, model = draw(24), st.Cox("lasso", alpha=0.15)
    result = st.evaluate(model, cohort, cv="loo", repeats=1)
    scores, used = [], []
    for i in range(24):
        rest = cohort.subset(np.arange(24) != i)
        scores.append(model.fit(rest.X, rest.y).predict(cohort.X[i : i + 1], check=False)[0])
        used.append(model.coef_ != 0)
    assert_allclose(result.scores["Cox"], scores, atol=1e-10)
    assert_allclose(result.occurrence["Cox"], np.mean(used, axis=0))
    assert_allclose(paper_evaluation(result)["pooled_c"], st.concordance(cohort.y, scores))


def test_pooling_would_punish_a_model_that_knows_only_the_mean_time():
    class MeanTime(Memoriser):
        def predict(self, X):
            return np.full(len(X), -np.mean([*self.times_.values()]))

    result = st.evaluate(MeanTime(), draw(30), cv="loo", repeats=1)
    assert paper_evaluation(result)["pooled_c"].item() == 0 and result.c_index().value == 0.5


def test_row_order_ids_column_order_and_time_unit_change_nothing():
    cohort = with_covariates(draw())
    cohort = cohort.replace(time=np.ceil(cohort.time * 4))
    models = {"ridge": RIDGE, "transfer": st.Transfer([draw(seed=1)])}
    first, rows = st.evaluate(models, cohort, 3, 1), np.random.default_rng(0).permutation(60)
    mixed = cohort.subset(rows)
    second = st.evaluate(models, mixed.replace(X=mixed.X.reset_index(drop=True)), 3, 1)
    assert_frame_equal(first.table, second.table, check_exact=True)
    assert_allclose(first.scores.iloc[rows], second.scores, rtol=0)
    other = st.evaluate(
        models, cohort.replace(X=cohort.X.iloc[:, ::-1], time=cohort.time * 8), 3, 1
    )
    assert_frame_equal(
        *(r.table.drop(columns="calibration_error") for r in (first, other)), rtol=1e-4
    )


def test_intervals_follow_patients_and_not_repeats():
    def width(n, repeats):
        c = st.evaluate(RIDGE, draw(n, effect=0), cv=3, repeats=repeats).c_index()
        return c.high - c.low

    assert width(60, 8) > 0.85 * width(60, 1) > 1.4 * width(240, 1)


def test_covariates_are_unpenalised_and_give_a_baseline():
    cohort, empty = with_covariates(draw(80)), st.Cox("lasso", alpha=50.0)
    result = st.evaluate({"no genes": empty, "ridge": RIDGE}, cohort, 3, 1)
    assert empty.unpenalized is None and list(result.table.index) == ["no genes", "ridge"]
    assert result.table.loc["no genes", "c_low"] > 0.5 and not result.occurrence["no genes"].any()
    assert_allclose(result.gain("no genes").value, 0, atol=0.005)
    assert "no evidence that the genes add" in repr(verdict(result, "ridge"))


def test_wrapped_and_foreign_models():
    cohort = draw()
    cohort = cohort.replace(X=cohort.X.assign(g1=0.0))
    models = {
        "plain": RIDGE,
        "piped": make_pipeline(VarianceThreshold(), StandardScaler(), RIDGE),
        "searched": GridSearchCV(RIDGE, {"alpha": [0.5]}, cv=2),
        "foreign": CoxPHSurvivalAnalysis(alpha=1),
    }
    for given in (cohort, cohort.replace(covariates=["g0"])):
        result = st.evaluate(models, given, 3, 1)
        assert_allclose(result.table[:3], result.table.iloc[[0, 0, 0]], atol=1e-5)
        assert not result.occurrence.loc["g1"].any() and result.occurrence.loc["g2"].all()
        assert result.table.loc["foreign", "c_low"] > 0.5 and not result.has_curves("foreign")


def test_external_validation_matches_the_plain_metrics():
    cohort, external = draw(), draw(70, seed=1)
    found = st.evaluate(RIDGE, cohort, 2, 1, validation=external).validation
    fit, times = found.fitted(), found.exam.times
    risk, row = fit.predict(external.X), found.table.iloc[0]
    assert_allclose(found.scores["Cox"], risk)
    assert_allclose(row.c_index, st.concordance(external.y, risk))
    assert_allclose(row.uno_c, uno_concordance(external.y, risk, times[-1]))
    assert_allclose(found.auc["Cox"], dynamic_auc(external.y, risk, times))
    assert_allclose(
        row.ibs, st.integrated_brier(external.y, fit.predict_survival(external.X, times), times)
    )
    frame = pd.DataFrame({"z": risk / risk.std(), "t": external.time, "e": external.event})
    limits = np.exp(CoxPHFitter().fit(frame, "t", "e").confidence_intervals_.loc["z"])
    assert_allclose([hazard_ratio(found).low, hazard_ratio(found).high], limits, rtol=1e-5)


def test_external_cohort_on_another_platform_or_unit():
    cohort, external = draw(unit="years"), draw(seed=1, name="far", unit="days")
    external = external.replace(X=external.X + 9)
    with pytest.raises(st.InputError, match="cannot score far.*rescale"):
        st.evaluate(RIDGE, cohort, 2, 1, validation=external)
    found = st.evaluate(RIDGE, cohort, 2, 1, validation=external, rescale=True).validation
    assert found.c_index().low > 0.5


def test_external_times_are_converted_or_their_curves_left_unjudged(caplog):
    def table(ours, theirs, factor):
        external = draw(seed=1, unit=theirs)
        external = external.replace(time=external.time * factor)
        return st.evaluate(RIDGE, draw(unit=ours), 2, 1, validation=external).validation.table

    plain = table(None, None, 1)
    assert_allclose(table("years", "months", 12), plain)
    assert plain["ibs"].notna().all() and not caplog.text
    for unclear in (table("years", None, 1), table(None, None, 12)):
        assert_allclose(unclear[["c_index", "auc"]], plain[["c_index", "auc"]])
        assert unclear[["ibs", "ibs_null", "calibration_error"]].isna().all(axis=None)
    assert "no Brier score" in caplog.text


@pytest.mark.parametrize("cv", [5, "LOO"])
def test_two_samples_of_one_patient_do_not_fake_a_signal(cv):
    null = draw(30, effect=0, genes=200)
    again = null.replace(X=null.X + np.random.default_rng(1).normal(0, 0.1, null.X.shape))
    result = st.evaluate(RIDGE, joined(null, again), cv, 1)
    assert len(result.exam.twins) == 30 and "30 pairs" in str(result.cohort)
    assert result.c_index().value < 0.65 and result.fitted().score(result.cohort) > 0.8


def test_a_model_from_an_evaluation_still_searches_its_sources():
    source = draw(seed=1)
    result = st.evaluate(st.PooledAFT([joined(source, draw(seed=2))]), draw(), 2, 1)
    assert "also in the target" in str(result.fitted().fit(source).notes_)


def test_groups_of_a_plot_follow_their_ids():
    cohort = with_covariates(draw())
    stage = cohort.X["stage"]
    curves = [
        st.plot_kaplan_meier(cohort, groups, Figure().subplots()).lines[0].get_xydata().tolist()
        for groups in (stage.to_numpy(), stage.sample(frac=1, random_state=0), "stage")
    ]
    assert curves[0] == curves[1] == curves[2]
    for groups, message in ((cohort.X["g1"], "too many"), ("grade", "one group label")):
        with pytest.raises(st.InputError, match=message):
            st.plot_kaplan_meier(cohort, groups)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": "all"}, "or 'loo'"),
        ({"cv": 45}, "too few for 45 folds"),
        ({"repeats": 0}, "repeats must be"),
        ({"n_jobs": 0}, "`n_jobs` must be"),
        ({"models": {}}, "Give models"),
        ({"models": {"a": st.Cox}}, "must be an estimator"),
        ({"models": {"a": st.Cox("nope")}}, "a, with 12 of 60 patients held out"),
        ({"cohort": draw().X}, "and a Cohort"),
        ({"cohort": draw().replace(event=np.zeros(60))}, "0 events"),
        ({"cohort": draw().replace(time=np.ones(60), event=np.ones(60))}, "can be compared"),
        ({"validation": draw()}, "Every patient"),
    ],
)
def test_bad_requests_are_named(change, message):
    with pytest.raises(st.InputError, match=message):
        st.evaluate(**{"models": RIDGE, "cohort": draw()} | change)


def test_assumption_checks_notice_what_is_wrong():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    fanning = st.Cohort(
        x, np.exp(x[:, 0] + np.exp(0.6 * x[:, 0]) * rng.normal(size=300)), [1] * 300
    )
    skewed = fanning.replace(time=np.exp(x[:, 0]) * rng.exponential(size=300))
    models = {"cox": RIDGE, **{law: st.AFT(law, "ridge", 0.01) for law in ("lognormal", "weibull")}}
    wrong, right = (st.evaluate(models, cohort, 2, 1) for cohort in (fanning, skewed))
    fading = st.evaluate(RIDGE, fanning.replace(time=np.exp(x[:, 0] + rng.normal(size=300))), 2, 1)
    assert check_assumptions(fading).item() < 0.01 < check_assumptions(right, "cox").item()
    assert check_assumptions(wrong, "lognormal")["residuals of equal spread"] < 0.01
    assert check_assumptions(right, "lognormal")["lognormal residuals"] < 0.01
    assert (check_assumptions(right, "weibull") > 0.01).all()


def test_permutations_test_the_genes_and_leave_covariates_in_place():
    result = st.evaluate(RIDGE, with_covariates(draw()), 2, 1)
    test = permutation_test(result, n=9)
    assert test.rivals["c_index"].min() > 0.6 and test.rivals["c_index"].nunique() > 5
    with pytest.raises(st.InputError, match="no short list"):
        random_gene_sets(result)


def test_the_verdict_is_on_the_model_asked_for():
    sources = [draw(300, seed=1, effect=-2)]
    result = st.evaluate({"alone": RIDGE, "pooled": st.PooledAFT(sources)}, draw(120), 3, 1)
    assert verdict(result).signal and not verdict(result, "pooled").signal
    assert "no evidence of signal" in repr(verdict(result, "pooled"))
    assert "The sources did harm." in repr(verdict(result, "pooled"))
    twins = replace(result, held_out=dict.fromkeys(result.models, result.of("alone")))
    assert "The sources did not help." in repr(verdict(twins, "pooled"))


def test_report_keeps_text_as_text_and_never_overwrites(tmp_path):
    odd = "<script>$\\bad{$ {{7*7}} 日本"
    cohort = draw(name=odd, endpoint=odd, unit=odd).subset(range(50), odd)
    cohort = cohort.replace(X=cohort.X.rename(columns={"g0": odd}))
    result = st.evaluate({odd: st.Cox("lasso")}, cohort, 3, 1)
    page = report(result, command=odd)
    for html in (page.html, result._repr_html_(), verdict(result)._repr_html_()):
        assert "<script" not in html and "&lt;script&gt;$\\bad{$ {{7*7}} 日本" in html
    assert "P59" in page.html and "//" not in re.sub('base64,[^"]*', "", page.html)
    (path := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(st.InputError, match="exists"):
        page.save(path)
    assert path.read_text() == "earlier"
    page.save(path, overwrite=True)
    assert path.read_text(encoding="utf-8") == page.html


@pytest.mark.parametrize(
    "change", [{"time": np.ones(20)}, {"event": np.arange(20) < 3}], ids=["tied", "3 events"]
)
def test_report_on_an_empty_model_of_an_odd_cohort(change):
    result = st.evaluate(st.Cox("lasso", alpha=50.0), draw(20).replace(**change), 3, 1)
    text = re.sub('base64,[^"]*', "", report(result).html)
    assert "no evidence of signal" in text and not re.search(r"\bnan\b", text)


def test_a_dense_model_is_judged_on_its_strongest_genes():
    result = st.evaluate(RIDGE, draw(80, genes=200, effect=2), 5, 1)
    assert (result.occurrence["Cox"] == 1).all()
    shares = result.recurrence(top=20)
    assert shares["g0"] == 1 and shares.sum() == pytest.approx(20)
    assert "among the 20 strongest" in repr(verdict(result))


def test_cohorts_without_names():
    def bare(cohort, **options):
        return st.Cohort(cohort.X.to_numpy(), cohort.time, cohort.event, **options)

    named, source = draw(covariates=["g7"]), draw(seed=1)
    expected = st.evaluate(st.PooledAFT([source]), named, 2, 1)
    found = st.evaluate(st.PooledAFT([bare(source)]), bare(named, covariates=[7]), 2, 1)
    assert_allclose(found.table, expected.table, atol=1e-6)
    assert_allclose(found.occurrence, expected.occurrence)
    with pytest.raises(st.InputError, match="Use DataFrames with gene names"):
        random_gene_sets(found, n=3, size=4)
    alone = st.evaluate(RIDGE, bare(named, covariates=[0]), 2, 1)
    assert (random_gene_sets(alone, n=3, size=2).rivals["c_index"] > 0.6).all()


def test_a_panel_is_judged_against_a_panel_or_the_verdict_says_it_is_not():
    sources = [draw(1)]
    models = {"panel": st.Transfer(sources, max_genes=2), "dense": st.Cox("ridge")}
    result = st.evaluate(models | {"own": st.Transfer([], max_genes=2)}, draw(), 2, 1)
    fair, unfair = (st.verdict(result, alone=name).findings[1].evidence for name in (None, "dense"))
    assert "Against “own”" in fair and "cost" not in fair and "cost of keeping to 2 genes" in unfair


def test_models_in_a_list_and_a_final_model_that_knows_its_unit():
    result = st.evaluate([st.Cox("ridge"), st.LassoAFT()], draw().replace(unit="years"), 2, 1)
    assert list(result.table.index) == ["Cox", "LassoAFT"]
    assert ("unit of time", "years") in result.fitted().summary()


@pytest.mark.parametrize(
    "name",
    "verdict report hazard_ratio check_assumptions paper_evaluation permutation_test "
    "random_gene_sets plot_risk_groups plot_comparison plot_auc plot_calibration "
    "plot_occurrence".split(),
)
def test_a_model_in_place_of_an_evaluation_is_named(name):
    with pytest.raises(st.InputError, match="evaluate.*not a Cox"):
        getattr(st, name)(st.Cox())
