"""Evaluate a PyTensor graph of one point over many points, with NumPy and no compiler."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.rewriting.ofg import inline_ofg_node

OverRows = Callable[[np.ndarray], np.ndarray]

# The size of a batch's largest intermediate array: 2 MB, which stays in a processor's cache.
BATCH_ELEMENTS = 2**18

# Fused, in-place and BLAS operations are fast only when compiled, and PyTensor 2's rewrite of
# log det fails on a batch.
_LEFT_OUT = ("fusion", "inplace", "BlasOpt", "cxx_only", "slogdet_specialization")


def batched(point: Any, value: Any) -> OverRows:
    """Turn the scalar graph `value` of the vector `point` into a function (m, d) -> (m,).

    Shared variables are read at each call, and may change shape between calls. Rows are
    evaluated in batches whose size follows from the graph's largest intermediate array.
    As in PyMC's own compiled functions, an invalid parameter makes its term -inf.
    A vector `value` gives (m, k).
    """
    value = _rewritten(clone_replace(value), local_check_parameter_to_ninf_switch, _inlined)
    # NumPy can't run a loop over a batch, and an interpreted loop is a hundred times too slow.
    has_loop = any(v.owner and isinstance(v.owner.op, Scan) for v in ancestors([value]))
    evaluate = _row_by_row(point, value) if has_loop else _vectorized(point, value)

    def over_rows(rows: np.ndarray) -> np.ndarray:
        if len(rows) == 0:
            return np.empty((0,) * (1 + value.ndim))
        # Both branches of a switch are computed, so the unused one may overflow or be NaN.
        with np.errstate(all="ignore"):
            return evaluate(np.asarray(rows, dtype=point.dtype))

    return over_rows


def _row_by_row(point: Any, value: Any) -> OverRows:
    compiled = pytensor.function([point], value, on_unused_input="ignore")
    return lambda rows: np.array([compiled(row) for row in rows], dtype=float)


def _vectorized(point: Any, value: Any) -> OverRows:
    points = pt.matrix("points", shape=(None, *point.type.shape), dtype=point.dtype)
    with pytensor.config.change_flags(cxx=""):
        # The first pass settles shapes, which would else be computed row by row; the second
        # turns a batch of matrix-vector products into one matrix product.
        values = _simplified(vectorize_graph(_simplified(value, "specialize"), {point: points}))
        evaluate = _interpreted(points, values)
        intermediates = _interpreted(points, _depending_on(points, values))

    def batch(rows: np.ndarray) -> np.ndarray:
        result = np.asarray(evaluate(rows), dtype=float)
        # A value that does not depend on the point comes back once, not once a row.
        return np.broadcast_to(result, (len(rows), *result.shape[result.ndim - value.ndim :]))

    def in_batches(rows: np.ndarray) -> np.ndarray:
        width = max([1, rows.shape[1], *map(np.size, intermediates(rows[:1]))])
        step = max(1, BATCH_ELEMENTS // width)
        return np.concatenate([batch(rows[i : i + step]) for i in range(0, len(rows), step)])

    return in_batches


def _interpreted(points: Any, outputs: Any) -> Any:
    mode = Mode(linker="py", optimizer=None)
    return pytensor.function([points], outputs, mode=mode, on_unused_input="ignore")


def _depending_on(points: Any, values: Any) -> list[Any]:
    dependent = {points: None}
    for node in FunctionGraph(outputs=[values], clone=False).toposort():
        if any(variable in dependent for variable in node.inputs):
            dependent.update(dict.fromkeys(node.outputs))
    return [variable for variable in dependent if variable.owner]


def _simplified(graph: Any, *left_out: str) -> Any:
    # Start from the whole standard set: without its shape rewrites, the others can cycle for ever.
    graph = rewrite_graph(clone_replace(graph), include=("fast_run",), exclude=_LEFT_OUT + left_out)
    return _rewritten(graph, _inlined, _as_ufuncs)


def _rewritten(graph: Any, *rewrites: Any) -> Any:
    return rewrite_graph(graph, include=(), custom_rewrite=in2out(*rewrites))


@node_rewriter([OpFromGraph])
def _inlined(_graph: Any, node: Any) -> list[Any]:
    """Open up a packaged subgraph, which would be compiled, and then run row by row."""
    return list(inline_ofg_node(node))


@node_rewriter([Elemwise])
def _as_ufuncs(_graph: Any, node: Any) -> list[Any] | None:
    """Spell out the common functions that PyTensor would evaluate in a Python loop."""
    x, *rest = node.inputs
    match type(node.op.scalar_op).__name__:
        case "Softplus":
            result = pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))
        case "Log1mexp":
            result = pt.switch(x < -np.log(2), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))
        case "Clip":
            result = pt.switch(x < rest[0], rest[0], pt.minimum(x, rest[1]))
        case "Add" | "Mul" if len(rest) > 1:
            result = reduce(node.op, rest, x.astype(node.outputs[0].dtype))
        case _:
            return None
    return [result.astype(node.outputs[0].dtype)]
