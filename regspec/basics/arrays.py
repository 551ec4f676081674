"""The array types that the numerical layers pass around."""

from collections.abc import Iterator, Sequence
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
_IN_CACHE = 1 << 17


def blocks(count: int, width: int, cells: int = 0) -> Iterator[slice]:
    """Slices over `count` rows of `width` cells each, by default small enough to stay in cache."""
    step = max((cells or _IN_CACHE) // max(width, 1), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def pieces(rows: Indices | slice, count: int, width: int) -> Iterator[tuple[slice, Indices | slice]]:
    """Blocks of some of `count` rows: each one's place among those, and among all."""
    chosen = range(count)[rows] if isinstance(rows, slice) else rows
    for part in blocks(len(chosen), width):
        some = chosen[part]
        yield part, slice(some.start, some.stop, some.step) if isinstance(some, range) else some


def dense_codes(values: NDArray[np.generic]) -> Indices:
    """Number the distinct values 0, 1, ... in sorted order."""
    if values.dtype in (np.intp, np.float64) and len(values) > 1000:
        numbers: NDArray[Any] = values
        low, span = numbers.min(), float(numbers.max()) - float(numbers.min())
        # Whole numbers in a narrow range, as most groupings are, need no sorting.
        if span <= 4 * len(values) and ((offsets := (numbers - low).astype(np.intp)) + low == numbers).all():
            occurs = np.zeros(int(span) + 1, bool)
            occurs[offsets] = True
            codes: Indices = (np.cumsum(occurs) - 1)[offsets]
            return codes
    return np.unique(values, return_inverse=True)[1]


def combined_codes(columns: Sequence[NDArray[np.generic]], size: int) -> Indices:
    """Number the distinct combinations of values in these columns, each of `size` rows."""
    codes = dense_codes(columns[0]) if columns else np.zeros(size, np.intp)
    for own in map(dense_codes, columns[1:]):
        codes = dense_codes(codes * (own.max(initial=0) + 1) + own)
    return codes


def totals(values: Floats, groups: Indices, count: int = 0) -> Floats:
    """Add up values within each group, of which there are at least `count`."""
    return np.asarray(np.bincount(groups, values, count), float)


def group_sums(values: Floats, groups: Indices, weights: Floats | None = None, count: int = 0) -> Floats:
    """Add up the rows of a matrix within each group, of which there are at least `count`."""
    count = max(count, int(groups.max(initial=-1)) + 1)
    if values.size > 1 << 17 and values.shape[1] > 32 and values.flags.c_contiguous:  # its columns are slow to walk
        from scipy.sparse import csr_array

        each = np.ones(len(groups)) if weights is None else weights
        return np.asarray(csr_array((each, (groups, np.arange(len(groups)))), (count, len(groups))) @ values)
    sums = np.empty((count, values.shape[1]))
    for total, column in zip(sums.T, values.T, strict=True):
        total[:] = np.bincount(groups, column if weights is None else column * weights, count)
    return sums


def alike_in_size(groups: Indices, width: int) -> Iterator[tuple[Indices, Indices]]:
    """A few groups of one size at a time, and their rows, with a line for each. A row will take `width` cells."""
    sizes = np.bincount(groups)
    order, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for some in blocks(len(alike), size * width, 1 << 19):
            yield alike[some], order[starts[alike[some], None] + np.arange(size)]


def members_of(groups: Indices, chosen: Indices) -> Iterator[Indices]:
    """The rows of each of some groups."""
    if len(chosen):
        order, ends = np.argsort(groups, kind="stable"), np.r_[0, np.cumsum(np.bincount(groups))]
        yield from (order[ends[group] : ends[group + 1]] for group in chosen)


def largest(values: Floats, count: int) -> Indices:
    """The positions of the `count` largest values, largest first. Missing values come last."""
    if not count:
        return np.zeros(0, np.intp)
    # The largest of a thinned copy are a floor for the largest of all, and few values pass it.
    step = max(len(values) // (min(1000 * count, 100_000 + count) + 1), 1)
    sample = np.sort(np.nan_to_num(values[::step], nan=-np.inf))
    floor = sample[-count] if count <= len(sample) else -np.inf
    rows = np.flatnonzero(values >= floor) if floor > -np.inf else np.arange(len(values))
    return rows[np.argsort(-values[rows], kind="stable")[:count]]


def ranked(values: Floats, ranks: Indices) -> Floats:
    """np.sort(values)[ranks]. numpy partitions about one place three times as fast as it sorts, but not about more."""
    values, unsettled = values.copy(), [(0, len(values))]
    while unsettled:
        start, stop = unsettled.pop()
        if len(inside := ranks[(start <= ranks) & (ranks < stop)]):
            rank = int(inside[np.abs(inside - (start + stop) / 2).argmin()])
            values[start:stop].partition(rank - start)
            unsettled += [(start, rank), (rank + 1, stop)]
    return values[ranks]


def straight_beyond(splines: Any, ends: Floats, x: Floats) -> Floats:
    """scipy's splines at x, going on in a straight line past their ends as natural splines do."""
    inside = np.clip(x, *ends)
    values: Floats = splines(inside)
    beyond = x != inside
    values[beyond] += splines(inside[beyond], nu=1) * (x - inside)[beyond, None]
    return values


def combined(contrasts: Floats, matrix: Floats) -> Floats:
    """contrasts @ matrix, in which a row of NaN spoils only the contrasts that use it."""
    if len(contrasts) > 100 and (np.count_nonzero(used := contrasts != 0, axis=1) == 1).all():  # each only picks a row
        columns = used.argmax(axis=1)
        picked: Floats = matrix[columns]
        picked *= contrasts[np.arange(len(columns)), columns, None]
        picked[np.isnan(picked).any(axis=1)] = np.nan
        return picked
    used = contrasts.any(axis=0)
    contrasts, matrix = contrasts[:, used], matrix[used]
    lacking = np.isnan(matrix).any(axis=1)
    product: Floats = contrasts[:, ~lacking] @ matrix[~lacking]
    product[contrasts[:, lacking].any(axis=1)] = np.nan
    return product


def nested(inner: Indices, outer: Indices | Floats) -> bool:
    """Whether each inner group lies within one outer group."""
    if len(inner) > 100_000 and not nested(inner[:100_000], outer[:100_000]):  # the first rows rule out most
        return False
    outer_of = np.empty(inner.max() + 1, outer.dtype)
    outer_of[inner] = outer
    return all((outer_of[inner[rows]] == outer[rows]).all() for rows in blocks(len(inner), 1))


def constant_within(values: Indices | Floats, groups: Indices) -> Mask:
    """For each group, whether all its rows have the same value."""
    some, constant = np.empty(groups.max() + 1, values.dtype), np.ones(groups.max() + 1, bool)
    some[groups] = values
    for rows in blocks(len(groups), 1):
        constant[groups[rows][some[groups[rows]] != values[rows]]] = False
    return constant


def is_binary(values: Floats) -> bool:
    """Whether every value is 0 or 1. The first few rule out most columns."""
    return all(((part == 0) | (part == 1)).all() for part in (values[:100], values))


def is_whole(values: Floats) -> bool:
    return all((np.floor(part) == part).all() for part in (values[:100], values))


def largest_size(values: Floats) -> float:
    return float(max(values.max(), -values.min()))


def squared_spread(values: Floats, centre: SupportsFloat, weights: Floats | None = None) -> float:
    """The sum of squares about a centre, with no long array made for it."""
    parts = ((rows, values[rows] - float(centre)) for rows in blocks(len(values), 4))
    return float(sum(part @ (part if weights is None else part * weights[rows]) for rows, part in parts))
