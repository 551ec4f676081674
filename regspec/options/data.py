"""The data file and the steps that prepare it."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from regspec.basics.tree import Expr, Name
from regspec.options.record import Codes, Condition, Record, option


@dataclass(frozen=True, kw_only=True)
class Data(Record):
    """The file to read."""

    head = "path"
    path: str = option("The file, or a folder of Parquet parts, relative to the spec.")
    id: Name | None = option("A unique column that names cases. Without it they are numbered by data row.", None)
    sheet: str | None = option("The sheet of a workbook. Without it, the one that has the spec's columns.", None)
    table: str | None = option("The file in a zip, or the data frame in an .RData file, if it holds several.", None)
    separator: str | None = option("The character between cells, when the header does not show it.", None)
    decimal: Literal[".", ","] | None = option("The decimal mark, when the numbers do not show it.", None)
    encoding: str | None = option("The text encoding, when it is not UTF-8 or stored in the file.", None)
    skip: int = option("Lines to pass over before looking for the header.", 0, between=(0, 1_000_000))
    header_rows: int | None = option(
        "How many rows the header takes, the first of which has the names, when the file does not show it.",
        None,
        between=(1, 20),
    )
    missing: Codes = option("More codes for a missing value: a list, or a list for each column.", ())
    not_missing: Codes = option("Codes that are real values here, in the same form.", ())
    totals: bool | None = option("Whether a row of totals or means, at the top or the end, is to be left out.", None)

    def file(self, spec: Path) -> Path:
        """Either slash separates folders, so that a spec written on Windows runs anywhere."""
        return spec.parent / os.path.expanduser(self.path.replace("\\", "/"))  # noqa: PTH111 (Path's raises)

    @property
    def delimiter(self) -> str | None:
        return "\t" if self.separator in ("tab", "\\t") else self.separator

    def validate(self) -> None:
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise self.refuse("separator", "a separator is one plain character", 'For example ";", "|" or tab.')
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            hint = 'Common ones are "cp1252" (Windows), "mac_roman" and "utf-16".'
            raise self.refuse("encoding", f"unknown encoding {self.encoding}", hint) from None


@dataclass(frozen=True, kw_only=True)
class Step(Record):
    reason: str = option("Why, for the reader and the row ledger.", "")


@dataclass(frozen=True, kw_only=True)
class Let(Step):
    """Make or overwrite a column."""

    head = "value"
    name: str
    value: Expr = option("The expression.")


@dataclass(frozen=True, kw_only=True)
class Keep(Step):
    """Keep the rows where a condition is true."""

    head = "condition"
    condition: Condition = option("The condition.")


@dataclass(frozen=True, kw_only=True)
class Factor(Step):
    """Treat a column as categories."""

    head = "column"
    column: Name = option("The column.")
    levels: tuple[str, ...] = option("Every value, in order. Without it they are sorted, ignoring case.", ())
    labels: tuple[str, ...] = option("A name for each level. Levels given the same name are merged.", ())
    reference: str | None = option("The level to put first.", None)
    coding: Literal["treatment", "sum", "helmert"] = option("The contrasts, as in R.", "treatment")

    def validate(self) -> None:
        if len(set(self.levels)) < len(self.levels):
            raise self.refuse("levels", "a level is listed twice")


STEPS: dict[str, type[Step]] = {"let": Let, "keep": Keep, "factor": Factor}
