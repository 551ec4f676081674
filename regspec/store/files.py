"""Files that live beside a spec."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from regspec.basics.errors import RegspecError


def replace_text(path: Path, text: str) -> None:
    """The old content stays whole if the write fails."""
    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(text.encode())
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        raise RegspecError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
