"""Panels, instruments and surveys beside fixest and survey: python -m tests.benchmarks.panels --help"""

from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.timing import Race, compare

TERMS = "x1 + x2 + x3 + x4 + x5"
BY_FIRM = "cluster = firm, se = CR1S, focus = x1"


def data(rows, moving=1.0):
    """Ten years of each worker, who in this share of them moves to a firm nearby; with 1, to any firm."""
    random, (worker, year), firms = np.random.default_rng(3), np.divmod(np.arange(rows), 10), max(rows // 200, 8)
    steps = (random.random(rows) < moving) * random.integers(-3, 4, rows)
    firm = (random.integers(firms, size=rows)[worker] + steps.reshape(-1, 10).cumsum(axis=1).ravel()) % firms
    firm = random.integers(firms, size=rows) if moving == 1 else firm
    job, z, x = (
        random.integers(max(rows // 2000, 4), size=rows),
        random.normal(size=rows),
        random.normal(size=(5, rows)),
    )
    pull = random.normal(size=rows)[worker] + random.normal(size=rows)[firm] + 0.3 * random.normal(size=rows)[job]
    x[0] += 0.5 * (pull + z)
    line = 0.2 * x.sum(axis=0) + pull
    start = random.choice([3, 5, 7, 99], rows)[worker]
    columns = {"y": line + random.standard_t(6, rows), "count": random.poisson(np.exp(0.5 + line / 3)), "z": z}
    columns |= {"worker": worker, "firm": firm, "year": year, "job": job, "start": start, "on": 1 * (year >= start)}
    design = {"stratum": firm % (firms // 4), "weight": random.lognormal(0, 0.5, rows)}
    return pd.DataFrame(columns | design | {f"x{j}": values for j, values in enumerate(x, 1)}).round(5)


def race(title, rows, spec, job, moving=1.0, **more):
    return Race(f"{title}, {rows:,} rows", partial(data, rows, moving), f"model {spec}", [job], **more)


THREE, TWO = f"y ~ {TERMS} | worker + firm + year {{ {BY_FIRM} }}", f"y ~ {TERMS} | worker + year"
BOOTSTRAP = f"{TWO} {{ focus = x1 }}\nremedy b = bootstrap {{ cluster = worker, replicates = 199 }}"
SURVEY = f"y ~ {TERMS} {{ weights = weight, weight_type = sampling, strata = stratum, cluster = firm }}"
COHORTS = "y ~ on | worker + year { cluster = worker, se = CR1S }\nremedy r = cohorts { treatment = on }"
DUMMIES = f"y ~ {TERMS} + factor(worker) + factor(year) {{ cluster = worker, focus = x1 }}"
RACES = {
    "small": race("Three sets of effects", 500, THREE, "three", close=0.01),
    "large": race("Three sets of effects", 5_000_000, THREE, "three"),
    "movers": race("The same, where few workers move", 1_000_000, THREE, "three", 0.05, close=0.01),
    "four": race("Four sets", 1_000_000, f"y ~ {TERMS} | worker + firm + year + job {{ {BY_FIRM} }}", "four"),
    "poisson": race(
        "Poisson with 100,000 effects",
        1_000_000,
        f"count ~ {TERMS} | worker + year {{ family = poisson, {BY_FIRM} }}",
        "poisson",
    ),
    "cr2": race("CR2 by 100,000, beside CR1S", 1_000_000, f"{TWO} {{ cluster = worker, focus = x1 }}", "by_worker"),
    "two_way": race("Two-way clusters", 1_000_000, f"{TWO} {{ cluster = [worker, firm], focus = x1 }}", "two_way"),
    "iv": race("An instrument", 1_000_000, f"{TWO} {{ endogenous = x1, instruments = z, {BY_FIRM} }}", "iv"),
    "cohorts": race("Cohorts", 200_000, COHORTS, "cohorts", answer="fits/r/coefficients/on/estimate"),
    "bootstrap": race(
        "199 draws of 5,000 clusters", 50_000, BOOTSTRAP, "bootstrap", answer="fits/b/coefficients/x1/se", close=0.2
    ),
    "dummies": race("CR2 on 1,000 dummies, beside CR1S", 10_000, DUMMIES, "by_worker", close=0.01),
    "more_dummies": race("CR2 on 4,000 dummies, beside CR1S", 40_000, DUMMIES, "by_worker", close=0.01),
    "small_survey": race("A survey, beside `svyglm`", 5_000, SURVEY, "survey"),
    "survey": race("A survey, beside `svyglm`", 200_000, SURVEY, "survey"),
}

if __name__ == "__main__":
    compare(RACES, __file__)
