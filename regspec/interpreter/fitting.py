"""From a plan to a fit, for the spec's own remedies and for those that advice tries."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from regspec import checks
from regspec.basics.errors import RegspecError
from regspec.basics.records import dataclass
from regspec.basics.tree import items_of
from regspec.data.evaluate import grouping, order_column
from regspec.fits.analysis import Fit
from regspec.fits.fitted import Fitted
from regspec.fits.focus import Focus
from regspec.inference.plan import Plan, Setting
from regspec.interpreter.planning import Plans, remedied
from regspec.interpreter.questions import Questions
from regspec.judge.assessed import Assessed
from regspec.language.chains import settle_remedy
from regspec.model.cohorts import treatments
from regspec.numerics.resampling import Stream
from regspec.options.checks import CHECKS, Additivity, Check, Independence, Trends
from regspec.options.outcomes import FAMILY_CHECKS
from regspec.options.remedy import Remedy
from regspec.options.spec import Spec
from regspec.parallel.work import Work, unreported
from regspec.quantities.coefficients import Coefficients


@dataclass(frozen=True)
class Fitter:
    spec: Spec
    plans: Plans
    questions: Questions
    work: Work

    def setting(self, name: str) -> Setting:
        return Setting(self.spec.settings.confidence, Stream(self.spec.settings.seed, name), self.work)

    def checks_for(self, name: str) -> dict[str, Check]:
        """The spec's; additivity wherever a treatment is staggered, in focus or not; and trends in an event study."""
        options, model = self.spec.checks_for(name), self.plans.usable(self.spec.model_of(name)).regression
        found = treatments(model)
        if "additivity" not in self.spec.checks and any(one.is_staggered(model) for one in found):
            options["additivity"] = Additivity(tests=())
        if "trends" not in self.spec.checks and any(one.is_event_study for one in found):
            options["trends"] = Trends()
        return {check: options[check] for check in CHECKS if check in options}

    def fit(self, name: str, plan: Plan, base: Fit | None, focus: Focus, options: dict[str, Check]) -> Fit:
        setting = self.setting(name)
        inference = plan.method.infer(plan, setting)
        fitted = base.fitted if base and not plan.refit else self._fitted(plan, focus, setting.stream, options)
        if focus.claimed != fitted.question.claimed:
            fitted = replace(fitted, question=focus)
        coefficients = replace(Coefficients.of(plan.regression), unidentified=frozenset(fitted.confounded))
        return Fit(plan, fitted, inference, coefficients)

    def _fitted(self, plan: Plan, focus: Focus, stream: Stream, options: dict[str, Check]) -> Fitted:
        regression, rows = plan.regression, options.get("independence")
        cluster, order = plan.method.clusters() or regression.estimator.grouping(), plan.method.order()
        if isinstance(rows, Independence) and rows.cluster and not cluster:
            cluster = (way := items_of(rows.cluster)[0]), grouping(way, regression.frame)
        if isinstance(rows, Independence) and rows.order and not order:
            order = rows.order, order_column(rows.order, regression.frame)
        return Fitted(regression, self.plans.sample, plan.method, focus, stream, cluster, order)

    def trial(self, base: Assessed, remedy: Remedy, name: str) -> Assessed | None:
        """Just what the spec would give with this remedy added, or None if that would fail."""
        quiet, model = replace(self, work=Work(1, unreported)), base.chain[0].name
        with suppress(RegspecError, np.linalg.LinAlgError):
            plan = remedied(base.fit.plan, remedy, name, base.confidence, fitting=True)
            fit = quiet.fit(
                name,
                plan,
                base.fit,
                self.questions.of_trial(model, plan.regression) if plan.refit else base.fitted.question,
                base.options,
            )
            # A family that the spec does not have yet brings checks of its own.
            options = base.options | {
                check: CHECKS[check]() for check in FAMILY_CHECKS if check not in self.spec.checks
            }
            if plan.refit:
                findings = checks.run_all({name: (options, fit.fitted)}, quiet.work, threads=False)[name]
            else:
                findings = base.findings | checks.under(plan.method, base.options, fit.fitted)
            rows = {label: row for quantity in fit.quantities for label, row in fit.inference.of(quantity).rows.items()}
            lineage = settle_remedy(remedy, base.lineage)[1]
            return Assessed(name, fit, remedy, base, lineage, options, findings, rows, base.confidence)
        return None
