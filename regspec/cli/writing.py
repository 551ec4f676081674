"""init, fmt, convert and schema."""

import json
from argparse import Namespace
from pathlib import Path

from regspec import language
from regspec.basics.errors import RegspecError, Source
from regspec.basics.phrases import printable
from regspec.cli import DIFFERS, DONE, each
from regspec.language.layout import layout
from regspec.language.printer import resolved
from regspec.results import ORIGINAL
from regspec.store.files import replace_text


def _laid_out(path: Path, yaml: bool) -> str:
    """Reading the new text back guards the user's file against any slip in the layout."""
    spec = language.as_written(language.source_of(path))
    if (
        spec.data.position and ORIGINAL in spec.models
    ):  # otherwise it is a part of a spec, with errors only the whole can show
        language.load(path)
    text = layout(spec, yaml)
    if resolved(language.as_written(Source("formatted.yaml" if yaml else "formatted.regspec", text))) != resolved(spec):
        raise RegspecError(f"{path} cannot be laid out without changing its meaning, so it was left alone")
    return text


def fmt(args: Namespace) -> int:
    def one(path: Path) -> int:
        source = language.source_of(path)
        if (text := _laid_out(path, source.is_yaml)) == source.text:
            return DONE
        if not args.check:
            replace_text(path, text)
        print(f"{'Would format' if args.check else 'Formatted'} {printable(str(path))}")
        return DIFFERS if args.check else DONE

    return each(args.specs, one)


def convert(args: Namespace) -> int:
    if args.to == "r":
        from regspec.rscript import script
        from regspec.runner.job import Job

        print(script(Job.load(args.spec), args.spec), end="")
    else:
        print(_laid_out(args.spec, args.to == "yaml"), end="")
    return DONE


def schema(args: Namespace) -> int:
    from regspec.language.schema import schema

    print(json.dumps(schema(), indent=2, ensure_ascii=False))
    return DONE


def init(args: Namespace) -> int:
    from regspec.runner import starter

    text = starter.starter(args.data, args.model, args.encoding, args.sheet, args.table)
    print(text, end="", flush=True)
    starter.check(text)
    return DONE
