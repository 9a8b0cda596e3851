"""Matplotlib figures as inline SVG that follows the page's theme.

Draw in the colours named here. Each is swapped for a variable of the stylesheet, so the figure is
light or dark with the page, and a saved copy has the light values.
"""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from conjucheck.report.colours import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, RED, RULE, themed

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "conjucheck",
    "text.parse_math": False,
    "font.size": 10,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, PURPLE, RED]})",
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "grid.color": RULE,
    "patch.facecolor": BLUE,
    "patch.edgecolor": INK,
    **dict.fromkeys(["text.color", "axes.labelcolor"], INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], MUTED),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], 9),
}


@dataclass
class Drawing:
    """Draw on `figure`. After the `with` block, a template shows it as `{{ drawing }}`."""

    figure: Figure
    svg: str = ""

    def __html__(self) -> str:
        return self.svg


@contextmanager
def drawing(description: str, width: float = 4.8, height: float = 3.1) -> Iterator[Drawing]:
    """A figure in the report's style, whatever the user's own Matplotlib settings are.

    `description` is read to those who can't see it. The default size, in inches, suits half of a
    wide page and the whole of a phone.
    """
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    with matplotlib.rc_context(defaults | _STYLE):
        drawn = Drawing(Figure(figsize=(width, height), layout="constrained"))
        yield drawn
        drawn.svg = _inline(drawn.figure, description)


def _inline(figure: Figure, description: str) -> Markup:
    buffer = io.StringIO()
    figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    svg = buffer.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    prefix = f"f{zlib.crc32((description + svg).encode()):x}"

    def rewritten(match: re.Match[str]) -> str:
        tag = re.sub(r'^<g id="[^"]*"', "<g", match[0])
        tag = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag)
        tag = re.sub(r"font-family: [^;\"]*", "font-family: inherit", tag)
        tag = re.sub(r"(\d\.\d\d)\d+(?![^(]*\))", r"\1", re.sub(r"\s+", " ", tag))
        return re.sub(r"(?<=: )#[0-9a-f]{6}", lambda colour: themed(colour[0]), tag)

    svg = re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", rewritten, svg))
    return Markup(f'<svg class="plot" role="img" aria-label="{escape(description)}"{svg[4:]}')
