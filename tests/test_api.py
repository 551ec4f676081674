import pickle

import pandas as pd
import pytest
from matplotlib.figure import Figure

import regspec
from tests.support import ROOT, column, original, table

SPEC = {
    "model": "y ~ x + g",
    "remedies": {"hc3": "robust_se", "less": {"method": "exclude", "cases": (1, 2), "reason": "r"}},
}


def test_a_mapping_and_a_frame_print_and_write_nothing(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = table()
    result = regspec.run(SPEC, data)
    assert (
        result.coefficients.query("fit == 'original'").estimate.tolist() == column(original("model y ~ x + g")).tolist()
    )
    assert result.cases.groupby("fit").size().to_dict() == {"original": 150, "less": 148}
    assert result.checks.query("fit == 'original' and test == 'koenker'").p.item() < 1
    assert (result.folder, [path.name for path in tmp_path.iterdir()], capfd.readouterr()) == (
        None,
        [],
        ("", ""),
    )
    pd.testing.assert_frame_equal(data, table())


def test_a_path_gives_what_the_command_gives(cli, spec):
    name = spec("model gamble ~ income\nfigures { include = qq }")
    result = regspec.run(name, out="out")
    assert repr(result) in cli("run", name, "--out", "out").out
    assert (result.folder / "figures/original/qq.png").exists()
    assert len(list(result.folder.parent.glob("0*"))) == 1


def test_a_frame_replaces_the_file_and_is_part_of_the_run_id(tmp_path):
    data, spec = pd.read_csv(ROOT / "specs/data/teengamb.csv"), {"model": "gamble ~ income", "figures": {"include": []}}
    assert regspec.run(ROOT / "specs/gambling.regspec", data.head(40)).results.rows.read == 40
    folders = [regspec.run(spec, one, tmp_path).folder for one in (data, data.copy(), data.head(40))]
    assert folders[0] == folders[1] != folders[2]


def test_pandas_types():
    data = (
        table()
        .set_index("t")
        .convert_dtypes()
        .assign(g=lambda d: pd.Categorical(d.g, ["c", "b", "a"]), other=lambda d: [[1]] * 150)
    )
    result = regspec.run({"data": {"path": "unused", "id": "t"}, "model": "y ~ gap + g"}, data)
    assert result.coefficients.column.tolist() == ["(Intercept)", "gap", "g[b]", "g[a]"]
    assert result.cases.id.tolist() == data.dropna().index.astype(str).tolist()


def test_figures_and_the_notebook_display():
    result = regspec.run(SPEC | {"title": "<b>"}, table())
    assert isinstance(result.figure("qq", "less"), Figure)
    assert "&lt;b&gt;" in result._repr_html_()
    with pytest.raises(regspec.RegspecError, match="Did you mean cook"):
        result.figure("cooks")


@pytest.mark.parametrize(
    "arguments",
    [("absent.yaml",), ({"model": "y ~ x"},), ({"model": "y ~ q"}, table()), (SPEC, [1]), (SPEC, pd.DataFrame()), (3,)],
)
def test_there_is_one_error_type(arguments):
    with pytest.raises(regspec.RegspecError) as caught:
        regspec.run(*arguments)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
