"""Hash, then reuse or interpret, render and store. The command line and the Python API both come through here.

The numerical libraries are imported only once there is something to compute.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from regspec import language
from regspec.basics.errors import RegspecError, placed
from regspec.language.printer import resolved
from regspec.options.spec import Spec
from regspec.parallel import pools
from regspec.parallel.work import Work
from regspec.results import Results
from regspec.store import manifest
from regspec.store.identity import Identity, digest, versions
from regspec.store.runs import Runs

if TYPE_CHECKING:
    from regspec.data.files.stored import Stored
    from regspec.interpreter.analysis import Analysis

PAINTER = "regspec.render.figures.painter"
MOST_PAINTERS = 4


@dataclass
class Job:
    """A spec and its data's bytes. They are read once, so what is hashed is what is analysed."""

    spec: Spec
    content: bytes = field(repr=False)
    identity: Identity

    @staticmethod
    def of(spec: Spec, content: bytes, known_hash: str | None = None) -> "Job":
        return Job(spec, content, Identity.of(spec, known_hash or digest(content)))

    @staticmethod
    def load(path: Path) -> "Job":
        spec = language.load(path)
        return Job.of(spec, read_data(spec, path))

    def stored(self, release: bool = False) -> "Stored":
        """With `release`, the bytes are let go, as a large file is better not held through the fits."""
        from regspec.data import files, sample

        with placed(self.spec.data.place("path")):
            stored = files.read(self.content, sample.request(self.spec))
        if release:
            self.content = b""
        return stored

    def analyse(self, work: Work, release: bool = False) -> "Analysis":
        import_module("regspec.data.sample")  # first, so that the two threads below do not both import it

        with ThreadPoolExecutor(1) as reader:  # a large file is parsed while the other libraries load
            reading = reader.submit(self.stored, release)
            from regspec.interpreter import interpret

            stored = reading.result()
        with placed(self.spec.data.place("path")):
            return interpret(self.spec, stored, work)


@dataclass(frozen=True)
class RunOptions:
    out: Path | None = None
    figures: bool = True
    force: bool = False


@dataclass(frozen=True)
class Run:
    spec: Spec
    results: Results
    folder: Path
    reused: bool
    # Which of spec, data and software differ from the run before.
    changed: list[str]


def read_data(spec: Spec, path: Path) -> bytes:
    data = spec.data.file(path)
    with placed(spec.data.place("path")):
        if "://" in spec.data.path or "\0" in spec.data.path:
            raise RegspecError(
                "the data must be a file on this machine", hint="Download it, and keep it with the spec."
            )
        try:
            if data.exists() and not data.is_file():
                raise RegspecError(f"{data} is not a file")
            return data.read_bytes()
        except OSError as error:
            raise language.unreadable(data, error) from None


def render(
    analysis: "Analysis", identity: Identity, figures: bool, painters: Executor | None, work: Work
) -> dict[str, bytes]:
    """Every file of a run but its manifest."""
    from regspec.render.outputs import outputs

    spec = analysis.spec
    provenance = {"run id": identity.run_id, "data": spec.data.path, "data SHA-256": identity.data, **versions()}
    return outputs(analysis, provenance, figures, painters, work) | {
        manifest.RESULTS: analysis.results.to_json().encode(),
        manifest.RESOLVED: resolved(spec).encode(),
        "spec.yaml" if spec.is_yaml else "spec.regspec": spec.source.text.encode(),
    }


def _compute(job: Job, figures: bool, work: Work) -> tuple[Results, dict[str, bytes]]:
    with ExitStack() as stack:
        count = min(work.jobs, MOST_PAINTERS)
        painters = stack.enter_context(pools.processes(count, PAINTER)) if figures and count > 1 else None
        analysis = job.analyse(work, release=True)
        return analysis.results, render(analysis, job.identity, figures, painters, work)


def run(path: Path, request: RunOptions, work: Work, elsewhere: Executor | None = None) -> Run:
    job, runs = Job.load(path), Runs.of(path, request.out)
    changed = runs.changed_since_latest(job.identity)
    if not request.force and (folder := runs.find(job.identity, request.figures)):
        runs.reuse(folder)
        return Run(job.spec, Results.from_json((folder / manifest.RESULTS).read_bytes()), folder, True, changed)
    if elsewhere:
        results, files = elsewhere.submit(_compute, job, request.figures, Work(1)).result()
    else:
        results, files = _compute(job, request.figures, work)
    return Run(job.spec, results, runs.add(job.identity, path, request.figures, files, request.force), False, changed)


def run_all(
    paths: Sequence[Path], request: RunOptions, work: Work, scheduler: str | None
) -> Iterator[Run | RegspecError]:
    """One spec spreads its own work. Several go whole to a process or a worker each. An error stops only its spec."""

    spare = pools.FreshProcesses(work.jobs) if work.jobs > 1 else None

    def attempt(path: Path) -> Run | RegspecError:
        try:
            return run(path, request, replace(work, cluster=cluster, processes=spare), elsewhere)
        except RegspecError as error:
            return error

    with ExitStack() as stack:
        cluster, elsewhere = stack.enter_context(pools.dask_cluster(scheduler, versions)) if scheduler else None, None
        if len(paths) == 1 or (work.jobs == 1 and not cluster):
            yield from map(attempt, paths)
            return
        count = len(paths) if cluster else min(work.jobs, len(paths))
        elsewhere = cluster.executor if cluster else stack.enter_context(pools.processes(count, "regspec.runner"))
        waiters = ThreadPoolExecutor(min(count, 32))
        stack.callback(waiters.shutdown, wait=False, cancel_futures=True)
        for done, outcome in enumerate(waiters.map(attempt, paths), 1):
            work.progress("specs", done, len(paths))
            yield outcome
