"""A one-line assertion for test suites. It costs no heavy import until it is called."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conjucheck.results.records import Results

#: While pytest runs a test, the plugin puts here what adapts a check's options to the test run.
adapters: list[Callable[[dict[str, Any]], dict[str, Any]]] = []


def assert_valid(subject: str | Callable[..., Any] | None = None, **options: Any) -> "Results":
    """Run `conjucheck.validate`, and raise `AssertionError` with its explanation unless it passes.

    An inconclusive run doesn't pass.
    """
    __tracebackhide__ = True
    from conjucheck.runs.validation import validate

    results = validate(subject, **(adapters[-1](options) if adapters else options))
    if results.verdict != "pass":
        raise AssertionError(str(results))
    return results
