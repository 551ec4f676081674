"""Read files as they were committed. Users' text reaches git only where it cannot be taken for an option."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from regspec.basics import bundle
from regspec.basics.errors import RegspecError


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True, check=False)
    except (OSError, ValueError):
        raise RegspecError("git could not be run", hint="Install it, or compare two specs or run folders.") from None
    return None if done.returncode else done.stdout


@dataclass(frozen=True)
class Commit:
    root: Path
    commit: str

    @staticmethod
    def find(name: str, within: Path) -> "Commit":
        if (top := _git(within, "rev-parse", "--show-toplevel")) is None:
            raise RegspecError(f"{within} is not in a git repository", hint="Give two specs or run folders to compare.")
        commit = _git(within, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if commit is None or not commit.strip().isalnum():
            raise RegspecError(f"git has no revision {name}", hint="Name a branch, a tag or a commit, such as HEAD~1.")
        return Commit(Path(os.fsdecode(top.rstrip(b"\n"))).resolve(), commit.decode().strip())

    def read(self, path: Path, links: int = 8) -> bytes | None:
        """As a checkout would write it. None if it is not in the commit, or is a link to something that is not."""
        path = path.parent.resolve() / path.name
        if not path.is_relative_to(self.root):
            return None
        name = path.relative_to(self.root).as_posix()
        mode = (_git(self.root, "ls-tree", self.commit, "--", name) or b"")[:3]
        if mode == b"120" and links and (target := _git(self.root, "cat-file", "blob", f"{self.commit}:{name}")):
            return self.read(path.parent / os.fsdecode(target), links - 1)
        if mode != b"100":
            return None
        return _git(self.root, "cat-file", "--filters", f"{self.commit}:{name}")

    def read_data(self, path: Path) -> bytes | None:
        """A file, or a folder of Parquet parts. None also where git holds only an LFS pointer to it."""
        parts = (
            {}
            if (content := self.read(path)) is not None
            else {part: self.read(path / part) for part in self._parts(path)}
        )
        held = {part: one for part, one in parts.items() if one is not None and not one.startswith(bundle.LFS_POINTER)}
        if parts:
            return bundle.pack(held) if len(held) == len(parts) else None
        return None if content and content.startswith(bundle.LFS_POINTER) else content

    def _parts(self, folder: Path) -> list[str]:
        folder = folder.resolve()
        if not folder.is_relative_to(self.root):
            return []
        name = folder.relative_to(self.root).as_posix()
        listing = _git(self.root, "ls-tree", "-r", "-z", "--name-only", f"{self.commit}:{name}") or b""
        return bundle.parts_among(os.fsdecode(listing).split("\0"))
