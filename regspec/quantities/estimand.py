"""An `estimate` statement as a quantity of one fit."""

from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Mask, combined, is_binary
from regspec.basics.errors import FitError
from regspec.basics.lazy import cached
from regspec.basics.records import dataclass
from regspec.basics.tree import Chain, Expr, Name, Number
from regspec.data.evaluate import Scope
from regspec.model.regression import Regression
from regspec.model.units import Units
from regspec.numerics.arithmetic import ZERO, Dual, worked_out
from regspec.numerics.basis import factorise
from regspec.numerics.multiplicity import Adjustment
from regspec.options.estimates import Estimate
from regspec.options.functions import same_row_columns
from regspec.quantities import Linear, Quantity
from regspec.quantities.at_outcome import outcome_in, require_answerable
from regspec.quantities.averages import Average
from regspec.quantities.inputs import Inputs
from regspec.quantities.rows import Coefficient, Row, compared, rows_of
from regspec.results import row_name


@dataclass(frozen=True)
class Estimand(Quantity):
    name: str
    options: Estimate
    rows: list[Row]
    # How many there were before they were compared.
    uncompared: int
    inputs: Inputs
    # The model that the fit is built on.
    model: Regression

    @staticmethod
    def of(name: str, options: Estimate, fit: Inputs, model: Inputs) -> "Estimand":
        for column in options.set_columns:
            fit.require_settable(column)
        rows = rows_of(options, fit, model)
        estimand = Estimand(name, options, compared(rows, options), len(rows), fit, model.regression)
        require_answerable(options, estimand.averages, fit)
        estimand._require_no_effects()
        for average in estimand.averages[:1]:  # raises now if the columns cannot be set
            average.require_possible(fit)
        return estimand

    def _require_no_effects(self) -> None:
        """Absorbed effects have no errors of their own but for their mean's. In a difference they cancel."""
        options, terms = self.options, self.inputs.regression.terms
        if not (terms.absorbed and self.averages):
            return
        levels = any(call.function == "predicted" for call in options.calls)
        grouped = self.inputs.made_from(name for one in terms.groupings for name in same_row_columns(one))
        moved = {one for call in options.calls if call.function == "effect" for one in call.arguments}
        regression = self.inputs.regression
        curved = options.scale != "link" and (
            regression.scale.link or not regression.outcome.same_as(self.model.outcome)
        )
        if levels or curved:
            moved |= set(options.set_columns)
        hint = "Use effect(), or write the grouping as a factor before the bar."
        if inside := sorted(grouped & moved, key=str):
            raise FitError(f"it would set {inside[0]}, whose effects are absorbed", options.position, hint)
        if (levels and (options.by or options.where)) or (options.over == "balanced" and (levels or curved)):
            raise FitError(
                "it needs the absorbed effects of some groups alone, which have no errors", options.position, hint
            )

    @property
    def declared(self) -> bool:
        """Otherwise it comes unasked, with a focus or a claim."""
        return self.options.position is not None

    @cached
    def row_labels(self) -> list[str]:
        return [row.label or self.name for row in self.rows]

    @property
    def labels(self) -> list[str]:
        return [row_name(self.name, label, len(self.rows)) for label in self.row_labels]

    @property
    def adjustment(self) -> Adjustment:
        method = self.options.adjust or ("tukey" if self.options.compare == "pairs" else "none")
        return Adjustment(method, self.uncompared if method == "tukey" else len(self.rows))

    @cached
    def _atoms(self) -> list[Expr]:
        nodes = (node for row in self.rows for node in row.expression.walk())
        return list(dict.fromkeys(node for node in nodes if isinstance(node, Average | Coefficient)))

    @property
    def averages(self) -> list[Average]:
        return [atom for atom in self._atoms if isinstance(atom, Average)]

    @property
    def coefficients(self) -> list[str]:
        return [atom.name for atom in self._atoms if isinstance(atom, Coefficient)]

    @property
    def at_values(self) -> bool:
        """Whether it is about particular values of a predictor, and not an average over those in the data."""
        names = [*self.options.grid, *(Name(key) for call in self.options.calls for key, _ in call.keywords)]
        return any(name != self.inputs.regression.outcome.name for name in names)

    @property
    def at_outcome(self) -> bool:
        """Whether it is made of probabilities: of a level, or of survival past a time."""
        return any(outcome_in(average, self.inputs) for average in self.averages)

    @cached
    def wholes(self) -> Floats:
        """A survey's prevalences, and the probabilities of a level or of survival, are often near 0 or 1."""
        regression, units = self.inputs.regression, self.units
        if not self.averages or self.options.scale == "link":
            return super().wholes
        prevalence = regression.weight_type == "sampling" and is_binary(regression.y) and not units.inverse
        shares = self.at_outcome or (prevalence and not (units.responds or regression.estimator.offset_term()))
        return np.array([_whole(row.expression) for row in self.rows]) if shares else super().wholes

    @cached
    def units(self) -> Units:
        regression = self.inputs.regression
        if self.options.scale == "link" or not self.averages:
            return Units.of_predictor(regression)
        if self.at_outcome and (chances := Units.of_response(regression, at_outcome=True)):
            return chances
        return Units.of_outcome(regression, self.model.outcome, self.inputs.sample.definitions)

    def _in(self, regression: Regression) -> "Estimand":
        """The same rows, averaged over those of another regression."""
        same = regression is self.inputs.regression
        return self if same else replace(self, inputs=Inputs(self.inputs.sample, regression))

    def linear(self, regression: Regression) -> Linear:
        return self._in(regression)._linear

    @cached
    def _at_estimates(self) -> dict[Expr, Dual]:
        regression = self.inputs.regression
        names = np.array(regression.names)
        known: dict[Expr, Dual] = {average: average.linear(self.inputs, self.units) for average in self.averages}
        width = max((len(gradient) for _, gradient in known.values()), default=len(names))
        for name in self.coefficients:
            gradient = np.r_[names == name, np.zeros(width - len(names))]
            own = regression.solution.estimates[names == name]
            known[Coefficient(name)] = np.asarray(own[0] if len(own) else np.nan), gradient
        return known

    @cached
    def _worked_out(self) -> tuple[Floats, Floats]:
        values, derivatives = zip(*(worked_out(row.expression, self._at_estimates) for row in self.rows), strict=True)
        return np.array(values, float), np.array(derivatives)

    @property
    def undefined(self) -> Mask:
        """The rows whose arithmetic has no value."""
        values, derivatives = self._worked_out
        return np.asarray(~np.isfinite(values + derivatives.sum(axis=1)))

    @cached
    def unidentified(self) -> Mask:
        """The rows that would change with the choice of which columns to leave out, as in an empty cell."""
        regression, lost = self.inputs.regression, np.zeros(len(self.rows), bool)
        if not (regression.solution.basis.aliased and regression.estimator.has_columns):
            return lost
        matrix, effects = regression.pick(regression.columns(Scope(regression.frame))), regression.effects(None)
        basis, jacobian = factorise(matrix.copy(), None, regression.terms.intercept, effects), self._worked_out[1]
        for column, rivals in basis.aliased.items():
            others = sorted({0, *rivals}) if effects else rivals
            parts = jacobian[:, others] * (basis.back[others] @ basis.coordinates(matrix[:, column]))
            own = jacobian[:, column]
            noise = 1e-8 * np.abs(matrix[:, column]).max() if effects else 0
            lost |= np.abs(own - parts.sum(axis=1)) > 1e-6 * (np.abs(own) + np.abs(parts).sum(axis=1)) + noise
        return lost

    @cached
    def _linear(self) -> Linear:
        (values, derivatives), kept = self._worked_out, self.inputs.regression.solution.basis.kept
        known = ~(self.undefined | self.unidentified)
        jacobian = np.where(known[:, None] & kept, derivatives[:, : len(kept)], 0)
        # What no coefficient moves is a difference that the model rules out, and all that is left of it is rounding.
        moved = np.asarray(jacobian.any(axis=1))
        values = np.where(known, np.where(moved, values, np.round(values, 8)), np.nan)
        return Linear(values, jacobian, self.units.smear, derivatives[:, len(kept) :] * moved[:, None])

    def sampling(self, regression: Regression) -> Floats | None:
        return self._in(regression)._sampling

    @cached
    def _sampling(self) -> Floats | None:
        """Absorbed effects are left out of each row's prediction, so such a fit has its rows held fixed."""
        regression, linear = self.inputs.regression, self._linear
        if not (self.averages and regression.weight_type == "sampling") or regression.terms.absorbed:
            return None
        none = np.zeros(len(regression.rows))
        known = {
            atom: (value, atom.sampling(self.inputs, self.units) if isinstance(atom, Average) else none)
            for atom, (value, _) in self._at_estimates.items()
        }
        moves = np.column_stack([worked_out(row.expression, known)[1] for row in self.rows])
        # An effect that is the same in every row leaves only rounding.
        usual = np.linalg.norm(combined(linear.jacobian, regression.solution.root), axis=1)
        matters = (np.linalg.norm(moves, axis=0) > 1e-6 * usual) & (usual > 0)
        return np.where(matters, moves, 0) if matters.any() else None

    def beyond_one_limit(self, root: Floats, critical: float) -> Floats:
        """For each row, the larger share of its simulated values that lies past a limit of the delta method."""
        misses, noise = np.zeros(len(self.rows)), np.random.default_rng(0).normal(size=(2000, len(self._atoms)))
        for index, (row, value) in enumerate(zip(self.rows, self._linear.values, strict=True)):
            nodes = list(row.expression.walk())
            if np.isnan(value) or all(isinstance(node, Average | Coefficient) or _is_sum(node) for node in nodes):
                continue
            atoms = list(dict.fromkeys(node for node in nodes if node in self._at_estimates))
            centres, gradients = zip(*(self._at_estimates[atom] for atom in atoms), strict=True)
            wide = np.array(gradients)[:, : len(root)] @ np.nan_to_num(root)
            loadings = np.asarray(np.linalg.qr(wide.T, mode="r"))
            loadings *= np.copysign(1, np.diag(loadings))[:, None]  # so that any root gives the same draws
            drawn = np.array(centres) + noise[:, : len(loadings)] @ loadings
            values = worked_out(row.expression, {atom: (own, ZERO) for atom, own in zip(atoms, drawn.T, strict=True)})[
                0
            ]
            t = (values - value) / np.linalg.norm(self._linear.jacobian[index] @ np.nan_to_num(root))
            misses[index] = max(np.mean(t > critical), np.mean(t < -critical))
        return misses

    def values(self, regression: Regression, draws: Floats) -> Floats:
        own = self._in(regression)
        draws = np.where(regression.solution.basis.kept, draws, 0)
        # A resample lacks the dummies of the clusters that it did not draw, which cancel out of a difference.
        lacking, solution = np.isnan(draws), regression.solution
        if lacking.any():
            draws = np.where(lacking, solution.estimates, draws)
        known: dict[Expr, Dual] = {atom: (own._drawn(atom, draws), ZERO) for atom in self._atoms}
        values = np.column_stack([worked_out(row.expression, known)[0] for row in self.rows])
        if lacking.any():
            sizes = np.abs(own._linear.jacobian) * np.nan_to_num(np.linalg.norm(solution.root, axis=1))
            values[lacking @ (sizes > 1e-8 * sizes.max(axis=1, keepdims=True)).T] = np.nan
        return np.where(np.isnan(own._linear.values), np.nan, values)

    def _drawn(self, atom: Expr, draws: Floats) -> Floats:
        regression = self.inputs.regression
        value, gradient = self._at_estimates[atom]
        used = np.flatnonzero(gradient[: draws.shape[1]])
        tangent = value + (draws[:, used] - np.nan_to_num(regression.solution.estimates[used])) @ gradient[used]
        if isinstance(atom, Average) and not (self.units.straight and regression.estimator.has_columns):
            return tangent + atom.bend(self.inputs, self.units, draws)
        return tangent


def _is_sum(node: Expr) -> bool:
    return isinstance(node, Chain) and node.operators[0] in "+-"


def _whole(node: Expr) -> float:
    """If it is one mean, its complement or a multiple of either: its value when that is all."""
    match node:
        case Average(slope=None) | Chain(("-",), (Number(1), Average(slope=None))):
            return 1
        case Chain(("*",), (Number(factor), share) | (share, Number(factor))) if factor > 0:
            return factor * _whole(share)
    return np.nan
