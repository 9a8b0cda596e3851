import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conjucheck.report.chart import Axis, Chart
from conjucheck.report.colours import BLUE


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=3))
def test_an_axis_holds_its_values_and_has_distinct_ticks(values):
    axis = Axis.around("x", values)
    assert all(axis.low < value < axis.high for value in values)
    assert all(0 <= axis.place(tick, 0, 100) <= 100 for tick in axis.ticks)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 6


def test_a_point_lies_where_the_ticks_say():
    chart = Chart(Axis.around("a < b", [0, 40]), Axis.around("y", [-3, -1]))
    chart.marks([(30, -2.5)], "cross", BLUE)
    svg = ElementTree.fromstring(chart.__html__())
    x, y = map(float, re.match(r"M(\S+) (\S+?)m", svg.find(".//path").get("d")).groups())
    texts = {text.text: text for text in svg.iter("text")}
    assert x == float(texts["30"].get("x"))
    assert y == pytest.approx(float(texts["−2.5"].get("y")) - 3)  # its baseline is below the tick
    assert float(texts["−1"].get("y")) < y
    assert "a < b" in texts
