"""The one owner of fit, check, remedy and check again."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from regspec import checks
from regspec.basics.errors import FitError, RegspecError
from regspec.data.frame import Frame
from regspec.data.sample import prepare
from regspec.interpreter import advice, claims, compare, records
from regspec.interpreter.analysis import Analysis, Done
from regspec.interpreter.planning import Plans, plan_all
from regspec.model.fitted import Fitted
from regspec.model.plan import Plan, Setting
from regspec.model.regression import Regression
from regspec.numerics.resampling import Stream
from regspec.options.spec import Spec
from regspec.parallel.work import Work, blas_threads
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
            found[name] = dict(zip(regression.names, regression.solution.estimates.tolist(), strict=True))
    return found


@np.errstate(all="ignore")
def interpret(spec: Spec, frame: Frame, work: Work) -> Analysis:
    with blas_threads(1):
        plans = plan_all(spec, prepare(spec, frame), fitting=True)
    regressions = {id(plan.regression): plan.regression for plan in plans.plans.values() if isinstance(plan, Plan)}
    width = max(len(regression.names) for regression in regressions.values())
    heavy = len(plans.sample.frame) * width > _THREADED_CELLS
    # BLAS's own threads pay only on a wide design. Otherwise the cores go to whole fits and checks.
    with blas_threads(work.jobs if width > _WIDE else 1):
        work.here().map("fits", _solve, list(regressions.values()), heavy)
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


def _fit_all(spec: Spec, plans: Plans, work: Work) -> tuple[dict[str, FitResult], dict[str, Done]]:
    """In the spec's order. A remedy that fails has a result but is not done."""
    done: dict[str, Done] = {}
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


def _fit(name: str, spec: Spec, plans: Plans, done: dict[str, Done], work: Work) -> Done:
    base = spec.remedies[name].base if name in spec.remedies else None
    if base and base not in done:
        raise FitError(f"its base, {base}, failed")
    if isinstance(plan := plans.plans[name], FitError):
        raise plan
    regression, stream = plan.regression, Stream(spec.settings.seed, name)
    inference = plan.errors.infer(plan, Setting(spec.settings.confidence, stream, work))
    if base and regression is done[base].plan.regression:
        return replace(done[base], plan=plan, inference=inference, refit=False)
    fitted = Fitted(regression, plans.sample, plans.focus[name], stream)
    return Done(
        plan,
        fitted,
        inference,
        True,
        *regression.outcome.origin(regression.frame, regression.rows, plans.sample.definitions),
    )
