"""Charts in one style. Each needs labelled axes, and a description for those who cannot see it."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from memory_course.teaching.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The Okabe-Ito colours, which colour-blind readers can tell apart. Dashes and markers differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP*Xh"


@dataclass(frozen=True)
class Chart:
    """A drawn chart. As the last line of a cell it displays, with its description beneath."""

    axes: Axes
    description: str

    def save(self, target: str | Path | io.BytesIO) -> None:
        """Write an image, on white so that it reads in a dark theme too."""
        figure = self.axes.get_figure(root=True)
        assert figure is not None
        figure.savefig(target, dpi=100, facecolor="white")

    def _ipython_display_(self) -> None:
        from IPython.display import display

        image = io.BytesIO()
        self.save(image)
        bundle = {
            "image/png": image.getvalue(),
            "text/plain": f"Chart: {self.axes.get_title('left')}",
        }
        display(bundle, raw=True, metadata={"image/png": {"alt": self.description}})
        caption = f'<p class="mathjax_ignore" style="max-width:720px"><i>{escape(self.description)}'
        View(f"{caption}</i></p>", self.description).show()


def line_chart(
    series: Mapping[str, Sequence[float]],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    description: str,
    x: Sequence[float] | None = None,
    log: bool = False,
) -> Chart:
    """One line for each named series, against `x` or else 1, 2, 3 and so on."""
    axes = _axes(title, xlabel, ylabel)
    for (name, values), colour, dash in zip(series.items(), cycle(COLOURS), cycle(DASHES)):
        across = range(1, len(values) + 1) if x is None else x
        marker = "o" if len(values) <= 12 else ""
        [line] = axes.plot(
            across, values, dash, color=colour, marker=marker, linewidth=2, label=name
        )
        if not log and min(values, default=0) >= 0:  # let a line at zero show over the x axis
            line.set(clip_on=False, zorder=3, in_layout=False)
    if log:
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=all(value == int(value) for value in x or ()))
    if len(series) > 1:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return _finish(axes, description, "xy")


def bar_chart(
    values: Mapping[str, float], *, title: str, xlabel: str, ylabel: str, description: str
) -> Chart:
    """One horizontal bar for each name. `xlabel` names the values and `ylabel` the names."""
    axes = _axes(title, xlabel, ylabel, height=1.3 + 0.4 * len(values))
    bars = axes.barh(list(values), list(values.values()), color=COLOURS[0], height=0.6)
    axes.bar_label(bars, [_number(value) for value in values.values()], padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.grid(False, axis="y")
    return _finish(axes, description, "x")


def scatter_chart(
    points: Mapping[str, tuple[float, float]],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    description: str,
    log: bool = False,
) -> Chart:
    """One marker for each name at its `(x, y)`. `log` makes the x axis logarithmic."""
    axes = _axes(title, xlabel, ylabel)
    for (name, (x, y)), colour, marker in zip(points.items(), cycle(COLOURS), cycle(MARKERS)):
        axes.scatter(x, y, s=80, color=colour, marker=marker, label=name, clip_on=False, zorder=3)
    if log:
        axes.set_xscale("log")
    else:
        axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return _finish(axes, description, "xy")


def _axes(title: str, xlabel: str, ylabel: str, height: float = 3.6) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7.4, height), layout="constrained").subplots()
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", parse_math=False, wrap=True)
    axes.set_xlabel(xlabel, parse_math=False)
    axes.set_ylabel(ylabel, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(alpha=0.25)
    return axes


def _finish(axes: Axes, description: str, numeric: str) -> Chart:
    for name in numeric:
        getattr(axes, f"{name}axis").set_major_formatter(lambda value, _: _number(value))
    return Chart(axes, description)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
