"""Turn every model and remedy into a plan, so that a mistake in the last is found before the first is resampled."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from regspec import remedies
from regspec.basics.errors import FitError, Problems
from regspec.data.evaluate import evaluate, grouping, order_column
from regspec.data.sample import Sample
from regspec.fits.build import build
from regspec.fits.focus import declared_focus, focus_in
from regspec.inference.plan import Plan
from regspec.judge import claims
from regspec.language.chains import in_order
from regspec.language.formula import Term
from regspec.options.checks import Independence
from regspec.options.spec import Spec
from regspec.remedies.context import Context
from regspec.results import ORIGINAL


@dataclass
class Plans:
    sample: Sample
    # Each fit after its base.
    order: list[str]
    plans: dict[str, Plan | FitError] = field(default_factory=dict)
    focus: dict[str, tuple[Term, ...]] = field(default_factory=dict)

    @property
    def failures(self) -> dict[str, FitError]:
        return {name: plan for name, plan in self.plans.items() if isinstance(plan, FitError)}

    def usable(self, name: str) -> Plan:
        if not isinstance(plan := self.plans.get(name), Plan):
            raise FitError(f"{name}, on which it depends, failed")
        return plan

    @contextmanager
    def making(self, name: str) -> Iterator[None]:
        try:
            yield
            regression = self.usable(name).regression
            _ = regression.design  # raises now if it cannot be built
            regression.estimator.validate(regression)
        except (FitError, np.linalg.LinAlgError) as error:
            if name == ORIGINAL:
                raise
            self.plans[name] = error if isinstance(error, FitError) else FitError("its base could not be solved")


def plan_all(spec: Spec, sample: Sample, fitting: bool) -> Plans:
    found, problems = Plans(sample, in_order(spec.parents())), Problems()
    declared: dict[str, tuple[list[Term], str]] = {}
    for name in found.order:
        options = spec.models.get(name) or spec.remedies[name]
        with problems.gathering(options.at), found.making(name):
            found.plans[name] = plan = (
                _model(name, spec, found) if name in spec.models else _remedy(name, spec, found, fitting)
            )
            if name in spec.models and spec.models[name].focus:
                declared[name] = declared_focus(spec.models[name].focus, plan.regression), name
            terms, owner = declared.get(spec.model_of(name)) or declared.get(ORIGINAL) or ([], name)
            found.focus[name] = focus_in(plan.regression, terms, found.usable(owner).regression, sample)
    with problems.gathering():
        _check_columns(spec, sample)
    if not problems.found:
        regressions = {name: plan.regression for name, plan in found.plans.items() if isinstance(plan, Plan)}
        for claim in spec.claims:
            with problems.gathering():
                claims.bound(claim, spec, regressions)
    problems.raise_any()
    return found


def _model(name: str, spec: Spec, found: Plans) -> Plan:
    model = spec.models[name]
    only = found.usable(model.rows).regression.frame.rows if model.rows else None
    return build(model, "model" if name == ORIGINAL else f"model {name}", found.sample, only)


def _remedy(name: str, spec: Spec, found: Plans, fitting: bool) -> Plan:
    options, step = spec.remedies[name], f"remedy {name}"
    base = found.usable(options.base)
    return base.revised(remedies.revision(options, Context(step, base, spec.settings.confidence, fitting)), step)


def _check_columns(spec: Spec, sample: Sample) -> None:
    """An ambiguity in a column that only a check uses must still stop the run."""
    for options in spec.checks_for(ORIGINAL).values():
        if not isinstance(options, Independence):
            for column in options.expressions():
                evaluate(column, sample.frame)
            continue
        if options.order:
            order_column(options.order, sample.frame)
        if options.cluster:
            grouping(options.cluster, sample.frame)
