"""Recompute an analysis and hold it to its lock, or hold a run folder to its manifest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regspec.basics.errors import RegspecError
from regspec.basics.phrases import counted, listed
from regspec.parallel.work import Work
from regspec.review.wording import spec_changes
from regspec.runner.job import Job
from regspec.store import lock, manifest
from regspec.store.files import replace_text
from regspec.store.identity import versions

# A number agrees within this share of its size. An estimate or a limit also agrees within this share of its SE.
TOLERANCE = 1e-5
_NEGLIGIBLE = 1e-9
# Prose and digests, which a later release may word otherwise.
_NOT_COMPARED = {"error", "formula", "estimator", "errors", "scale", "meaning", "reason", "step", "title", "format"}


@dataclass(frozen=True)
class Verification:
    passed: bool
    summary: str
    details: list[str]


def write_lock(path: Path, work: Work) -> tuple[Path, bool]:
    """The lock's path, and whether the analysis succeeded."""
    job = Job.load(path)
    results = job.analyse(work).results
    replace_text(lock.path_of(path), lock.to_text(job.spec, job.content, results))
    return lock.path_of(path), results.succeeded


def verify(path: Path, work: Work) -> Verification:
    if path.is_dir():
        return _folder(path)
    job, locked = Job.load(path), lock.read(path)
    causes = {"data": not locked.has_data(job.content), "spec": locked.spec != job.spec}
    software = [
        f"{name} {locked.versions.get(name)} → {now}"
        for name, now in versions().items()
        if locked.versions.get(name) != now
    ]
    try:
        results = job.analyse(work).results
    except RegspecError as error:
        if not causes["data"] or causes["spec"]:
            raise
        return Verification(False, "drift, caused by the data", f"It no longer runs: {error}".split("\n"))
    recorded = lock.facts(locked.results)
    if locked.spec.claims != job.spec.claims:  # they no longer pair up by position
        del recorded["claims"]
    moved = list(_moved(recorded, lock.facts(results), ()))
    causes["software"] = bool(moved) and not any(causes.values())
    details = ["The data file differs from the one that was locked."] * causes["data"]
    details += [
        f"In the spec, {text}."
        for text in spec_changes(locked.spec, job.spec, (locked.results, results))
        if causes["spec"]
    ]
    if not causes["data"] and job.identity.data != locked.data:
        details.append("The data differs from the locked file only in its line ends.")
    if software:
        details.append(f"The software differs: {listed(software, most=10)}.")
    elif causes["software"]:
        details.append("The versions are the same, so this machine computes differently or the lock was edited.")
    if not any(causes.values()):
        return Verification(True, "the results agree with the lock", details)
    details += [
        f"{counted(len(moved), 'result')} moved:" if moved else "No result moved.",
        *(f"  {text}" for text in _telling(moved)),
    ]
    return Verification(
        False, f"drift, caused by the {listed(cause for cause, found in causes.items() if found)}", details
    )


def _telling(moved: list[tuple[tuple[str, ...], Any, Any]], most: int = 12) -> list[str]:
    """Conclusions and estimates first."""
    rank = {"holds": 0, "used": 1, "estimate": 2, "verdict": 3, "low": 4, "high": 4}
    first = sorted(moved, key=lambda one: (rank.get(one[0][-1], 5), "(Intercept)" in one[0]))[:most]
    quiet = ("fits", "coefficients", "checks", "tests")
    shown = [
        f"{' '.join(key for key in keys if key not in quiet)}: {_shown(old)} → {_shown(new)}"
        for keys, old, new in first
    ]
    return shown + [f"and {len(moved) - most:,} more"] * (len(moved) > most)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "none" if not value else f"{len(value)} entries" if isinstance(value[0], dict) else listed(value)
    return "none" if value is None else "present" if isinstance(value, dict) else str(value)


def _moved(old: Any, new: Any, keys: tuple[str, ...], se: float = 0) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Only what the lock records is compared, so that a later release may record more."""
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and len(old) == len(new)
        and any(isinstance(one, dict) for one in old)
    ):
        old, new = ({str(place): one for place, one in enumerate(items, 1)} for items in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        # These are recorded whole, so something missing from the lock counts too.
        whole = keys[-1:] in (("fits",), ("coefficients",)) or (keys[-1:] == ("checks",) and not old)
        if keys[-2:-1] == ("coefficients",):
            old = dict.fromkeys(("estimate", "se", "low", "high")) | old
        own_se = old["se"] if isinstance(old.get("se"), float | int) else 0
        for key in (old | new) if whole else (key for key in old if key not in _NOT_COMPARED):
            yield from _moved(
                old.get(key), new.get(key), (*keys, key), own_se if key in ("estimate", "low", "high") else 0
            )
    elif isinstance(old, float | int) and isinstance(new, float | int):
        floor = TOLERANCE * se or (0 if keys[-1] in ("se", "sigma", "estimate", "low", "high") else _NEGLIGIBLE)
        counts = keys[-1] in ("read", "used", "count", "n")
        if old != new and (counts or not math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=floor)):
            yield keys, old, new
    elif old != new:
        yield keys, old, new


def _folder(folder: Path) -> Verification:
    try:
        record = manifest.read(folder)
    except manifest.DamagedError:
        return Verification(False, "its manifest has been edited or damaged", [])
    damage = manifest.damage(folder, record)
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()}
    damage |= dict.fromkeys(sorted(present - set(record.files) - {manifest.NAME}), "not part of the run")
    if damage:
        return Verification(
            False, "it is not as the run wrote it", [f"{name} is {what}" for name, what in damage.items()]
        )
    return Verification(True, f"all {len(record.files)} files match the manifest", [])
