"""regspec from Python."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from regspec import language, runner
from regspec.basics.errors import RegspecError
from regspec.basics.phrases import suggestion
from regspec.data import files, sample
from regspec.fits.analysis import Analysis
from regspec.options.data import Data
from regspec.options.spec import Spec
from regspec.parallel.work import Work
from regspec.render import cases_table, tables
from regspec.render.figures import catalogue
from regspec.render.table import Table
from regspec.render.terminal.page import Page, recording
from regspec.render.terminal.summary import add_summary
from regspec.results import ORIGINAL, Results
from regspec.runner.job import Job, analyse, read_data
from regspec.store.identity import Identity, digest
from regspec.store.runs import Runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Result:
    """A finished analysis. Printing it, or showing it in a notebook, gives the summary."""

    _analysis: Analysis
    # The run folder, if one was asked for.
    folder: Path | None = field(default=None)

    @property
    def results(self) -> Results:
        """Everything in results.json, as typed records."""
        return self._analysis.results

    @property
    def succeeded(self) -> bool:
        """Every claim holds and no remedy failed."""
        return self.results.succeeded

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each fit and column."""
        return _frame(tables.coefficients(self.results))

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each fit, check, and test or term."""
        return _frame(tables.checks(self.results))

    @property
    def cases(self) -> pd.DataFrame:
        """A row for each case of each fit that has residuals of its own."""
        fits = {name: done.fitted for name, done in self._analysis.fits.items() if done.refit}
        frames = {name: cases_table.table(fit, fit.each_case).to_pandas() for name, fit in fits.items()}
        found: pd.DataFrame = pd.concat(frames, names=["fit", None]).reset_index("fit").reset_index(drop=True)
        return found

    def figure(self, name: str, fit: str = ORIGINAL) -> "Figure":
        """Draw one figure, such as "qq" or "comparison"."""
        from regspec.render.figures import painter

        for word, known, what in (
            (name, [*catalogue.FIGURES, "comparison"], "figure"),
            (fit, list(self._analysis.fits), "fit"),
        ):
            if word not in known:
                raise RegspecError(f"there is no {what} named {word}", hint=suggestion(word, known, f"{what}s"))
        if not (chart := catalogue.chart(self._analysis, name, fit)):
            raise RegspecError(f"the figure {name} does not apply to {fit}")
        return painter.figure(chart, self._analysis.spec.figures.dpi)

    def _summary(self) -> Page:
        page, spec = Page(recording()), self._analysis.spec
        add_summary(page, self.results, Path(spec.source.name).stem, spec.is_yaml)
        return page

    def __repr__(self) -> str:
        return self._summary().plain()

    def _repr_html_(self) -> str:
        return self._summary().html()


def run(
    spec: str | os.PathLike[str] | Mapping[str, Any],
    data: pd.DataFrame | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Result:
    """Run a spec file, or a mapping laid out as a YAML spec is.

    `data` takes the place of the spec's file. A run folder is written only into `out`. Nothing is printed, and
    anything wrong with the spec or the data raises RegspecError.
    """
    if not isinstance(spec, Mapping | str | os.PathLike) or not isinstance(data, pd.DataFrame | None):
        raise RegspecError("run takes a path or a mapping, and optionally a pandas DataFrame")
    stand_in, work = None if data is None else Data(path="the DataFrame"), Work()
    if isinstance(spec, Mapping):
        path = Path("spec.yaml")  # JSON is YAML, and gives errors a line to point at
        parsed = language.parse(json.dumps(spec, indent=2, ensure_ascii=False, default=_jsonable), path.name, stand_in)
    else:
        parsed = language.load(path := Path(spec), stand_in)
    if data is None:
        job = Job.of(parsed, read_data(parsed, path))
        frame, identity = job.frame(), job.identity
        del job  # a large file's bytes are better not held through the fits
    else:
        data = data.reset_index() if any(name and name not in data for name in data.index.names) else data
        frame = files.load_columns(data, sample.request(parsed))
    analysis = analyse(parsed, frame, work)
    if out is None:
        return Result(analysis)
    identity, runs = identity if data is None else _identity(parsed, data), Runs(Path(out))
    if folder := runs.find(identity, figures=True):
        runs.reuse(folder)
    return Result(
        analysis, folder or runs.add(identity, path, True, runner.render(analysis, identity, True, None, work), False)
    )


def _jsonable(value: Any) -> Any:
    """Paths, other mappings, and numpy's or pandas' numbers and lists."""
    return dict(value) if isinstance(value, Mapping) else value.tolist() if hasattr(value, "tolist") else str(value)


def _identity(spec: Spec, data: pd.DataFrame) -> Identity:
    kinds = [(name, str(kind), list(getattr(kind, "categories", ()))) for name, kind in data.dtypes.items()]
    hashable = data.astype({name: str for name, kind, _ in kinds if kind == "object"})
    return Identity.of(
        spec, digest(repr(kinds).encode() + pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes())
    )


def _frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame(table.rows, columns=table.header)
