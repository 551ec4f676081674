"""The blocked paths against refitting the same resamples one by one."""

import numpy as np
import pytest
import statsmodels.api as sm

from regspec.numerics import intervals
from regspec.numerics.resampling import Stream, Units
from regspec.parallel.work import Work
from tests.support import analyse, column, job, results, table

DRAWS = 40


def lstsq(x, y, weights=None):
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    return np.linalg.lstsq(x * root[:, None], y * root, rcond=None)[0]


def reweighted(x, y, on=None):
    fitted = x @ lstsq(x, y)
    on = sm.add_constant(fitted) if on is None else on
    return lstsq(x, y, np.exp(-on @ lstsq(on, np.log((y - fitted) ** 2))))


def trimmed(x, y):
    kept = np.abs(sm.OLS(y, x).fit().get_influence().resid_studentized_internal) <= 2
    return lstsq(x[kept], y[kept])


def huber(x, y):
    estimates = lstsq(x, y)
    for _ in range(200):
        sizes = np.abs(y - x @ estimates)
        estimates = lstsq(x, y, np.minimum(1, 1.345 * np.median(sizes) / 0.6745 / sizes))
    return estimates


PROCEDURES = {
    "": lambda x, d: lstsq(x, d.y),
    "wls { weights = w }": lambda x, d: lstsq(x, d.y, d.w),
    "wls": lambda x, d: reweighted(x, d.y),
    "wls { variance = predictors }": lambda x, d: reweighted(x, d.y, x),
    "exclude { where = abs(rstandard()) > 2, reason = r }": lambda x, d: trimmed(x, d.y),
    "transform { outcome = log }": lambda x, d: lstsq(x, np.log(d.y)),
    "robust_regression": lambda x, d: huber(x, d.y),
    "glm { family = gamma }": lambda x, d: (
        sm.GLM(d.y, x, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-14).params
    ),
}


def drawn(units):
    data = table().to_records()
    for counts in units.by_row(units.counts(Stream(1, "b").generator(0), DRAWS)):
        rows = data[np.arange(len(data)).repeat(counts)]
        yield np.column_stack([np.ones(len(rows)), rows.x, rows.z]), rows


def draws_of(base, options=""):
    on = f"remedy a = {base}\nremedy b = bootstrap {{ base = a," if base else "remedy b = bootstrap {"
    return analyse(f"model y ~ x + z\n{on} replicates = {DRAWS}, {options} }}").fits["b"].inference.draws


@pytest.mark.parametrize("base", PROCEDURES)
def test_each_resample_repeats_the_whole_procedure(base):
    wanted = [PROCEDURES[base](x, rows) for x, rows in drawn(Units(150))]
    np.testing.assert_allclose(draws_of(base), wanted, rtol=1e-6, atol=1e-5 * (base == "robust_regression"))


def test_clusters_are_drawn_whole():
    groups = np.unique(table().unit, return_inverse=True)[1]
    wanted = [lstsq(x, rows.y) for x, rows in drawn(Units(groups.max() + 1, groups))]
    np.testing.assert_allclose(draws_of("", "cluster = unit"), wanted, rtol=1e-9)


def test_strata_keep_their_sizes():
    strata = np.unique(table().g, return_inverse=True)[1]
    resamples = list(drawn(Units(150, None, strata)))
    assert {tuple(np.unique(rows.g, return_counts=True)[1]) for _, rows in resamples} == {tuple(np.bincount(strata))}
    np.testing.assert_allclose(draws_of("", "strata = g"), [lstsq(x, rows.y) for x, rows in resamples], rtol=1e-9)


def test_a_wide_design_takes_another_path_to_the_same_draws():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(200, 60)), random.normal(size=200)
    data = {"y": y} | {f"x{j}": x[:, j] for j in range(60)}
    found = analyse("model y ~ .\nremedy b = bootstrap { replicates = 20 }", data).fits["b"].inference.draws
    wanted = [
        lstsq(sm.add_constant(x), y, counts.astype(float))
        for counts in Units(200).counts(Stream(1, "b").generator(0), 20)
    ]
    np.testing.assert_allclose(found, wanted, atol=1e-8)


@pytest.mark.parametrize(
    ("scheme", "equal"),
    [("resample = wild", "type = HC2"), ("resample = wild, cluster = unit", "type = CR0, cluster = unit")],
)
def test_a_wild_bootstrap_has_a_known_variance(scheme, equal):
    fits = results(
        f"model y ~ x + z\nremedy b = bootstrap {{ {scheme}, replicates = 20000 }}\nremedy s = robust_se {{ {equal} }}"
    ).fits
    assert column(fits["b"], "se") == pytest.approx(column(fits["s"], "se"), rel=0.02)


def test_a_residual_bootstrap_has_the_classical_variance():
    fits = results("model y ~ x + z\nremedy b = bootstrap { resample = residuals, replicates = 20000 }").fits
    assert column(fits["b"], "se") == pytest.approx(column(fits["original"], "se"), rel=0.03)


def test_the_acceleration_is_the_jackknifes():
    data = table()
    x, y = sm.add_constant(data[["x", "z"]].to_numpy()), data.y.to_numpy()
    for options, units in (("", data.t), (", cluster = unit", data.unit)):
        left_out = np.array([lstsq(x[units != unit], y[units != unit]) for unit in units.unique()])
        moves = left_out.mean(axis=0) - left_out
        fit = results(f"model y ~ x + z\nremedy b = bootstrap {{ replicates = 50, interval = bca{options} }}").fits["b"]
        assert column(fit, "acceleration") == pytest.approx((moves**3).sum(axis=0) / 6 / (moves**2).sum(axis=0) ** 1.5)


@pytest.mark.parametrize("kind", ["bca", "percentile", "basic", "normal"])
def test_p_inverts_the_interval(kind):
    draws = np.random.default_rng(1).gamma(6, size=4000) - 2.5
    p = intervals.interval(kind, 3.2, draws, 0.95, 0.03).p
    assert intervals.interval(kind, 3.2, draws, 1 - p, 0.03).low == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("base", ["robust_se", "robust_regression", "gam { smooth = z }"])
def test_a_resample_that_loses_a_level_is_left_out_only_there(base):
    spec = (
        f'let k = if_else(t <= 2, "rare", h)\nmodel y ~ x + k\n'
        f"remedy a = {base}\nremedy b = bootstrap {{ base = a, replicates = 200 }}"
    )
    analysis = analyse(spec)
    lost = (Units(150).counts(Stream(1, "b").generator(0), 200)[:, table().t <= 2].sum(axis=1) == 0).sum()
    assert np.isnan(analysis.fits["b"].inference.draws).sum(axis=0)[:4].tolist() == [0, 0, 0, lost]
    assert f"{lost} of 200 resamples could not estimate k[rare]" in " ".join(analysis.results.fits["b"].notes)


def test_draws_depend_only_on_the_seed_and_the_name():
    spec = "model y ~ x\n{}remedy b = bootstrap {{ replicates = 900 }}"
    alone = results(spec.format("")).fits["b"]
    assert (
        column(job(spec.format("remedy a = bootstrap\n")).analyse(Work(3)).results.fits["b"], "low").tolist()
        == column(alone, "low").tolist()
    )
    assert column(results(spec.format("seed 2\n")).fits["b"], "low")[0] != column(alone, "low")[0]


def test_permutation_equals_refitting_each_shuffle():
    data, random = table(), Stream(1, "p").generator(0)
    x, y = sm.add_constant(data[["x", "u"]].to_numpy()), data.y.to_numpy()
    reduced, observed = sm.OLS(y, x[:, :2]).fit(), abs(sm.OLS(y, x).fit().tvalues[2])
    orders = random.permuted(np.tile(np.arange(150), (200, 1)), axis=1)
    larger = sum(
        abs(sm.OLS(reduced.fittedvalues + reduced.resid[order], x).fit().tvalues[2]) >= observed for order in orders
    )
    found = results("model y ~ x + u\nremedy p = permutation { replicates = 200 }").fits["p"].coefficients["u"]
    assert found.p == (larger + 1) / 201
    assert np.isnan(found.low)


@pytest.mark.parametrize("scheme", ["cases", "wild"])
@pytest.mark.parametrize("clustered", [False, True])
def test_the_studentized_interval_is_the_textbook_one(scheme, clustered):
    data, random = table(), Stream(1, "b").generator(0)
    x, y = sm.add_constant(data.x.to_numpy()), data.y.to_numpy()
    groups = np.unique(data.unit if clustered else np.arange(150), return_inverse=True)[1]
    units = Units(groups.max() + 1)

    def slope(x, y, groups):
        fit = sm.OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
        return fit.params[1], fit.bse[1]

    fit = sm.OLS(y, x).fit()
    errors = fit.resid / (1 if clustered else np.sqrt(1 - fit.get_influence().hat_matrix_diag))
    if scheme == "wild":
        draws = [slope(x, fit.fittedvalues + errors * signs[groups], groups) for signs in units.signs(random, 199)]
    else:
        picked = [np.arange(units.count).repeat(counts) for counts in units.counts(random, 199)]
        members = [[np.flatnonzero(groups == unit) for unit in one] for one in picked]
        rows = [(np.concatenate(one), np.arange(len(one)).repeat([len(part) for part in one])) for one in members]
        draws = [slope(x[own], y[own], labels) for own, labels in rows]
    (estimate, se), (estimates, errors) = slope(x, y, groups), np.transpose(draws)
    t = np.sort((estimates - estimate) / errors)
    options = f"interval = studentized, resample = {scheme}, replicates = 199" + ", cluster = unit" * clustered
    found = results(f"model y ~ x\nremedy b = bootstrap {{ {options} }}").fits["b"].coefficients["x"]
    assert (found.low, found.high) == pytest.approx((estimate - t[194] * se, estimate - t[4] * se))
