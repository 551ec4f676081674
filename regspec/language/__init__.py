"""Both syntaxes become the same positioned statements, and those become one validated, frozen Spec."""

import unicodedata
from pathlib import Path

from regspec import limits
from regspec.errors import Problems, RegspecError, Source
from regspec.language import regspec_syntax
from regspec.language.assemble import assemble
from regspec.options.data import Data
from regspec.options.spec import Spec
from regspec.phrases import suggestion

SUFFIXES = (".regspec", ".yaml", ".yml")


def parse(text: str, name: str, data: Data | None = None) -> Spec:
    """The suffix of `name` chooses the syntax. `data` stands in if the text has no data statement."""
    source = Source(name, unicodedata.normalize("NFC", text))
    problems = Problems()
    if source.is_yaml:
        from regspec.language import yaml_syntax

        statements = yaml_syntax.statements(source, problems)
    else:
        statements = regspec_syntax.statements(source, problems)
    return assemble(statements, source, problems, data)


def load(path: Path, data: Data | None = None) -> Spec:
    if path.suffix.lower() not in SUFFIXES:
        raise RegspecError(f"{path} is not a spec", hint="A spec's name ends in .regspec, .yaml or .yml.")
    try:
        if path.stat().st_size > limits.SPEC_BYTES:
            raise RegspecError(f"{path} is past the limit of {limits.SPEC_BYTES:,} bytes for a spec")
        return parse(path.read_text(encoding="utf-8-sig"), str(path), data)
    except UnicodeDecodeError:
        raise RegspecError(f"{path} is not UTF-8 text", hint="Save it again with the UTF-8 encoding.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: OSError) -> RegspecError:
    beside = [other.name for other in path.parent.glob("*.*")] if isinstance(error, FileNotFoundError) else []
    hint = suggestion(path.name, sorted(beside), "files in that folder") if beside else ""
    return RegspecError(f"cannot read {path}: {(error.strerror or str(error)).lower()}", hint=hint)
