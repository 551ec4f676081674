"""Figures. `catalogue` reduces an analysis to small, plain charts, which `painter` draws in any process."""

from regspec.render.figures.chart import Chart


def paint(chart: Chart, formats: tuple[str, ...], dpi: int) -> dict[str, bytes]:
    """Only a process that calls this loads matplotlib, and it loads nothing of the analysis."""
    from regspec.render.figures import painter

    return painter.files(chart, formats, dpi)
