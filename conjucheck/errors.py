"""Bad arguments are kept apart from failed checks."""

import difflib
from collections.abc import Iterable


class ConjucheckError(Exception):
    """The root of conjucheck's own errors."""


class UsageError(ConjucheckError, ValueError):
    """An argument, option or file that conjucheck can't work with."""


class RunError(ConjucheckError):
    """A run that had to stop. What it finished is in its journal."""


def unknown(what: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that isn't one of `known`, with the nearest one that is."""
    names = {option.lower(): option for option in known}
    near = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {names[near[0]]!r}?" if near else ""
    return UsageError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names.values())}.")
