"""Drawing a report's plots and bar charts as SVG."""

import io
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recommender.evaluation.metrics import Estimate
from recommender.evaluation.report.parts import SERVED, ReportPlot, ReportTable

_ACCENT, _GREY = "#b23a1e", "#6b645c"
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#222222")
_STYLE: dict = {
    "svg.fonttype": "none",
    "svg.hashsalt": "entree",  # the same results give the same bytes
    "text.parse_math": False,  # a name may hold dollar signs
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b9b2a8",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eee9e2",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@mpl.rc_context(_STYLE)
def draw_plot(plot: ReportPlot) -> bytes:
    figure = Figure((5.2, 3.3 + 0.2 * ((len(plot.lines) + len(plot.levels) + 1) // 2)))
    axes = figure.subplots()
    colours, markers = cycle(_COLOURS), cycle("os^Dv")
    for name, line in plot.lines.items():
        colour = _ACCENT if name.startswith(SERVED) else next(colours)
        x_values, (values, lows, highs) = list(line), _stack_estimates(list(line.values()))
        axes.plot(x_values, values, color=colour, marker=next(markers), markersize=3.5, label=name)
        axes.fill_between(x_values, lows, highs, color=colour, alpha=0.13, linewidth=0)
    for (name, level), dashes in zip(plot.levels.items(), cycle(("--", ":", "-."))):
        colour = _ACCENT if name.startswith(SERVED) else _GREY
        axes.axhline(level.value, color=colour, linestyle=dashes, linewidth=1.2, label=name)
    if plot.log_x:
        _set_log_x_axis(axes, plot)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    figure.legend(loc="outside lower center", ncols=2)
    return _render_svg(figure)


@mpl.rc_context(_STYLE)
def draw_column(table: ReportTable) -> bytes:
    """Draw `table.chart_column` as horizontal bars with error bars."""
    cells = {name: row.get(table.chart_column) for name, row in table.rows.items()}
    estimates = {name: cell for name, cell in cells.items() if isinstance(cell, Estimate)}
    figure = Figure((7, 0.7 + 0.27 * len(estimates)))
    axes = figure.subplots()
    values, lows, highs = _stack_estimates(list(estimates.values()))
    colours = [_ACCENT if name.startswith(SERVED) else "#a9bccb" for name in estimates]
    axes.barh(list(estimates), values, 0.62, color=colours, xerr=[values - lows, highs - values])
    axes.set(xlabel=f"{table.title}: {table.chart_column}", ylim=(len(estimates) - 0.4, -0.6))
    axes.grid(visible=False, axis="y")
    return _render_svg(figure)


def _set_log_x_axis(axes: Axes, plot: ReportPlot) -> None:
    x_values = sorted({x for line in plot.lines.values() for x in line})
    axes.set_xscale("log")
    axes.set_xticks(x_values, [f"{x:g}" for x in x_values])
    axes.minorticks_off()


def _stack_estimates(estimates: list[Estimate]) -> np.ndarray:
    """Return the values, lower bounds and upper bounds, with shape `(3, len(estimates))`."""
    return (
        np.array([(estimate.value, estimate.low, estimate.high) for estimate in estimates])
        .reshape(-1, 3)
        .T
    )


def _render_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
