"""Evaluate a PyTensor graph of one point over many points, with NumPy and no compiler."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from mcmc_reference.batched import rewrites
from mcmc_reference.batched.program import Program

OverRows = Callable[[np.ndarray], np.ndarray]

# The size of a batch's largest intermediate array: 1 MB, which stays in a processor's cache.
BATCH_ELEMENTS = 2**17


def batched(point: Any, value: Any, *, simplify: bool = True) -> OverRows:
    """Turn the scalar graph `value` of the vector `point` into a function (m, d) -> (m,).

    Shared variables are read now. Rows are evaluated in batches whose size follows from the
    graph's largest intermediate array. As in PyMC's own compiled functions, an invalid parameter
    makes its term -inf. A vector `value` gives (m, k).

    To `simplify` makes a graph faster and guards it against overflow, in about 1 ms a node.
    """
    value = rewrites.prepared(value)
    evaluate = _vectorized(point, value, simplify) if _batches(value) else _row_by_row(point, value)

    def over_rows(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 0:
            return np.empty((0,) * (1 + value.ndim))
        # Both branches of a switch are computed, so the unused one may overflow or be NaN.
        with np.errstate(all="ignore"):
            return evaluate(np.asarray(rows, dtype=point.dtype))

    return over_rows


def _batches(value: Any) -> bool:
    """Loops, branches and sparse matrices have no batch axis, and are too slow interpreted."""
    variables = list(ancestors([value]))
    kinds = {type(v.type) for v in variables} | {type(v.owner.op) for v in variables if v.owner}
    return not {kind.__name__ for kind in kinds} & {"Scan", "IfElse", "SparseTensorType"}


def _row_by_row(point: Any, value: Any) -> OverRows:
    compiled = pytensor.function([point], value, on_unused_input="ignore")
    return lambda rows: np.array([compiled(row) for row in rows], dtype=float)


def _vectorized(point: Any, value: Any, simplify: bool) -> OverRows:
    points = pt.matrix("points", shape=(None, *point.type.shape), dtype=point.dtype)
    with pytensor.config.change_flags(cxx=""):
        program = Program(points, rewrites.vectorized(value, point, points, simplify))
    return partial(_in_batches, program, value.ndim)


def _in_batches(program: Program, ndim: int, rows: np.ndarray) -> np.ndarray:
    step = max(1, BATCH_ELEMENTS // program.width(rows[:1]))
    results = []
    for start in range(0, len(rows), step):
        batch = rows[start : start + step]
        result = np.asarray(program(batch), dtype=float)
        # A value that does not depend on the point comes back once, not once a row.
        results.append(np.broadcast_to(result, (len(batch), *result.shape[result.ndim - ndim :])))
    return np.concatenate(results)
