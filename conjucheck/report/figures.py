"""A run's figures. Failing cases differ in shape as well as in colour."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from conjucheck.report.chart import Axis, Chart, tick_label
from conjucheck.report.colours import BLUE, INK, ORANGE, RED, RULE
from conjucheck.report.survey import Histogram, Survey
from conjucheck.report.wording import oracle, power_of_ten
from conjucheck.results.measures import Measures, bounded
from conjucheck.results.records import CaseResult, Check

_MARKS = {"pass": ("dot", BLUE), "inconclusive": ("triangle", ORANGE), "fail": ("cross", RED)}
_MOST_TICKS = 6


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
            self.diagnostics.append(Point(case.verdict, found.effective_size, bounded(found.rhat)))
        drawn = {c.quantity: c.reference for c in case.checks if c.standard_error is not None}
        if (mean := drawn.get("mean")) is not None and (variance := drawn.get("variance")):
            self.posteriors.append(Point(case.verdict, bounded(mean), bounded(variance) ** 0.5))


def _estimate(check: Check) -> Point:
    values = check.reference, check.claimed, check.standard_error
    return Point(check.verdict, *map(bounded, values))


def draw(points: Points, survey: Survey, kind: str | None) -> dict[str, Chart]:
    """Each figure that the run has something for, by name."""
    reference = "Exact" if kind == "estimator" else points.estimator
    makers: dict[str, tuple[object, Callable[[], Chart]]] = {
        "diagonal": (points.estimates, lambda: _diagonal(points.estimates, reference)),
        "differences": (points.estimates, lambda: _differences(points.estimates, reference)),
        "rounding": (points.exact, lambda: _rounding(points.exact)),
        "posterior": (points.posteriors, lambda: _posterior(points.posteriors)),
        "evidence_z": (any(survey.evidence_z.counts), lambda: _calibration(survey.evidence_z)),
        "posterior_z": (any(survey.posterior_z.counts), lambda: _calibration(survey.posterior_z)),
        "diagnostics": (points.diagnostics, lambda: _diagnostics(points.diagnostics)),
    }
    return {name: make() for name, (data, make) in makers.items() if data}


def _scatter(chart: Chart, points: Sequence[Point]) -> Chart:
    all_pass = all(point.verdict == "pass" for point in points)
    for verdict, (shape, colour) in _MARKS.items():
        if group := [(point.x, point.y) for point in points if point.verdict == verdict]:
            chart.marks(group, shape, colour, "" if all_pass else verdict)
    return chart


def _diagonal(points: list[Point], reference: str) -> Chart:
    """On a scale that is linear near 0 and logarithmic beyond, as evidences span decades."""
    scaled = [Point(p.verdict, math.asinh(p.x), math.asinh(p.y)) for p in points]
    low, high = (f(v for p in scaled for v in (p.x, p.y)) + d for f, d in [(min, -1), (max, 1)])
    ticks = [0.0, *(sign * 10.0**k for k in range(1, 101) for sign in (-1, 1))]
    ticks = sorted(tick for tick in ticks if low <= math.asinh(tick) <= high)
    if len(ticks) < 2:
        ticks = [float(f"{math.sinh(low + (high - low) * k / 4):.2g}") for k in (1, 2, 3)]
    labels = {math.asinh(t): _short(t) for t in ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]}
    x = Axis(f"{reference} (nats)", low, high, labels)
    chart = Chart(x, replace(x, title="Claimed (nats)"))
    chart.lines([[(low, low), (high, high)]])
    return _scatter(chart, scaled)


def _short(tick: float) -> str:
    is_a_power = abs(tick) >= 1000 and math.log10(abs(tick)).is_integer()
    return (
        "−" * (tick < 0) + power_of_ten(math.log10(abs(tick))) if is_a_power else tick_label(tick)
    )


def _differences(points: list[Point], reference: str) -> Chart:
    ordered = sorted(points, key=lambda point: point.error)
    ranked = [Point(p.verdict, i, p.y - p.x, p.error) for i, p in enumerate(ordered, 1)]
    bars = [[(p.x, p.y + side * 2 * p.error) for side in (-1, 1)] for p in ranked]
    title = f"Claimed − {reference if reference.isupper() else reference.split()[0].lower()} (nats)"
    chart = Chart(
        Axis.around("Cases, by standard error", [0.5, len(ranked) + 0.5], least_step=1),
        Axis.around(title, [0, *(y for bar in bars for _, y in bar)]),
    )
    chart.lines(bars, BLUE, f"opacity:.4;stroke-width:{min(1.2, 160 / len(ranked)):.2g}")
    chart.rule(y=0)
    return _scatter(chart, ranked)


def _rounding(points: list[Point]) -> Chart:
    """Of logarithms, with a row at the bottom for errors of 0."""
    floor = math.floor(min(math.log10(value) for p in points for value in (p.x, p.y) if value)) - 1
    logs = [Point(p.verdict, math.log10(p.x), math.log10(p.y) if p.y else floor) for p in points]
    low, high = min(p.x for p in logs) - 1, max(p.x for p in logs) + 1
    bottom, top = floor - 0.5, max(high, *(p.y + 1 for p in logs))
    y = _powers("Error in the log evidence (nats)", bottom, top)
    chart = Chart(
        _powers("Rounding bound (nats)", low, high), replace(y, ticks=y.ticks | {floor: "0"})
    )
    chart.area([(low, bottom), (low, low), (high, high), (high, bottom)], RULE)
    chart.lines([[(low, low), (high, high)]], style="stroke-dasharray:3 1.5")
    return _scatter(chart, logs)


def _powers(title: str, low: float, high: float) -> Axis:
    exponents = range(math.ceil(low), math.floor(high) + 1)
    exponents = exponents[:: math.ceil(len(exponents) / _MOST_TICKS)]
    return Axis(title, low, high, {k: power_of_ten(k) if k else "1" for k in exponents})


def _posterior(points: list[Point]) -> Chart:
    chart = Chart(
        Axis.around("Shift of the draws (posterior SDs)", [0, *(p.x for p in points)]),
        Axis.around("Their spread / the posterior's", [1, *(p.y for p in points)]),
    )
    chart.rule(x=0, y=1)
    return _scatter(chart, points)


def _calibration(histogram: Histogram) -> Chart:
    reach, per_unit, total = histogram.REACH, histogram.PER_UNIT, sum(histogram.counts)
    steps = [
        ((place + side) / per_unit - reach, count * per_unit / total)
        for place, count in enumerate(histogram.counts)
        for side in (0, 1)
    ]
    zs = [k / 10 for k in range(-10 * reach, 10 * reach + 1)]
    normal = [(z, math.exp(-(z**2) / 2) / math.sqrt(math.tau)) for z in zs]
    y = Axis.around("Density", [height for _, height in steps + normal])
    x = Axis("Standardised error z", -reach, reach, {z: tick_label(z) for z in range(-4, 5, 2)})
    chart = Chart(x, replace(y, low=0))
    chart.area([(-reach, 0), *steps, (reach, 0)], BLUE, "observed")
    chart.lines([normal], INK, "stroke-width:1.4", "standard normal")
    return chart


def _diagnostics(points: list[Point]) -> Chart:
    x = Axis.around("Least effective sample size", [0, *(p.x for p in points)])
    chart = Chart(replace(x, low=0), Axis.around("Largest R-hat", [1, *(p.y for p in points)]))
    chart.rule(y=1)
    return _scatter(chart, points)
