"""A linear mixed model with one grouping, by REML and equal to lme4::lmer.

The coefficients and the residual variance are profiled out, and each group enters through a few cross-products, so
a step of the search costs nothing per row. It can end at a group variance of zero.
"""

import numpy as np

from regspec.basics.arrays import Floats, Indices, group_sums
from regspec.basics.errors import FitError
from regspec.numerics.basis import factorise
from regspec.numerics.solution import Solution


def mixed(start: Solution, groups: Indices, slopes: dict[str, Floats]) -> Solution:
    """`start` is the least-squares fit. `slopes` holds the predictors whose coefficient varies by group."""
    from scipy.optimize import minimize

    basis, count = start.basis, int(groups.max()) + 1
    (n, p), k = basis.q.shape, len(slopes) + 1
    if start.exact or count < 2 or count * k >= n:
        raise FitError(f"{count:,} groups in {n:,} rows cannot tell the group variance from the residual variance")
    effects = factorise(
        np.column_stack([np.ones(n), *slopes.values()]), None if basis.root_weights is None else basis.root_weights**2
    )
    if effects.aliased:
        raise FitError("a random slope is constant, or repeats another")
    z, data = effects.q * np.sqrt(n), np.column_stack([basis.q, start.scores / np.linalg.norm(start.scores)])
    zz, zd = (np.stack([group_sums(other * z[:, [j]], groups) for j in range(k)], axis=1) for other in (z, data))
    if (zd[:, 0, :p] ** 2 / zz[:, :1, 0]).sum() > count - 1e-6:
        raise FitError("the model already has a coefficient for each group", hint="Remove that term.")

    def solve(theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The deviance less a constant; the relative factor; the groups' effects per column; and [q, y]'V⁻¹[q, y]."""
        factor = np.zeros((k, k))
        factor[np.tril_indices(k)] = theta
        inner, loads = factor.T @ zz @ factor + np.eye(k), factor.T @ zd
        shrunk = loads / inner if k == 1 else np.linalg.solve(inner, loads)
        gram = np.eye(p + 1) - loads.reshape(-1, p + 1).T @ shrunk.reshape(-1, p + 1)
        whole, fixed = np.linalg.slogdet(gram)[1], np.linalg.slogdet(gram[:p, :p])[1]
        return np.linalg.slogdet(inner)[1].sum() + fixed + (n - p) * (whole - fixed), factor, shrunk, gram

    first = np.eye(k)[np.tril_indices(k)] / 2
    found = minimize(
        lambda theta: solve(theta)[0], first, method="BFGS", jac="3-point", options={"gtol": 1e-7 * np.sqrt(n)}
    )
    # The search often ends for want of precision, so judge it by the deviance that a Newton step could still gain.
    if not found.jac @ found.hess_inv @ found.jac < 1e-4 or np.abs(found.x).max() > 1e5:
        raise FitError("the mixed model did not converge")
    deviance, factor, shrunk, gram = solve(np.where(np.abs(found.x) < 1e-4, 0, found.x))
    size, inverse = float(np.linalg.norm(start.scores)), np.linalg.inv(gram[:p, :p])
    step = inverse @ gram[:p, p]
    squares = size**2 * (gram[p, p] - gram[p, :p] @ step)
    sigma, contrast = float(np.sqrt(squares / (n - p))), size * np.append(-step, 1)
    scores = data @ contrast - np.einsum("ik,ik->i", z, (shrunk @ contrast @ factor.T)[groups])
    log_weights = 0 if basis.root_weights is None else np.log(basis.root_weights).sum()
    constant = 2 * np.log(np.abs(np.diag(basis.r))).sum() + (n - p) * (1 + np.log(2 * np.pi * size**2 / (n - p)))
    likelihood = float(log_weights - (deviance + constant) / 2)
    fitted = start.fitted + basis.unweigh(start.scores - scores)
    singular = "The group variance is estimated as zero, so the fit is that of least squares."
    partly = "The fit is singular: a group variance is zero, or two group effects are perfectly correlated."
    return Solution(
        basis=basis,
        estimates=start.estimates + basis.back @ (size * step),
        fitted=fitted,
        residual=basis.unweigh(scores),
        predictor=fitted,
        scores=scores,
        bread=basis.back @ inverse,
        root=sigma * basis.back @ np.linalg.cholesky(inverse),
        df_residual=n - p,
        df=n - p,
        sigma=sigma,
        log_likelihood=likelihood,
        aic=2 * (p + len(first) + 1) - 2 * likelihood,
        parameters={"groups": count} | _components(sigma * np.sqrt(n) * effects.back @ factor, list(slopes), sigma),
        headline=("group_sd", *(f"slope_sd[{name}]" for name in slopes)),
        notes=() if np.diag(factor).all() else (partly,) if factor.any() else (singular,),
    )


def _components(root: Floats, slopes: list[str], sigma: float) -> dict[str, float]:
    sds = np.linalg.norm(root, axis=1)
    found = {"group_sd": sds[0]} if slopes else {"group_sd": sds[0], "icc": sds[0] ** 2 / (sds[0] ** 2 + sigma**2)}
    for index, name in enumerate(slopes, 1):
        found |= {
            f"slope_sd[{name}]": sds[index],
            f"correlation[{name}]": root[0] @ root[index] / (sds[0] * sds[index]),
        }
    return found
