"""join, append, longer and collapse, beside pandas."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from regspec.basics import limits
from regspec.basics.errors import FitError
from regspec.basics.tree import Name
from regspec.data.column import Column
from regspec.data.sample import prepare
from regspec.data.scenario import scenario
from regspec.render.writeup import writeup
from tests.support import analyse, column, job, original, refusal, results, table

DATA = table()[["t", "unit", "g", "x", "z", "y"]]
UNITS = DATA.groupby("unit", as_index=False).z.mean().rename(columns={"z": "size"})
OTHER = 'data other = "other.csv"\n'


def prepared(text, data, other=None, **more):
    one = job(text, data, files={"other.csv": other} if other is not None else more.pop("files", None), **more)
    return prepare(one.spec, one.frame())


def values(sample, name):
    own = sample.frame.column(Name(name), ("type",))
    return [None if np.isnan(one) else own.levels[int(one)] if own.levels else one for one in own.values]


def as_list(series):
    return [None if pd.isna(one) else one for one in series]


def stata(data, **settings):
    data.to_stata(buffer := io.BytesIO(), write_index=False, **settings)
    return buffer.getvalue()


KEYS = st.sampled_from([[1, 2, 3, 7], [-2.5, 0.1, 1e12, 3], [10**14, 5, -(10**14)], ["a", "b", "é", "a b"]])


@st.composite
def keyed(draw):
    """Two tables with a key of one to three parts, some of them missing."""
    rows = st.tuples(*(st.sampled_from([*pool, None]) for pool in draw(st.lists(KEYS, min_size=1, max_size=3))))
    here, there = (
        draw(st.lists(rows, min_size=1, max_size=25)),
        draw(st.lists(rows, min_size=1, max_size=25, unique=True)),
    )
    names = [f"k{part}" for part in range(len(here[0]))]
    here, there = (pd.DataFrame(one, columns=names, dtype=object) for one in (here, there))
    return names, here.assign(y=np.arange(len(here)) % 3), there.assign(v=np.arange(len(there)) + 0.5)


@given(keyed())
def test_a_join_is_a_left_merge_in_which_a_missing_key_matches_nothing(tables):
    names, here, there = tables
    merged = here.merge(there.dropna(), "left", names)
    assume(merged.v.notna().any())
    text = f'data other = "other.csv" {{ totals = false }}\njoin other {{ by = [{", ".join(names)}] }}\nmodel y ~ v'
    sample = prepared(text, here, there, options="totals = false")
    (record,) = sample.reshaped
    assert values(sample, "v") == as_list(merged.v)
    assert (record.matched, record.unused) == (merged.v.count(), len(there) - merged.v.nunique())
    assert record.ids == [str(row + 1) for row in merged.index[merged.v.isna()]]


@given(keyed())
def test_a_collapse_is_a_group_by(tables):
    names, here, _ = tables
    assume(len(here.dropna()))
    by = f"[{', '.join(names)}]"
    sample = prepared(f"let y = sum(y, by = {by})\ncollapse {by}\nmodel y ~ 1", here, options="totals = false")
    assert values(sample, "y") == here.groupby(names, sort=False).y.sum().tolist()
    assert sum(entry.count for entry in sample.dropped) == len(here) - len(here.dropna())


@given(st.integers(0, 10**6), st.permutations(["a", "b", "c", "d"]), st.integers(2, 4))
def test_longer_is_a_melt(seed, order, count):
    random = np.random.default_rng(seed)
    wide = pd.DataFrame(random.choice([1.5, 2, 7, np.nan], (9, 4)), columns=list("abcd")).assign(who=range(1, 10))
    steps = f"keep who != 4\nlonger v {{ columns = [{', '.join(order[:count])}], names = when }}"
    sample = prepared(f"{steps}\nmodel v ~ when + who", wide, options="totals = false")
    long = wide.query("who != 4").melt("who", order[:count]).sort_values("who", kind="stable")
    assert [values(sample, name) for name in ("who", "when", "v")] == [as_list(long[name]) for name in long]
    assert sample.frame.columns["when"].levels == tuple(order[:count])
    assert sample.frame.ids(slice(None)) == [f"{who}:{when}" for who, when in zip(long.who, long.variable, strict=True)]


def test_the_ledger_follows_every_row_through_every_step():
    first, later = DATA[:100], DATA[100:].iloc[:, ::-1]
    done = analyse(
        f"""{OTHER}data later = "later.csv"
        keep t > 10
        append later {{ reason = "Second term" }}
        join other {{ by = unit }}
        longer v {{ columns = [x, z], names = which }}
        let v = mean(v, by = [unit, which])
        collapse [unit, which]
        model v ~ which + size""",
        first,
        files={"later.csv": later, "other.csv": UNITS[1:]},
    )
    kept = pd.concat([first.query("t > 10"), later]).merge(UNITS[1:], "left")
    means = kept.melt(["unit", "size"], ["x", "z"], "which", "v").groupby(["unit", "which"], as_index=False).mean()
    assert column(done.results.fits["original"]) == pytest.approx(column(original("model v ~ which + size", means)))
    rows = done.results.rows
    count = rows.first_read
    for event in rows.in_order():
        assert count == getattr(event, "before", count)
        count = event.after if event in rows.reshaped else count - event.count
    assert (rows.read, rows.available, rows.used) == (150, len(means), count)
    assert rows.dropped[-1].ids == ["1:x", "1:z"]
    text = writeup(done.spec, done.results, "0")
    assert f"We added 50 cases from later.csv (Second term), which made {len(kept)}." in text
    assert f"found a match for {kept['size'].count()} of the {len(kept)} cases" in text


@pytest.mark.parametrize(
    ("steps", "case", "left"),
    [
        ("append other", "other:2", pd.concat([DATA, DATA.drop(1)])),
        ("append other\nappend other", "other.2:2", pd.concat([DATA, DATA, DATA.drop(1)])),
        ("longer v { columns = [z, t] }", "2:t", pd.concat([DATA, DATA.drop(1)])),
        ("collapse t", DATA.t[1], DATA.drop(1)),
    ],
)
def test_a_case_can_be_named_after_any_step(steps, case, left):
    text = f"{OTHER}{steps}\nmodel y ~ x\nremedy r = exclude {{ cases = [{case}], reason = r }}"
    fit = results(text, DATA, files={"other.csv": DATA}).fits["r"]
    assert column(fit) == pytest.approx(column(original("model y ~ x", left)))


@pytest.mark.parametrize(
    ("here", "there", "by"),
    [
        ({"k": ["007", "12"]}, {"k": ["12", "007"]}, "k"),
        ({"k": [7, 12]}, {"k": ["12", "007", "12b"]}, "k"),
        ({"k": [7, 12]}, {"k": pd.Categorical(["b", "a"], ["a", "b"])}, '{ k = if_else(k == "a", 7, 12) }'),
        ({"k": ["a", "b"]}, {"k": pd.Categorical(["b", "a"], ["b", "a"])}, "k"),
        ({"k": [0.1, 0.3]}, {"k": np.float32([0.3, 0.1])}, "k"),
        ({"k": ["2020-01-05", "2021-03-01"]}, {"k": pd.to_datetime(["2021-03-01", "2020-01-05"])}, "k"),
        ({"k": [10**18 + 1, 5]}, {"K": ["5", str(10**18 + 1), str(10**18)]}, "k"),
        ({"k": ["a", "b"]}, {"name": ["B", "A"]}, "{ k = lower(name) }"),
    ],
)
def test_keys_match_however_each_file_stores_them(here, there, by):
    there = pd.DataFrame(there).assign(v=lambda d: [20, 10, 99][: len(d)])
    text = f'data other = "other.dta"\njoin other {{ by = {by} }}\nmodel y ~ v'
    assert values(prepared(text, here | {"y": [1, 2]}, files={"other.dta": stata(there)}), "v") == [10, 20]


def test_long_keys_are_not_rounded_into_a_match():
    sample = prepared(
        f"{OTHER}join other {{ by = k }}\nmodel y ~ v",
        {"k": [10**18 + 1, 5], "y": [1, 2]},
        {"k": [10**18, 5], "v": [1, 2]},
    )
    assert values(sample, "v") == [None, 2]


def test_a_suffix_tells_shared_names_apart_and_matched_marks_the_rows():
    text = f'{OTHER}join other {{ by = t, suffix = "_2", matched = both }}\nkeep both\nmodel y ~ y_2'
    later = DATA.assign(y=DATA.z)[:70]
    assert column(original(text, DATA, files={"other.csv": later})) == pytest.approx(
        column(original("model y ~ z", DATA[:70]))
    )


def test_a_dot_takes_in_the_joined_columns():
    fit = original(f"{OTHER}join other {{ by = unit }}\nmodel y ~ . - unit - t - g", DATA, files={"other.csv": UNITS})
    assert fit.terms == ["x", "z", "size"]


@pytest.mark.parametrize(
    ("steps", "other", "words"),
    [
        ("join other { by = unit }\nmodel y ~ x", UNITS.iloc[[0, 1, 2, 1]], "unit = 2 is in rows 2 and 4"),
        (
            "join other { by = t }\nmodel y ~ x",
            DATA[["t", "x"]],
            "both other.csv and the table that it joins have the column x",
        ),
        (
            "join other { by = unit }\nmodel y ~ size",
            UNITS.assign(unit="u" + UNITS.unit.astype(str)),
            'there like "u1", "u2"',
        ),
        ("join other { by = t }\nmodel y ~ size", UNITS, "other.csv has no column t"),
        (
            "join other { by = unit }\nmodel y ~ sise",
            UNITS,
            "data.csv and other.csv have no column sise. Did you mean size?",
        ),
        ("keep size > 0\njoin other { by = unit }\nmodel y ~ x", UNITS, "data.csv has no column size"),
        (
            "join other { by = unit }\nmodel y ~ size",
            UNITS.astype(object).replace({UNITS["size"][0]: "?"}),
            "in other.csv, size holds numbers",
        ),
        ("join another { by = unit }\nmodel y ~ x", UNITS, "there is no data named another. Did you mean other?"),
        (
            "append other\nmodel y ~ x",
            DATA.assign(x=DATA.g),
            "x holds numbers in the rows before it but text in other.csv",
        ),
        (
            "append other\nmodel y ~ x",
            DATA.assign(x="2020-01-01"),
            "x would hold numbers in the rows before it but dates",
        ),
        ("append other\nmodel y ~ g", DATA.assign(g=DATA.g.str.upper()), "g has levels that differ only in case"),
        ("longer v { columns = [x, z] }\nmodel v ~ x", UNITS, "x is no longer a column, as longer made it part of v"),
        ("longer y { columns = [x, z] }\nmodel y ~ g", UNITS, "there is already a column y"),
        ("longer v { columns = [x, z], labels = [a] }\nmodel v ~ g", UNITS, "the 2 columns need 2 different labels"),
        ("collapse unit\nmodel y ~ 1", UNITS, "y is used later, but varies within"),
    ],
)
def test_what_is_refused(steps, other, words):
    assert words in refusal(OTHER + steps, DATA, files={"other.csv": other})


def test_an_append_matches_levels_and_says_what_one_file_lacks():
    first = stata(
        pd.DataFrame({"y": [1, 2], "sex": [2, 1], "age": [30, 40]}), value_labels={"sex": {1: "male", 2: "female"}}
    )
    text = f"{OTHER}append other {{ source = wave }}\nmodel y ~ sex + age + wave"
    sample = prepared(text, first, {"SEX": [1, 2, 2], "y": [3, 4, 5]}, name="first.dta")
    assert values(sample, "sex") == ["female", "male", "male", "female", "female"]
    assert values(sample, "wave") == ["first"] * 2 + ["other"] * 3
    assert sample.notes == ("other.csv lacks the column age, left missing in its 3 rows.",)


def test_each_file_has_its_own_options():
    later = DATA.assign(x=DATA.x.astype(str).str.replace(".", ",") + " kg").mask(lambda d: d == DATA.y[0], -9)
    text = 'data other = "other.csv" { decimal = ",", missing = -9 }\nappend other\nlet x = number(x)\nmodel y ~ x'
    found = original(text, DATA, files={"other.csv": later.to_csv(index=False, sep=";", decimal=",")})
    assert column(found) == pytest.approx(column(original("model y ~ x", pd.concat([DATA, DATA[1:]]))))


def test_a_second_longer_with_the_same_names_is_a_further_measure():
    steps = 'longer v { columns = [x, z], names = when, labels = [0, 4], case = who }\nkeep g != "a"\n'
    sample = prepared(steps + "longer w { columns = [y, t], names = when }\nmodel v ~ w + number(when) + who", DATA)
    rest = DATA.query("g != 'a'")
    assert values(sample, "w") == rest[["y", "t"]].to_numpy().ravel().tolist()
    assert values(sample, "who") == (rest.index.repeat(2) + 1).tolist()


@pytest.mark.parametrize(
    ("options", "more", "case"), [("", "", ".case"), ("id = t", "", "t"), ("", ", case = who", "who")]
)
def test_rows_of_one_case_are_checked_for_independence(options, more, case):
    data, text = DATA.assign(z=DATA.x + DATA.z / 10), f"longer v {{ columns = [x, z]{more} }}\nmodel v ~ name + g"
    found = results(text, data, options)
    assert found.fits["original"].checks["independence"].verdict == "problem"
    assert case in [one.options.get("cluster") for one in found.advice]
    long = data.melt(["t", "g"], ["x", "z"], "name", "v")
    wanted = column(original("model v ~ name + g { cluster = t }", long), "se")
    assert column(original(f"{text} {{ cluster = {case} }}", data, options), "se") == pytest.approx(wanted)
    assert original("longer v { columns = [x, z] }\nmodel v ~ .", data[["x", "z", "g"]]).terms == ["g", "name"]


def test_a_value_that_a_group_has_only_once_is_the_groups():
    data = {"who": [1, 1, 2, 2, 3], "week": [0, 4, 4, 0, 4], "y": [5, 6, 7, 8, 9]}
    sample = prepared("let first = if_else(week == 0, y, NA)\ncollapse who\nmodel first ~ 1", data)
    assert values(sample, "first") == [5, 8, None]


def test_a_reshape_cannot_grow_without_limit(monkeypatch):
    doubling = "let a = x\nlet b = x\n" + "".join(
        f"longer v{n} {{ columns = [a, b], names = n{n} }}\nlet a = x\nlet b = x\n" for n in range(40)
    )
    monkeypatch.setattr(limits, "RESHAPED_ROWS", 10_000)
    assert "19,200 rows" in refusal(doubling + "model y ~ x")
    monkeypatch.setattr(limits, "RESHAPED_SHARE_OF_MEMORY", 1e-9)
    assert "GB for reshaping" in refusal(doubling + "model y ~ x")
    assert "limit of 100 steps" in refusal("collapse t\n" * 101 + "model y ~ x")


def setting_x(steps, model="model y ~ x + square"):
    sample = prepared(f"{OTHER}keep t > 20\nlet square = (x - mean(x))^2 + z\n{steps}\n{model}", DATA, DATA)
    rows = sample.frame
    return scenario(sample, rows, rows, {Name("x"): Column(np.full(len(rows), 5.0))}).evaluate(Name("square")).values


@pytest.mark.parametrize(
    ("steps", "repeats"),
    [('join other { by = t, suffix = "_2" }', 1), ("longer v { columns = [t, unit] }", 2), ("collapse t", 1)],
)
def test_setting_a_column_reaches_back_through_a_reshape(steps, repeats):
    kept = DATA.query("t > 20")
    assert setting_x(steps) == pytest.approx(((5 - kept.x.mean()) ** 2 + kept.z).repeat(repeats))


def test_setting_a_column_never_leaves_a_stale_value():
    with pytest.raises(FitError, match="makes square from it comes before an append"):
        setting_x("append other")
    with pytest.raises(FitError, match="makes v from it is a longer"):
        setting_x("let twice = 2 * x\nlonger v { columns = [twice, t] }", "model y ~ x + square + v")
