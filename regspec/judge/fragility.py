"""The fewest cases whose removal overturns a claim. The search is greedy, so what it finds is an upper bound."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices, combined, largest
from regspec.basics.errors import FitError
from regspec.fits.analysis import Fit
from regspec.inference.plan import Setting
from regspec.inference.wald import ModelBased, WaldMethod
from regspec.language.claims import Bound
from regspec.quantities import linearised
from regspec.results import Fragility, QuantityResult

_POOL, _TINY, _SMALL = 150, 60, 20_000


def cap_for(n: int) -> int:
    return int(np.clip(n // 10, 2, 20))


def search(limit: Bound, fits: dict[str, tuple[Fit, QuantityResult]], setting: Setting) -> Fragility:
    """Each refit of a bootstrap costs thousands, so one is searched only if the claim rests on nothing else."""
    quick = {name: pair for name, pair in fits.items() if isinstance(pair[0].plan.method, WaldMethod)}
    best = Fragility(cap_for(len(next(iter(fits.values()))[0].fitted.each_case)))
    for name, (done, row) in (quick or fits).items():
        most = len(best.ids) - 1 if best.ids else best.cap
        cases, linear = done.fitted.each_case, done.fitted.traits.linear
        tries = 60 if done.fitted.n <= _SMALL and quick and linear else 6
        # The search's model of another estimator is rough, so in a small sample each case is also tried alone.
        singles = list(cases[:, None]) if quick and not linear and len(cases) <= _TINY and most else []
        for rows in [*singles, *sorted(_candidates(limit, done, row, most, setting.confidence), key=len)[:tries]]:
            if _overturns(limit, done, rows, replace(setting, stream=replace(setting.stream, name=name))):
                best = Fragility(best.cap, name, len(cases), done.fitted.frame.ids(rows))
                break
    return best


def _overturns(limit: Bound, done: Fit, rows: Indices, setting: Setting) -> bool:
    """An exact refit, as `exclude` on that fit would make it."""
    cases = done.fitted.frame.rows
    plan = replace(done.plan, regression=done.plan.regression.take(~np.isin(cases, cases[rows])), start=None, steps=())
    try:
        row = plan.method.infer(plan, setting).of(done.quantity(limit.label)).rows[limit.label]
    except (FitError, np.linalg.LinAlgError):
        return False
    return not np.isnan(row.low) and not limit.met_by(row.low, row.high)


def _candidates(limit: Bound, done: Fit, row: QuantityResult, most: int, confidence: float) -> Iterator[Indices]:
    """Sets that a cheap model of the fit says overturn the claim, or nearly."""
    fit, solution, sign = done.fitted, done.fitted.solution, 1 if limit.above else -1
    if solution.exact or most < 1:
        return
    # The repeats of a case go together, as one row of their combined weight.
    cases = fit.each_case
    root = np.sqrt(np.diff(cases, append=fit.n))
    hat, errors = solution.basis.hat[cases] * root**2, solution.scores[cases] * root
    (loading,) = combined(linearised(done.quantity(limit.label), fit.regression)[1], solution.bread)
    weight = sign * (solution.basis.q @ loading)[cases] * root
    gap = sign * (row.estimate - limit.value)
    half = sign * (row.estimate - (row.low if limit.above else row.high))
    # Cases that mask each other have small residuals, but they have high leverage for this coefficient.
    levers = largest(np.abs(weight), _POOL)
    pool = np.union1d(largest(weight * errors / np.where(hat > 1 - 1e-10, np.inf, 1 - hat), _POOL), levers)
    model = _Downdating(
        solution.basis.q[cases[pool]] * root[pool, None],
        errors[pool],
        weight[pool],
        errors,
        weight,
        solution.df_residual,
        not isinstance(done.plan.method, ModelBased),
    )
    slack, seen = (0.25 * half if fit.n <= _SMALL else 0.02 * half), set()
    starts = [levers[:count] for count in range(4)] + [levers[[index]] for index in range(1, min(6, len(levers)))]
    for start in starts:
        for removed, moved, widened in model.path(list(np.searchsorted(pool, start)), most, half, confidence):
            if gap - moved - half * widened <= slack and (key := frozenset(removed)) not in seen:
                seen.add(key)
                yield cases[pool[removed]]


class _Downdating:
    """Exact least-squares updates among a pool of rows, at a cost that does not grow with the data."""

    def __init__(
        self,
        q: Floats,
        errors: Floats,
        weight: Floats,
        all_errors: Floats,
        all_weights: Floats,
        df: float,
        robust: bool,
    ) -> None:
        self.hat, self.errors, self.weight, self.df, self.robust = q @ q.T, errors, weight, df, robust
        self.squares, self.leverage = all_errors @ all_errors, all_weights @ all_weights
        self.outside = np.sum((all_errors * all_weights) ** 2) - np.sum((errors * weight) ** 2)

    def path(
        self, start: list[int], most: int, half: float, confidence: float
    ) -> Iterator[tuple[list[int], float, float]]:
        """After each removal: the rows so far, how far the estimate has fallen, and the interval's relative width."""
        hat, errors, weight = self.hat, self.errors, self.weight
        squares, leverage, moved, removed = self.squares, self.leverage, 0.0, list[int]()
        left = np.ones(len(errors), bool)
        first = self.outside + np.sum((errors * weight) ** 2) if self.robust else squares * leverage / self.df
        for count in range(1, int(min(most, self.df - 2)) + 1):
            room = np.where(left & (np.diag(hat) < 1 - 1e-8), 1 - np.diag(hat), np.nan)
            if self.robust:  # row j, column i: case i's part in the sandwich once case j is gone
                parts = ((errors + (errors / room)[:, None] * hat) * (weight + (weight / room)[:, None] * hat)) ** 2
                variance = self.outside + parts @ left - np.diag(parts)
            else:
                variance = (squares - errors**2 / room) * (leverage + weight**2 / room) / (self.df - count)
            t = special.stdtrit([self.df - count, self.df], (1 + confidence) / 2)
            widened = np.sqrt(np.maximum(variance, 0) / first) * t[0] / t[1]
            row = (
                start[count - 1] if count <= len(start) else int(largest(weight * errors / room + half * widened, 1)[0])
            )
            if np.isnan(room[row]):
                return
            moved += weight[row] * errors[row] / room[row]
            squares, leverage = squares - errors[row] ** 2 / room[row], leverage + weight[row] ** 2 / room[row]
            share = hat[row] / room[row]
            errors, weight, hat = (
                errors + errors[row] * share,
                weight + weight[row] * share,
                hat + np.outer(hat[row], share),
            )
            left[row], removed = False, [*removed, row]
            yield removed, moved, float(widened[row])
