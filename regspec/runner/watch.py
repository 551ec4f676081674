"""Stay loaded, and run a spec again whenever it or its data is saved."""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from regspec import language, runner
from regspec.basics.errors import RegspecError, Source
from regspec.parallel import pools
from regspec.parallel.work import Work
from regspec.render.terminal.messages import add_error
from regspec.render.terminal.page import Page
from regspec.render.terminal.summary import add_summary
from regspec.results import Results
from regspec.runner.job import Job, read_data
from regspec.store.runs import Runs

_POLL_SECONDS = 0.01
Stamp = dict[Path, tuple[int, int, int] | None]


class _SupersededError(Exception):
    """A later save has made this work out of date."""


@dataclass
class _Watcher:
    path: Path
    options: runner.RunOptions
    work: Work
    painters: Executor
    files: list[Path]
    last: Results | None = None
    saves: int = 0
    preview: Future[Path] | None = None
    background: Executor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def stamp(self) -> Stamp:
        found: Stamp = dict.fromkeys(self.files)
        for path in found:
            with suppress(OSError, ValueError):
                status = path.stat()
                found[path] = status.st_mtime_ns, status.st_size, status.st_ino
        return found

    def rerun(self) -> Stamp:
        """Returns the files' state from before they were read, so that a save during the run is not missed."""
        self.saves, self.preview = self.saves + 1, None
        page, failure, stamp = Page(), None, self.stamp()
        try:
            spec = language.load(self.path)
            self.files = [self.path, spec.data.file(self.path)]
            stamp = {path: stamp.get(path, now) for path, now in self.stamp().items()}
            job = Job.of(spec, read_data(spec, self.path))
            analysis = job.analyse(replace(self.work, progress=self._unless_saved(stamp)))
            self.last = analysis.results
        except _SupersededError:
            return stamp
        except RegspecError as error:
            failure = error
        if self.last and (not failure or page.console.is_terminal):
            add_summary(page, self.last, self.path.stem, Source(self.path.name, "").is_yaml)
        if failure:
            add_error(page, failure)
        page.gap()
        above = " The last good summary is above." * bool(failure and self.last)
        page.paragraph("", (f"Watching {self.path}.{above} Ctrl-C stops.", "dim"))
        page.console.clear()
        page.show()
        if not failure:
            work = replace(self.work, progress=self._unless_superseded())
            runs = Runs.of(self.path, self.options.out)
            self.preview = self.background.submit(
                lambda: runs.preview(runner.render(analysis, job.identity, self.options.figures, self.painters, work))
            )
        return stamp

    def _unless_saved(self, stamp: Stamp) -> Callable[[str, int, int], None]:
        def check(name: str, done: int, total: int) -> None:
            if self.stamp() != stamp:
                raise _SupersededError

        return check

    def _unless_superseded(self) -> Callable[[str, int, int], None]:
        saves = self.saves

        def check(name: str, done: int, total: int) -> None:
            if saves != self.saves:
                raise _SupersededError

        return check

    def announce(self) -> None:
        if self.preview and self.preview.done():
            page, preview, self.preview = Page(), self.preview, None
            try:
                page.line(str(preview.result() / "report.html"))
            except RegspecError as error:
                add_error(page, error)
            page.show()


def watch(path: Path, options: runner.RunOptions, work: Work) -> NoReturn:
    if not path.is_file():
        language.load(path)
    # Figures get every core but one, which stays free for the next save.
    with pools.processes(max(1, min(work.jobs - 1, runner.MOST_PAINTERS)), runner.PAINTER) as painters:
        import_module("regspec.render.outputs")
        watcher = _Watcher(path, options, work, painters, [path])
        done = seen = watcher.rerun()
        while True:
            time.sleep(_POLL_SECONDS)
            watcher.announce()
            # An editor may write in several steps, so wait until the files hold still.
            if (now := watcher.stamp()) != done and now == seen:
                done = watcher.rerun()
            seen = now
