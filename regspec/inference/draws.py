"""The jobs that turn one block of random draws into estimates. Each is sent whole to whoever runs a block."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.basics.errors import FitError
from regspec.basics.records import dataclass
from regspec.data.column import Column
from regspec.data.design import require_memory
from regspec.model.estimator import Refits
from regspec.model.regression import Regression, Revise
from regspec.numerics import batch
from regspec.numerics.likelihood import SeparationError
from regspec.numerics.resampling import Stream, Units
from regspec.numerics.solution import Smooth, Solution
from regspec.numerics.span import Span
from regspec.numerics.studentizing import ClusterProducts

# A block's number and its size.
Block = tuple[int, int]


@dataclass(frozen=True)
class OneByOne:
    """Repeats a whole procedure on each resample. It works for any fit, and is the slow route."""

    start: Regression
    steps: tuple[Revise, ...]
    # The position of each of the final fit's columns, by name and meaning.
    columns: dict[tuple[str, object], int]
    aliased: frozenset[str]
    smooths: dict[str, Smooth]

    @staticmethod
    def of(start: Regression, steps: tuple[Revise, ...], final: Regression) -> "OneByOne":
        aliased = frozenset(final.names[column] for column in final.solution.basis.aliased)
        return OneByOne(
            start, steps, {key: index for index, key in enumerate(final.keys)}, aliased, final.solution.smooths
        )

    def estimates(self, regression: Regression) -> Floats:
        found = np.full(len(self.columns), np.nan)
        try:
            regression = replace(regression.unweighted().weighted_by(regression.spread), estimator=regression.estimator)
            for revise in self.steps:
                regression = revise(regression)
            estimates = self._solved(regression)
        except SeparationError as error:
            estimates = error.limits
        except (FitError, np.linalg.LinAlgError):
            return found
        for key, estimate in zip(regression.keys, estimates, strict=True):
            if key in self.columns:
                found[self.columns[key]] = estimate
        for name, final in self.smooths.items():  # a resample has knots and a centre of its own
            own = regression.solution.smooths[name]
            heights = own.columns(final.knots) @ np.nan_to_num(estimates[own.span])
            found[final.span] = heights[1:] - heights[0]
            found[0] += regression.terms.intercept * (heights[0] - final.columns(final.knots)[0] @ found[final.span])
        return found

    def _solved(self, regression: Regression) -> Floats:
        solution = regression.solution
        estimates = solution.estimates.copy()
        for column, others in solution.basis.aliased.items():
            if regression.names[column] not in self.aliased:
                estimates[others] = np.nan  # they have absorbed the column that this resample lost
        return estimates

    def __call__(self, counts: batch.Weights) -> Floats:
        everyone = np.arange(counts.shape[1])
        return np.array([self.estimates(self.start.take(everyone.repeat(row.astype(int)))) for row in counts])


@dataclass(frozen=True)
class ClusterRefits:
    """Least squares on whole clusters, from their cross-products. A resample then costs nothing for each row."""

    products: ClusterProducts
    back: Floats
    estimates: Floats

    @staticmethod
    def of(solution: Solution, span: Span) -> "ClusterRefits":
        back = np.pad(solution.basis.back, ((0, 0), (0, span.refitted.width - solution.basis.rank)))
        return ClusterRefits(products_of(solution, span), back, solution.estimates)

    def __call__(self, counts: batch.Weights) -> Floats:
        weights, products = counts.astype(float), self.products
        return (
            self.estimates
            + batch.solve(np.tensordot(weights, products.grams, 1), weights @ products.sums, self.back)[1]
        )


def products_of(solution: Solution, span: Span) -> ClusterProducts:
    require_memory(span.groups.max() + 1, span.refitted.width**2, "Use clustered errors.")
    return ClusterProducts.of(span, solution.scores)


@dataclass(frozen=True)
class CaseDraws:
    refits: Refits
    units: Units
    stream: Stream
    # How many values to fit at a time. Least squares takes a whole block of byte-sized counts.
    cells: int
    # The refits take a count for each unit, and not for each row.
    by_unit: bool = False

    def drawn(self, block: Block) -> batch.Weights:
        return self.units.counts(self.stream.generator(block[0]), block[1])

    def __call__(self, block: Block) -> Floats:
        counts = self.drawn(block) if self.by_unit else self.units.by_row(self.drawn(block))
        with np.errstate(all="ignore"):
            return np.vstack([self.refits(counts[part]) for part in blocks(len(counts), counts.shape[1], self.cells)])


@dataclass(frozen=True)
class ResidualDraws:
    """Keeps the design, and adds resampled or sign-flipped residuals to the fitted values."""

    regression: Regression
    errors: Floats
    wild: bool
    units: Units
    stream: Stream
    # None for least squares with fixed weights, which is linear in the errors.
    procedure: OneByOne | None

    def drawn(self, block: Block) -> Iterator[Floats | Indices]:
        """A few resamples at a time: each unit's sign, or the row whose residual each row gets."""
        random = self.stream.generator(block[0])
        for part in blocks(block[1], len(self.errors), 1 << 21):
            yield (self.units.signs if self.wild else self.units.picks)(random, part.stop - part.start)

    def redrawn(self, errors: Floats, drawn: Floats | Indices) -> Floats:
        return errors * self.units.by_row(drawn) if self.wild else errors[drawn.astype(np.intp, copy=False)]

    def __call__(self, block: Block) -> Floats:
        with np.errstate(all="ignore"):
            return np.vstack([self._estimates(self.redrawn(self.errors, drawn)) for drawn in self.drawn(block)])

    def _estimates(self, errors: Floats) -> Floats:
        regression, solution = self.regression, self.regression.solution
        if self.procedure is None:
            return solution.estimates + solution.basis.coordinates(errors) @ solution.basis.back.T
        found = []
        for row in errors:
            values = regression.outcome.column.values.copy()
            values[regression.rows] += solution.basis.unweigh(row) - solution.residual
            found.append(
                self.procedure.estimates(
                    replace(regression, outcome=replace(regression.outcome, column=Column(values)))
                )
            )
        return np.array(found)
