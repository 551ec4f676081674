"""init, fmt, convert and schema."""

import json
from argparse import Namespace
from pathlib import Path

from regspec import language
from regspec.basics.errors import RegspecError
from regspec.basics.phrases import printable
from regspec.cli import DIFFERS, DONE, each
from regspec.language.layout import layout
from regspec.language.printer import resolved
from regspec.options.spec import Spec
from regspec.store.files import replace_text


def _laid_out(spec: Spec, yaml: bool) -> str:
    """Reading the new text back guards the user's file against any slip in the layout."""
    text = layout(spec, yaml)
    if resolved(language.parse(text, "formatted.yaml" if yaml else "formatted.regspec")) != resolved(spec):
        raise RegspecError(f"{spec.source.name} cannot be laid out without changing its meaning, so it was left alone")
    return text


def fmt(args: Namespace) -> int:
    def one(path: Path) -> int:
        spec = language.load(path)
        if (text := _laid_out(spec, spec.is_yaml)) == spec.source.text:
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
        print(_laid_out(language.load(args.spec), args.to == "yaml"), end="")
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
