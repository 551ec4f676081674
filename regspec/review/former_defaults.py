"""Defaults that a release has changed. A lock spells out the old one, which is no change in the spec."""

from dataclasses import replace

from regspec.options.remedies import Bootstrap
from regspec.options.remedy import Remedy
from regspec.options.spec import Spec

_FORMER: dict[type[Remedy], dict[str, object]] = {Bootstrap: {"interval": "bca"}}


def with_todays_defaults(locked: Spec, spec: Spec) -> Spec:
    """The locked spec, in which each former default that `spec` leaves unsaid has become today's."""
    remedies = dict(locked.remedies)
    for name, old in locked.remedies.items():
        new = spec.remedies.get(name)
        for option, former in _FORMER.get(type(old), {}).items():
            if isinstance(new, type(old)) and option not in new.places and getattr(old, option) == former:
                remedies[name] = replace(remedies[name], **{option: getattr(new, option)})
    return replace(locked, remedies=remedies)
