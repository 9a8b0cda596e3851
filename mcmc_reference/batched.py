"""Evaluate a PyTensor graph of one point over many points, with NumPy and no compiler."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph

# The size of a batch's largest intermediate array: 2 MB, which stays in a processor's cache.
BATCH_ELEMENTS = 2**18

# Fused, in-place and BLAS operations are fast only when compiled.
_NEED_A_COMPILER = ("fusion", "inplace", "BlasOpt", "cxx_only")


def batched(point: Any, value: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Turn the scalar graph `value` of the vector `point` into a function (m, d) -> (m,).

    Shared variables are read at each call, and may change shape between calls. Rows are
    evaluated in batches whose size follows from the graph's largest intermediate array.
    As in PyMC's own compiled functions, an invalid parameter makes its term -inf.
    """
    points = pt.matrix("points", shape=(None, *point.type.shape), dtype=point.dtype)
    with pytensor.config.change_flags(cxx=""):
        values = _for_numpy(vectorize_graph(_without_checks(value), {point: points}))
        evaluate = _interpreted(points, values)
        intermediates = _interpreted(points, _depending_on(points, values))

    def over_rows(rows: np.ndarray) -> np.ndarray:
        rows = np.asarray(rows, dtype=points.dtype)
        result = np.empty(len(rows))
        if len(rows) == 0:
            return result
        # Both branches of a switch are computed, so the unused one may overflow or be NaN.
        with np.errstate(all="ignore"):
            width = max([1, rows.shape[1], *map(np.size, intermediates(rows[:1]))])
            step = max(1, BATCH_ELEMENTS // width)
            for start in range(0, len(rows), step):
                result[start : start + step] = evaluate(rows[start : start + step])
        return result

    return over_rows


def _without_checks(value: Any) -> Any:
    """A check left in the graph would fail a whole batch for one row."""
    return rewrite_graph(
        clone_replace(value),
        include=(),
        custom_rewrite=in2out(local_check_parameter_to_ninf_switch),
    )


def _interpreted(points: Any, outputs: Any) -> Any:
    mode = Mode(linker="py", optimizer=None)
    return pytensor.function([points], outputs, mode=mode, on_unused_input="ignore")


def _depending_on(points: Any, values: Any) -> list[Any]:
    nodes = FunctionGraph(outputs=[values], clone=False).toposort()
    dependent = {points: None}
    for node in nodes:
        if any(variable in dependent for variable in node.inputs):
            dependent.update(dict.fromkeys(node.outputs))
    return [variable for variable in dependent if variable.owner]


def _for_numpy(values: Any) -> Any:
    stable = rewrite_graph(
        values, include=("canonicalize", "stabilize", "specialize"), exclude=_NEED_A_COMPILER
    )
    return rewrite_graph(stable, include=(), custom_rewrite=in2out(_as_ufuncs))


@node_rewriter([pt.softplus, pt.log1mexp])
def _as_ufuncs(_graph: Any, node: Any) -> list[Any]:
    """Spell out the two functions that PyTensor would evaluate in a Python loop."""
    (x,) = node.inputs
    if node.op == pt.softplus:
        result = pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))
    else:
        result = pt.switch(x < -np.log(2), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))
    return [result.astype(node.outputs[0].dtype)]
