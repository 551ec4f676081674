"""What a change did to the answer."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import counted, listed
from regspec.options.data import Combine, Let, Reshape
from regspec.options.functions import columns_in
from regspec.options.spec import Spec
from regspec.render.changes import both_sides, heading, units_of
from regspec.results import FORMAT, EstimateResult, FitResult, Results
from regspec.results.changes import Change, Diff, Moved
from regspec.review.attribution import Replay
from regspec.review.conclusions import claim_changes, fit_changes
from regspec.review.forks import fork_changes
from regspec.review.naming import Naming
from regspec.review.rows import row_changes, size_changes
from regspec.review.sides import Side
from regspec.review.wording import data_file, spec_changes
from regspec.store.identity import changed_files
from regspec.store.lock import differing

# Wider than the rounding of a lock.
_TOLERANCE = 2e-6


def diff(a: Side, b: Side, shared: bool = False) -> Diff:
    """One to be `shared` names nobody."""
    if a.spec == b.spec and a.same_data(b) and a.versions == b.versions and not (a.recorded and b.recorded):
        a.recorded = b.recorded = a.recorded or b.results
        a.unnamed = b.unnamed = a.unnamed or b.unnamed
    elif shared or a.unnamed or b.unnamed:
        _ = [side.veil for side in (a, b) if not side.spec.is_public]
    before, after, replay, naming = a.results, b.results, Replay(a, b), Naming(a, b, shared)
    estimates = list(_estimates(before, after, replay, naming))
    conclusions = [*claim_changes(a, b), *fit_changes(a, b, estimates, naming)]
    estimates = [replace(one, column=naming.column(one.column)) for one in estimates]
    changes = [Change("conclusion", text) for text in conclusions]
    changes += [Change("estimate", text) for one in estimates if (text := _movement(one))]
    changes = sorted([*changes, *fork_changes(before, after, naming)], key=lambda change: change.kind != "conclusion")
    changes += [Change("analysis", text) for text in analysis_changes(a, b)]
    changes += [*row_changes(a, b, naming), *size_changes(before, after)]
    notes = [*a.notes, *b.notes, *_redefined(a.spec, b.spec)]
    if not replay.possible:
        notes.append(f"The shifts could not be split between the changes, as the data of {b.label} is not here.")
    if not all(map(naming.is_matched, _of_interest(before, after))):
        notes.append("A lock names nobody, so the estimates for single people or clusters could not be compared.")
    if software := [name for name in b.versions if a.versions.get(name) != b.versions[name]]:
        notes.append(f"The software differs too: {listed(software)}.")
    return Diff(FORMAT, a.label, b.label, changes, estimates, notes)


def analysis_changes(a: Side, b: Side) -> list[str]:
    data = list(dict.fromkeys(_data_change(a, b, name) for name in differing(a.data, b.data)))
    if (a.unlocked or a.spec) != (b.unlocked or b.spec):
        data += [f"the included {path} changed" for path in changed_files(a.included, b.included)]
    if a.unlocked or b.unlocked:
        return [*data, *spec_changes(a.unlocked or a.spec, b.unlocked or b.spec)]
    return [*data, *spec_changes(a.spec, b.spec, (a.results, b.results))]


def _data_change(a: Side, b: Side, dataset: str | None) -> str:
    old, new = (_rows_in(side, dataset) for side in (a, b))
    sizes = f", from {old:,} to {counted(new, 'row')}" if old and new and old != new else ""
    return f"{data_file(b.spec, b.spec.dataset(dataset).path)} changed{sizes}{_cells(a, b, dataset)}"


def _cells(a: Side, b: Side, dataset: str | None) -> str:
    if a.contents is None or b.contents is None:
        return ""
    from regspec.review.cells import Version, differences

    try:
        old = Version.of(a.spec, dataset, a.contents[a.spec.dataset(dataset).path])
        new = Version.of(b.spec, dataset, b.contents[b.spec.dataset(dataset).path])
    except RegspecError:  # a column that the spec does not use cannot be read
        return ""
    return f": {said}" if (said := differences(old, new)) else ""


def _rows_in(side: Side, dataset: str | None) -> int | None:
    rows = side.results.rows
    if dataset is None:
        return rows.first_read
    steps = [step for step in side.spec.steps if isinstance(step, Reshape)]
    pairs = zip(steps, rows.reshaped, strict=False)
    return next((one.file_rows for step, one in pairs if isinstance(step, Combine) and step.dataset == dataset), None)


def _redefined(a: Spec, b: Spec) -> Iterator[str]:
    """A changed `let` may correct a value or change a scale, and only the reader can tell which."""
    old, new = ([(step.name, step.value) for step in spec.steps if isinstance(step, Let)] for spec in (a, b))
    modelled = {column.name for model in b.models.values() for column in columns_in(model.formula)}
    if names := sorted({name for name, _ in set(old) ^ set(new)} & modelled & {name for name, _ in old}):
        yield f"The definition of {listed(names)} changed. If the units did too, the shifts compare unlike things."


def _differs(old: float, new: float, scale: float) -> bool:
    return math.isnan(old) != math.isnan(new) or abs(new - old) > _TOLERANCE * max(abs(old), scale if scale > 0 else 0)


def _relabelled(old: FitResult, new: FitResult | None) -> FitResult:
    """A row at a column's mean is the same row when that mean has moved, so it takes its later label."""

    def unnumbered(one: EstimateResult) -> list[str]:
        return [one.definition, *(re.sub(r"−?[\d,]+\.\d+|−?\d[\d,]*", "", label) for label in one.rows)]

    estimates = dict(old.estimates)
    for name, later in new.estimates.items() if new else ():
        if name in estimates and unnumbered(earlier := estimates[name]) == unnumbered(later):
            estimates[name] = replace(earlier, rows=dict(zip(later.rows, earlier.rows.values(), strict=True)))
    return replace(old, estimates=estimates)


def _of_interest(before: Results, after: Results) -> list[str]:
    claimed = [claim.column for claim in (*after.claims, *before.claims)]
    fits = [*after.fits.values(), *before.fits.values()]
    terms = [parts for fit in fits for parts in fit.term_parts.values()]
    aside = {column for parts in terms if parts.is_large for column in parts.columns}
    aside -= {column for parts in terms if not parts.nuisance for column in parts.columns}
    return list(dict.fromkeys([*claimed, *(one for fit in fits for one in fit.of_interest if one not in aside)]))


def _estimates(before: Results, after: Results, replay: Replay, naming: Naming) -> Iterator[Moved]:
    before = replace(before, fits={name: _relabelled(fit, after.fits.get(name)) for name, fit in before.fits.items()})
    both = [{name: fit.quantities for name, fit in results.fits.items()} for results in (after, before)]
    for column in filter(naming.is_matched, _of_interest(before, after)):
        for fit in after.fits | before.fits:
            new, old = (fits.get(fit, {}).get(column) for fits in both)
            new, old = (one if one and not math.isnan(one.estimate) else None for one in (new, old))
            if not (old or new):
                continue
            units = [units_of(column, fit, results) for results, one in ((before, old), (after, new)) if one]
            moved = Moved(fit, column, old, new, units=units[-1], units_before=units[0])
            if old and new and old.meaning == new.meaning:
                change, differs = new.estimate - old.estimate, _differs(old.estimate, new.estimate, old.se)
                parts = replay.parts(fit, column, old.estimate, new.estimate) if differs else []
                moved = replace(moved, change=change, shift=change / old.se if old.se > 0 else math.nan, parts=parts)
            yield moved


def _movement(one: Moved) -> str | None:
    old, new = one.before, one.after
    if (
        old
        and new
        and not any(_differs(getattr(old, name), getattr(new, name), old.se) for name in ("estimate", "low", "high"))
    ):
        return None
    before, after = both_sides(one, "none")
    return f"{heading(one)} in {one.fit} went from {before} to {after}"
