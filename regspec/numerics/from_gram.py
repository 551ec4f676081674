"""A basis that is not stored, from one pass over a large design for its cross-products."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg

from regspec.basics.arrays import Floats
from regspec.numerics.basis import LARGEST, Basis, drop_dependent
from regspec.numerics.unstored import Parts, Unstored, Within
from regspec.parallel import idle

if TYPE_CHECKING:
    from regspec.numerics.effects import Effects

# Condition numbers of cross-products at which one Cholesky step keeps 12 digits. Those of dummies are only counts.
_OF_NUMBERS, _WITH_DUMMIES = 300, 10_000


def factorise_unstored(parts: Parts, weights: Floats | None, effects: "Effects | None") -> Basis | None:
    """`factorise`'s basis from one Cholesky step, or None if the design is too ill conditioned for that."""
    parts, offsets, centres = parts.near_zero()
    root_weights = None if weights is None else np.sqrt(weights)
    first, order = parts.dense_width, np.argsort(parts.places)
    if effects:  # and then there are no dummies
        (gram, sums), _ = idle.together(
            lambda: (parts.gram(centres, root_weights), _sums_by_level(parts, centres, effects)), lambda: effects.rank
        )
    else:
        gram = parts.gram(centres, root_weights)
    if not (_well_conditioned(gram[:first, :first], _OF_NUMBERS) and _well_conditioned(gram, _WITH_DUMMIES)):
        return None
    # What is left of each mean after the rough centres, and then the whole mean of the parts and of the design.
    left, padding = np.r_[0, gram[0, 1:] / gram[0, 0]], (1, len(gram) - first)
    of_parts = (left + np.pad(centres, padding))[order]
    means = of_parts + np.pad(offsets, padding)[order]
    centred = gram - np.outer(left, left) * gram[0, 0]
    centred[0, 1:] = centred[1:, 0] = 0
    spreads, swept = np.sqrt(np.diag(centred)), None
    if effects:
        sums -= np.outer(np.concatenate(effects.totals), left[1:])
        swept = effects.fitted_to(sums, spreads[1:] ** 2)
        centred[1:, 1:] -= (swept.T @ sums + sums.T @ swept) / 2
        if np.linalg.eigvalsh(centred / np.outer(spreads, spreads))[0] < 1 / _WITH_DUMMIES:
            return None
    r = np.linalg.cholesky(centred[np.ix_(order, order)]).T
    lengths = np.hypot(spreads[order], means * np.sqrt(gram[0, 0]))
    if drop_dependent(r, lengths, means)[2]:
        return None
    back = linalg.solve_triangular(r, np.eye(len(r)), check_finite=False)
    turn = back[parts.places]
    turn[0] -= of_parts @ back
    back[0] -= means @ back
    plain = Unstored(parts, root_weights, turn)
    columns = Within(plain, effects, swept) if effects and swept is not None else plain
    return Basis(columns, back, r, {}, lengths, root_weights, intercept=True, effects=effects, swept=swept)


def _sums_by_level(parts: Parts, means: Floats, effects: "Effects") -> Floats:
    centring = np.vstack([-means, np.eye(len(means))])
    centred, sums = Unstored(parts, effects.root_weights, centring), effects.no_sums(len(means))
    for rows in effects.blocks():
        effects.add_up(sums, centred.along(None, rows).T, rows)
    return sums


def _well_conditioned(gram: Floats, limit: float) -> bool:
    lengths = np.sqrt(np.diag(gram))
    if not ((lengths > 1 / LARGEST) & (lengths < LARGEST)).all():
        return False
    sizes = np.linalg.eigvalsh(gram / np.outer(lengths, lengths))
    return bool(sizes[-1] < limit * sizes[0])
