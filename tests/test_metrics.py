"""Curves and metrics against lifelines and scikit-survival, ties included."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from sksurv import metrics as reference

import survtl as st
from survtl.core.concordance import concordance
from survtl.core.kaplan_meier import censoring_curve, kaplan_meier, stute_weights
from survtl.data.outcome import InputError, make_outcome
from survtl.evaluation import metrics
from survtl.evaluation.exam import Exam
from survtl.evaluation.intervals import c_difference, c_estimate, fold_pairs
from survtl.evaluation.metrics import inverse_weights


@pytest.fixture(params=[(0, 8), (1, 1), (2, 0), (3, 0)], ids=str)
def scored(request):
    """Outcomes and risks, rounded more and more coarsely so that they tie."""
    seed, digits = request.param
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=150)
    time, end = rng.exponential(8 * np.exp(-risk)), rng.uniform(0, 20, 150)
    time, event = np.minimum(time, end).round(digits), time < end
    time[-1], event[-1] = 30, False
    return make_outcome(time, event), risk.round(digits)


def test_kaplan_meier_matches_lifelines(scored):
    time, event = scored[0]["time"], scored[0]["event"]
    weight, at = 1 + np.arange(150) % 3, np.linspace(0, 40, 81)
    fit = KaplanMeierFitter().fit(time, event, weights=weight)
    assert_allclose(kaplan_meier(time, event, weight)(at), fit.predict(at), atol=1e-12)


def test_stute_weights_follow_the_published_product(scored):
    time, event = scored[0]["time"], scored[0]["event"]
    order, left = np.lexsort([~event, time]), np.arange(150, 0, -1)
    product = np.cumprod(np.r_[1, ((left - 1) / left) ** event[order]])[:-1]
    assert_allclose(stute_weights(time, event)[order], event[order] / left * product, atol=1e-14)


def test_a_stute_weight_of_two_is_a_repeated_row():
    twice = stute_weights([1, 2, 2, 3, 4], [0, 1, 1, 1, 0])
    weighted = stute_weights([1, 2, 3, 4, 5], [0, 1, 1, 0, 1], weight=[1, 2, 1, 1, 0])
    assert_allclose(weighted, [0, 2 * twice[1], twice[3], 0, 0])


def test_harrell_matches_both_references(scored):
    y, risk = scored
    ours = concordance(y, risk)
    assert_allclose(ours, reference.concordance_index_censored(y["event"], y["time"], risk)[0])
    assert_allclose(ours, concordance_index(y["time"], -risk, y["event"]))
    assert concordance(y, risk * 1e-30) == ours


@pytest.mark.parametrize("tau", [6.0, 15.0])
def test_uno_matches_scikit_survival(scored, tau):
    y, risk = scored
    expected = reference.concordance_index_ipcw(y[50:], y[:90], risk[:90], tau)[0]
    assert_allclose(metrics.uno_concordance(y[:90], risk[:90], tau, y[50:]), expected, atol=1e-12)


def test_auc_and_brier_match_scikit_survival(scored):
    y, risk = scored
    times = np.array([1, 2, 3.5, 7, 12])
    survival = np.exp(-np.outer(np.exp(risk), times) / 8)
    auc = reference.cumulative_dynamic_auc(y, y, risk, times)[0]
    assert_allclose(metrics.dynamic_auc(y, risk, times), auc, atol=1e-12)
    brier = reference.brier_score(y, y, survival, times)[1]
    assert_allclose(metrics.brier_score(y, survival, times), brier, atol=1e-12)
    integral = reference.integrated_brier_score(y[50:], y[:90], survival[:90], times)
    assert_allclose(metrics.integrated_brier(y[:90], survival[:90], times, y[50:]), integral)
    backwards = metrics.integrated_brier(y[:90], survival[:90, ::-1], times[::-1], y[50:])
    assert_allclose(backwards, integral)


def test_brier_times_past_follow_up_are_left_out(scored):
    y, risk = scored
    times = np.array([1, 5, 12, 31, 500])
    survival = np.exp(-np.outer(np.exp(risk), times) / 8)
    inside = reference.integrated_brier_score(y, y, survival[:, :3], times[:3])
    assert_allclose(metrics.integrated_brier(y, survival, times), inside)


def test_brier_for_a_patient_followed_longer_than_any_in_training():
    train, test = make_outcome([1, 2, 3, 4], [1, 0, 1, 0]), make_outcome([1, 9], [1, 1])
    survival, times = [[0.5, 0.2, 0.1], [0.9, 0.8, 0.7]], [1, 3, 5]
    scores = [(0.25 + 0.01) / 2, (0.04 + 0.04 * 1.5) / 2]
    assert_allclose(metrics.integrated_brier(test, survival, times, train), np.mean(scores))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y: concordance(y, [1, 2]), "one risk for each of 3"),
        (lambda y: concordance(y, [1, np.nan, 2]), "missing in row 1"),
        (lambda y: concordance(y, list("abc")), "must be numbers"),
        (lambda y: concordance(y[:0], []), "C needs"),
        (lambda y: metrics.uno_concordance(y, [1, 2, 3], tau=0.5), "before `tau`"),
        (lambda y: metrics.integrated_brier(y, np.ones((2, 3)), [1, 2]), "patients × times"),
        (lambda y: metrics.integrated_brier(y, np.full((3, 2), 7), [1, 2]), "between 0 and 1"),
        (lambda y: metrics.integrated_brier(y, np.ones((3, 2)), [8, 9]), "within follow-up"),
        (lambda y: metrics.dynamic_auc(y, [1, 2, 3], [-1]), "0 or more"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(make_outcome([1, 2, 3], [1, 1, 0]))


@pytest.mark.parametrize("metric", ["pairs", "uno", "mean_auc"])
def test_influence_matches_a_count_of_every_pair_within_folds(scored, metric):
    (y, risk), fold, times = scored, np.arange(150) % 4, st.time_grid(scored[0], 5)
    time, event, together = y["time"], y["event"], fold[:, None] == fold
    later = (time[:, None] < time) | (time[:, None] == time) & ~event
    weight = event * inverse_weights(censoring_curve(time, event), time)
    at_times = np.array([np.outer(weight * (time <= t), time > t) * together for t in times])
    pair = {
        "pairs": event[:, None] * later * together,
        "uno": (weight**2 * (time < times[-1]))[:, None] * later * together,
        "mean_auc": np.trapezoid([each / each.sum() for each in at_times], times, axis=0),
    }[metric]
    right = pair * (np.sign(risk[:, None] - risk) + 1) / 2
    c = right.sum() / pair.sum()
    excess = (right - c * pair) / pair.sum()
    exam = Exam(st.Cohort(risk[:, None], time, event), fold[None], times)
    found = getattr(exam, metric)(risk[None])
    assert_allclose(found.c, c)
    assert_allclose(found.influence, excess.sum(axis=0) + excess.sum(axis=1), atol=1e-14)


def test_intervals_of_uno_and_the_mean_auc_cover_at_their_level_or_a_little_more():
    rng, times = np.random.default_rng(0), np.linspace(0.2, 1.2, 6)

    def draw(n):
        x = rng.normal(size=(1, n))
        time, end = rng.exponential(np.exp(-0.5 * x[0])), rng.uniform(0, 2, n)
        exam = Exam(st.Cohort(x.T, np.minimum(time, end), time < end), np.zeros((1, n)), times)
        return [c_estimate(pairs, 0) for pairs in (exam.uno(x), exam.mean_auc(x))]

    truth = [estimate.value for estimate in draw(50_000)]
    hits = [
        [e.low <= true <= e.high for e, true in zip(draw(100), truth, strict=True)]
        for _ in range(300)
    ]
    assert_allclose(np.mean(hits, axis=0), 0.96, atol=0.035)


def test_intervals_for_fixed_scores_cover_at_their_level():
    rng = np.random.default_rng(0)

    def draw(n):
        x = rng.normal(size=(2, n))
        time, end = rng.exponential(np.exp(-0.5 * x[0])), rng.uniform(0, 2, n)
        outcome = np.minimum(time, end), time < end
        return [fold_pairs(*outcome, r[None], np.zeros((1, n))) for r in (x[0], x[0] + x[1])]

    a, b = (pairs.c for pairs in draw(100_000))
    found = [(c_estimate(p, 0), c_difference(p, q, False)) for p, q in map(draw, [100] * 300)]
    hits = [(c.low <= a <= c.high, gap.low <= a - b <= gap.high) for c, gap in found]
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.04)  # three standard errors
