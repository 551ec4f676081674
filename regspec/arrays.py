"""The array types that the numerical layers pass around."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def blocks(count: int, width: int, cells: int = 1 << 17) -> Iterator[slice]:
    """Slices over `count` rows of `width` cells each, by default small enough to stay in cache."""
    step = max(cells // max(width, 1), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def dense_codes(values: NDArray[np.generic]) -> Indices:
    """Number the distinct values 0, 1, ... in sorted order."""
    return np.unique(values, return_inverse=True)[1]


def group_sums(values: Floats, groups: Indices) -> Floats:
    """Add up the rows of a matrix within each group."""
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def largest(values: Floats, count: int) -> Indices:
    """The positions of the `count` largest values, largest first. Missing values come last."""
    key = np.where(np.isnan(values), np.inf, -values)
    top = np.sort(np.argpartition(key, count)[:count]) if count < len(key) else np.arange(len(key))
    return top[np.argsort(key[top], kind="stable")]
