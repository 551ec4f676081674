"""Simulated data for timing."""

import numpy as np
import pandas as pd


def simulated(rows, predictors=10, groups=None, seed=7):
    random = np.random.default_rng(seed)
    x, g = random.normal(size=(predictors, rows)), random.integers(groups or max(10, rows // 100), size=rows)
    x[1] += 0.3 * x[0]
    effects = random.normal(size=(2, g.max() + 1))[:, g]
    eta = (
        0.3 * np.linspace(1, 0.1, predictors) @ x * (10 / predictors) ** 0.5
        + 0.2 * effects[0]
        + 0.1 * effects[1] * x[0]
    )
    outcomes = {
        "y": np.exp(3 + eta / 3 + random.standard_t(8, rows) / 6),
        "yes": (random.logistic(size=rows) < eta).astype(int),
        "count": random.negative_binomial(3, 3 / (3 + np.exp(eta))),
    }
    columns = {f"x{index}": column for index, column in enumerate(x, 1)}
    return pd.DataFrame({"t": np.arange(rows), "g": g, **outcomes, **columns}).round(5)


def model(predictors=10, outcome="y"):
    return f"model {outcome} ~ {' + '.join(f'x{index + 1}' for index in range(predictors))}"
