"""A diff as sections, for the terminal and for Markdown."""

import math
from dataclasses import dataclass

from regspec.basics.phrases import rounded
from regspec.render.table import Table, markdown_text, to_markdown
from regspec.render.words import interval, shift_text
from regspec.results import QuantityResult
from regspec.results.changes import Diff, Moved

_MOST_ROWS = 40


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str]
    # Each row starts with a coefficient's name, where that is new, and then a fit's.
    table: Table | None = None


def sections(diff: Diff) -> list[Section]:
    if not diff.changes:
        same = "No difference was found." if diff.notes else "The analysis and its results are the same."
        return [Section(same, diff.notes)]
    shown = diff.estimates
    if len(shown) > _MOST_ROWS:
        largest = sorted(shown, key=lambda one: -abs(one.shift) if math.isfinite(one.shift) else 0)[:_MOST_ROWS]
        shown = [one for one in shown if any(one is other for other in largest)]
    more = [f"These are the {len(shown)} that moved most of {len(diff.estimates):,}; --json has all."] * (
        len(shown) < len(diff.estimates)
    )
    found = [
        Section("Conclusions that changed", diff.of_kind("conclusion") or ["none"]),
        Section("Estimates", more, _estimates(shown))
        if diff.of_kind("estimate")
        else Section("Estimates", ["none moved"]),
        Section("What changed", diff.of_kind("analysis", "rows")),
        Section(
            "Which change moved the estimates, replayed in this order", [], _parts([one for one in shown if one.parts])
        ),
        Section("Notes", diff.notes),
    ]
    return [section for section in found if section.items or (section.table and section.table.rows)]


def _estimates(moved: list[Moved]) -> Table:
    def text(one: QuantityResult | None, like: QuantityResult | None) -> str:
        if one is None:
            return "–"
        estimate, low, high = interval(one, like if like and like.meaning == one.meaning else None)
        return estimate if math.isnan(one.low) else f"{estimate} ({low} to {high})"

    rows = [
        [
            one.column,
            one.fit,
            text(one.before, None),
            text(one.after, one.before),
            shift_text(one.shift) or "not comparable" * bool(one.before and one.after and math.isnan(one.change)),
        ]
        for one in moved
    ]
    return Table(["coefficient", "fit", "before", "after", "shift"], [[*row] for row in rows])


def _parts(moved: list[Moved]) -> Table:
    steps = list(dict.fromkeys(step for one in moved for part in one.parts for step in part.steps))
    rows = []
    for one in moved:
        size = max(abs(one.change), *(abs(part.change) for part in one.parts))

        def signed(value: float, size: float = size) -> str:
            return "0" if abs(value) < 1e-6 * size else "+" * (value > 0) + rounded(value, 3, size)

        cells = {step: "with next" for part in one.parts for step in part.steps} | {
            part.steps[-1]: signed(part.change) for part in one.parts
        }
        rows.append([one.column, one.fit, *(cells[step] for step in steps), signed(one.change)])
    return Table(["coefficient", "fit", *steps, "total"], [[*row] for row in rows])


def diff_markdown(diff: Diff) -> str:
    parts = [f"### {markdown_text(diff.a)} → {markdown_text(diff.b)}"]
    for section in sections(diff):
        parts += [f"**{section.title}**", to_markdown(section.table, labels=2).rstrip() if section.table else ""]
        parts.append("\n".join(f"- {markdown_text(item)}" for item in section.items))
    return "\n\n".join(filter(None, parts)) + "\n"
