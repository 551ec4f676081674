"""Powers of symmetric matrices that differ from the identity, or from a simple matrix, in only a few directions."""

from collections.abc import Callable

import numpy as np

from regspec.basics.arrays import Floats, Indices
from regspec.basics.records import dataclass

_CLOSE, _SOLVED = 1e-13, 1e-7


@dataclass(frozen=True)
class Blocks:
    """For each of some lines of rows, the matrix I + axes @ inner @ axes.T."""

    rows: Indices
    # Orthonormal, or None for the identity.
    axes: Floats | None
    inner: Floats

    def into(self, values: Floats) -> Floats:
        return values[self.rows] if self.axes is None else self.axes.mT @ values[self.rows]

    def out_of(self, values: Floats) -> Floats:
        return values if self.axes is None else self.axes @ values


def change(inner: Floats, values: Floats, power: float) -> Floats:
    """((I + inner)^power − I) @ values. The power is of the pseudo-inverse."""
    if (total := _by_series(inner, values, power)) is not None:
        return total
    sizes, directions = np.linalg.eigh(inner)
    regular = sizes + 1 > 1e-10
    gains = np.where(regular, sizes + 1, 1) ** power * regular - 1
    return np.asarray(directions @ (gains[..., None] * (directions.mT @ values)))


def _by_series(inner: Floats, values: Floats, power: float) -> Floats | None:
    """The binomial series, or None once eigenvalues are plainly quicker."""
    most, size = min(5 + 10 * inner.shape[2] // max(values.shape[2], 1), 50), np.linalg.norm(values)
    total, term = np.zeros(values.shape), values
    for order in range(1, most + 1):
        term = inner @ term
        term *= (power - order + 1) / order
        total += term
        if (left := np.linalg.norm(term)) <= _CLOSE * size:
            return total
        if left > _CLOSE ** (order / most) * size:
            break
    return None


def reach(u: Floats, times: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """Orthonormal axes outside which a change of I + M along u changes none of its powers; and M in those axes.

    They are the Krylov space in which (I + M) x = u is solved (Beckermann, Kressner and Schweitzer 2018).
    """
    axes, inner, left, least = u[:, :0], np.zeros((0, 0)), u, (_SOLVED * np.linalg.norm(u)) ** 2
    while (new := left @ whitener(left, least)[:, : len(u) - len(inner)]).size:
        new -= axes @ (axes.T @ new)
        new = new @ whitener(new, 1e-8)
        moved = times(new)
        shared, axes = axes.T @ moved, np.hstack([axes, new])
        inner = np.block([[inner, shared], [shared.T, new.T @ moved]])
        solution = axes @ np.linalg.solve(np.eye(len(inner)) + inner, axes.T @ u)
        left = u - solution - times(solution)
    return axes, inner


def whitener(columns: Floats, least: float) -> Floats:
    """Makes orthonormal columns of the directions in which their sum of squares is past `least`."""
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    return np.asarray(directions[:, sizes > least] / np.sqrt(sizes[sizes > least]))
