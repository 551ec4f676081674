"""The R functions in this folder's .R files, of which a script gets only those that it calls."""

import re
from pathlib import Path

_QUOTED_OR_COMMENT = re.compile(r'"(\\.|[^"\\])*"|`(\\.|[^`\\])*`|#.*')


def helpers(body: str) -> str:
    """Those that the body calls, directly or through one another. A blank line ends a function."""
    files = sorted(Path(__file__).parent.glob("*.R"))
    blocks = [block for file in files for block in file.read_text(encoding="utf-8").strip().split("\n\n")]
    by_name = {re.findall(r"^(\w+) <- function", block, re.M)[0]: block for block in blocks}
    used: set[str] = set()
    wanted = _called(body)
    while new := (wanted & by_name.keys()) - used:
        used |= new
        wanted = _called("\n".join(by_name[name] for name in new))
    return "\n\n".join(block for name, block in by_name.items() if name in used)


def packages(code: str) -> list[str]:
    return sorted(set(re.findall(r"\b([A-Za-z]\w*)::", _QUOTED_OR_COMMENT.sub("", code))))


def _called(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.:$])(\w+)\(", _QUOTED_OR_COMMENT.sub("", code)))
