import pickle

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, LogNormalAFTFitter
from numpy.testing import assert_allclose
from sklearn.base import clone

from survtl.core import spectrum
from survtl.core.posteriors import dense, estimate, held_out
from survtl.core.quadratic import Group, Pool
from survtl.data.cohort import Cohort
from survtl.data.outcome import InputError, make_outcome
from survtl.data.simulation import simulate_transfer
from survtl.models import transfer
from survtl.models.saving import load
from survtl.models.trans_aft import TransAFT
from survtl.models.transfer import Transfer

P = 120
GENES = [f"g{j}" for j in range(P)]
FEW = np.r_[0.5, -0.5, 0.4, -0.4, 0.6, -0.3, np.zeros(P - 6)]
MANY = np.random.default_rng(99).normal(size=P) / np.sqrt(P)
both_models = pytest.mark.parametrize("model", ["cox", "aft"])


def draw(effects, n, seed, age=0.0):
    "Exponential times, so `effects` are log hazard ratios and minus the effects on log time."
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, P)), columns=GENES)
    risk = X.to_numpy() @ effects
    if age:
        X["age"] = rng.normal(60, 10, n)
        risk += age * (X["age"].to_numpy() - 60)
    time, follow_up = rng.exponential(np.exp(-risk)), rng.exponential(2, n)
    covariates = ["age"] if age else []
    return Cohort(
        X, np.minimum(time, follow_up), time < follow_up, name=f"c{seed}", covariates=covariates
    )


def fit(sources, target, **options):
    return Transfer(sources, **options).fit(target.X, target.y)


def accuracy(model, effects):
    return np.corrcoef(np.asarray(model.coef_)[:P], effects)[0, 1]


@pytest.fixture(scope="module")
def sources():
    return [draw(MANY, 200, seed) for seed in (1, 2, 3)]


@pytest.fixture(scope="module")
def target():
    return draw(MANY, 80, 0)


@pytest.mark.parametrize("censored", [0.5, 0.7])
def test_far_better_than_the_paper_on_its_design(censored):
    problem = simulate_transfer(censored=censored, random_state=3)
    paper = TransAFT(problem.sources, threshold=True).fit(problem.target.X, problem.target.y)
    ours = fit(problem.sources, problem.target, model="aft")
    assert 6 * problem.sae(ours.coef_) < problem.sae(paper.coef_)


def test_tells_the_worlds_apart(sources, target):
    assert fit(sources, target).sparse_probability_ < 0.1
    model = fit([draw(FEW, 400, seed) for seed in (1, 2, 3)], draw(FEW, 80, 0))
    assert model.sparse_probability_ > 0.99
    assert_allclose(model.coef_, FEW, atol=0.12)


def test_good_sources_help(sources, target):
    model = fit(sources, target)
    assert (model.source_weights_ > 0.9).all()
    assert accuracy(model, MANY) > accuracy(fit([], target), MANY) + 0.2


@pytest.mark.parametrize("harm", ["reversed", "shuffled", "unrelated"])
@pytest.mark.parametrize("n_good", [0, 2])
def test_bad_sources_do_not_hurt(sources, harm, n_good):
    target = draw(MANY, 300 if harm == "unrelated" else 80, 0)  # The hardest to see
    effects = {"reversed": -MANY, "shuffled": 0 * MANY, "unrelated": np.roll(MANY, 1)}[harm]
    good, bad = sources[:n_good], [draw(effects, 300, seed) for seed in (7, 8)]
    model = fit(good + bad, target)
    assert accuracy(model, MANY) > accuracy(fit(good, target), MANY) - 0.05
    assert (model.source_weights_.iloc[n_good:] < 0.4).all()


def test_a_large_target_keeps_its_own_genes():
    own = FEW + 0.7 * (np.arange(P) == 50)
    model = fit([draw(FEW, 1500, seed) for seed in (1, 2, 3)], draw(own, 300, 0))
    assert_allclose(model.coef_, own, atol=0.25)


def test_sources_that_lack_genes_still_help(sources, target):
    halves = [GENES[:80], GENES[40:], GENES[::2]]
    partial = [s.replace(X=s.X[genes]) for s, genes in zip(sources, halves, strict=True)]
    assert accuracy(fit(partial, target), MANY) > accuracy(fit([], target), MANY) + 0.15


@both_models
def test_a_covariate_of_the_target_alone_is_not_shrunk(sources, model):
    fitted = fit(sources, draw(MANY, 500, 5, age=0.06), model=model, unpenalized=["age"])
    assert_allclose(abs(np.asarray(fitted.coef_)[-1]), 0.06, rtol=0.25)


def test_covariates_alone_match_lifelines():
    cohort = draw(0 * MANY, 300, 5, age=0.05)
    table = cohort.X[["age"]].assign(time=cohort.time, event=cohort.event)
    model = Transfer(unpenalized=["age"]).fit(cohort.X[["age"]], cohort.y)
    assert_allclose(model.coef_, CoxPHFitter().fit(table, "time", "event").params_, rtol=1e-3)
    age = cohort.X[["age"]].to_numpy() / 10
    group = Group(age, np.zeros(1), age, cohort.time, cohort.event, "lognormal")
    ours, theirs = group.settle(np.zeros(300)), LogNormalAFTFitter().fit(table, "time", "event")
    assert_allclose(
        [ours.clinical[0] / 10, ours.intercept, np.log(ours.scale)], theirs.params_, rtol=2e-3
    )


@both_models
@pytest.mark.parametrize("max_genes", [None, 30])
def test_curves_are_calibrated_to_the_target(sources, model, max_genes):
    slow = [s.replace(time=5 * s.time) for s in sources]
    fitted = fit(slow, draw(0.6 * MANY, 1200, 5), model=model, max_genes=max_genes)
    new = draw(0.6 * MANY, 3000, 6)
    predicted = fitted.predict_survival(new.X, [0.7])[:, 0]
    truth = np.exp(-0.7 * np.exp(0.6 * new.X.to_numpy() @ MANY))
    thirds = np.array_split(np.argsort(predicted), 3)
    assert_allclose(*([p[rows].mean() for rows in thirds] for p in (predicted, truth)), atol=0.05)


def test_held_out_scores_are_close_to_leaving_patients_out(target):
    z = target.X.to_numpy() - target.X.to_numpy().mean(0)
    pool = Pool.of([Group(z, np.ones(P), z[:, :0], target.time, target.event, "cox")])
    posterior = dense(pool, np.zeros(P))
    exact = []
    for i in range(len(z)):
        rest = np.arange(len(z)) != i
        group = Group(
            z[rest], np.ones(P), z[rest, :0], target.time[rest], target.event[rest], "cox"
        )
        exact.append(z[i] @ dense(Pool.of([group]), np.zeros(P)).coef)
    error = np.std(held_out(pool, posterior)[0] - exact)
    assert error < 0.4 * np.std(z @ posterior.coef - exact)


def test_the_large_scale_route_agrees(sources, target, monkeypatch):
    exact = fit(sources, target).coef_
    monkeypatch.setattr(spectrum, "_EXACT", 0)
    assert_allclose(fit([s.replace() for s in sources], target).coef_, exact, atol=0.01)


def test_remembered_products_change_nothing(monkeypatch):
    target, *sources = (draw(3 * MANY, 35, seed) for seed in range(3))
    monkeypatch.setattr(spectrum, "_EXACT", 0)
    fit(sources, draw(MANY, 30, 9))
    remembering = fit(sources, target).coef_
    monkeypatch.setattr(spectrum, "_REMEMBERED", 0)
    assert_allclose(fit([s.replace() for s in sources], target).coef_, remembering, atol=1e-5)


@both_models
def test_order_units_and_scales_do_not_matter(sources, target, model):
    before = fit(sources, target, model=model).predict(target.X)
    rows = np.random.default_rng(0).permutation(len(target))
    X = 1.5 * target.X[GENES[::-1]] + 1
    moved = [s.replace(X=0.5 * s.X + 3, time=12 * s.time) for s in sources[::-1]]
    y = make_outcome(365 * target.time[rows], target.event[rows])
    assert_allclose(Transfer(moved, model).fit(X.iloc[rows], y).predict(X), before, atol=1e-6)


@both_models
@pytest.mark.parametrize("n_genes", [1, 2, 5, P])
@pytest.mark.parametrize("n_events", [1, 5])
def test_tiny_problems_give_finite_fits(sources, target, model, n_genes, n_events):
    small = target.subset(np.arange(12))
    y = make_outcome(np.round(small.time), np.arange(12) < n_events)
    tiny = sources[0].subset(np.arange(4)).replace(event=np.arange(4) < 1)
    X = small.X[GENES[:n_genes]].assign(flat=1.0)
    fitted = Transfer([tiny, *sources[1:]], model, max_genes=3).fit(X, y)
    assert np.isfinite(fitted.predict_survival(X, [1.0])).all()
    assert np.abs(fitted.coef_).max() < 5 and np.asarray(fitted.coef_)[-1] == 0


def test_panel_counts_genes_only(sources):
    cohort = draw(MANY, 100, 5, age=0.05)
    coef = np.asarray(fit(sources, cohort, max_genes=20, unpenalized=["age"]).coef_)
    assert np.count_nonzero(coef[:P]) == 20 and coef[P] > 0


def test_source_work_is_done_once(target, monkeypatch):
    calls, find = [], transfer.find_families
    monkeypatch.setattr(transfer, "find_families", lambda g: calls.append(1) or find(g))
    model = Transfer([draw(MANY, 50, 1)])
    for rows in (slice(60), slice(20, None)):
        clone(model).fit(target.X.iloc[rows], target.y[rows])
    assert len(calls) == 1


@both_models
def test_saving_and_pickling(sources, target, model, tmp_path):
    fitted = fit(sources, target, model=model)
    fitted.save(tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert_allclose(copy.predict_time(target.X), fitted.predict_time(target.X))


@pytest.mark.parametrize("bad", [{"model": "weibull"}, {"max_genes": 2.5}, {"max_genes": -1}])
def test_bad_settings_are_named(target, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        fit([], target, **bad)


@pytest.mark.parametrize("seed", range(10))
def test_one_surprising_event_is_not_evidence(seed):
    cohort = draw(0 * MANY, 60, seed)
    z, offset = cohort.X.to_numpy() - cohort.X.to_numpy().mean(0), np.zeros(60)
    offset[np.argmin(np.where(cohort.event, cohort.time, np.inf))] = -3
    found = estimate([Group(z, np.ones(P), z[:, :0], cohort.time, cohort.event, "cox", offset)])
    assert found.evidence < 3 and np.abs(found.coef).max() < 0.5
