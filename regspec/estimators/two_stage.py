"""Instrumental variables as an estimator."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats
from regspec.basics.errors import FitError
from regspec.basics.phrases import counted, listed
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import code
from regspec.data.evaluate import evaluate
from regspec.language.formula import Term, Terms, expand, label
from regspec.model.estimator import Estimator, Scale
from regspec.model.large import levels_apart
from regspec.model.r_call import RCall, RWriter
from regspec.model.regression import Regression, Revise
from regspec.numerics.basis import factorise
from regspec.numerics.solution import Solution
from regspec.numerics.two_stage import FirstStage, two_stage
from regspec.options.estimators import Iv
from regspec.options.functions import same_row_columns
from regspec.options.models import InstrumentOptions


@dataclass(frozen=True)
class TwoStage(Estimator):
    traits = Iv.traits
    named: tuple[Expr, ...]
    excluded: Terms
    variables: Mapping[Expr, Column]
    anderson_rubin: bool

    @classmethod
    def revise(cls, options: InstrumentOptions, base: Regression, step: str) -> Revise:
        excluded = Terms(tuple(dict.fromkeys(term for one in options.instruments for term in expand(one).terms)))
        variables = {name: evaluate(name, base.frame) for name in excluded.variables}
        estimator = cls(options.endogenous, excluded, variables, options.interval == "anderson_rubin")
        outcome = base.outcome.as_numbers(base.rows, None, None, False)
        return lambda regression: replace(
            regression.complete(variables.items(), step), outcome=outcome, estimator=estimator
        )

    def title(self, regression: Regression) -> str:
        instrumented = listed(name.label for name in self.named)
        return f"two-stage least squares, instrumenting {instrumented} with {listed(map(label, self.excluded.terms))}"

    def scale(self, outcome: str) -> Scale:
        return Scale(outcome)

    def absorbs(self) -> bool:
        return True

    def instruments(self) -> list[Term]:
        return list(self.excluded.terms)

    def endogenous(self, regression: Regression) -> list[Term]:
        """With the powers and the interactions that the formula makes of them."""
        return [term for term in regression.terms.terms if any(_holds(term, name) for name in self.named)]

    def describe(self, regression: Regression) -> str:
        return f"{super().describe(regression)} ({self.title(regression)})"

    def validate(self, regression: Regression) -> None:
        terms, outcome = regression.terms.terms, regression.outcome.expression
        for name in self.named:
            if not any(_holds(term, name) for term in terms):
                raise FitError(f"the endogenous {name} is not in the formula", name.at, f"Add {name} to its terms.")
        for term in self.excluded.terms:
            if set(term) in map(set, terms):
                hint = "Every other term is an instrument for itself. List only those that the formula leaves out."
                raise FitError(f"the instrument {label(term)} is in the formula too", term[0].at, hint)
            if within := next((name for name in (*self.named, outcome) if _holds(term, name)), None):
                raise FitError(f"the instrument {label(term)} is made from {within}", term[0].at)
        if regression.cohorts:
            raise FitError("two-stage least squares cannot have an effect for each cohort")

    def _first_stage(self, regression: Regression, matrix: Floats) -> FirstStage:
        columns = [column for term in self.endogenous(regression) for column in regression.design.spans[term]]
        # Beside the formula's terms, a factor among the instruments gets the contrasts that R would give it.
        terms = replace(regression.terms, terms=(*regression.terms.terms, *self.excluded.terms))
        whole = code(terms, {**regression.variables, **self.variables}, regression.subset, len(matrix))
        names = [name for term in self.excluded.terms for name in whole.names_of(term)]
        exogenous = np.hstack([np.delete(matrix, columns, axis=1), *map(whole.block, self.excluded.terms)])
        basis = factorise(exogenous, regression.w, terms.intercept, regression.effects(regression.w))
        return FirstStage.of(basis, names, columns, matrix[:, columns])

    def solve(self, regression: Regression) -> Solution:
        self.validate(regression)
        first = self._first_stage(regression, matrix := regression.design.matrix())
        names = [regression.names[column] for column in first.columns]
        if not (count := len(first.excluded)):
            which = listed(map(label, self.excluded.terms))
            message = f"in these rows the other terms determine {which}, which leaves no instrument for {listed(names)}"
            raise FitError(message, None, "An instrument must vary apart from the controls and any absorbed effects.")
        if count < len(names):
            has = f"{counted(count, 'instrument')} that the other terms do not determine"
            hint = "Each endogenous column needs one. For x:w, add z:w; for a square, the instrument's square."
            raise FitError(f"there {'is' if count == 1 else 'are'} {has}, too few for {listed(names)}", None, hint)
        if self.anderson_rubin and len(names) > 1:
            raise FitError(f"an Anderson-Rubin interval is for one endogenous column, and there are {listed(names)}")
        solution = two_stage(matrix, regression.y, first, lambda basis: levels_apart(basis, regression))
        for column, others in solution.basis.aliased.items():
            if lost := {column, *others}.intersection(first.columns):
                name = regression.names[max(lost)]
                raise FitError(f"the instruments predict nothing of {name} that the other terms do not")
        return solution

    def in_r(self, regression: Regression, r: RWriter) -> RCall:
        m = r.fit
        projected = f'model.matrix({m}, component = "projected")'
        return RCall(
            call=f"AER::ivreg({r.outcome} ~ {r.terms} | {r.exogenous(self.excluded.terms)}, {r.arguments})",
            estimates=f"coef({m})",
            covariance=f"vcov({m})",
            df=f"df.residual({m})",
            linearised=f"linearised({projected}, fitted({m}), {m}$residuals, {r.weights})",
            sandwiches=(),
            case_measures=False,
            searches=False,
        )


def _holds(term: Term, name: Expr) -> bool:
    return any(name == variable or name in list(same_row_columns(variable)) for variable in term)
