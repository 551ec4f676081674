"""Lock files: a run's inputs and rounded results as TOML, one fact a line, so that a plain diff is readable."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from regspec import language
from regspec.basics.errors import RegspecError
from regspec.basics.records import dataclass
from regspec.language.printer import resolved
from regspec.options.spec import Spec
from regspec.results import FORMAT, ORIGINAL, Results, plain, typed
from regspec.store.identity import digest, included_hashes, versions
from regspec.store.manifest import require_format

DIGITS, MOST_IDS = 7, 20
# Words and derived numbers that would only add noise to a diff.
_LEFT_OUT = {
    "notes",
    "readings",
    "answers",
    "sizes",
    "flagged",
    "advice",
    "fragility",
    "shift",
    "acceleration",
    "comparable_with",
    "subject",
    "stated",
    "dropped_before",
    "changed_before",
    "alpha",
    "statement",
    "estimated_by",
    "scaling",
    "uncertainty",
    "term_parts",
    "outcome_parts",
    "headline",
    "random_effects",
    "decided_by",
    "unmet",
    "holds_at",
    "arbitrary",
    "outlook",
    "cluster_fragility",
    "clear_in",
    "no_limit_in",
    "unanswered",
    "failed",
    "other_models",
    "fails_for",
    "standardised",
    "partial_eta_squared",
    "definition",
    "about",
    "units",
    "declared",
    "smeared",
    "extends",
    "strongest_controls",
    "control_of_column",
    "control_of_outcome",
    "control_bias",
    "label",
    "where",
    "where_labelled",
    "event",
    "family",
    "weight_type",
    "outcome_mean",
    "pseudo_r_squared",
    "cluster_counts",
    "strata_count",
    "last_lag",
    "codings",
    "averaged",
    "logit",
    "sampled",
    "counts",
    "titles",
    "imputation",
}
_OF_A_CURVE = ("count", "minimum", "median", "maximum", "above", "below", "shares", "p", "null", "meaning")
_NAMED_BY_USER = (
    "fits",
    "coefficients",
    "terms",
    "parameters",
    "joint_tests",
    "estimates",
    "scales",
    "items",
    "labels",
)


@dataclass(frozen=True)
class Hashes:
    """Of one data file."""

    sha256: str
    # With every Windows line end made a plain one. A run folder does not record it.
    sha256_lf: str | None = None

    @staticmethod
    def of(content: bytes) -> "Hashes":
        sha256 = digest(content)
        return Hashes(sha256, digest(content.replace(b"\r\n", b"\n")) if b"\r" in content else sha256)

    def agree(self, other: "Hashes") -> bool:
        """Line ends aside."""
        return self.sha256 == other.sha256 or (self.sha256_lf is not None and self.sha256_lf == other.sha256_lf)


# The hashes of each dataset, by its name or None for the main one.
DataHashes = dict[str | None, Hashes]


def by_dataset(spec: Spec, by_path: Mapping[str, Hashes]) -> DataHashes:
    return {None: by_path[spec.data.path]} | {name: by_path[data.path] for name, data in spec.datasets.items()}


def hashes_of(spec: Spec, contents: Mapping[str, bytes]) -> DataHashes:
    return by_dataset(spec, {path: Hashes.of(contents[path]) for path in spec.files})


def differing(before: DataHashes, after: DataHashes) -> list[str | None]:
    """The datasets that both have, in other versions."""
    return [name for name in after if name in before and not before[name].agree(after[name])]


@dataclass(frozen=True)
class Lock:
    spec: Spec
    data: DataHashes
    # The hash of each included file's statements, by its path.
    included: dict[str, str]
    versions: dict[str, str]
    results: Results
    # Its results are those to be shared. Otherwise they name the cases, as an early lock's always do.
    unnamed: bool


def facts(results: Results) -> dict[str, Any]:
    """What a lock records of the results."""

    def kept(value: Any, parent: str) -> Any:
        if isinstance(value, float):
            return int(value) if value.is_integer() and abs(value) < 1e15 else float(f"{value:.{DIGITS}g}")
        if isinstance(value, list):
            return [kept(item, parent) for item in (value[:MOST_IDS] if parent == "ids" else value)]
        if not isinstance(value, dict):
            return value
        found = {
            key: kept(item, _role(key, parent))
            for key, item in value.items()
            if key not in _LEFT_OUT or parent in _NAMED_BY_USER or (key == "alpha" and "items" in value)
        }
        if parent == "joint_tests":  # one of a single column says little that its coefficient does not
            found = {term: test for term, test in found.items() if test.get("df") != 1}
        if "verdict" in found and parent not in _NAMED_BY_USER:
            found["reason"] = None
        return {key: item for key, item in found.items() if item is not None}

    found: dict[str, Any] = kept(plain(replace(results, forks=None)), "results")
    if results.forks:
        found["forks"] = _forks(plain(results.forks), kept)
    return found


def _forks(forks: dict[str, Any], kept: Callable[[Any, str], Any]) -> dict[str, Any]:
    def curve(whole: dict[str, Any]) -> dict[str, Any]:
        return {key: kept(whole[key], "labels") for key in _OF_A_CURVE if whole[key] is not None}

    quantities = {name: curve(whole) for name, whole in forks["quantities"].items()}
    return {"count": forks["count"], "failed": forks["failed"], "quantities": quantities}


def _role(key: str, parent: str) -> str:
    """A user's name has none. The rows of an estimate, unlike those of the data, are held by their labels."""
    return "" if parent in _NAMED_BY_USER else "labels" if (key, parent) == ("rows", "") else key


def to_text(spec: Spec, contents: Mapping[str, bytes], results: Results) -> str:
    """`results` are those to be shared."""
    found = facts(results)
    lines = ["# Written by `regspec lock`, to be committed. `regspec verify` checks it.", f"format = {FORMAT}"]
    lines += [f"suffix = {_value(Path(spec.source.name).suffix)}", f"unnamed = {_value(not spec.is_public)}"]
    lines += ["spec = [", *(f"  {_value(line)}," for line in resolved(spec).split("\n")[:-1]), "]"]
    tables = {
        **{f"datasets.{_key(name)}" if name else "data": vars(one) for name, one in hashes_of(spec, contents).items()},
        **({"included": included_hashes(spec)} if spec.included else {}),
        "versions": versions(),
        "rows": found["rows"],
    }
    tables |= {f"fits.{_key(name)}": fit for name, fit in found["fits"].items()}
    tables |= {"forks": found["forks"]} if results.forks else {}
    for name, table in [*tables.items(), *(("[claims]", claim) for claim in found["claims"])]:
        lines += ["", f"[{name}]", *_lines(table, "")]
    return "\n".join(lines) + "\n"


def _lines(table: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in table.items():
        name = prefix + _key(key)
        if isinstance(value, dict) and (key == "parameters" or any(isinstance(item, dict) for item in value.values())):
            yield from _lines(value, f"{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from [f"{name} = [", *(f"  {_value(item)}," for item in value), "]"]
        elif value not in ("", [], {}) or prefix.startswith("coefficients."):
            yield f"{name} = {_value(value)}"


def _key(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_value(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def from_text(content: bytes, name: str) -> Lock:
    try:
        found = tomllib.loads(content.decode("utf-8-sig"))
        require_format(found["format"], name)
        spec = _spec(found["spec"], name)
        for fit in found["fits"].values():
            for check in fit.get("checks", {}).values():
                check["reason"] = ""
        claims = [{"tested_in": [], "fails_in": [], "skipped": []} | claim for claim in found.get("claims", [])]
        settings = {"title": spec.settings.title, "confidence": spec.settings.confidence}
        results = typed(
            Results, found | settings | {"rows": {"dropped": [], "changed": []} | found["rows"], "claims": claims}
        )
        tables = {None: found["data"]} | {name: found["datasets"][name] for name in spec.datasets}
        data = {name: Hashes(table["sha256"], table["sha256_lf"]) for name, table in tables.items()}
        if ORIGINAL not in results.fits or len(results.claims) != len(spec.claims):
            raise ValueError
        included, software = (typed(dict[str, str], table) for table in (found.get("included", {}), found["versions"]))
        return Lock(spec, data, included, software, results, found.get("unnamed") is True)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise RegspecError(
            f"{name} is damaged, or has a merge conflict in it", hint="Write it again with regspec lock."
        ) from None


def _spec(lines: list[str], name: str) -> Spec:
    try:
        return language.parse("\n".join(lines), f"{name}.regspec")
    except RegspecError as error:
        raise ValueError from error
