"""The solver against glmnet, scikit-survival and skglm: same data, same grid, one thread.

    python benchmarks/solver.py [DATA ...]

DATA is a name of `load_dataset` or a simulated size such as 500x5000. $RSCRIPT may list several
R installations, separated like PATH: on the quicker paths, the fastest counts.
"""

import sys
import time
import tracemalloc
import warnings

from common import RSCRIPTS, cpu_seconds, record, run_r

# isort: split
import numpy as np
from skglm.datafits import Cox as SkglmCox
from skglm.penalties import L0_5, MCPenalty
from skglm.solvers import ProxNewton
from sksurv.linear_model import CoxnetSurvivalAnalysis

import survtl as st
from survtl.core.losses import Outcomes, make_loss
from survtl.core.tuning import make_folds

DATA = ["dlbcl", "mcl", "lung", "aml", "100x500", "500x5000", "2000x20000"]
SETUP = """
t <- get_array("time"); x <- get_array("x", length(t)); y <- Surv(t, get_array("event"))
grid <- get_array("grid")
ties <- if (packageVersion("glmnet") >= "5.0") list(cox.ties = "breslow")
call <- function(f, ...) do.call(f, c(list(quote(x), quote(y), family = "cox", ...), ties))
"""
PENALTY = {
    "lasso": lambda b, a: a * b.sum(),
    "enet": lambda b, a: a * (b.sum() / 2 + b @ b / 4),
    "ridge": lambda b, a: a * b @ b / 2,
    "l12": lambda b, a: a * np.sqrt(b).sum(),
    "mcp": lambda b, a: np.where(b < 3 * a, a * b - b**2 / 6, 1.5 * a**2).sum(),
}


def load(name):
    """Standardised genes and an outcome; simulated genes have correlation 0.5 in blocks of 50."""
    if name[0].isdigit():
        (n, p), rng = map(int, name.split("x")), np.random.default_rng(0)
        x = rng.normal(size=(n, p)) + np.repeat(rng.normal(size=(n, p // 50)), 50, axis=1)
        death, lost = (
            rng.exponential(np.exp(-0.35 * x[:, :: p // 10].sum(1))),
            rng.exponential(2, n),
        )
        times, event = np.minimum(death, lost), death <= lost
    else:
        cohort = st.load_dataset(name)
        x, times, event = cohort.X.to_numpy(), cohort.time, cohort.event
    # Cox fits depend on the order of the times alone. Ranks spare glmnet zeros and near-ties.
    ranks = np.unique(times, return_inverse=True)[1] + 1.0
    return (x - x.mean(0)) / x.std(0), st.make_outcome(ranks, event)


def objectives(x, y, penalty, alphas, coefs):
    loss = make_loss("cox", Outcomes.of(y["time"], y["event"]), "breslow")
    scores = (coefs @ x.T)[:, loss.rows]
    fits = zip(scores, np.abs(coefs), alphas, strict=False)
    return np.array([loss.at(eta)[0] + PENALTY[penalty](b, a) for eta, b, a in fits])


def glmnet(x, y, grid, work, **arrays):
    """The seconds and coefficients of the fastest installed glmnet."""
    code = f"""{SETUP}
    put_array("seconds", cpu_seconds(function() fit <<- {work}, enough = 2))
    put_array("coefs", as.matrix(if (is.null(fit$glmnet.fit)) fit$beta else fit$glmnet.fit$beta))"""
    arrays |= dict(x=x, time=y["time"], event=y["event"], grid=grid)
    dear = x.size > 1e7 or grid[-1] < 0.02 * grid[0] or "cv.glmnet" in work
    rscripts = RSCRIPTS[:1] if dear else RSCRIPTS
    runs = [run_r(code, rscript, **arrays) for rscript in rscripts]
    best = min(runs, key=lambda run: run["seconds"][0])
    return best["seconds"][0], best["coefs"].reshape(-1, x.shape[1])


def row(work, name, ours, peer, theirs, excess, ratio):
    return dict(
        work=f"{work}, {name}",
        measured=f"{theirs / ours:.1f}x {peer}",
        target=f"{ratio}x",
        met=bool(theirs / ours >= ratio and excess <= 1e-5),
        survtl_seconds=f"{ours:.3g}",
        peer_seconds=f"{theirs:.3g}",
        objective_excess=f"{excess:.1e}",
    )


def excess(x, y, penalty, path, coefs, summary=np.max):
    """How far our objective lies above the peer's, over the alphas that both fitted."""
    ours, theirs = (objectives(x, y, penalty, path.alphas, c) for c in (path.coefs, coefs))
    both = min(len(ours), len(theirs))
    return summary(ours[:both] - theirs[:both])


def grid_of(x, y, penalty, ratio, size=100):
    top = st.fit_path(x, y, penalty=penalty, ties="breslow", n_alphas=1).alphas[0]
    return top * np.geomspace(1, ratio, size)


def convex_path(name, x, y, penalty, ratio):
    grid, mix = grid_of(x, y, penalty, ratio), 1.0 if penalty == "lasso" else 0.5
    ours, path = cpu_seconds(lambda: st.fit_path(x, y, "cox", penalty, grid, "breslow"), enough=2)
    assert len(path.alphas) == len(grid)
    peers = {"glmnet": glmnet(x, y, grid, f"call(glmnet, alpha = {mix}, lambda = grid)")}
    try:
        seconds, fit = cpu_seconds(
            lambda: CoxnetSurvivalAnalysis(alphas=grid, l1_ratio=mix).fit(x, y), enough=2
        )
        peers["scikit-survival"] = seconds, fit.coef_.T
    except ArithmeticError:
        print(f"scikit-survival overflows on {name}", file=sys.stderr)
    peer = min(peers, key=lambda key: peers[key][0])
    above = excess(x, y, penalty, path, peers[peer][1])
    return row(f"{penalty} Cox path to {ratio}", name, ours, peer, peers[peer][0], above, 2)


def tuned(name, x, y, penalty, grid, ratio):
    model = st.Cox(penalty, ties="breslow", alphas=grid, tol=1e-5)
    ours, _ = cpu_seconds(lambda: model.fit(x, y), enough=2)
    mix, folds = int(penalty == "lasso"), make_folds(Outcomes.of(y["time"], y["event"])) + 1
    work = f'call(cv.glmnet, alpha = {mix}, lambda = grid, foldid = get_array("folds"))'
    theirs, coefs = glmnet(x, y, grid, work, folds=folds)
    at = np.searchsorted(-grid, -model.path_.alphas)
    above = excess(x, y, penalty, model.path_, coefs[at[at < len(coefs)]])
    return row(f"tuned {penalty} Cox", name, ours, "cv.glmnet", theirs, above, ratio)


def skglm_path(x, y, penalty, grid):
    """As much of the path as 10 s allow. Its inner loop often cycles, so it is capped."""
    outcome, beta, coefs = np.c_[y["time"], y["event"]], np.zeros(x.shape[1]), []
    solver = ProxNewton(fit_intercept=False, ws_strategy="fixpoint", max_pn_iter=10)
    deadline = time.process_time() + 10
    for alpha in grid:
        cost = L0_5(alpha) if penalty == "l12" else MCPenalty(alpha, 3.0)
        beta = solver.solve(x, outcome, SkglmCox(use_efron=False), cost, beta.copy(), x @ beta)[0]
        coefs.append(beta)
        if time.process_time() > deadline:
            break
    return np.array(coefs)


def concave_path(name, x, y, penalty):
    """30 alphas, down to where the model holds a quarter as many genes as there are events."""
    scout = st.fit_path(x, y, "cox", penalty, grid_of(x, y, penalty, 0.05), "breslow")
    sound = scout.alphas[np.count_nonzero(scout.coefs, axis=1) <= y["event"].sum() / 4]
    grid, columns = np.geomspace(sound[0], sound[-1], 30), np.asfortranarray(x)
    skglm_path(np.asfortranarray(x[:, :20]), y, penalty, grid[-1:] / 10)  # compile all of it
    theirs, coefs = cpu_seconds(lambda: skglm_path(columns, y, penalty, grid), enough=2)
    grid = grid[: len(coefs)]
    ours, path = cpu_seconds(lambda: st.fit_path(x, y, "cox", penalty, grid, "breslow"), enough=2)
    above = excess(x, y, penalty, path, coefs, np.mean)
    return row(f"{penalty} Cox path of {len(grid)} alphas", name, ours, "skglm", theirs, above, 5)


def memory(name, x, y, penalty):
    tracemalloc.start()
    st.fit_path(x, y, penalty=penalty, alpha_min_ratio=0.05)
    times = 1 + tracemalloc.get_traced_memory()[1] / x.nbytes
    tracemalloc.stop()
    work = f"peak memory of a {penalty} path, the data included, {name}"
    return dict(work=work, measured=f"{times:.1f}x the data", target="3x", met=times <= 3)


def measure(name):
    x, y = load(name)
    large = x.size > 1e7
    for penalty in ("lasso", "enet"):
        for ratio in (0.05,) if large else (0.05, 0.01):
            yield convex_path(name, x, y, penalty, ratio)
    lasso = grid_of(x, y, "lasso", 0.05)
    yield tuned(name, x, y, "lasso", lasso, 4)
    yield tuned(name, x, y, "ridge", 1000 * lasso[0] * np.geomspace(1, 0.01, 100), 20)
    for penalty in ("l12", "mcp"):
        yield concave_path(name, x, y, penalty)
    if x.size > 1e6:
        yield from (memory(name, x, y, penalty) for penalty in ("lasso", "ridge"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or DATA:
        record(f"solver_{name}", measure(name))
