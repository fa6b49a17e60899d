"""`TransAFT` against its two stages written with cv.glmnet: same grid and folds, one thread.

python benchmarks/trans_aft.py
"""

from common import cpu_seconds, record, run_r

# isort: split
import numpy as np

import survtl as st
from survtl.core.losses import Outcomes
from survtl.core.tuning import make_folds
from survtl.data.folds import canonical_order

# As in the authors' code, weights and centring are computed once, not in each fold. The sources'
# rows are prepared off the clock. glmnet gets the faster of its two least-squares algorithms.
STAGES = """
t <- get_array("time"); e <- get_array("event"); cohort <- get_array("cohort")
x <- get_array("x", length(t)); folds <- get_array("folds"); own <- get_array("own_folds")
rows_of <- function(z, t, e) {
  n <- length(t); i <- seq_len(n); y <- log(t)
  w <- e / (n - i + 1) * c(1, head(cumprod(((n - i) / (n - i + 1))^e), -1))
  list(z = sweep(z, 2, colSums(w * z) / sum(w)) * sqrt(n * w),
       y = (y - sum(w * y) / sum(w)) * sqrt(n * w))
}
standard <- function(x) { x <- sweep(x, 2, colMeans(x)); sweep(x, 2, sqrt(colMeans(x^2)), "/") }
parts <- lapply(seq_len(max(cohort)), function(k)
  rows_of(standard(x[cohort == k, ]), t[cohort == k], e[cohort == k]))
source_z <- do.call(rbind, lapply(parts, `[[`, "z")); source_y <- unlist(lapply(parts, `[[`, "y"))
stage <- function(z, y, folds, type) {
  grid <- seq(1, 0.1, -0.1) * sqrt(log(ncol(z)) / length(y))
  cv.glmnet(z, y, lambda = grid, foldid = folds,
            intercept = FALSE, standardize = FALSE, type.gaussian = type)
}
best <- function(fit) as.numeric(coef(fit, s = "lambda.min"))[-1]
trans <- function(rows, genes, type) {
  target <- rows_of(standard(x[rows, genes]), t[rows], e[rows])
  first <- stage(rbind(target$z, source_z[, genes]), c(target$y, source_y),
                 c(folds[rows], folds[cohort > 0]), type)
  theta <- best(first)
  list(first, theta + best(stage(target$z, target$y - drop(target$z %*% theta), own[rows], type)))
}
everyone <- which(cohort == 0); types <- c("naive", "covariance")
"""
ONE_FIT = """
put_array("seconds", min(sapply(types, function(type)
  cpu_seconds(function() fit <<- trans(everyone, seq_len(ncol(x)), type)))))
put_array("pooled", as.matrix(fit[[1]]$glmnet.fit$beta))
"""
LEAVE_ONE_OUT = """
loop <- function(left_out, type) for (i in left_out) {
  seen <- setdiff(everyone[e[everyone] == 1], i)
  trans(everyone[-i], order(-abs(cor(x[seen, ], log(t[seen]))))[1:500], type)
}
type <- types[which.min(sapply(types, function(type) cpu_seconds(function() loop(1:3, type))))]
put_array("seconds", cpu_seconds(function() loop(everyone, type), 1))
"""


def for_r(world):
    """The cohorts in the order in which survtl sees them, with survtl's folds."""
    parts = []
    for k, cohort in enumerate([world.target, *world.sources]):
        x = cohort.X.to_numpy()
        rows = canonical_order(x, cohort.time, cohort.event)
        parts.append((x[rows], cohort.time[rows], cohort.event[rows], np.full(len(x), k)))
    x, time, event, cohort = map(np.concatenate, zip(*parts, strict=True))
    data = Outcomes.of(time, event, strata=cohort)
    folds = dict(folds=make_folds(data) + 1, own_folds=make_folds(data[cohort == 0]) + 1)
    return dict(x=x, time=time, event=event, cohort=cohort, **folds)


def row(work, ours, theirs, ratio):
    measured, seconds = (
        f"{theirs / ours:.1f}x cv.glmnet",
        dict(survtl_seconds=f"{ours:.3g}", peer_seconds=f"{theirs:.3g}"),
    )
    return dict(
        work=work,
        measured=measured,
        target=f"{ratio}x",
        met=bool(theirs / ours >= ratio),
        **seconds,
    )


def one_fit(n_sources, censored):
    world = st.simulate_transfer(n_sources, censored=censored)
    X, y = world.target.X, world.target.y
    ours, _ = cpu_seconds(lambda: st.TransAFT(world.sources).fit(X, y))
    unseen = [source.replace() for source in world.sources]
    first, _ = cpu_seconds(lambda: st.TransAFT(unseen).fit(X, y), 1)
    peer = run_r(STAGES + ONE_FIT, **for_r(world))
    pooled = st.PooledAFT(world.sources).fit(X, y).tuning_.path.coefs
    np.testing.assert_allclose(pooled.ravel(), peer["pooled"], atol=0.01)  # glmnet stops sooner
    work = f"one tuned TransAFT, K = {n_sources}, {censored:.0%} censored"
    return row(work, ours, peer["seconds"][0], 2) | {"first_fit_seconds": f"{first:.3g}"}


def leave_one_out():
    world = st.simulate_transfer(8, censored=0.75, n_target=117, n_source=175, n_genes=6600)
    X, y, model = world.target.X, world.target.y, st.TransAFT(world.sources, screen_top=500)

    def loop():
        for i in range(len(X)):
            rest = np.arange(len(X)) != i
            model.fit(X[rest], y[rest]).predict(X[~rest])

    ours, _ = cpu_seconds(loop, 1)
    theirs = run_r(STAGES + LEAVE_ONE_OUT, **for_r(world))["seconds"][0]
    return row(
        "leave-one-out TransAFT: 117 + 1,400 patients, 6,600 genes screened to 500", ours, theirs, 5
    )


if __name__ == "__main__":
    rows = [one_fit(k, censored) for k in (8, 24) for censored in (0.2, 0.7)]
    record("trans_aft", [*rows, leave_one_out()])
