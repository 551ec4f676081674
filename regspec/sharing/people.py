"""Which columns may be lists of people, and which names a spec gives away itself."""

import re
from collections.abc import Iterator, Sequence

from regspec.basics.tree import Chain, Expr, Level, Name, Number, Text, Varying
from regspec.language.formula import expand
from regspec.language.printer import statements
from regspec.options.data import Factor
from regspec.options.estimators import Mixed
from regspec.options.functions import columns_in
from regspec.options.record import Record
from regspec.options.remedies import Exclude
from regspec.options.spec import Spec

# Past so many levels a factor is taken to list units, and past the fewer if its name says so.
MOST_CATEGORIES, MOST_IF_NAMED = 20, 4
_PEOPLE = re.compile(
    r"(.*[\W_])?(p?id|name|surname|e-?mail|person|individual|subj(ect)?|participant|patient|respondent|student|pupil"
    r"|child|mother|family|household|employee|worker|teacher|doctor|rater|user(name)?|customer|client)s?(_?(id|no))?",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"year|yr|quarter|month|week|day|date|t|time(_?point)?|period|wave|round|visit|session|occasion|trial|phase|grade"
    r"|term|semester|season",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]*[^\W\d]")
# Dates, years, ages, periods and serial numbers say no more of anyone than a row's number does.
_IMPERSONAL = re.compile(r"-?\d{1,3}|(1[89]|2[01])\d\d([-/ ]?[QMqm]\d\d?|(-\d\d){1,2})?")


def are_people(spec: Spec, columns: set[str], levels: Sequence[str], asked_for: bool) -> bool:
    """Of a factor made from these columns. It is `asked_for` if the spec makes it a focus or estimates by it."""
    if columns & _ids(spec) or any(map(_ADDRESS.fullmatch, levels)):
        return True
    if all(map(_IMPERSONAL.fullmatch, levels)):
        return False
    named = len(levels) > MOST_IF_NAMED and any(map(_PEOPLE.fullmatch, columns))
    return bool(columns & groupings(spec)) or named or (len(levels) > MOST_CATEGORIES and not asked_for)


def _ids(spec: Spec) -> set[str]:
    """In id = [person, year], it is the person that names somebody."""
    ids = [_columns(data, "id") for data in (spec.data, *spec.datasets.values())]
    return {name for own in ids for name in [one for one in own if not _TIME.fullmatch(one)] or own}


def groupings(spec: Spec) -> set[str]:
    """The columns of ids, of clusters and of the groups of random effects."""
    records = list(_records(spec))
    clusters = {name for record in records for name in _columns(record, "cluster")}
    sides = [node.group for node in _nodes(spec) if isinstance(node, Varying)]
    sides += [side for record in records if isinstance(record, Mixed) for side in record.group]
    terms = [{name.name for one in term for name in columns_in(one)} for side in sides for term in expand(side).terms]
    # In block/variety or person:condition, the outer column tells the groups apart, and the inner is a treatment.
    outer = [term for term in terms if not any(other and other < term for other in terms)]
    inner = {name for term in terms for name in term if _PEOPLE.fullmatch(name)}
    return _ids(spec).union(clusters, inner, *outer)


def _columns(record: Record, option: str) -> list[str]:
    value = getattr(record, option, None)
    items = value if isinstance(value, tuple) else [value]
    return [name.name for item in items if isinstance(item, Expr) for name in columns_in(item)]


def _records(spec: Spec) -> Iterator[Record]:
    """Of any fork."""
    specs = [spec, *(spec.forking.variants if spec.forking else ())]
    return (record for one in specs for _, _, record in statements(one))


def _nodes(spec: Spec) -> Iterator[Expr]:
    return (node for record in _records(spec) for one in record.expressions() for node in one.walk())


def listed_by(spec: Spec) -> set[str]:
    """The spec is shared too, so to hide these would only puzzle its reader."""
    names, units = set[str](), groupings(spec)
    for _, _, record in statements(spec):
        if isinstance(record, Exclude):
            names.update(record.cases)
        elif isinstance(record, Factor):
            names.update(record.levels, record.labels, filter(None, [record.reference]))
    for node in _nodes(spec):
        match node:
            case Text(text) | Level(_, text):
                names.add(text)
            case Chain(("==" | "!=" | "in",), (Name(column), values)) if column in units:
                names.update(str(value) for value in values.walk() if isinstance(value, Number))
    return names
