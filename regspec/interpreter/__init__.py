"""The one owner of fit, check, remedy and check again."""

from dataclasses import dataclass, replace

import numpy as np

from regspec import checks
from regspec.data.files.stored import Stored
from regspec.data.sample import Sample, prepare
from regspec.errors import FitError, RegspecError
from regspec.fit.inference import Inference
from regspec.fit.resampling import Stream
from regspec.interpreter import claims, compare, records
from regspec.interpreter.analysis import Analysis, Done
from regspec.interpreter.planning import Plans, plan_all
from regspec.model.fitted import Fitted
from regspec.model.plan import Plan, Setting
from regspec.options.checks import Check, Independence
from regspec.options.spec import Spec
from regspec.results import FORMAT, ORIGINAL, CheckResult, FitResult, Results, Rows
from regspec.work import Work


def validate(spec: Spec, stored: Stored) -> Plans:
    """Everything short of fitting."""
    with np.errstate(all="ignore"):
        return plan_all(spec, prepare(spec, stored), fitting=False)


def interpret(spec: Spec, stored: Stored, work: Work) -> Analysis:
    with np.errstate(all="ignore"):
        sample = prepare(spec, stored)
        plans = plan_all(spec, sample, fitting=True)
        done: dict[str, Done] = {}
        found: dict[str, FitResult] = {}
        for name in plans.order:
            try:
                done[name] = _fit(name, spec, plans, done, work)
                found[name] = replace(records.describe(name, spec, done), checks=_checks(name, spec, done[name]))
            except (FitError, np.linalg.LinAlgError) as error:
                failure = (
                    error if isinstance(error, FitError) else FitError("the computation broke down on these values")
                )
                if name == ORIGINAL:
                    raise RegspecError.of(
                        *(replace(p, at=p.at or spec.models[name].place("formula")) for p in failure.problems)
                    ) from None
                done.pop(name, None)
                found[name] = records.failed(name, spec, failure)
        order = [*spec.models, *spec.remedies]
        fits, meanings = compare.across(spec, {name: found[name] for name in order}, done)
        original = done[ORIGINAL].fitted.regression
        used = len(np.unique(original.frame.rows)) if original.weight_type == "frequency" else len(original.rows)
        rows = Rows(sample.read, used, [*sample.dropped, *original.dropped], list(sample.changed))
        judged = [claims.judge(claim, spec, fits, meanings) for claim in spec.claims]
        results = Results(FORMAT, spec.settings.title, spec.settings.confidence, rows, fits, judged)
        return Analysis(spec, sample, results, {name: done[name] for name in order if name in done})


def _fit(name: str, spec: Spec, plans: Plans, done: dict[str, Done], work: Work) -> Done:
    base = spec.remedies[name].base if name in spec.remedies else None
    if base and base not in done:
        raise FitError(f"its base, {base}, failed")
    if isinstance(plan := plans.plans[name], FitError):
        raise plan
    stream = Stream(spec.settings.seed, name)
    refit = base is None or plan.regression is not done[base].plan.regression
    fitted = (
        Fitted(plan.regression, plans.sample, plans.focus[name], stream) if refit or not base else done[base].fitted
    )
    return Done(plan, fitted, plan.errors.infer(plan, Setting(spec.settings.confidence, stream, work)), refit)


def _checks(name: str, spec: Spec, done: Done) -> dict[str, CheckResult]:
    return {
        check: checks.run(check, options, done.fitted) for check, options in spec.checks_for(name).items() if done.refit
    }
