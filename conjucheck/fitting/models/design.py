"""From a formula and a table to X and y, through formulaic.

A formula is code, and formulaic evaluates it. The table's own column names never become code: the
frame that formulaic sees is keyed by the names in the formula, and `.` expands to plain look-ups.
"""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Token
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from closed_form.arguments import require_memory
from conjucheck.errors import UsageError
from conjucheck.fitting.tables.request import Wanted, tidied
from conjucheck.fitting.tables.table import Table

MOST_LEVELS = 5000
_FUNCTIONS = {"pi": np.pi} | {
    name: getattr(np, name) for name in ("sin", "cos", "tan", "sqrt", "abs", "log1p")
}
_BUILT_IN = {*TRANSFORMS, *_FUNCTIONS, "int", "float", "str", "bool"}
_ANY_COLUMN = "\0"
_ROWS_REPEATED, _ROUNDING = 7, 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """`X` has a column for each of `names`, the intercept first. `y` is (n,) or (n, outcomes)."""

    formula: str
    X: np.ndarray
    y: np.ndarray
    names: list[str]
    outcomes: list[str]
    intercept: bool
    inputs: Wanted
    frame: pd.DataFrame
    spec: Any

    def at(self, new: Table) -> np.ndarray:
        """X for new rows, with the centres, knots and levels of the fitted ones."""
        names = [name for name in self.frame if name in self.inputs.names]
        frame = _frame({name: self._like_fitted(new, name) for name in names}, len(new))
        known = np.linspace(0, len(self.X) - 1, _ROWS_REPEATED, dtype=int)
        frame = pd.concat([frame, self.frame.iloc[known]], ignore_index=True)
        with _evaluating(self.formula):
            X = self.spec.get_model_matrix(frame, context=_FUNCTIONS)
        self._require_same_terms(X[len(new) :].to_numpy(float), known)
        return _finite(X[: len(new)], self.names, new)

    def _require_same_terms(self, again: np.ndarray, rows: np.ndarray) -> None:
        """Fitted rows among the new ones show up a term such as I(x - x.mean())."""
        sizes = np.maximum(self.X.max(axis=0), -self.X.min(axis=0))
        same = np.abs(again - self.X[rows]) <= _ROUNDING * sizes
        if not same.all():
            raise UsageError(
                f"The term {self.names[int(np.argmin(same.all(axis=0)))]!r} depends on the other "
                "rows, so it would mean something else for new ones. Use center() or scale(), "
                "which remember the fitted rows, or write the number into the formula."
            )

    def _like_fitted(self, new: Table, name: str) -> np.ndarray:
        if name not in self.inputs.labels:
            return new.numbers(name)
        levels = pd.Index(self.frame[name].unique().tolist())
        as_text = not pd.api.types.is_numeric_dtype(levels)
        labels = new.labels(name, as_text=as_text)
        codes = (levels.map(str) if as_text else levels).get_indexer(labels)
        if (codes < 0).any():
            row = int(np.argmin(codes))
            raise UsageError(
                f"Column {name!r} of {new.source} has {str(labels[row])!r} in {new.where(row)}, a "
                "category that the fitted rows don't have, so the model has no coefficient for it."
            )
        return self.frame[name].drop_duplicates().array[codes]


def columns_of(formula: str, available: list[str] | None = None) -> Wanted:
    """What to read from the table for this formula or, of the `available` columns, what it uses."""
    parsed = _parse(formula, available or [_ANY_COLUMN])
    wanted = _inputs(parsed.lhs) | _inputs(parsed.rhs)
    if not _inputs(parsed.lhs).names:
        raise UsageError(f"The formula {formula!r} has no column to the left of ~.")
    if _ANY_COLUMN not in wanted.names:
        return wanted
    # A misspelling in `. - name` would leave that column in the model.
    written = [token.token for token in tokenize(formula) if token.kind is Token.Kind.NAME]
    names = [name for name in (*wanted.names, *written) if name not in (_ANY_COLUMN, ".")]
    return Wanted(tuple(dict.fromkeys(names)), wanted.labels, wanted.optional, everything=True)


def build(formula: str, table: Table) -> Design:
    parsed = _parse(formula, list(table.columns))
    left, right = _inputs(parsed.lhs), _inputs(parsed.rhs)
    outcomes = _frame({name: table.numbers(name) for name in _present(left, table)}, len(table))
    values = {
        name: table.labels(name) if name in right.labels else table.predictor(name)
        for name in _present(right, table)
    }
    labels = {n for n, v in values.items() if n in right.labels or v.dtype != float}
    for name in sorted(labels):
        _require_few_levels(name, values[name])
    frame = _frame(values, len(table))
    with _evaluating(formula):
        Y, X = (
            side.get_model_matrix(columns, context=_FUNCTIONS, na_action="ignore")
            for side, columns in [(parsed.lhs, outcomes), (parsed.rhs, frame)]
        )
    spec, responses = X.model_spec, list(Y.model_spec.column_names)
    names, y = list(spec.column_names), _finite(Y, responses, table)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError(f"Two coefficients of {formula!r} are named {repeated[0]!r}.")
    if both := [name for name in responses if name in names]:
        raise UsageError(f"In {formula!r}, {both[0]!r} is both the response and a predictor.")
    return Design(
        formula=formula,
        X=_finite(X, names, table),
        y=y[:, 0] if len(responses) == 1 else y,
        names=names,
        outcomes=responses,
        intercept=any(str(term) == "1" for term in parsed.rhs),
        inputs=Wanted(tuple(values), frozenset(labels)),
        frame=frame,
        spec=spec,
    )


def _parse(formula: str, columns: list[str]) -> Any:
    try:
        context = {"__formulaic_variables_available__": columns}
        parsed: Any = Formula(_normalised(formula), _context=context)
    except (FormulaicError, SyntaxError, ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(
            f"Can't parse the formula {formula!r}: {cause} "
            "(A name with spaces or signs goes in `backticks`.)"
        ) from error
    if not hasattr(parsed, "lhs"):
        raise UsageError(f"The formula {formula!r} needs a response, as in 'y ~ x'.")
    if isinstance(parsed.lhs, tuple) or isinstance(parsed.rhs, tuple):
        raise UsageError(
            f"The formula {formula!r} has several parts. For a random intercept in each group, "
            "use --compound-symmetry with --group."
        )
    return parsed


def _normalised(formula: str) -> str:
    """Python respells µ and ² in a name. Inside a call, formulaic would lose track of the name."""
    parts = formula.split("`")
    for i in range(1, len(parts), 2):
        before = "".join(parts[:i:2])
        if sum(map(before.count, "({")) > sum(map(before.count, ")}")):
            parts[i] = tidied(parts[i])
    return "`".join(parts)


def _inputs(side: Any) -> Wanted:
    """Formulaic's own list misses the columns inside center(), bs() and the like."""
    uses = [use for term in side for factor in term.factors for use in _uses(factor)]
    plain = {name for name, role in uses if role == "value"}
    return Wanted(
        names=tuple(dict.fromkeys(name for name, role in uses if role != "optional")),
        labels=frozenset(name for name, role in uses if role == "label") - plain,
        optional=tuple(name for name, role in uses if role == "optional"),
    )


def _uses(factor: Any) -> Iterator[tuple[str, str]]:
    """Each name in a factor, as a "value", a "label" or an "optional" column."""
    if factor.eval_method.value == "lookup":
        yield factor.expr, "value"
    if factor.eval_method.value != "python":
        return
    aliases: dict[str, str] = {}
    nodes = list(ast.walk(ast.parse(sanitize_variable_names(factor.expr, {}, aliases))))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    functions = {call.func for call in calls}
    first = {call.args[0]: ast.unparse(call.func) for call in calls if call.args}
    for node in nodes:
        if isinstance(node, ast.Constant) and first.get(node) == "Q":
            yield str(node.value), "value"
        elif isinstance(node, ast.Name) and node not in functions:
            role = "label" if first.get(node) == "C" else "value"
            is_optional = role == "value" and node.id in _BUILT_IN
            yield aliases.get(node.id, node.id), "optional" if is_optional else role


def _present(wanted: Wanted, table: Table) -> list[str]:
    return [*wanted.names, *(name for name in wanted.optional if name in table.columns)]


def _frame(columns: dict[str, Any], rows: int) -> pd.DataFrame:
    return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def _require_few_levels(name: str, labels: Any) -> None:
    levels = len(pd.unique(labels))
    advice = "to allow for many groups, use --compound-symmetry with --group"
    if levels > MOST_LEVELS:
        raise UsageError(
            f"Column {name!r} has {levels:,} categories, past the limit of {MOST_LEVELS:,}: "
            f"{advice}."
        )
    require_memory(f"a column for each category of {name!r}", 4 * levels * len(labels), advice)


@contextmanager
def _evaluating(formula: str) -> Iterator[None]:
    """The formula is the user's code, so whatever it raises is a fault of the input."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except Exception as error:
        raise UsageError(f"Can't evaluate the formula {formula!r}: {error}") from error


def _finite(matrix: Any, names: list[str], table: Table) -> np.ndarray:
    for name, dtype in matrix.dtypes.items():
        if dtype.kind not in "fiub":
            raise UsageError(f"The term {name!r} must give one real number for each row.")
    values = matrix.to_numpy(float, na_value=np.nan)
    if not (finite := np.isfinite(values)).all():
        column = int(np.argmin(finite.all(axis=0)))
        raise UsageError(
            f"The term {names[column]!r} is not a finite number in "
            f"{table.where_some(~finite[:, column])} of {table.source}."
        )
    return values
