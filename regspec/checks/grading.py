"""What the checks share in reaching a verdict."""

import math
from collections.abc import Sequence

from regspec.basics.phrases import p_value
from regspec.results import CheckResult, Test, Verdict

TEST_NAMES = {
    "reset": "RESET",
    "curvature": "curvature",
    "interactions": "F test",
    "koenker": "Koenker",
    "breusch_pagan": "Breusch-Pagan",
    "white": "White",
    "correlation": "correlation",
    "breusch_godfrey": "Breusch-Godfrey",
    "durbin_watson": "Durbin-Watson",
    "icc": "F test",
    "shapiro_wilk": "Shapiro-Wilk",
    "jarque_bera": "Jarque-Bera",
    "anderson_darling": "Anderson-Darling",
    "bonferroni": "Bonferroni",
    "overdispersion": "Pearson",
}


def not_assessed(reason: str) -> CheckResult:
    return CheckResult("not_assessed", reason)


def grade(detectable: bool, large: bool) -> Verdict:
    return "ok" if not detectable else "problem" if large else "minor"


def deciding(tests: dict[str, Test], order: Sequence[str]) -> str | None:
    """The first listed test that could be computed."""
    return next((name for name in order if name in tests and not math.isnan(tests[name].p)), None)


def cite(name: str, test: Test) -> str:
    return f"({TEST_NAMES[name]} {p_value(test.p)})"


def as_term(test: Test) -> dict[str, float]:
    return {key: value for key, value in vars(test).items() if key != "df2" or not math.isnan(value)}


def missed_share(test: Test) -> tuple[float, bool]:
    """The share of the residual variance that the columns of an F test explain, and whether that matters.

    It must pass 2%, on top of what so many columns explain by chance (their mean and about two SDs).
    """
    share = test.statistic * test.df / (test.statistic * test.df + test.df2)
    return share, share >= 0.02 + (test.df + 3 * math.sqrt(test.df)) / (test.df + test.df2)
