"""Compressed files, and the one table in a zip."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import Any

from regspec.basics import limits
from regspec.basics.errors import RegspecError
from regspec.basics.phrases import listed, suggestion
from regspec.basics.tree import Text
from regspec.options.data import Data

_OPENERS: dict[str, Callable[[io.BytesIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked(content: bytes, options: Data, tables: Collection[str]) -> tuple[bytes, str, str | None]:
    """The table's bytes, its suffix, and its name in a zip. `tables` are the suffixes that mark a table there."""
    name = PurePosixPath(options.path.replace("\\", "/").lower())
    if name.suffix in _OPENERS:
        return _whole(_OPENERS[name.suffix](io.BytesIO(content)), options), PurePosixPath(name.stem).suffix, None
    if name.suffix != ".zip":
        return content, name.suffix, None
    archive = zipfile.ZipFile(io.BytesIO(content))
    # macOS adds a hidden twin of each file.
    files = [one for one in archive.namelist() if not one.endswith("/") and PurePosixPath(one).name[0] != "."]
    marked = [one for one in files if PurePosixPath(one.lower()).suffix in tables]
    member = the_table(files if options.table else marked or files, options, "files")
    return _whole(archive.open(member), options), PurePosixPath(member.lower()).suffix, member


def the_table(names: list[str], options: Data, plural: str) -> str:
    """The one that the spec names, or else the only one."""
    if options.table and options.table not in names:
        message = f"{options.path} holds no {options.table}"
        raise options.refuse("table", message, suggestion(options.table, names, plural))
    if not names:
        raise RegspecError(f"{options.path} holds no {plural}")
    if not options.table and len(names) > 1:
        hint = f"Add table = {Text(names[0])}, or another, to the data options."
        raise RegspecError(f"{options.path} holds several {plural}: {listed(names)}", hint=hint)
    return options.table or names[0]


def _whole(stream: Any, options: Data) -> bytes:
    import psutil

    limit, content = psutil.virtual_memory().total * limits.UNPACKED_SHARE_OF_MEMORY, io.BytesIO()
    with stream:
        while content.write(stream.read(1 << 24)):
            if content.tell() > limit:
                raise RegspecError(f"{options.path} unpacks past the limit of {limit / 1e9:.1f} GB on this machine")
    return content.getvalue()
