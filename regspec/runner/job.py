"""A spec with its data. The numerical libraries are imported only once there is something to compute."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from regspec import language
from regspec.basics import bundle
from regspec.basics.errors import RegspecError, placed
from regspec.options.spec import Spec
from regspec.parallel.work import Work
from regspec.store.identity import Identity, digest

if TYPE_CHECKING:
    from regspec.data.frame import Frame
    from regspec.fits.analysis import Analysis


@dataclass(frozen=True)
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

    def frame(self) -> "Frame":
        """The data before any step. Nothing alters a frame, so one serves any number of analyses."""
        from regspec.data import files, sample

        with placed(self.spec.data.place("path")), ThreadPoolExecutor(1) as reader:
            reading = reader.submit(files.load, self.content, sample.request(self.spec))
            import_module("regspec.interpreter")  # while a large file is parsed
            return reading.result()

    def analyse(self, work: Work) -> "Analysis":
        return analyse(self.spec, self.frame(), work)


def analyse(spec: Spec, frame: "Frame", work: Work) -> "Analysis":
    from regspec.interpreter import interpret

    with placed(spec.data.place("path")):
        return interpret(spec, frame, work)


def read_data(spec: Spec, path: Path) -> bytes:
    data = spec.data.file(path)
    with placed(spec.data.place("path")):
        if "://" in spec.data.path or "\0" in spec.data.path:
            raise RegspecError(
                "the data must be a file on this machine", hint="Download it, and keep it with the spec."
            )
        try:
            if data.is_dir():
                return _folder(data)
            if data.exists() and not data.is_file():
                raise RegspecError(f"{data} is not a file")
            return data.read_bytes()
        except OSError as error:
            raise language.unreadable(data, error) from None


def parts_of(folder: Path) -> list[str]:
    """The Parquet files in a folder, and in its partitions such as year=2024."""
    paths, waiting = [], [folder]
    while waiting:
        entries = list(waiting.pop().iterdir())
        waiting += [one for one in entries if "=" in one.name and one.is_dir() and not one.is_symlink()]
        paths += [one.relative_to(folder).as_posix() for one in entries if one.is_file()]
    return bundle.parts_among(paths)


def _folder(folder: Path) -> bytes:
    if not (parts := parts_of(folder)):
        raise RegspecError(f"{folder} is a folder, and holds no Parquet files", hint="Name the data file itself.")
    return bundle.pack({part: (folder / part).read_bytes() for part in parts})
