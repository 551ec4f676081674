"""Seeded simulations of the verdicts and the intervals. The tests run few; benchmarks/calibration.py runs many."""

from collections import Counter

import numpy as np

from regspec import language
from regspec.data import files, sample
from regspec.interpreter import interpret
from regspec.parallel.work import Work

CHECKED = """model y ~ x1 + x2 + x3
check additivity
check independence { order = t, cluster = g }"""
SERIAL = "model y ~ x1 + x2 + x3\ncheck independence { order = t }"


def run(spec, columns):
    return interpret(spec, files.load_columns(columns, sample.request(spec)), Work(1)).results


def parsed(text):
    return language.parse(f'data "simulated"\n{text}', "spec.regspec")


def draw(random, n, fault=None):
    x1, noise, x3, e = random.normal(size=(4, n))
    x2, g = 0.4 * x1 + noise, np.arange(n) % max(6, int(n**0.5))
    match fault:
        case "curve":
            e += 0.8 * x1**2
        case "curve with no slope":
            e += x3**2 - 0.5 * x3
        case "interaction":
            e += x1 * x3
        case "fan":
            e *= np.exp(0.5 * (x1 + 0.5 * x2))
        case "skew":
            e = np.exp(1.3 * e)
        case "wild case":
            x1[0], e[0] = 5, -10 - n**0.5 / 2
        case "clusters":
            e += 1.5 * random.normal(size=g.max() + 1)[g]
        case "drift":
            e = np.convolve(random.normal(size=n + 19), 0.8 ** np.arange(20), "valid")
        case "overlap":
            x2 = x1 + 0.2 * noise
    return {"y": 1 + x1 + 0.5 * x2 + 0.5 * x3 + e, "x1": x1, "x2": x2, "x3": x3, "t": np.arange(n), "g": g}


FAULTS = {
    "curve": "linearity",
    "curve with no slope": "linearity",
    "interaction": "additivity",
    "fan": "variance",
    "skew": "normality",
    "wild case": "influence",
    "clusters": "independence",
    "drift": "independence",
    "overlap": "collinearity",
}


def problem_rates(n, samples, fault=None):
    """The share of samples in which each check says `problem`."""
    random, spec, counts = np.random.default_rng(n), parsed(SERIAL if fault == "drift" else CHECKED), Counter()
    for _ in range(samples):
        checks = run(spec, draw(random, n, fault)).fits["original"].checks
        counts.update({name: int(found.verdict == "problem") for name, found in checks.items()})
    return {name: count / samples for name, count in counts.items()}


_SKIPPED = "".join(f"check {name} {{ skip = true }}\n" for name in set(FAULTS.values()) - {"additivity"})
_ROBUST = "remedy HC3 = robust_se\nremedy WLS = wls\nremedy BCa = bootstrap { replicates = 999 }"
# For each setting: the rows, and remedies that should cover in it.
SETTINGS = {
    "unequal variance, 100 rows": (100, _ROBUST),
    "unequal variance, 1,000 rows": (1000, _ROBUST),
    "20 unequal clusters, 300 rows": (300, "remedy CR2 = robust_se { cluster = g }"),
}


def coverage(setting, samples):
    """The share of each fit's 95% intervals that hold the true slope of 1."""
    n, remedies = SETTINGS[setting]
    random, spec, counts = np.random.default_rng(n), parsed(f"{_SKIPPED}model y ~ x\n{remedies}"), Counter()
    for _ in range(samples):
        (x, e), g = random.normal(size=(2, n)), (20 * np.linspace(0, 1, n, endpoint=False) ** 1.5).astype(int)
        if setting.startswith("unequal"):
            e *= np.exp(0.5 * x)
        else:
            x, e = x + random.normal(size=20)[g], e + random.normal(size=20)[g]
        fits = run(spec, {"y": x + e, "x": x, "g": g}).fits
        counts.update(
            {name: int(fit.coefficients["x"].low < 1 < fit.coefficients["x"].high) for name, fit in fits.items()}
        )
    return {name: count / samples for name, count in counts.items()}
