"""Numbers and dates as people write them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regspec.basics.arrays import Floats, Indices, Mask

MISSING_ANYWHERE = ("", "NA")
MISSING_NUMBERS = ("n/a", "N/A", "na", "NaN", "nan", "NAN", ".", "#N/A", "#NA", "<NA>")
DAY = 86_400
_SPACES = "[ '’\u00a0\u202f\u2009]"
_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")
_UNIT = re.compile(r"([-+−]?)\s*([$€£¥₹]?)\s*([-+−]?[\d.,\s]*\d)\s*([%$€£¥₹°µ]?[^\W\d]{0,12}(?:/\w{1,6})?[23]?\.?)")


def tidy(text: str) -> str:
    """Text that looks the same is made the same: accents are composed, and odd spaces are plain or gone."""
    return unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip()


def folded(text: str) -> str:
    return " ".join(tidy(text).casefold().split())


def _mapped(words: pa.Array, for_ascii: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Each word changed. Arrow gives `for_ascii`, which is right for most and a hundred times faster."""
    others = pc.invert(pc.string_is_ascii(words))
    changed = pa.array(list(map(change, words.filter(others).to_pylist())), words.type)
    return pc.replace_with_mask(for_ascii, others, changed)


def each_tidied(trimmed: pa.Array) -> pa.Array:
    return _mapped(trimmed, trimmed, tidy)


def level_order(levels: pa.Array) -> Indices:
    """Alphabetical whatever the case, and then lower case first."""
    keys = {
        "folded": _mapped(levels, pc.ascii_lower(levels), str.casefold),
        "swapped": _mapped(levels, pc.ascii_swapcase(levels), str.swapcase),
    }
    order: Indices = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy().astype(np.intp)
    return order


def likenesses(levels: Sequence[str]) -> pa.Array:
    """What levels share that differ only by a slip: case, spacing, character width, or a closing . , or ;"""

    def narrowed(level: str) -> str:
        return folded(re.sub("[\uff00-\uffef]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), level))

    words = pa.array(levels, pa.string())
    spaced = pc.binary_join(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pc.ascii_lower(words))), " ")
    plain = _mapped(words, spaced, narrowed)
    closed = pc.ascii_rtrim(plain, ".,; ")
    return pc.if_else(pc.equal(closed, ""), plain, closed)


def matches(words: pa.Array, pattern: str) -> Mask:
    found: Mask = pc.match_substring_regex(words, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)
    return found


def numbers(words: pa.Array, decimal: str, stored: Collection[str] = ()) -> Floats:
    """Each word as a number with this decimal mark, or NaN. Thousands may be grouped.

    The `stored` words were never text: they stand for numbers in a workbook, and so have a decimal point.
    """
    if stored and decimal != ".":
        real = pc.is_in(words, pa.array(list(stored), words.type)).to_numpy(zero_copy_only=False)
        return np.where(real, numbers(words, "."), numbers(words, decimal))
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    plain = rf"[-+]?((\d+{point}?\d*|{point}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
    valid = matches(words, plain)
    if not valid.all():
        if (wide := matches(words, "[０-９．，＋－]+")).any():
            words = pc.if_else(wide, pc.utf8_normalize(words, "NFKC"), words)
        words = pc.replace_substring(words, "−", "-")
        grouped = matches(words, rf"[-+]?[1-9]\d{{0,2}}(({group}\d{{3}})+|({_SPACES}\d{{3}})+)({point}\d*)?")
        valid = grouped | matches(words, plain)
        words = pc.replace_substring_regex(words.filter(valid), f"{group}|{_SPACES}", "")
    values = np.full(len(valid), np.nan)
    values[valid] = (words if decimal == "." else pc.replace_substring(words, ",", ".")).cast(pa.float64()).to_numpy()
    return values


def split_unit(word: str) -> tuple[str, str] | None:
    """'$1,200' as ('1,200', '$'), '12 kg' as ('12', 'kg'), and an accountant's '($5)' as ('-5', '$')."""
    found = _UNIT.fullmatch(re.sub(r"^\(([$€£¥₹].*)\)$", r"-\1", word)) if len(word) < 60 else None
    return (found[1] + found[3], found[2] + found[4]) if found else None


def one_unit(units: set[str]) -> bool:
    """Whether values with these units are on one scale. 12 beside 13 kg is; 37000 beside 53k is not."""
    multiplied = any(re.fullmatch(r"(?i)\W?(k|m|mn|b|bn|million|%)", unit) for unit in units)
    return len(units - {""}) < 2 and not (multiplied and "" in units)


def days(moment: datetime) -> float:
    """Days since 1970-01-01, as in R. A time with no zone is taken as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() / DAY


def dates(words: Sequence[str], form: str | None = None) -> Floats:
    """Each word as a date in a strptime format, or in ISO form by default; NaN where it is not one."""

    def one(word: str) -> float:
        try:
            if form:
                return days(datetime.strptime(word, form))
            return days(datetime.fromisoformat(word.removesuffix(" UTC"))) if word[4:5] == "-" else np.nan
        except (ValueError, re.error):
            return np.nan

    return np.array([one(word) for word in words], float)


def date_forms(word: str) -> list[str]:
    """The strptime formats, other than ISO, that this word fits."""
    orders = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y", "%d %B %Y")
    forms = [order.replace(" ", mark) for order in orders for mark in "/-. " if mark in word]
    forms += ["%d%b%Y", "%b %d, %Y", "%B %d, %Y"]
    times = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") if ":" in word else ("",)
    return [form + time for form in forms for time in times if not np.isnan(dates([word], form + time)[0])]


def iso(day: float) -> str:
    moment = np.datetime64(round(day * DAY * 1000), "ms")
    return str(np.datetime_as_string(moment, unit="D" if day.is_integer() else "auto"))
