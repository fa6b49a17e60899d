"""Tuning, and the estimators that are short compositions of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Lasso
from solver_data import ALPHAS, patients

import survtl as st
from survtl.core.losses import Outcomes
from survtl.core.penalties import PENALTIES
from survtl.core.problem import Problem, Settings
from survtl.core.tuning import make_folds, tune


def test_cross_validation_is_the_likelihood_of_separate_fits():
    x, y, _ = patients(0, 70, 20)
    data = Outcomes.of(y["time"], y["event"])
    folds, predicted = make_folds(data), np.zeros((70, len(ALPHAS)))
    for held in (folds == k for k in range(5)):
        path = st.fit_path(x[~held], y[~held], "lognormal", alphas=ALPHAS, tol=1e-9)
        predicted[held] = x[held] @ path.coefs.T + path.intercepts.T
    residuals = (np.log(y["time"]) - column for column in predicted.T)
    expected = []
    for residual in residuals:
        law = stats.norm(*stats.norm.fit(stats.CensoredData.right_censored(residual, ~y["event"])))
        expected.append(-2 * np.where(y["event"], law.logpdf(residual), law.logsf(residual)).sum())
    tuning = tune(Problem(x, data, Settings("lognormal")), "cv", np.array(ALPHAS), folds)
    assert_allclose(tuning.score, expected, atol=0.1)


@pytest.mark.parametrize("loss", ["cox", "stute", "weibull"])
def test_evidence_search_finds_the_best_of_the_whole_grid(loss):
    x, y, _ = patients(1, 80, 100)
    problem = Problem(x, Outcomes.of(y["time"], y["event"]), Settings(loss, "ridge"))
    grid = problem.grid()
    everywhere = [problem.search(grid[at : at + 1])[1][0] for at in range(0, 100, 3)]
    assert problem.search(grid)[1].min() < min(everywhere) + 0.3


@pytest.mark.parametrize("penalty", ["auto", *PENALTIES])
@pytest.mark.parametrize("model", [st.Cox, st.AFT])
def test_five_events_are_enough_to_tune(model, penalty):
    x, y, _ = patients(2, 40, 60)
    y["event"][np.flatnonzero(y["event"])[5:]] = False
    fitted = model(penalty=penalty).fit(x, y)
    assert fitted.alpha_ in fitted.path_.alphas and np.isfinite(fitted.predict(x)).all()


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "mcp"])
def test_aft_curves_stay_honest_when_genes_outnumber_patients(penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1060, 400))
    time = np.exp(x[:, 0] + rng.normal(size=1060))
    model = st.AFT(penalty=penalty).fit(x[:60], st.make_outcome(time[:60], np.ones(60)))
    level = model.predict_survival(x[60:], time[60:]).diagonal()
    assert 0.8 < np.mean(np.abs(level - 0.5) < 0.45) < 0.98


def centred(cohort):
    """The paper's rows: standardised, centred with Stute's weights, times sqrt(n w)."""
    x, y = cohort.X.to_numpy(), np.log(cohort.time)
    z, w = x / x.std(axis=0), st.stute_weights(cohort.time, cohort.event)
    root = np.sqrt(len(y) * w)
    return (z - w @ z / w.sum()) * root[:, None], (y - w @ y / w.sum()) * root


@pytest.mark.parametrize("threshold", [False, True])
def test_trans_aft_is_the_two_published_stages(threshold):
    world = st.simulate_transfer(3, h=12, censored=0.3, n_genes=120)
    model = st.TransAFT(world.sources, threshold).fit(world.target.X, world.target.y)

    def lasso(z, y, alpha):
        coef = Lasso(alpha, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(z, y).coef_
        c = alpha / np.sqrt(np.log(120) / len(y))
        assert np.isclose(c, np.linspace(0.1, 1, 10)).any()
        return coef * (np.abs(coef) >= threshold * alpha)

    zs, ys = zip(*map(centred, [world.target, *world.sources]), strict=True)
    pooled = lasso(np.vstack(zs), np.concatenate(ys), model.alphas_[0])
    expected = pooled + lasso(zs[0], ys[0] - zs[0] @ pooled, model.alphas_[1])
    assert_allclose(model.coef_ * world.target.X.to_numpy().std(axis=0), expected, atol=1e-4)


def test_screens_are_redone_in_each_fit_and_leak_nothing():
    rng = np.random.default_rng(0)
    x = 8 + rng.normal(size=(120, 2000)) * np.repeat([0.2, 1.5], 1000)
    y = st.make_outcome(rng.exponential(size=120), np.ones(120))
    model = st.LassoAFT(screen_spread=True, screen_top=50)
    first = set(model.fit(x[:60], y[:60]).screened_)
    assert len(first) == 50 and not model.coef_[:1000].any()
    assert model.score(x[:60], y[:60]) > 0.75 and model.score(x[60:], y[60:]) < 0.62
    assert len(first & set(model.fit(x[60:], y[60:]).screened_)) < 10
