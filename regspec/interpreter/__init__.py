"""The order of work: fit, check, remedy and check again; then compare, judge the claims and advise."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from regspec import checks
from regspec.basics.errors import FitError, RegspecError
from regspec.data.frame import Frame
from regspec.data.sample import prepare
from regspec.fits.analysis import Analysis, Fit
from regspec.fits.fitted import Fitted
from regspec.inference.plan import Plan, Setting
from regspec.interpreter import records
from regspec.interpreter.planning import Plans, plan_all
from regspec.judge import advice, claims, compare
from regspec.model.regression import Regression
from regspec.numerics.resampling import Stream
from regspec.options.spec import Spec
from regspec.parallel.work import Work, blas_threads
from regspec.quantities.coefficients import Coefficients
from regspec.results import FORMAT, ORIGINAL, FitResult, Results, Rows

# On a smaller design a fit spends its time in Python, where threads only get in each other's way.
_THREADED_CELLS, _WIDE = 300_000, 100


@np.errstate(all="ignore")
def validate(spec: Spec, frame: Frame) -> Plans:
    """Everything short of fitting."""
    return plan_all(spec, prepare(spec, frame), fitting=False)


@np.errstate(all="ignore")
def estimate(spec: Spec, frame: Frame) -> dict[str, dict[str, float]]:
    """The numbers alone, of each fit that has any: no intervals, no checks, and no arrays kept."""
    plans, found = plan_all(replace(spec, claims=(), checks={}), prepare(spec, frame), fitting=True), {}
    for name in plans.order:
        with suppress(FitError, np.linalg.LinAlgError):
            regression = plans.usable(name).regression
            quantity = Coefficients.of(regression)
            values = quantity.values(regression, regression.solution.estimates)
            found[name] = dict(zip(quantity.labels, values.tolist(), strict=True))
    return found


@np.errstate(all="ignore")
def interpret(spec: Spec, frame: Frame, work: Work) -> Analysis:
    with blas_threads(1):
        plans = plan_all(spec, prepare(spec, frame), fitting=True)
    regressions = [plan.regression for plan in plans.plans.values() if isinstance(plan, Plan) and plan.refit]
    width = max(len(regression.names) for regression in regressions)
    heavy = len(plans.sample.frame) * width > _THREADED_CELLS
    # BLAS's own threads pay only on a wide design. Otherwise the cores go to whole fits and checks.
    with blas_threads(work.jobs if width > _WIDE else 1):
        work.here().map("fits", _solve, regressions, heavy)
        found, done = _fit_all(spec, plans, work)
        checked = checks.run_all(
            {name: (spec.checks_for(name), one.fitted) for name, one in done.items() if one.refit}, work, heavy
        )
        found |= {name: replace(found[name], checks=result) for name, result in checked.items()}
        fits, meanings = compare.across(spec, found, done)
        setting = Setting(spec.settings.confidence, Stream(spec.settings.seed, ""), work)
        judged = [claims.judge(claim, spec, fits, meanings, done, setting) for claim in spec.claims]
    sample, original = plans.sample, done[ORIGINAL].fitted
    rows = Rows(
        sample.frame.size,
        len(original.each_case),
        [*sample.dropped, *original.regression.dropped],
        list(sample.changed),
    )
    results = Results(
        FORMAT, spec.settings.title, setting.confidence, rows, fits, judged, advice.advise(spec, fits, done)
    )
    return Analysis(spec, sample, results, done)


def _solve(regression: Regression) -> None:
    """The regression keeps its solution. A failure is met again, and reported, in its turn."""
    with np.errstate(all="ignore"), suppress(FitError, np.linalg.LinAlgError):
        _ = regression.solution.basis.hat


def _fit_all(spec: Spec, plans: Plans, work: Work) -> tuple[dict[str, FitResult], dict[str, Fit]]:
    """In the spec's order. A remedy that fails has a result but is not done."""
    done: dict[str, Fit] = {}
    found: dict[str, FitResult] = {}
    for name in plans.order:
        try:
            done[name] = _fit(name, spec, plans, done, work)
            found[name] = records.describe(name, spec, done)
        except (FitError, np.linalg.LinAlgError) as error:
            failure = error if isinstance(error, FitError) else FitError("the computation broke down on these values")
            if name == ORIGINAL:
                at = spec.models[name].place("formula")
                raise RegspecError.of(*(replace(one, at=one.at or at) for one in failure.problems)) from None
            done.pop(name, None)
            found[name] = records.failed(name, spec, failure)
    order = [*spec.models, *spec.remedies]
    return {name: found[name] for name in order}, {name: done[name] for name in order if name in done}


def _fit(name: str, spec: Spec, plans: Plans, done: dict[str, Fit], work: Work) -> Fit:
    base = spec.remedies[name].base if name in spec.remedies else None
    if base and base not in done:
        raise FitError(f"its base, {base}, failed")
    if isinstance(plan := plans.plans[name], FitError):
        raise plan
    regression, stream = plan.regression, Stream(spec.settings.seed, name)
    inference = plan.method.infer(plan, Setting(spec.settings.confidence, stream, work))
    fitted = Fitted(regression, plans.sample, plans.focus[name], stream) if plan.refit else done[str(base)].fitted
    return Fit(plan, fitted, inference, (Coefficients.of(regression),))
