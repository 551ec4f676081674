"""What leaving out rows, one after another, does to an estimate and its interval."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from regspec.basics.arrays import Floats, largest


class Downdating:
    """Exact least-squares updates among a pool of rows, at a cost that does not grow with the data."""

    def __init__(
        self,
        q: Floats,
        errors: Floats,
        weight: Floats,
        all_errors: Floats,
        all_weights: Floats,
        df: float,
        robust: bool,
    ) -> None:
        self.hat, self.errors, self.weight, self.df, self.robust = q @ q.T, errors, weight, df, robust
        self.squares, self.leverage = all_errors @ all_errors, all_weights @ all_weights
        self.outside = np.sum((all_errors * all_weights) ** 2) - np.sum((errors * weight) ** 2)

    def path(
        self, start: list[int], most: int, half: float, confidence: float
    ) -> Iterator[tuple[list[int], float, float]]:
        """After each removal: the rows so far, how far the estimate has fallen, and the interval's relative width."""
        hat, errors, weight = self.hat, self.errors, self.weight
        squares, leverage, moved, removed = self.squares, self.leverage, 0.0, list[int]()
        left = np.ones(len(errors), bool)
        first = self.outside + np.sum((errors * weight) ** 2) if self.robust else squares * leverage / self.df
        for count in range(1, int(min(most, self.df - 2)) + 1):
            room = np.where(left & (np.diag(hat) < 1 - 1e-8), 1 - np.diag(hat), np.nan)
            if self.robust:  # row j, column i: case i's part in the sandwich once case j is gone
                parts = ((errors + (errors / room)[:, None] * hat) * (weight + (weight / room)[:, None] * hat)) ** 2
                variance = self.outside + parts @ left - np.diag(parts)
            else:
                variance = (squares - errors**2 / room) * (leverage + weight**2 / room) / (self.df - count)
            t = special.stdtrit([self.df - count, self.df], (1 + confidence) / 2)
            widened = np.sqrt(np.maximum(variance, 0) / first) * t[0] / t[1]
            row = (
                start[count - 1] if count <= len(start) else int(largest(weight * errors / room + half * widened, 1)[0])
            )
            if np.isnan(room[row]):
                return
            moved += weight[row] * errors[row] / room[row]
            squares, leverage = squares - errors[row] ** 2 / room[row], leverage + weight[row] ** 2 / room[row]
            share = hat[row] / room[row]
            errors, weight, hat = (
                errors + errors[row] * share,
                weight + weight[row] * share,
                hat + np.outer(hat[row], share),
            )
            left[row], removed = False, [*removed, row]
            yield removed, moved, float(widened[row])
