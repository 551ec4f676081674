"""A factor's levels kept apart, against the same design as plain columns and against the textbook's matrices."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from regspec.basics import arrays
from regspec.model import large
from regspec.numerics import clusters, residual_maker, span
from regspec.numerics.basis import factorise
from regspec.numerics.dummies import turned_to, with_dummies
from regspec.numerics.effects import Effects
from regspec.numerics.least_squares import least_squares
from regspec.numerics.levels import Crossing, Levels
from regspec.numerics.masking import masked
from regspec.numerics.powers import _by_series
from regspec.numerics.reliance import ClusterReliance, Reliance
from regspec.render.figures.catalogue import chart
from tests.support import analyse, leaves, original, refusal


def panel(seed, units=24):
    """Unbalanced, with a unit of one row. Half of the units move between firms, and half have one weight."""
    random = np.random.default_rng(seed)
    unit = np.r_[np.arange(units), random.integers(1, units, 6 * units)]
    n, moves = len(unit), unit % 2 == 1
    x, z, firm = random.normal(size=n), random.normal(size=n), np.where(moves, random.integers(9, size=n), unit % 9)
    columns = {"x": x + z + unit / 9, "z": z, "v": random.normal(5, 2, n), "unit": unit, "firm": firm}
    columns |= {"region": unit % 7, "year": random.integers(6, size=n), "fixed": unit % 5 / 3}
    columns |= {"w": np.where(unit % 4 < 2, 1 + unit % 3, random.uniform(0.3, 4, n))}
    y = x + unit / 6 + random.standard_t(4, n) * np.exp(x / 4)
    return pd.DataFrame(columns | {"y": y, "count": 1 + random.poisson(np.exp(1 + x / 3))})


def textbook(matrix, y, weights, groups, contrasts):
    """CR2 and the df of all the contrasts together, with every n by n matrix (Pustejovsky and Tipton 2018)."""
    estimator = np.linalg.pinv(matrix * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    maker, reach, errors = np.eye(len(y)) - matrix @ estimator, [], []
    for group in np.unique(groups):
        rows = maker[groups == group]
        sizes, axes = np.linalg.eigh(rows @ rows.T)
        power = axes[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10]) @ axes[:, sizes > 1e-10].T
        reach.append(contrasts @ estimator[:, groups == group] @ power @ rows)
        errors.append(reach[-1] @ y)
    reach, errors = np.array(reach), np.array(errors)
    whitened = np.linalg.inv(np.linalg.cholesky(np.einsum("gsn,gtn->st", reach, reach))) @ reach
    pairs = np.einsum("isn,jtn->ijst", whitened, whitened)
    variance = np.einsum("ijst,ijts", pairs, pairs) + np.einsum("ijss,ijtt", pairs, pairs)
    return errors.T @ errors, len(contrasts) * (len(contrasts) + 1) / variance


def as_if_wide(monkeypatch):
    monkeypatch.setattr(residual_maker, "_FEW_LEVELS", 0)
    monkeypatch.setattr(residual_maker, "DEPTH", 0)


def bases(data, weights):
    """Three routes to one model. Each has the slopes of x and v in the columns 1 and 2."""
    numbers, (unit, year) = np.column_stack([np.ones(len(data)), data.x, data.v]), (data.unit.values, data.year.values)
    roots = None if weights is None else np.sqrt(weights)
    others = np.hstack([numbers, np.eye(6)[year][:, 1:]])
    whole = np.hstack([others, np.eye(unit.max() + 1)[unit][:, 1:]])
    swept = factorise(others.copy(), weights, True, Effects.of([unit], roots))
    return whole, {
        "absorbed": factorise(numbers, weights, True, Effects.of([unit, year], roots)),
        "dummies": with_dummies(swept, range(others.shape[1], whole.shape[1])),
        "turned": turned_to(factorise(whole.copy(), weights), Levels.of(unit, roots)),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cluster", ["unit", "region", "firm", "year", "pairs"])
@pytest.mark.parametrize("seed", range(3))
def test_cr2_is_the_textbook_s(seed, cluster, weighted, monkeypatch):
    monkeypatch.setattr(Crossing, "full", seed == 0)
    if seed == 2:
        as_if_wide(monkeypatch)
    data = panel(seed).assign(pairs=lambda data: data.index // 2)
    groups, weights = data[cluster].values, data.w.values if weighted else None
    whole, routes = bases(data, weights)
    for name, basis in routes.items():
        cr2 = clusters.clustered(least_squares(basis, data.y.values), groups, "CR2", weighted)
        for columns in ([1], [1, 2], [2, 3, 5])[: 2 if name == "absorbed" or cluster == "year" else 3]:
            wanted, df = textbook(
                whole, data.y.values, data.w.values**weighted, groups, np.eye(whole.shape[1])[columns]
            )
            assert cr2.root[columns] @ cr2.root[columns].T == pytest.approx(wanted, rel=1e-7)
            assert cr2.df_joint(np.eye(len(cr2.root))[columns])[0] == pytest.approx(df - len(columns) + 1, rel=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_basis_from_absorbing_is_a_factorisation_of_the_dummies(weighted):
    data = panel(4)
    weights = data.w.values if weighted else None
    whole, routes = bases(data, weights)
    basis, plain = routes["dummies"], factorise(whole.copy(), weights)
    assert basis.q.T @ basis.q == pytest.approx(np.eye(basis.rank), abs=1e-12)
    assert pytest.approx(basis.q, abs=1e-12) == basis.weigh((whole @ basis.back).T).T
    assert basis.r.T @ basis.r == pytest.approx(plain.r.T @ plain.r, abs=1e-9)
    assert np.prod(np.diag(basis.r)) == pytest.approx(np.abs(np.prod(np.diag(plain.r))))
    assert basis.lengths == pytest.approx(plain.lengths)


def test_levels_that_a_basis_does_not_span_are_not_kept_apart():
    data = panel(1)
    basis = factorise(bases(data, None)[0])
    assert turned_to(basis, Levels.of(data.firm.values, None)) is basis


MORE = """
remedy more = respecify { formula = . ~ . + z }
remedy without = exclude { cases = [30, 40], reason = "A test" }
estimate slope = effect(x)
claim x > 0
"""
SAMPLED = "weights = w, weight_type = sampling"


@pytest.mark.parametrize("large_too", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "model y ~ x + factor(unit) + v + factor(year)" + MORE + "remedy r = robust_se\nremedy b = wls",
        "model y ~ x + v + factor(unit) { cluster = unit }" + MORE,
        "model y ~ factor(unit) + x * v { cluster = firm }" + MORE,
        "model y ~ factor(unit) + x { cluster = firm, se = CR3 }",
        f"model y ~ x + v + factor(unit) {{ cluster = region, {SAMPLED} }}" + MORE,
        f"model y ~ x + v + factor(unit) {{ cluster = firm, se = CR1S, {SAMPLED} }}",
        "model y ~ x + factor(unit) { cluster = [firm, region] }",
        "model y ~ x + factor(year) + I(x * (year == 2)) + factor(unit) { cluster = year }",
        "model y ~ factor(unit)",
        "factor unit { reference = 7 }\nmodel y ~ x + unit { where = firm != 3 and z > -1 }",
        "factor unit { coding = sum }\nmodel y ~ x + unit { cluster = firm }",
        "model y ~ factor(unit) { cluster = unit }",
        "model y ~ factor(unit) { cluster = year }",
        "model y ~ 0 + factor(unit) + x { cluster = firm }",
        "model y ~ x + factor(unit) + fixed { cluster = unit }",
        "model y ~ fixed + I(year + unit) + x + factor(unit) + factor(year) { cluster = firm }" + MORE,
        f"model y ~ factor(region) + x + I(2 * x) + factor(unit) + I(x + fixed) {{ {SAMPLED} }}",
        "model y ~ x + I(1e6 + fixed) + I(0 * x + 3) + factor(unit)",
        "model y ~ x + I(fixed + v / 1e9) + factor(unit) { focus = x }",
        "model count ~ fixed + x + factor(unit) { family = poisson }\nremedy b = bootstrap { replicates = 100 }",
        "model y ~ x + factor(unit)\nremedy w = wls\nremedy b = bootstrap { base = w, replicates = 100 }",
        "model y ~ x + factor(unit)\nremedy b = bootstrap { resample = wild, replicates = 100 }",
        "model y ~ I(unit == 3 and x > 0) + factor(unit)\nremedy b = bootstrap { cluster = unit, replicates = 100 }",
        "model y ~ x + factor(unit)\nremedy b = bootstrap { cluster = region, resample = wild, replicates = 100 }",
        "model y ~ x + factor(unit)\nremedy b = bootstrap { cluster = firm, replicates = 100 }",
        "model y ~ x + factor(unit) { cluster = unit, endogenous = x, instruments = [z, v] }",
        "model count ~ x + v + factor(unit) { family = poisson, cluster = firm }" + MORE,
        "model y ~ x + factor(unit)\nremedy b = bootstrap { cluster = unit, replicates = 100 }",
    ],
)
def test_every_result_is_the_same(text, large_too, monkeypatch):
    monkeypatch.setattr("regspec.judge.advice.advise", lambda *given: ([], []))
    plain = analyse(text, panel(5))
    monkeypatch.setattr(large, "MANY_LEVELS", 10)
    if large_too:
        as_if_wide(monkeypatch)
        monkeypatch.setattr(large, "FEWEST_CELLS", 0)
        monkeypatch.setattr(arrays, "_IN_CACHE", 500)
    apart = analyse(text, panel(5))
    assert all(fit.fitted.solution.basis.levels for fit in apart.fits.values())
    assert not any(fit.fitted.solution.basis.levels for fit in plain.fits.values())
    got, wanted = (leaves(json.loads(one.results.to_json())) for one in (apart, plain))
    assert got == {
        place: pytest.approx(leaf, rel=1e-6, abs=1e-8) if isinstance(leaf, float) else leaf
        for place, leaf in wanted.items()
    }


@pytest.mark.parametrize("route", ["dummies", "turned"])
def test_leaving_rows_out_is_as_in_a_refit(route):
    data = panel(2, 120).assign(y=lambda data: data.x + data.z / 2 + data.unit / 6)
    data.loc[200:207, "x"], data.loc[200:207, "y"] = 12, data.unit[200:208] / 6 - 15
    whole, routes = bases(data, None)
    reliance = Reliance(least_squares(routes[route], data.y.values), np.eye(whole.shape[1])[[1, 2, 3]])

    def change(out):
        fits = (np.linalg.lstsq(whole[rows], data.y[rows])[0] for rows in (data.index, ~data.index.isin(out)))
        return np.subtract(*fits)[1:4]

    rows, found = masked(reliance, 0.05)[0]
    assert len(set(rows) & set(range(200, 208))) > 5 and found == pytest.approx(change(rows))
    for groups in (data.firm.values, data.region.values):
        found = ClusterReliance(reliance, groups, None).change_without(2)
        assert found == pytest.approx(change(np.flatnonzero(groups == 2)))


def test_an_audit_of_many_dummies_never_makes_the_whole_basis():
    analysis = analyse("model y ~ x + factor(year) + factor(unit) { cluster = unit }", panel(3, 400))
    assert chart(analysis, "lineup", "original").panels
    assert "q" not in vars(analysis.fits["original"].fitted.solution.basis)
    assert analysis.results.fits["original"].joint_tests["factor(year)"].df == 5


@pytest.mark.parametrize("options", ["cluster = firm", f"cluster = unit, {SAMPLED}"])
def test_cr2_is_exact_however_many_levels_the_largest_grouping_has(options, monkeypatch):
    text = f"model y ~ x | unit + year {{ {options} }}"
    wanted = original(text.replace("| unit + year", "+ factor(unit) + factor(year)"), panel(6, 60)).coefficients["x"]
    monkeypatch.setattr(span, "_WIDEST", 20)
    fit = original(text, panel(6, 60))
    assert (fit.coefficients["x"].se, fit.coefficients["x"].df) == pytest.approx((wanted.se, wanted.df))
    assert not any("approximately" in note for note in fit.notes)


def test_a_level_has_no_interval_when_some_clusters_have_effects_of_their_own(monkeypatch):
    monkeypatch.setattr("regspec.numerics.effects.EXACT_LEVELS", 0)
    fit = original("model y ~ x | unit + year { cluster = firm }\nestimate level = predicted(x = 1)", panel(7))
    assert np.isnan(fit.quantities["level"].se)
    assert any("the mean of the absorbed effects" in note for note in fit.notes)


def test_a_level_with_no_events_is_separated(monkeypatch):
    text = "model count * (unit != 5) ~ x + factor(unit) { family = poisson }"
    wanted = refusal(text, panel(8))
    monkeypatch.setattr(large, "MANY_LEVELS", 10)
    assert refusal(text, panel(8)) == wanted and "factor(unit)[5] can predict" in wanted


@pytest.mark.parametrize(("size", "converges"), [(1e-4, True), (0.2, True), (0.99, False)])
def test_a_power_by_its_series_is_that_by_eigenvalues(size, converges):
    random = np.random.default_rng(0)
    axes, values = np.linalg.qr(random.normal(size=(3, 40, 40))).Q, random.normal(size=(3, 40, 2))
    sizes = -size * np.linspace(0, 1, 40)
    found = _by_series(axes * sizes @ axes.mT, values, -0.5)
    wanted = axes * ((1 + sizes) ** -0.5 - 1) @ axes.mT @ values
    assert found == pytest.approx(wanted, abs=1e-11) if converges else found is None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cluster", ["year", "half"])
def test_cr2_is_the_textbook_s_in_clusters_far_wider_than_their_axes(cluster, weighted, monkeypatch):
    data = panel(9, 130).assign(half=lambda data: (data.firm > 3) + (data.firm > 6) * 1)
    groups, (whole, routes) = data[cluster].values, bases(data, data.w.values if weighted else None)
    as_if_wide(monkeypatch)
    for name, column in (("absorbed", 1), ("dummies", 2), ("dummies", -1)):
        cr2 = clusters.clustered(least_squares(routes[name], data.y.values), groups, "CR2", weighted)
        wanted, df = textbook(whole, data.y.values, data.w.values**weighted, groups, np.eye(whole.shape[1])[[column]])
        assert cr2.root[column] @ cr2.root[column] == pytest.approx(wanted.item(), rel=1e-7)
        assert replace(cr2, blind=None).df(np.eye(len(cr2.root))[[column]]) == pytest.approx([df], rel=1e-7)
