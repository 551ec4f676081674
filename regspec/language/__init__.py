"""Both syntaxes become the same positioned statements, and those become one validated, frozen Spec."""

import io
import unicodedata
from pathlib import Path

from regspec.basics import limits
from regspec.basics.errors import Problems, RegspecError, Source
from regspec.basics.phrases import suggestion
from regspec.language import regspec_syntax
from regspec.language.assemble import assemble
from regspec.options.data import Data
from regspec.options.spec import Spec

SUFFIXES = (".regspec", ".yaml", ".yml")


def parse(text: str, name: str, data: Data | None = None) -> Spec:
    """The suffix of `name` chooses the syntax. `data` stands in if the text has no data statement."""
    if len(text) > limits.SPEC_CHARACTERS:
        raise RegspecError(f"{name} is past the limit of {limits.SPEC_CHARACTERS:,} characters for a spec")
    source = Source(name, unicodedata.normalize("NFC", text))
    problems = Problems()
    if source.is_yaml:
        from regspec.language import yaml_syntax

        statements = yaml_syntax.statements(source, problems)
    else:
        statements = regspec_syntax.statements(source, problems)
    return assemble(statements, source, problems, data)


def from_bytes(content: bytes, name: str, data: Data | None = None) -> Spec:
    if not name.lower().endswith(SUFFIXES):
        raise RegspecError(f"{name} is not a spec", hint="A spec's name ends in .regspec, .yaml or .yml.")
    try:
        return parse(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read(), name, data)
    except UnicodeDecodeError:
        raise RegspecError(f"{name} is not UTF-8 text", hint="Save it again with the UTF-8 encoding.") from None


def load(path: Path, data: Data | None = None) -> Spec:
    try:
        with path.open("rb") as file:
            return from_bytes(file.read(4 * limits.SPEC_CHARACTERS + 4), str(path), data)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> RegspecError:
    beside = [other.name for other in path.parent.glob("*.*")] if isinstance(error, FileNotFoundError) else []
    hint = suggestion(path.name, sorted(beside), "files in that folder") if beside else ""
    return RegspecError(f"cannot read {path}: {(error.strerror or str(error)).lower()}", hint=hint)
