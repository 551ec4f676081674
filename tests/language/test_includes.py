"""include and terms: what they stand for, and their limits."""

from pathlib import Path

import jsonschema
import pytest
import yaml

from regspec import language
from regspec.basics.errors import RegspecError
from regspec.language.printer import resolved
from regspec.language.schema import schema

START = 'data "d.csv"\n'


def parse(text, **files):
    return language.parse(text, "a.regspec", read=lambda path: files[path].encode())


def error(text, **files):
    with pytest.raises(RegspecError) as caught:
        parse(text, **files)
    return str(caught.value)


def test_an_include_is_its_statements_in_that_place_with_paths_from_its_folder():
    files = {
        "common/clean.yaml": "data: ../raw/d.csv\ntransformations: [{keep: x > 2}]\ninclude: more/first.regspec",
        "common/more/first.regspec": 'data people = "p.dta"\ndata spare = "s.csv"\njoin people { by = k }\nclaim x > 0',
    }
    found = parse('keep x > 1\ninclude "common/clean.yaml"\nkeep x > 3\nmodel y ~ x', **files)
    assert found == parse(
        'data "raw/d.csv"\ndata people = "common/more/p.dta"\n'
        "keep x > 1\njoin people { by = k }\nkeep x > 2\nkeep x > 3\nmodel y ~ x\nclaim x > 0"
    )
    assert list(found.included) == list(files)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"b.regspec": 'include "sub/../a.regspec"'}, "a.regspec includes itself: a.regspec → b.regspec → a.regspec"),
        ({"b.regspec": "\nkeep x >"}, "b.regspec:2:9: something is missing"),
        ({"b.regspec": "model y ~ z"}, "The first is on line 1 of b.regspec"),
        ({"b.regspec": 'include "/c.regspec"'}, "by its path from the file that includes it"),
        ({"b.regspec": 'include "d.csv"'}, "d.csv is not a spec"),
        ({"b.regspec": 'include "c.regspec"\n' * 200, "c.regspec": ""}, "limit of 100 includes"),
        ({"b.regspec": 'include "c.regspec"\n' * 3, "c.regspec": "#" * 40_000}, "limit of 100,000 characters"),
        ({"b" * n + ".regspec": f'include "{"b" * (n + 1)}.regspec"' for n in range(1, 20)}, "limit of 10 levels"),
    ],
)
def test_an_include_that_is_wrong(files, words):
    assert words in error(f'{START}include "b.regspec"\nmodel y ~ x', **files)


def test_a_spec_in_a_repository_includes_nothing_outside_it(tmp_path):
    (tmp_path / "private.yaml").write_text("token: secret")
    (tmp_path / "clone/.git").mkdir(parents=True)
    (tmp_path / "clone/a.regspec").write_text(f'{START}include "../private.yaml"\nmodel y ~ x')
    with pytest.raises(RegspecError, match="outside the spec's git repository"):
        language.load(tmp_path / "clone/a.regspec")


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("model y ~ x + both", "model y ~ x + a + b"),
        ("model y ~ both + x - a", "model y ~ a + b + x - a"),
        ("model y ~ x * both + both^2 + log(both)", "model y ~ x * (a + b) + (a + b)^2 + log(both)"),
        ("terms more = both + c:e\nmodel y ~ more - both", "model y ~ a + b + c:e - (a + b)"),
        ("model y ~ both { focus = both }", "model y ~ a + b { focus = [a, b] }"),
        (
            "model y ~ x\nremedy r = respecify { formula = . ~ . + both }",
            "model y ~ x\nremedy r = respecify { formula = . ~ . + a + b }",
        ),
    ],
)
def test_terms_are_spelled_out(short, full):
    found = parse(f"{START}terms both = a + b\n{short}")
    assert found == parse(START + full) == parse(resolved(found))


def test_terms_that_are_wrong():
    assert "both a column and terms" in error(f"{START}terms c = a\nlet c = 1\nmodel y ~ c")
    assert "both the outcome and a predictor" in error(f"{START}terms c = a + y\nmodel y ~ c")
    for step, limit in (("t{0} + t{0}", "100,000 characters"), ("a - t{0}", "50 levels")):
        names = "".join(f"terms t{n + 1} = {step.format(n)}\n" for n in range(60))
        assert f"past the limit of {limit}" in error(f"{START}{names}model y ~ t60")


def test_the_new_words_can_still_name_columns():
    spec = parse(f"{START}let join = lower + terms\nkeep append > 0\nmodel longer ~ join + collapse + include + paste")
    assert str(spec.models["original"].formula) == "longer ~ join + collapse + include + paste"


WRITTEN = """data "data.csv"
data people = "people.dta" { id = person }  # One row each

include "shared/clean.regspec"
append people { source = wave }
join people {
  by = { who = lower(person), `first visit` = day }
  suffix = "_p"
}

longer score {
  columns = [`1`, `2`]
  names = week
}

collapse [who, week]  # Means

terms controls = age + sex

model score ~ controls - age
"""


def test_fmt_and_convert_leave_includes_and_terms_as_written(cli):
    Path("shared").mkdir()
    Path("shared/clean.regspec").write_text("keep   age>17")
    Path("a.regspec").write_text(WRITTEN)
    assert cli("fmt", "--check", "a.regspec").status == 0
    Path("a.yaml").write_text(as_yaml := cli("convert", "a.regspec", "--to", "yaml").out)
    jsonschema.validate(yaml.safe_load(as_yaml), schema())
    assert cli("convert", "a.yaml", "--to", "regspec").out == WRITTEN
    assert language.load(Path("a.yaml")) == language.load(Path("a.regspec"))
    assert cli("fmt", "shared/clean.regspec").status == cli("verify", "shared/clean.regspec").status == 0
    assert Path("shared/clean.regspec").read_text() == "keep age > 17\n"
