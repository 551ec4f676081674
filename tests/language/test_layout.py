"""fmt, convert and schema."""

import json

import jsonschema
import pytest
import yaml
from hypothesis import given

from regspec import language
from regspec.language.layout import layout
from regspec.language.printer import resolved
from regspec.language.schema import schema
from tests.language.strategies import specs
from tests.support import EXAMPLES

VALIDATOR = jsonschema.Draft7Validator(schema())


def parse(text, as_yaml):
    return language.parse(text, "a.yaml" if as_yaml else "a.regspec")


@given(specs())
def test_a_layout_keeps_the_meaning_and_the_comments_and_is_stable(generated):
    text, comments = generated
    spec = first = parse(f'data "data.csv" {{ missing = {{ x = [-9, "n a"] }} }}\n{text}', False)
    assert parse(resolved(first), False) == first
    for as_yaml in (False, True, False):
        text = layout(spec, as_yaml)
        spec = parse(text, as_yaml)
        assert resolved(spec) == resolved(first)
        assert layout(spec, as_yaml) == text
        assert all(comment in text for comment in comments)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_formatted_and_fit_the_schema(path):
    spec = language.as_written(language.source_of(path))
    assert layout(spec, spec.is_yaml) == path.read_text(encoding="utf-8")
    VALIDATOR.validate(yaml.safe_load(layout(spec, True)))


def test_comments_stay_with_what_they_describe():
    messy = """remedies:  # the remedies
    b:
        # how
        method: bootstrap
        replicates: 1e3  # enough
    t: {method: transform, power: 1 / 3}
# the model
model:   y~x+z   # simple
data: {path: d.csv}
# the end
"""
    assert (
        layout(parse(messy, True), False)
        == """data "d.csv"

# the model
model y ~ x + z  # simple

# the remedies
# how
remedy b = bootstrap {
  replicates = 1000  # enough
}

remedy t = transform { power = 1/3 }

# the end
"""
    )


def test_fmt_and_its_check(cli, spec, tmp_path):
    name = spec("model gamble~income")
    before = (tmp_path / name).read_text()
    assert (cli("fmt", "--check", name).status, (tmp_path / name).read_text()) == (1, before)
    assert cli("fmt", name).status == cli("fmt", "--check", name).status == 0
    assert cli("convert", name, "--to", "yaml").out == "data: data.csv\n\nmodel: gamble ~ income\n"


def test_fmt_leaves_a_broken_spec_alone(cli, spec, tmp_path):
    name = spec("model gamble ~ + *")
    before = (tmp_path / name).read_text()
    assert (cli("fmt", name).status, (tmp_path / name).read_text()) == (2, before)


@pytest.mark.parametrize(
    "extra",
    [
        {"sed": 1},
        {"remedies": {"b": {"method": "bootstrap", "replicats": 9}}},
        {"remedies": {"b": {"method": "exclude", "cases": 1}}},
        {"confidence": 95},
    ],
)
def test_the_schema_refuses_what_regspec_does(extra, cli):
    jsonschema.Draft7Validator.check_schema(printed := json.loads(cli("schema").out))
    assert not jsonschema.Draft7Validator(printed).is_valid({"data": "d.csv", "model": "y ~ x"} | extra)


def test_a_comment_cannot_cut_a_folded_value(cli, tmp_path):
    text = "data: d.csv\nmodel:\n  formula: >-\n    y ~ x\n    # not z\n    + w\n"
    (tmp_path / "a.yaml").write_text(text)
    done = cli("fmt", "a.yaml")
    assert (done.status, (tmp_path / "a.yaml").read_text()) == (2, text)
    assert "YAML has no comments inside a value a.yaml:5:5" in done.text


def test_comments_stay_in_their_block_and_name_their_items(cli, tmp_path):
    (tmp_path / "a.regspec").write_text(
        'data "d.csv"\nmodel y ~ x\nremedy e = exclude {\n  cases = [\n    24, # typo\n    5, # withdrew\n  ]\n'
        '  reason = "x"\n  # base = r\n}\nremedy r = robust_se\n'
    )
    cli("fmt", "a.regspec")
    block = (tmp_path / "a.regspec").read_text().split("}")[0]
    assert all(comment in block for comment in ("# typo (24)", "# withdrew (5)", "# base = r"))
