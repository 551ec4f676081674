"""No text overlaps other text or leaves the figure, on the examples and on awkward data."""

import io
import itertools
from typing import get_args

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from regspec.options.spec import FigureName
from regspec.parallel.work import Work
from regspec.render.figures import painter
from regspec.render.figures.catalogue import FIGURES, chart, charts
from regspec.render.figures.chart import Density, Named
from regspec.render.figures.reading import HOW_TO_READ
from regspec.runner.job import Job
from tests.support import EXAMPLES, GAMBLING, analyse, table


def awkward():
    data = table().rename(columns={"x": "a rather long name for a dose, in mg per kg $a_$", "y": "结果 <i>"})
    data["who"] = [f"$\\frac{{{index}}}$ participant {index}" for index in range(150)]
    data["kind"] = [f"level number {index % 9} of many" for index in range(150)]
    data["day"] = np.datetime64("2020-01-01") + data.t.to_numpy().astype("timedelta64[D]")
    spec = (
        "model `结果 <i>` ~ `a rather long name for a dose, in mg "
        "per kg $a_$` + I(z * 1e9) + I(u / 1e7) + kind + day + h"
    )
    return analyse(f"{spec}\ncheck independence {{ order = day }}\ncheck additivity {{ by = h }}", data, "id = who")


def wide(n=400, k=40):
    x = np.random.default_rng(1).normal(size=(k + 1, n))
    return analyse(f"model x0 ~ . {{ focus = x{k} }}", {f"x{j}": x[j] for j in range(k + 1)})


SOURCES = {path.name: lambda path=path: Job.load(path).analyse(Work(1)) for path in EXAMPLES} | {
    "awkward": awkward,
    "wide": wide,
    "large": lambda: wide(20_000, 2),
}


@pytest.mark.parametrize("source", SOURCES)
def test_text_is_legible(source):
    faults = []
    for path, one in charts(SOURCES[source]()):
        with painter.style():
            figure = painter.figure(one)
            (canvas := FigureCanvasAgg(figure)).draw()
            hidden = {
                id(text)
                for axes in figure.axes
                for axis in (axes.xaxis, axes.yaxis)
                if not axis.get_visible()
                for text in axis.findobj(Text)
            }
            texts = [
                text
                for text in figure.findobj(Text)
                if text.get_visible() and text.get_text() and id(text) not in hidden
            ]
            boxes = [(text, text.get_window_extent(canvas.get_renderer()).padded(-1)) for text in texts]
        faults += [
            (path, text.get_text())
            for text, box in boxes
            if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
        ]
        # Slanted labels have boxes that overlap even though their letters do not.
        faults += [
            (path, a.get_text(), b.get_text())
            for (a, one), (b, other) in itertools.combinations(boxes, 2)
            if one.overlaps(other) and not a.get_rotation() == b.get_rotation() == 45
        ]
    assert not faults


def test_each_figure_is_named_and_explained():
    assert set(HOW_TO_READ) == {*FIGURES, "comparison"} == set(get_args(FigureName))


def test_which_figures_a_run_gets():
    spec = (
        "model y ~ x + z + g { focus = x }\ncheck independence { order = t }\n"
        "remedy w = wls\nremedy s = robust_se\nremedy b = bootstrap { replicates = 99 }"
    )
    refit = [f"w/{name}" for name in ("residuals_fitted", "scale_location", "qq", "residuals_leverage")]
    original = [f"original/{name}" for name in FIGURES if name not in ("boxcox", "smooths", "bootstrap")]
    assert list(dict(charts(analyse(spec)))) == [*original, *refit, "b/bootstrap", "comparison"]
    assert list(dict(charts(analyse(spec + "\nfigures { include = cook, fits = w }")))) == ["w/cook"]


def test_wide_models_show_their_focus_first():
    found = chart(wide(), "added_variable", "original")
    assert (len(found.panels), found.panels[0].x) == (12, "x40 | others")
    assert "12 of 40" in found.caption


def test_large_data_is_a_density_with_cases_on_top():
    kinds = [type(layer) for layer in chart(wide(20_000, 2), "residuals_fitted", "original").panels[0].layers]
    assert kinds.index(Density) < kinds.index(Named)


def test_the_lineup_hides_the_real_residuals_where_its_answer_says():
    analysis = analyse("model gamble ~ income", GAMBLING)
    found, real = chart(analysis, "lineup", "original"), analysis.fits["original"].fitted.solution.residual
    matches = [panel.title for panel in found.panels if np.allclose(panel.layers[-1].y, real / np.linalg.norm(real))]
    assert (len(found.panels), [f"The real residuals are in panel {title}." for title in matches]) == (
        20,
        [found.answer],
    )
    assert all(abs(panel.layers[-1].y @ panel.layers[-1].x) < 1e-6 for panel in found.panels)


def test_each_fits_line_is_its_prediction_on_the_outcomes_scale():
    analysis = analyse("model y ~ x + z\nremedy logged = transform { outcome = log }")
    b = [one.estimate for one in analysis.results.fits["logged"].coefficients.values()]
    line = next(
        layer
        for layer in chart(analysis, "fit", "original").panels[0].layers
        if getattr(layer, "legend", "") == "logged"
    )
    assert line.y == pytest.approx(np.exp(b[0] + b[1] * line.x + b[2] * table().z.mean()), rel=0.01)


def test_every_format_repeats_its_bytes():
    one = chart(analyse("model y ~ x"), "qq", "original")
    files = painter.files(one, ("png", "svg", "pdf"), 100)
    assert files == painter.files(one, ("png", "svg", "pdf"), 100)
    assert Image.open(io.BytesIO(files["png"])).width == 640
