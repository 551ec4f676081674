"""A small language and runner for regression analyses that can be trusted and reviewed."""

from typing import TYPE_CHECKING, Any

from regspec.basics.errors import RegspecError

if TYPE_CHECKING:
    from regspec.api import Result, run

__all__ = ["RegspecError", "Result", "run"]


def __getattr__(name: str) -> Any:
    """The API loads the numerical libraries, which the command line often does not need."""
    if name not in __all__:
        raise AttributeError(f"module 'regspec' has no attribute {name!r}")
    from regspec import api

    return getattr(api, name)
