"""What further columns would add to a fit, without refitting."""

from collections.abc import Callable, Sequence
from typing import SupportsFloat

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, Indices, blocks
from regspec.basics.records import dataclass
from regspec.numerics import powers
from regspec.numerics.basis import Basis
from regspec.numerics.solution import Solution
from regspec.numerics.unstored import Within
from regspec.results import Test

# Of a column of length 1, what must be left after the fit's own are taken out.
_NEW = 1e-11
Columns = Callable[[Indices | slice], Floats]


@dataclass(frozen=True)
class Added:
    """Cross-products of candidate columns, each scaled to length 1, after the fit's own are taken out of them."""

    gram: Floats
    with_residual: Floats
    coordinates: Floats
    squares: float
    df: float

    def explained(self, columns: Sequence[int]) -> tuple[float, int]:
        """The sum of squares that these columns explain, and how many of them are new to the model."""
        chosen = list(columns)
        sizes, directions = np.linalg.eigh(self.gram[np.ix_(chosen, chosen)])
        new = sizes > _NEW
        return float(((self.with_residual[chosen] @ directions[:, new]) ** 2 / sizes[new]).sum()), int(new.sum())

    def f_test(self, columns: Sequence[int], given: Sequence[int] = ()) -> Test:
        """Of adding some columns, once others have been added."""
        (before, df_before), (after, df_after) = self.explained(given), self.explained([*given, *columns])
        return f_test(after - before, df_after - df_before, self.squares - after, self.df - df_after)

    def t_test(self, column: int) -> Test:
        test = self.f_test([column])
        return Test(float(np.copysign(np.sqrt(test.statistic), self.with_residual[column])), test.df2, p=test.p)


def added(solution: Solution, columns: Columns) -> Added:
    """`columns` gives the candidates for a block of rows, so that they never exist whole."""
    return _added(solution.basis, solution.scores, solution.unfitted, columns)


def added_beside(basis: Basis, values: Floats, columns: Columns) -> Added:
    """The same for a fit of any values."""
    return _added(basis, values, basis.coordinates(values), columns)


def _added(basis: Basis, scores: Floats, own: Floats, columns: Columns) -> Added:
    width, columns = columns(slice(0, 1)).shape[1], basis.prepared(columns)
    gram, with_residual, coordinates = np.zeros((width, width)), np.zeros(width), np.zeros((basis.rank, width))
    effects = basis.effects
    sums, leaked = effects.no_sums(width) if effects else np.zeros(0), np.zeros((basis.rank, width))
    # What the effects take from its columns follows from the sums.
    within = basis.columns if effects and isinstance(basis.columns, Within) else None
    for rows in effects.blocks() if effects else blocks(len(scores), min(width + basis.rank, 128)):
        block = basis.as_fitted(columns, rows)
        if effects:
            effects.add_up(sums, block, rows)
        if basis.leak:
            leaked += basis.leak[1].T @ (basis.leak[0][rows].T @ block)
        gram += block.T @ block
        with_residual += scores[rows] @ block
        coordinates += (within.plain if within else basis).coordinates(block.T, rows).T
    if within:
        coordinates -= within.of_sums(sums)
    with_residual -= own @ coordinates  # a quantile fit's scores are not quite orthogonal to its columns
    lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    rest = gram - coordinates.T @ coordinates + leaked.T @ leaked
    if effects:  # which hold the constant too
        rest -= effects.explained(sums, lengths**2) - np.outer(coordinates[0], coordinates[0])
    rest /= np.outer(lengths, lengths)
    return Added(
        rest,
        with_residual / lengths,
        coordinates / lengths,
        float(scores @ scores - own @ own),
        len(scores) - basis.size,
    )


def f_test(explained: float, df: float, rest: float, df2: float) -> Test:
    if df < 1 or df2 < 1 or explained + rest <= 0:
        return Test()
    statistic = max(explained, 0) / df / (max(rest, 1e-16 * explained) / df2)
    return Test(statistic, df, df2, float(special.fdtrc(df, df2, statistic)))


def chi_squared(statistic: SupportsFloat, df: float) -> Test:
    return Test(float(statistic), df, p=float(special.chdtrc(df, statistic))) if df >= 1 else Test()


def partialled(solution: Solution, columns: Floats, given: Floats | None = None) -> tuple[Solution, Floats] | None:
    """The fit of further columns once the solution's own, and any `given`, are taken out (Frisch, Waugh and Lovell).

    Any sandwich on it tests those columns. Beside it is how far they would move the solution's own coordinates. It is
    None if they add nothing.
    """
    basis, held = solution.basis, 0 if given is None else given.shape[1]
    further = columns if given is None else np.hstack([given, columns])
    values = basis.as_fitted(basis.prepared(lambda rows: further[rows]), slice(None))
    values = values / np.fmax(np.sqrt(np.einsum("ij,ij->j", values, values)), 1e-300)
    coordinates = basis.coordinates(values.T).T
    leaked = basis.leak[1].T @ (basis.leak[0].T @ values) if basis.leak else None
    values -= basis.along(coordinates.T).T
    rest = basis.within(values)
    if leaked is not None:
        rest -= basis.q @ leaked
    scores = solution.scores - basis.along(solution.unfitted)
    if held:
        fixed = rest[:, :held] @ powers.whitener(rest[:, :held], _NEW)
        scores, rest = scores - fixed @ (scores @ fixed), rest[:, held:] - fixed @ (fixed.T @ rest[:, held:])
    whitener = powers.whitener(rest, _NEW)
    rank, df = whitener.shape[1], solution.df_residual - held - whitener.shape[1]
    if not rank or df < 1:
        return None
    q, unit = rest @ whitener, np.eye(rank)
    del values, rest  # each is as long as the data
    estimates = scores @ q
    fitted = q @ estimates
    # Enlarged for the solution's own leverage, so that HC3 here equals HC3 in the whole model.
    for rows in blocks(len(q), 16):
        room = 1 - np.einsum("ij,ij->i", q[rows], q[rows])
        scores[rows] = (scores[rows] - fitted[rows]) * room / np.maximum(room - basis.hat[rows], 1e-8)
    alone = Solution(
        basis=Basis(q, unit, unit, {}, np.ones(rank), None, intercept=False),
        estimates=estimates,
        fitted=fitted,
        residual=scores,
        predictor=fitted,
        scores=scores,
        bread=unit,
        root=unit * scores.std(),
        df_residual=df,
        df=df,
    )
    return alone, -coordinates[:, held:] @ whitener @ estimates
