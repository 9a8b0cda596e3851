"""Free variables of a PyMC model as one flat vector of unconstrained coordinates."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.transforms import CircularTransform
from pytensor.graph.replace import clone_replace

from mcmc_reference.batched import batched

# Mapping a value to its coordinates and back may lose this much, as when it was stored in float32.
ROUND_TRIP = 1e-4


class Coordinates:
    """The transformed values of `variables`, in order. Their parents must be among them."""

    def __init__(self, model: Any, variables: Sequence[Any]) -> None:
        self.model, self.variables = model, list(variables)
        self._values = [model.rvs_to_values[rv] for rv in self.variables]
        with pytensor.config.change_flags(cxx=""):
            shapes = model.eval_rv_shapes()
        self.shapes = [tuple(map(int, shapes[rv.name])) for rv in self.variables]
        self._value_shapes = [tuple(map(int, shapes[value.name])) for value in self._values]

    @property
    def dimension(self) -> int:
        return sum(map(prod, self._value_shapes))

    def function(self, graph: Any, simplify: bool = True) -> Callable[[np.ndarray], np.ndarray]:
        """A graph of the model's variables, or of their values, as a function of points (m, d)."""
        (graph,) = self.model.replace_rvs_by_values([graph])
        return _of_flat(graph, self._values, self._value_shapes, simplify)

    def density(self, terms: Sequence[Any], points: np.ndarray) -> tuple[Any, np.ndarray]:
        """The log density of the model's `terms`, with Jacobians, and `points` (..., d) for it.

        The density of an angle repeats for ever, so it is kept to the one turn that is centred
        on the draws, and the draws are moved into that turn.
        """
        log_density = self.function(self.model.logp(list(terms), jacobian=True))
        transforms = [self.model.rvs_to_transforms[rv] for rv in self.variables]
        circular = [isinstance(transform, CircularTransform) for transform in transforms]
        angles = np.repeat(circular, list(map(prod, self._value_shapes)))
        centre = np.angle(np.exp(1j * points[..., angles]).sum(axis=(0, 1)))
        points = points.copy()
        points[..., angles] = centre + np.angle(np.exp(1j * (points[..., angles] - centre)))

        def on_one_turn(rows: np.ndarray) -> np.ndarray:
            inside = (abs(rows[:, angles] - centre) <= np.pi).all(axis=1)
            return np.where(inside, log_density(rows), -np.inf)

        return on_one_turn, points

    def unconstrain(self, draws: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Points (m, d) for each variable's draws (m, ...), and which (m, variable) are valid.

        A draw is valid if it lies in the range of its variable's transform.
        """
        flat = np.hstack([np.reshape(values, (len(values), -1)) for values in draws], dtype=float)
        points = self._forward(flat)
        ends = np.cumsum(list(map(prod, self.shapes)))[:-1]
        pairs = zip(
            *(np.split(a, ends, axis=1) for a in (flat, self._backward(points))), strict=True
        )
        ends = np.cumsum(list(map(prod, self._value_shapes)))[:-1]
        finite = [np.isfinite(part).all(axis=1) for part in np.split(points, ends, axis=1)]
        return points, np.transpose(finite) & np.transpose([_same(*pair) for pair in pairs])

    @cached_property
    def _forward(self) -> Callable[[np.ndarray], np.ndarray]:
        stand_ins = {rv: rv.type() for rv in self.variables}
        values = []
        for rv, stand_in in stand_ins.items():
            transform = self.model.rvs_to_transforms[rv]
            values.append(transform.forward(stand_in, *rv.owner.inputs) if transform else stand_in)
        observed = {rv: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        graph = clone_replace(_flattened(values), stand_ins | observed)
        return _of_flat(graph, list(stand_ins.values()), self.shapes, simplify=False)

    @cached_property
    def _backward(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.function(_flattened(self.variables), simplify=False)


def _flattened(arrays: Sequence[Any]) -> Any:
    return pt.concatenate([array.ravel() for array in arrays])


def _of_flat(
    graph: Any, inputs: Sequence[Any], shapes: Sequence[tuple[int, ...]], simplify: bool
) -> Callable[[np.ndarray], np.ndarray]:
    ends = np.cumsum([0, *map(prod, shapes)]).tolist()
    point = pt.vector("point", shape=(ends[-1],), dtype="float64")
    pieces = {
        variable: (point[start:end].reshape(shape) if shape else point[start]).astype(
            variable.dtype
        )
        for variable, shape, start, end in zip(inputs, shapes, ends, ends[1:], strict=False)
    }
    return batched(point, clone_replace(graph, pieces), simplify=simplify)


def _same(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    size = abs(before).max(axis=1, initial=1.0, keepdims=True)
    with np.errstate(invalid="ignore"):
        return (abs(after - before) <= ROUND_TRIP * size).all(axis=1)
