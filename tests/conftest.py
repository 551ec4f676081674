import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from regspec.cli import main
from tests.support import GAMBLING

# Seeded and quick. For a long fuzz, set REGSPEC_FUZZ to a number of examples.
_FUZZ = int(os.environ.get("REGSPEC_FUZZ", 0))
settings.register_profile(
    "regspec",
    max_examples=_FUZZ or 60,
    derandomize=not _FUZZ,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("regspec")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def text(self):
        """Both streams with the line wrapping undone."""
        return " ".join((self.out + self.err).split())


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in a folder that holds the gambling data as data.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_bytes(GAMBLING)

    def run(*arguments):
        one_core = ["--jobs", "1"] * (arguments[0] == "run")
        return Outcome(main([*map(str, arguments), *one_core]), *capsys.readouterr())

    return run


@pytest.fixture
def spec(tmp_path):
    """Writes a spec on data.csv."""

    def write(text, name="a.regspec", options=""):
        (tmp_path / name).write_text(f'data "data.csv" {{ {options} }}\n{text}\n', encoding="utf-8")
        return name

    return write
