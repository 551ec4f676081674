"""What makes two runs the same analysis."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from regspec.language.printer import resolved
from regspec.options.spec import Spec

_LIBRARIES = ("regspec", "numpy", "scipy", "pandas", "pyarrow", "statsmodels", "matplotlib")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Identity:
    """Each input is hashed apart, so that a run can say which one changed."""

    spec: str
    data: str
    software: str

    @staticmethod
    def of(spec: Spec, data: str) -> "Identity":
        return Identity(digest(resolved(spec).encode()), data, digest(repr(versions()).encode()))

    @property
    def run_id(self) -> str:
        return digest(f"{self.spec} {self.data} {self.software}".encode())

    def changed_since(self, other: "Identity") -> list[str]:
        return [part for part, value in vars(self).items() if value != getattr(other, part)]


@cache
def versions() -> dict[str, str]:
    """Read from the packages' metadata, since importing them would cost more than an unchanged run."""
    package, code = Path(__file__).parents[1], hashlib.sha256()
    files = {*package.rglob("*.py"), *package.glob("grammar/*.lark"), *package.glob("render/templates/**/*.*")}
    for path in sorted(files, key=Path.as_posix):
        code.update(path.relative_to(package).as_posix().encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    return {name: metadata.version(name) for name in _LIBRARIES} | {"regspec_code": code.hexdigest()[:16]}
