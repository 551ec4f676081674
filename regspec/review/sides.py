"""One side of a diff: a spec, a run folder or a git revision, with its data where that can be had."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from regspec import language
from regspec.basics.errors import RegspecError
from regspec.basics.lazy import cached
from regspec.options.spec import Spec
from regspec.parallel.work import Work
from regspec.results import Results
from regspec.review.git import Commit
from regspec.runner.job import Job, read_data
from regspec.store import lock, manifest
from regspec.store.identity import digest, versions
from regspec.store.runs import Runs


@dataclass
class Side:
    label: str
    spec: Spec
    data: str
    content: bytes | None = field(repr=False)
    # Results from a lock or a run folder, and the versions that made them.
    recorded: Results | None = None
    versions: dict[str, str] = field(default_factory=versions)
    data_lf: str | None = None
    notes: list[str] = field(default_factory=list)
    # The spec as written, where it has changed since the lock that stands in for it.
    unlocked: Spec | None = None

    @cached
    def job(self) -> Job:
        assert self.content is not None
        return Job.of(self.spec, self.content, self.data)

    @cached
    def results(self) -> Results:
        return self.recorded or self.job.analyse(Work()).results

    @cached
    def _digest_lf(self) -> str | None:
        return self.data_lf or (lock.digest_lf(self.content) if self.content else None)

    def same_data(self, other: "Side") -> bool:
        """Line ends aside."""
        return self.data == other.data or (self._digest_lf is not None and self._digest_lf == other._digest_lf)


def side(text: str) -> Side:
    path = Path(text)
    if path.is_dir():
        return of_run(path)
    name, colon, inside = text.partition(":")
    if path.exists() or not colon:
        return _of_file(path)
    commit = Commit.find(name, Path.cwd())
    # From the top of the repository, as in git, or else from here.
    from_top = commit.root / inside
    return of_commit(commit, from_top if not inside.startswith(".") and commit.read(from_top) else Path(inside), text)


def of_record(label: str, folder: Path, record: manifest.Manifest) -> Side:
    """What a run folder holds, which is all but its data."""
    results, spec = manifest.results(folder, record), language.load(folder / manifest.RESOLVED)
    return Side(label, spec, record.parts.data, None, results, record.versions)


def of_run(folder: Path) -> Side:
    record = manifest.read(folder)
    found = of_record(str(folder), folder, record)
    with suppress(RegspecError):
        content = read_data(found.spec, (folder / record.spec).resolve())
        found.content = content if digest(content) == found.data else None
    return found


def _of_file(path: Path) -> Side:
    spec = language.load(path)
    if not spec.data.file(path).exists() and lock.path_of(path).exists():
        return _of_lock(str(path), spec, lock.read(path), "is not here")
    content = read_data(spec, path)
    return _with_run(Side(str(path), spec, digest(content), content), path)


def _with_run(found: Side, path: Path) -> Side:
    """An intact run of the same analysis saves computing it again."""
    if folder := Runs.of(path).find(found.job.identity, figures=False):
        found.recorded = Results.from_json((folder / manifest.RESULTS).read_bytes())
    return found


def of_commit(commit: Commit, path: Path, label: str) -> Side:
    if (text := commit.read(path)) is None:
        raise RegspecError(f"{label} does not exist", hint="Commit the spec first, or give two specs to compare.")
    spec = language.from_bytes(text, label)
    if (content := commit.read(spec.data.file(path))) is not None:
        return _with_run(Side(label, spec, digest(content), content), path)
    local = read_data(spec, path) if spec.data.file(path).exists() else None
    if (locked := commit.read(lock.path_of(path))) is None:
        if local is None:
            raise RegspecError(f"the data of {label} is neither in git nor here, and no lock was committed with it")
        note = f"The data of {label} is not in git and it has no lock, so today's file was used for it."
        return Side(label, spec, digest(local), local, notes=[note])
    found = lock.from_text(locked, f"the lock of {label}")
    if local is not None and found.has_data(local):
        return _with_run(Side(label, spec, digest(local), local), path)
    return _of_lock(label, spec, found, "is not in git, and no file here has its hash")


def _of_lock(label: str, spec: Spec, found: lock.Lock, why: str) -> Side:
    notes = [f"{label} could not be recomputed, as its data {why}. Its numbers are those in its lock."]
    unlocked = spec if found.spec != spec else None
    notes += [f"The lock of {label} is older than its spec, so the numbers do not show every change."] * bool(unlocked)
    return Side(label, found.spec, found.data, None, found.results, found.versions, found.data_lf, notes, unlocked)
