"""`fit_path` against optimality conditions, R, scikit-learn and scikit-survival."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Lasso
from sksurv.linear_model import CoxnetSurvivalAnalysis
from solver_data import ALPHAS, patients

import survtl as st
from survtl.core.losses import LOSSES, Outcomes
from survtl.core.path import PathWarning
from survtl.core.penalties import PENALTIES
from survtl.core.problem import Problem, Settings

R = json.loads((Path(__file__).parent / "reference" / "r_fits.json").read_text())
ERRORS = dict(lognormal=stats.norm, weibull=stats.gumbel_l, loglogistic=stats.logistic)
SLOPES = dict(
    ridge=lambda t, a: a * t,
    lasso=lambda t, a: a + 0 * t,
    adaptive=lambda t, a: a + 0 * t,
    enet=lambda t, a: a * (1 + t) / 2,
    mcp=lambda t, a: np.maximum(a - t / 3, 0),
    scad=lambda t, a: np.minimum(a, np.maximum(3.7 * a - t, 0) / 2.7),
    bridge=lambda t, a: a * 2 / 3 * np.maximum(t, 1e-300) ** (-1 / 3),
    l12=lambda t, a: a / 2 / np.sqrt(np.maximum(t, 1e-300)),
)


def efron_gradient(eta, y, weight, strata):
    """Written out event by event, sharing nothing with the solver."""
    risk, gradient = weight * np.exp(eta - eta.max()), -weight * y["event"]
    for stratum, time in set(zip(strata[y["event"]], y["time"][y["event"]], strict=True)):
        at_risk = (strata == stratum) & (y["time"] >= time)
        tied = at_risk & (y["time"] == time) & y["event"]
        for k in range(tied.sum()):
            share = risk * (at_risk - tied * k / tied.sum())
            gradient = gradient + weight[tied].mean() * share / share.sum()
    return gradient / weight.sum()


def gradient_in_eta(loss, x, y, extras, path, at):
    weight, strata = extras["sample_weight"], extras["strata"]
    eta = x @ path.coefs[at] + path.intercepts[at, strata] + extras["offset"]
    if loss == "cox":
        return efron_gradient(eta, y, weight, strata)
    z = (np.log(y["time"]) - eta) / path.scales[at]
    if loss == "stute":
        jumps = np.zeros(len(y))
        for s in (strata == 0, strata == 1):
            jumps[s] = st.stute_weights(y["time"][s], y["event"][s], weight[s]) * weight[s].sum()
        return -jumps * z / weight.sum()
    law = ERRORS[loss]
    up, down = (np.where(y["event"], law.logpdf(z + h), law.logsf(z + h)) for h in (1e-5, -1e-5))
    return weight * (up - down) / 2e-5 / weight.sum()


@pytest.mark.filterwarnings("ignore::survtl.core.path.PathWarning")
@pytest.mark.parametrize("penalty", SLOPES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("seed", "n", "p"), [(1, 90, 15), (2, 50, 150)])
def test_optimality_conditions(loss, penalty, seed, n, p):
    x, y, extras = patients(seed, n, p)
    factor = np.r_[1, 0.5, 2, 0, np.ones(p - 4)]
    options = dict(
        penalty_factor=factor, n_alphas=8, alpha_min_ratio=None if penalty == "ridge" else 0.05
    )
    path = st.fit_path(x, y, loss, penalty, tol=1e-8, **options, **extras)
    sd = np.sqrt(np.cov(x.T, aweights=extras["sample_weight"], ddof=0).diagonal())
    assert path.coefs[-1, factor > 0].any() and path.coefs[:, 3].all()
    for at, alpha in enumerate(path.alphas):
        in_eta = gradient_in_eta(loss, x, y, extras, path, at)
        gradient, b = in_eta @ x / sd, path.coefs[at] * sd / path.scales[at]
        slope = SLOPES[penalty](np.abs(b), alpha * path.penalty_factor)
        miss = np.where(b != 0, np.abs(gradient + np.sign(b) * slope), np.abs(gradient) - slope)
        assert miss.max() < 1e-6
        assert_allclose(np.bincount(extras["strata"], in_eta), 0, atol=1e-6)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize(("penalty", "mix"), [("ridge", 0), ("enet", 0.5), ("lasso", 1)])
def test_paths_match_glmnet(ties, penalty, mix):
    x, y, _ = patients(0, 80, 12)
    path = st.fit_path(x, y, "cox", penalty, ALPHAS, ties, tol=1e-10)
    assert_allclose(path.coefs.ravel(), R[f"net {ties} {mix}"], atol=1e-6)


def test_weights_offsets_strata_and_factors_match_glmnet():
    x, y, extras = patients(0, 80, 12)
    factor = np.r_[0, 2, np.ones(10)]
    path = st.fit_path(
        x, y, alphas=ALPHAS, ties="breslow", penalty_factor=factor, tol=1e-10, **extras
    )
    assert_allclose(path.coefs.ravel(), R["net extras"], atol=1e-6)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_unpenalised_cox_matches_coxph(ties):
    x, y, extras = patients(0, 80, 12)
    path = st.fit_path(x[:, :5], y, alphas=[0], ties=ties, tol=1e-10, **extras)
    assert_allclose(path.coefs[0], R[f"coxph {ties}"], atol=1e-7)


@pytest.mark.parametrize("law", ERRORS)
def test_unpenalised_aft_matches_survreg(law):
    x, y, extras = patients(0, 80, 12)
    path = st.fit_path(x[:, :5], y, law, alphas=[0], tol=1e-10, **extras)
    assert_allclose(np.r_[path.coefs[0], path.intercepts[0], path.scales], R[law], atol=1e-7)


def test_stute_lasso_matches_scikit_learn():
    x, y, _ = patients(3, 60, 100)
    weight = st.stute_weights(y["time"], y["event"])
    path = st.fit_path(x, y, "stute", alphas=ALPHAS, standardize=False, tol=1e-10)
    for alpha, coef, intercept in zip(ALPHAS, path.coefs, path.intercepts, strict=True):
        peer = Lasso(alpha / weight.sum(), tol=1e-13, max_iter=10**6)
        peer.fit(x, np.log(y["time"]), sample_weight=weight)
        assert_allclose(np.r_[coef, intercept], np.r_[peer.coef_, peer.intercept_], atol=1e-6)


def test_cox_lasso_matches_scikit_survival():
    x, y, _ = patients(3, 100, 40)
    path = st.fit_path(x, y, alphas=ALPHAS, ties="breslow", standardize=False, tol=1e-10)
    peer = CoxnetSurvivalAnalysis(alphas=ALPHAS, l1_ratio=1.0, tol=1e-16).fit(x, y)
    assert_allclose(path.coefs, peer.coef_.T, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_weight_two_is_a_repeated_row_and_zero_a_missing_one(loss):
    x, y, _ = patients(4, 60, 20)
    weight = np.arange(60) % 3
    rows, options = np.repeat(np.arange(60), weight), dict(alphas=ALPHAS, ties="breslow", tol=1e-10)
    weighted = st.fit_path(x, y, loss, sample_weight=weight, **options)
    assert_allclose(weighted.coefs, st.fit_path(x[rows], y[rows], loss, **options).coefs, atol=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_tiny_penalty_with_more_genes_than_patients(loss, penalty):
    x, y, _ = patients(5, 30, 80)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = st.fit_path(x, y, loss, penalty, np.geomspace(1, 1e-12, 13))
    assert np.isfinite(path.coefs).all() and len(path.alphas) > 0
    assert [str(w.message) for w in caught] == ([path.stopped] if len(path.alphas) < 13 else [])
    assert path.scales.min() > 0.05 * np.log(y["time"]).std()


def test_a_model_that_cannot_reach_its_alpha_says_where_it_stopped():
    x, y, _ = patients(5, 30, 80)
    with pytest.warns(PathWarning, match="diverges.*Using alpha"):
        model = st.Cox("mcp", alpha=1e-6).fit(x, y)
    assert model.alpha_ > 1e-6 and np.isfinite(model.predict_survival(x, [1.0])).all()


def test_an_unconverged_fit_is_not_returned():
    x, y, _ = patients(5, 60, 20)
    with pytest.warns(PathWarning, match="did not converge"):
        path = st.fit_path(x, y, alphas=[10, 0.01], max_iter=1, tol=1e-12)
    assert path.alphas.tolist() == [10]


@pytest.mark.parametrize("seed", range(8))
def test_half_penalty_is_no_worse_than_a_lasso_warm_start(seed):
    x, y, _ = patients(seed, 80, 120)
    problem = Problem(x, Outcomes.of(y["time"], y["event"]), Settings("cox", "l12"))
    alpha = problem.top / 5
    lasso = st.fit_path(x, y, alphas=[alpha]).coefs[0] * x.std(0)
    warm, warm_loss, _ = problem.solve([alpha], lasso)
    ours = st.fit_path(x, y, penalty="l12", alphas=[alpha])
    reached = problem.objective(ours.coefs[0] * x.std(0), ours.losses[0], alpha)
    assert ours.coefs.any() and reached <= problem.objective(warm[0], warm_loss[0], alpha) + 1e-7


@pytest.mark.parametrize("penalty", PENALTIES)
def test_path_ignores_units_order_and_constant_genes(penalty):
    x, y, _ = patients(6, 50, 70)
    options = dict(penalty=penalty, n_alphas=6, alpha_min_ratio=0.3, tol=1e-10)
    units, order = 10.0 ** np.linspace(-150, 150, 70), np.random.default_rng(0).permutation(70)
    plain = st.fit_path(x, y, **options)
    changed = st.fit_path(
        np.c_[((x + 100) * units)[:, order], np.full(50, 0.1)], y, alphas=plain.alphas, **options
    )
    assert not changed.coefs[:, -1].any()
    assert_allclose(changed.coefs[:, :-1] * units[order], plain.coefs[:, order], atol=1e-5)


def test_rows_follow_the_given_alphas():
    x, y, _ = patients(7, 50, 10)
    mixed, falling = (st.fit_path(x, y, alphas=a) for a in ([0.1, 0.3, 0.02], [0.3, 0.1, 0.02]))
    assert mixed.alphas.tolist() == [0.1, 0.3, 0.02]
    assert_allclose(mixed.coefs, falling.coefs[[1, 0, 2]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(loss="huber"), "Unknown loss"),
        (dict(penalty="group"), "Unknown penalty"),
        (dict(ties="exact"), "ties must be"),
        (dict(alphas=[0.1, -1]), "alphas must be"),
        (dict(alphas=[]), "alphas must be"),
        (dict(penalty_factor=[1, 1]), "penalty_factor must be 10"),
        (dict(sample_weight=np.zeros(50)), "no events"),
        (dict(offset=np.zeros(3)), "offset needs"),
        (dict(X=np.full((50, 2), np.nan)), "Column 0 has a missing"),
        (dict(X=np.ones((49, 2))), "49 patients but 50"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    x, y, _ = patients(7, 50, 10)
    with pytest.raises(st.InputError, match=message):
        st.fit_path(**dict(X=x, y=y) | change)


@pytest.mark.parametrize("penalty", ["lasso", "enet"])
@pytest.mark.parametrize("shared", [0, 10])  # genes this correlated exhaust the short cut
@pytest.mark.parametrize("seed", range(3))
def test_rough_least_squares_keeps_its_tolerance(penalty, shared, seed):
    x, y, extras = patients(seed, 120, 60)
    x = (x + shared * x[:, :1]) * np.geomspace(0.1, 10, 60)
    factor = np.r_[1, 0.5, 2, 0, np.ones(56)]
    options = dict(penalty_factor=factor, n_alphas=12, standardize=False, **extras)
    path = st.fit_path(x, y, "stute", penalty, tol=5e-4, **options)
    exact = st.fit_path(x, y, "stute", penalty, path.alphas, tol=1e-9, **options)
    assert len(path.alphas) == 12
    assert_allclose(path.losses, exact.losses, atol=0.01)
    for at, alpha in enumerate(path.alphas):
        gradient, b = gradient_in_eta("stute", x, y, extras, path, at) @ x, path.coefs[at]
        slope = SLOPES[penalty](np.abs(b), alpha * factor)
        miss = np.where(b != 0, np.abs(gradient + np.sign(b) * slope), np.abs(gradient) - slope)
        assert (miss / x.std(0)).max() < 7e-4  # the solver's own norms are weighted


@pytest.mark.parametrize("penalty", ["mcp", "scad"])
@pytest.mark.parametrize("seed", range(10))
def test_wide_concave_paths_end_by_diverging_and_never_by_stalling(penalty, seed):
    x, y, _ = patients(seed, 60 + 3 * seed, 300)
    with pytest.warns(PathWarning, match="diverges"):
        st.fit_path(x, y, penalty=penalty, n_alphas=40)
