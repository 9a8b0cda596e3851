"""A run's figures. Failing cases differ in shape as well as in colour."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from conjucheck.report.drawing import BLUE, INK, MUTED, ORANGE, RED, RULE, Drawing, drawing
from conjucheck.report.survey import Histogram, Survey
from conjucheck.report.wording import number, oracle, power_of_ten
from conjucheck.results.measures import Measures, bounded
from conjucheck.results.records import CaseResult, Check

_MARKS = {"pass": ("o", BLUE), "inconclusive": ("^", ORANGE), "fail": ("x", RED)}
_MARGINS = {"left": 0.2, "right": 0.965, "bottom": 0.165, "top": 0.97}


@dataclass(frozen=True)
class Point:
    verdict: str
    x: float
    y: float
    error: float = 0.0


class Points:
    """What the figures keep of the cases that are plotted."""

    def __init__(self) -> None:
        self.cases, self.estimator = 0, ""
        self.exact, self.estimates = list[Point](), list[Point]()
        self.posteriors, self.diagnostics = list[Point](), list[Point]()

    def add(self, case: CaseResult, measures: Measures) -> None:
        self.cases += 1
        if (check := measures.exact) and check.tolerance:
            self.exact.append(Point(check.verdict, check.tolerance, abs(bounded(check.error))))
        if check := measures.estimate:
            self.estimates.append(_estimate(check))
            self.estimator = oracle(check.oracle)
        if found := case.diagnostics:
            self.diagnostics.append(Point(case.verdict, found.effective_size, found.rhat))
        drawn = {c.quantity: c.reference for c in case.checks if c.standard_error is not None}
        if (mean := drawn.get("mean")) is not None and (variance := drawn.get("variance")):
            self.posteriors.append(Point(case.verdict, mean, math.sqrt(variance)))


def _estimate(check: Check) -> Point:
    values = check.reference, check.claimed, check.standard_error
    return Point(check.verdict, *map(bounded, values))


def draw(points: Points, survey: Survey, kind: str | None) -> dict[str, Drawing]:
    """Each figure that the run has something for, by name."""
    reference = "Exact" if kind == "estimator" else points.estimator
    makers: dict[str, tuple[object, Callable[[], Drawing]]] = {
        "diagonal": (points.estimates, lambda: _diagonal(points.estimates, reference)),
        "differences": (points.estimates, lambda: _differences(points.estimates, reference)),
        "rounding": (points.exact, lambda: _rounding(points.exact)),
        "posterior": (points.posteriors, lambda: _posterior(points.posteriors)),
        "evidence_z": (any(survey.evidence_z.counts), lambda: _calibration(survey.evidence_z)),
        "posterior_z": (any(survey.posterior_z.counts), lambda: _calibration(survey.posterior_z)),
        "diagnostics": (points.diagnostics, lambda: _diagnostics(points.diagnostics)),
    }
    return {name: make() for name, (data, make) in makers.items() if data}


@contextmanager
def _axes(x: str, y: str) -> Iterator[tuple[Drawing, Axes]]:
    """With fixed margins, which line the figures up and spare Matplotlib a trial layout."""
    with drawing(f"{y} against {x}", 4.0, 2.9) as drawn:
        drawn.figure.set_layout_engine("none")
        axes = drawn.figure.subplots(gridspec_kw=_MARGINS)
        axes.set(xlabel=x, ylabel=y)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(_tick))
        yield drawn, axes


def _tick(value: float, _: int) -> str:
    value = round(float(value), 15)  # a tick at 0 may be a rounding error away from it
    if not value or 1e-4 <= abs(value) < 1e5:
        return number(value, 5)
    mantissa, exponent = f"{abs(value):.1e}".split("e")
    factor = "" if mantissa == "1.0" else f"{mantissa.removesuffix('.0')}×"
    return "−" * (value < 0) + factor + power_of_ten(int(exponent))


def _in_powers(*axes: Axis) -> None:
    """For an axis on which logarithms are plotted."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda value, _: power_of_ten(value)))


def _scatter(axes: Axes, points: Sequence[Point], size: float = 3.5) -> None:
    for verdict, (marker, colour) in _MARKS.items():
        if group := [(point.x, point.y) for point in points if point.verdict == verdict]:
            edge, alpha = (1.2, 1) if verdict == "fail" else (0, 0.75)
            style = {"color": colour, "mew": edge, "alpha": alpha, "label": verdict}
            scale = 1 if verdict == "pass" else 1.5
            axes.plot(*np.transpose(group), marker, ms=size * scale, **style)  # type: ignore[arg-type]
    if any(point.verdict != "pass" for point in points):
        axes.legend(loc="upper left", ncols=3, handletextpad=0, columnspacing=0.8, borderaxespad=0)
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + 0.12 * (high - low))


def _diagonal(points: list[Point], reference: str) -> Drawing:
    """On a scale that is linear near 0 and logarithmic beyond, as evidences span decades."""
    with _axes(f"{reference} (nats)", "Claimed (nats)") as (drawn, axes):
        scaled = [Point(p.verdict, math.asinh(p.x), math.asinh(p.y)) for p in points]
        ends = [f(v for p in scaled for v in (p.x, p.y)) + d for f, d in [(min, -0.8), (max, 0.8)]]
        axes.plot(ends, ends, color=MUTED, lw=0.8)
        ticks = [0.0, *(sign * 10.0**k for k in range(1, 101) for sign in (-1, 1))]
        ticks = sorted(tick for tick in ticks if ends[0] <= math.asinh(tick) <= ends[1])
        if len(ticks) < 2:
            ticks = [float(f"{math.sinh(at):.2g}") for at in np.linspace(ends[0], ends[1], 5)[1:-1]]
        ticks = ticks[:: 1 + len(ticks) // 7]
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(np.arcsinh(ticks), [_tick(float(tick), 0) for tick in ticks])
        _scatter(axes, scaled)
    return drawn


def _differences(points: list[Point], reference: str) -> Drawing:
    y = f"Claimed − {reference if reference.isupper() else reference.split()[0].lower()} (nats)"
    with _axes("Cases, by standard error", y) as (drawn, axes):
        ordered = sorted(points, key=lambda point: point.error)
        ranked = [Point(p.verdict, i, p.y - p.x, p.error) for i, p in enumerate(ordered, 1)]
        bars = [(p.x, p.y + side * 2 * p.error) for p in ranked for side in (-1, 1, math.nan)]
        axes.plot(*np.transpose(bars), color=BLUE, alpha=0.4, lw=min(1.2, 160 / len(ranked)))
        axes.axhline(0, color=INK, lw=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        _scatter(axes, ranked, 3)
    return drawn


def _rounding(points: list[Point]) -> Drawing:
    with _axes("Rounding bound (nats)", "Error in the log evidence (nats)") as (drawn, axes):
        sizes = [math.log10(value) for p in points for value in (p.x, p.y) if value]
        floor = math.floor(min(sizes)) - 1
        logs = [
            Point(p.verdict, math.log10(p.x), math.log10(p.y) if p.y else floor) for p in points
        ]
        ends = [min(p.x for p in logs) - 1, max(p.x for p in logs) + 1]
        axes.fill_between(ends, floor - 0.5, ends, color=RULE, alpha=0.4, lw=0)
        axes.plot(ends, ends, color=MUTED, lw=0.8, ls="--")
        axes.set(xlim=ends, ylim=(floor - 0.5, max(ends[1], *(p.y + 1 for p in logs))))
        _in_powers(axes.xaxis)
        top = math.floor(axes.get_ylim()[1])
        ticks = range(floor, top + 1, 1 + (top - floor) // 7)
        axes.set_yticks(ticks, ["0" if tick == floor else power_of_ten(tick) for tick in ticks])
        _scatter(axes, logs)
    return drawn


def _posterior(points: list[Point]) -> Drawing:
    with _axes("Shift of the draws (posterior SDs)", "Their spread / the posterior's") as (
        drawn,
        axes,
    ):
        axes.axhline(1, color=MUTED, lw=0.8)
        axes.axvline(0, color=MUTED, lw=0.8)
        _scatter(axes, points)
    return drawn


def _calibration(histogram: Histogram) -> Drawing:
    with _axes("Standardised error z", "Density") as (drawn, axes):
        counts, z = np.array(histogram.counts), np.linspace(-histogram.REACH, histogram.REACH, 121)
        edges = np.linspace(z[0], z[-1], len(counts) + 1)
        heights = counts * histogram.PER_UNIT / counts.sum()
        axes.stairs(heights, edges, fill=True, color=BLUE, alpha=0.35, lw=0, label="observed")
        axes.plot(z, np.exp(-(z**2) / 2) / math.sqrt(math.tau), color=INK, label="standard normal")
        axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
        axes.legend(loc="upper center", ncols=2, handlelength=1.2, borderaxespad=0)
    return drawn


def _diagnostics(points: list[Point]) -> Drawing:
    with _axes("Least effective sample size", "Largest R-hat") as (drawn, axes):
        axes.axhline(1, color=MUTED, lw=0.8)
        _scatter(axes, points)
        axes.set_xlim(left=0)
    return drawn
