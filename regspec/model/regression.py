"""Everything that decides a set of estimates. Making one is cheap; it is solved when first asked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from regspec.basics.arrays import Floats, Indices, Mask, combined_codes, is_binary
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.basics.tree import Expr
from regspec.data.column import Column
from regspec.data.design import Design, code
from regspec.data.evaluate import Scope
from regspec.data.frame import Frame
from regspec.data.ledger import Cause
from regspec.data.sample import Sample
from regspec.language.formula import Term, Terms
from regspec.model.absorbed import Absorbed
from regspec.model.cohorts import Cells, Cohorts
from regspec.model.estimator import Estimator, Scale
from regspec.model.outcome import Outcome
from regspec.numerics.basis import Basis, factorise
from regspec.numerics.clusters import clustered
from regspec.numerics.covariance import Covariance
from regspec.numerics.least_squares import least_squares
from regspec.numerics.solution import Solution
from regspec.numerics.spread import estimated_weights
from regspec.options.outcomes import OUTCOME_TRAITS
from regspec.options.traits import Traits
from regspec.parallel import idle
from regspec.results import INTERCEPT, Imputation, LedgerEntry

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

T = TypeVar("T")
Revise = Callable[["Regression"], "Regression"]


@dataclass(frozen=True)
class Spread:
    """How a regression's weights were estimated, so that a resample can estimate them again."""

    # The terms that the variance depends on, or None for the fitted values.
    terms: Terms | None
    variables: Mapping[Expr, Column]
    prior: Floats | None
    # The one from whose residuals they were estimated.
    estimator: Estimator

    def basis(self, regression: "Regression", first: Solution) -> Floats | None:
        if self.terms is None:
            return None
        return factorise(code(self.terms, self.variables, regression.subset, len(first.scores)).matrix()).q


@dataclass(frozen=True)
class Filled:
    """What a regression on an imputed copy of the data knows of that copy."""

    sample: Sample
    record: Imputation
    # Why the imputations may not suit the model.
    unmet: str | None


@dataclass(frozen=True)
class Regression:
    # The rows of the model that a chain of remedies starts from. Every column here has a value for each of them.
    frame: Frame
    # Those that this regression uses, with repeats in a resample.
    rows: Indices
    outcome: Outcome
    terms: Terms
    variables: Mapping[Expr, Column]
    estimator: Estimator
    weights: Floats | None = None
    weight_type: str | None = None
    spread: Spread | None = None
    dropped: tuple[LedgerEntry, ...] = ()
    # The times at which some estimate asks for survival. A Cox fit has coefficients for its baseline hazard up to each.
    horizons: tuple[float, ...] = ()
    # If its treatment has an effect for each cohort and period.
    cohorts: Cohorts | None = None
    # The rows of the file that it left out for a gap.
    lost: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    filled: Filled | None = None

    @cached
    def subset(self) -> Indices | None:
        """`rows`, or None if they are all the frame's, which saves copying."""
        whole = len(self.rows) == len(self.frame) and (self.rows == np.arange(len(self.rows))).all()
        return None if whole else self.rows

    def pick(self, values: Floats) -> Floats:
        return values if self.subset is None else values[self.rows]

    @cached
    def design(self) -> Design:
        for column in (self.outcome.column, *(self.variables[name] for name in self.terms.variables)):
            self.require_finite(column)
        design = code(self.terms, self.variables, self.subset, len(self.rows))
        if self.cohorts and self.cohorts.is_event_study:
            names = self.cohorts.unused(self)
            unused = frozenset(one for one in design.parts if ":".join(one) in names)
            design = replace(design, omitted=unused, unused=unused)
        if not design.references:
            return design
        # Of the columns in an exact dependency it is the last that goes, so the references are put last.
        order = np.r_[np.delete(np.arange(len(design.names)), design.references), design.references]
        basis = factorise(design.matrix()[:, order], None, self.terms.intercept, self.effects(None))
        lost = set(order[list(basis.aliased)].tolist()).intersection(design.references)
        return replace(design, omitted=design.omitted | {design.parts[column] for column in lost})

    def groups(self, column: Column) -> Indices:
        return (column if self.subset is None else column.take(self.rows)).groups()

    @cached
    def absorbed_groups(self) -> dict[Term, Indices]:
        names = list(dict.fromkeys(name for term in self.terms.absorbed for name in term))
        each = dict(zip(names, idle.each(self.groups, [self.variables[name] for name in names]), strict=True))
        return {
            term: combined_codes([each[name] for name in term], len(self.rows)) if len(term) > 1 else each[term[0]]
            for term in self.terms.absorbed
        }

    def effects(self, weights: Floats | None) -> "Effects | None":
        if not self.terms.absorbed:
            return None
        from regspec.numerics.effects import Effects

        return Effects.of(list(self.absorbed_groups.values()), None if weights is None else np.sqrt(weights))

    @cached
    def cells(self) -> Cells | None:
        return Cells(self.cohorts, self) if self.cohorts else None

    def matrix(self) -> Floats:
        return self.cells.matrix() if self.cells else self.design.matrix()

    def columns(self, rows: Scope) -> Floats:
        """Its estimator's, with those of any cohorts."""
        columns = self.estimator.columns(self, rows)
        return self.cells.beside(columns, rows) if self.cells else columns

    @cached
    def _absorbed(self) -> Absorbed:
        return Absorbed(self)

    def line(self, rows: Scope) -> tuple[Floats, Floats | float]:
        """What the coefficients multiply at any rows, and what is added to that product."""
        columns, offset = self.columns(rows), self.estimator.offset_at(rows)
        if not self.terms.absorbed:
            return columns, offset
        return self._absorbed.within(columns, rows), offset + self._absorbed.offset(rows)

    @property
    def traits(self) -> Traits:
        return self.estimator.traits

    @property
    def explanatory(self) -> list[Expr]:
        """Every variable that it reads beside the outcome, but for weights and groupings."""
        others = [*self.estimator.predictors(), *filter(None, [self.estimator.offset_term()])]
        return list(
            dict.fromkeys(
                [*self.terms.variables, *self.terms.random_slopes, *others, *chain(*self.estimator.instruments())]
            )
        )

    @property
    def resists(self) -> tuple[str, ...]:
        return self.estimator.resists()

    @cached
    def scale(self) -> Scale:
        """The mean of a 0/1 outcome is a risk, unless an offset makes it a rate."""
        scale = self.estimator.scale(self.outcome.label)
        risks = scale.ratio == "rate ratio" and not self.estimator.offset_term() and is_binary(self.y)
        return replace(scale, ratio="risk ratio") if risks else scale

    @cached
    def names(self) -> list[str]:
        return self.estimator.names(self) + (self.cells.names if self.cells else [])

    def called(self, column: int) -> str:
        """A coefficient in a sentence. The name of a cohort's own means nothing to a reader."""
        own = len(self.names) - (len(self.cells.names) if self.cells else 0)
        return self.names[column] if column < own else "the effect of a cohort in one period"

    @property
    def reported(self) -> list[str]:
        hidden = {*(self.cells.names if self.cells else ()), *([INTERCEPT] if self.terms.absorbed else ())}
        return [name for name in self.estimator.reported(self) if name not in hidden]

    @cached
    def reported_columns(self) -> Indices:
        """Their positions among the coefficients."""
        position = {name: column for column, name in enumerate(self.names)}
        return np.array([position[name] for name in self.reported], np.intp)

    @property
    def spans(self) -> Mapping[Term, Sequence[int]]:
        return self.estimator.spans(self)

    @property
    def only_design(self) -> bool:
        """Whether the design's columns are all that it has."""
        return self.names == self.design.names

    @property
    def only_terms(self) -> bool:
        """Whether its terms are all that set one row's prediction apart from another's."""
        return self.only_design or self.traits.name in OUTCOME_TRAITS

    @cached
    def keys(self) -> list[tuple[str, object]]:
        """Each coefficient's name and the codings that it depends on. Equal keys are the same coefficient."""
        return [(name, self.design.codings.get(name)) for name in self.names]

    @property
    def y(self) -> Floats:
        values = self.pick(self.outcome.column.values)
        return values + self.outcome.constant if self.outcome.constant and not self.terms.intercept else values

    @property
    def events(self) -> Mask:
        """The rows whose outcome is not censored."""
        censoring = self.estimator.censoring()
        return self.pick(censoring[1].values) == 1 if censoring else np.ones(len(self.rows), bool)

    @property
    def w(self) -> Floats | None:
        return None if self.weights is None else self.pick(self.weights)

    @property
    def shares(self) -> Floats:
        """Each row's part in an average over the population. A precision weight has no say in that."""
        weights = self.w if self.weight_type == "sampling" and self.w is not None else np.ones(len(self.rows))
        return weights / float(weights.sum())

    @cached
    def _learnt(self) -> dict[object, Any]:
        return {}

    def learnt(self, compute: Callable[["Regression"], T]) -> T:
        """Something that an estimator works out from these rows, once."""
        if compute not in self._learnt:
            self._learnt[compute] = compute(self)
        return cast(T, self._learnt[compute])

    def cr2(self, name: Expr, column: Column) -> Covariance:
        """By one grouping. It is kept, as the fit's errors and its checks all want it."""
        if name not in self._learnt:
            self._learnt[name] = clustered(self.solution, self.groups(column), "CR2", self.traits.linear)
        return cast(Covariance, self._learnt[name])

    def factorised(self, weights: Floats | None) -> Basis:
        return factorise(self.matrix(), weights, self.terms.intercept, self.effects(weights))

    def least_squares(self) -> Solution:
        """Where most estimators start."""
        return least_squares(self.factorised(self.w), self.y)

    @cached
    def solution(self) -> Solution:
        solution = self.with_constant(self.estimator.solve(self))
        if not self.cells:
            return solution
        return replace(solution, spare_scores=solution.basis.weigh(self.cells.departures(solution.estimates)))

    def with_constant(self, solution: Solution) -> Solution:
        """Puts back the part of a Box-Cox outcome that `y` leaves out."""
        constant = self.outcome.constant
        if not (constant and self.terms.intercept):
            return solution
        estimates = np.r_[solution.estimates[0] + constant, solution.estimates[1:]]
        return replace(
            solution, estimates=estimates, fitted=solution.fitted + constant, predictor=solution.predictor + constant
        )

    def predict(self, rows: Scope, beta: Floats | None = None) -> Floats:
        """The fit at any rows, before any link is undone. A column with no estimate counts for nothing."""
        return self.estimator.predict(self, np.nan_to_num(self.solution.estimates) if beta is None else beta, rows)

    def cases(self, rows: Mask) -> str:
        return self.frame.take(self.rows).cases(rows)

    def require_finite(self, column: Column) -> None:
        if column.faults is not None:
            self.frame.take(self.rows).require_finite(column.take(self.rows))

    def take(self, positions: Indices | Mask) -> "Regression":
        return replace(self, rows=self.rows[positions])

    def without(self, positions: Mask, cause: Cause) -> "Regression":
        if not positions.any():
            return self
        frame = self.frame.take(self.rows)
        dropped, lost = self.dropped + cause.entries(frame, positions), cause.lost(self.lost, frame, positions)
        return replace(self, rows=self.rows[~positions], dropped=dropped, lost=lost)

    def complete(self, columns: Iterable[tuple[Expr, Column]], step: str) -> "Regression":
        """Without the rows where any of these is missing. One that is not finite in the rest is an error."""
        found, columns = self, list(columns)
        for name, column in columns:
            found = found.without(column.missing[found.rows], Cause(step, "missing", name.label))
        for _, column in columns:
            found.require_finite(column)
        return found

    def unweighted(self) -> "Regression":
        """The fit from whose residuals the weights are estimated."""
        spread = self.spread
        return replace(self, weights=spread.prior, spread=None, estimator=spread.estimator) if spread else self

    def weighted_by(self, spread: Spread | None) -> "Regression":
        """This regression with weights estimated from its own residuals."""
        if spread is None:
            return self
        first = self.solution
        on, ones = spread.basis(self, first), np.ones((1, len(self.rows)))
        weights = np.full(len(self.frame), np.nan)
        weights[self.rows] = estimated_weights(first.scores[None], first.predictor[None], on, ones)[0]
        weights *= 1 if self.weights is None else self.weights
        return replace(self, weights=weights, weight_type="precision", spread=spread)
