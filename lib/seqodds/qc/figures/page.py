"""A page, and the panels, text and tables on it. Places are in inches from its top left corner."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from seqodds.io.letters import BASES
from seqodds.plotting import BASE_COLOURS, GREY, PALE, PALETTE, RED, label
from seqodds.qc.records import Run
from seqodds.qc.report import Report
from seqodds.qc.wording import runs

WIDTH, HEIGHT, MARGIN = 11.69, 8.27, 0.5  # A4
TOP = 0.95  # of what lies under the heading
_BORDER = 0.05  # above and to the left of a figure that is saved by itself
_LETTER_WIDTH = 0.56 / 72  # for each point of size, in prose
_LINE_HEIGHT = 1.3 / 72
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BASE_DASHES = {"A": "-", "C": "--", "G": ":", "T": "-"}

Box = tuple[float, float, float, float]  # left, top, width, height


class Page:
    def __init__(self, heading: str, report: Report, height: float = HEIGHT) -> None:
        self.heading, self.run, self._height = heading, report.run, height
        self.figure = Figure((WIDTH, height))
        self.parts: list[tuple[str, Box]] = []  # each figure that stands by itself, with its title
        self.text(MARGIN, 0.42, heading, size=16, weight="bold")
        self.text(WIDTH - MARGIN, 0.52, label(report.name, 50), size=9, color=GREY, ha="right")

    def text(self, x: float, y: float, words: str, size: float = 8, width: float | None = None, **style: Any) -> float:
        """Write downward from (x, y), and return where the text ends."""
        lines = wrapped(words, size, width) if width else words.split("\n")
        for number, line in enumerate(lines):
            baseline = y + size * (number * _LINE_HEIGHT + 0.85 / 72)
            self.figure.text(x / WIDTH, 1 - baseline / self._height, line, size=size, **style)
        return y + len(lines) * size * _LINE_HEIGHT

    def titled(self, box: Box, title: str, caption: str = "") -> float:
        self.parts.append((title, box))
        left, top, width, _ = box
        top = self.text(left, top, title, size=9, weight="bold")
        return self.text(left, top + 0.02, caption, size=7, width=width - 0.1, color="#555555") if caption else top

    def axes(self, box: Box, **options: Any) -> Axes:
        left, top, width, height = box
        place = (left / WIDTH, 1 - (top + height) / self._height, width / WIDTH, height / self._height)
        axes = self.figure.add_axes(place, **options)
        axes.set_title("", y=1)  # fixed places spare matplotlib from measuring every tick label twice more
        return axes

    def panel(self, box: Box, title: str, x: str, y: str, caption: str = "", right: float = 0.25) -> Axes:
        """Axes with their title, caption and labels, all inside `box`."""
        left, top, width, height = box
        start = self.titled(box, title, caption) + 0.1
        inner = (left + 0.55, start, width - 0.55 - right, top + height - 0.52 - start)
        axes = self.axes(inner, xlabel=x, ylabel=y)
        axes.xaxis.set_label_coords(0.5, -0.25 / inner[3])
        axes.yaxis.set_label_coords(-0.43 / inner[2], 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        return axes

    def cycle_panel(self, box: Box, title: str, y: str, caption: str = "") -> Axes:
        """A panel over all cycles, with the bad ones shaded and a line where each read starts."""
        axes = self.panel(box, title, "Cycle", y, caption)
        cycle_axis(axes, self.run)
        for run in runs(self.run.flagged_cycles):
            axes.axvspan(run[0] - 0.5, run[-1] + 0.5, color=RED, alpha=0.15, linewidth=0)
        return axes

    def by_cycle(self, axes: Axes, values: np.ndarray, **style: Any) -> None:
        """A line that breaks between reads."""
        starts = [read.first_cycle - 1 for read in self.run.reads[1:]]
        x, y = (np.insert(np.array(series, float), starts, np.nan) for series in (range(1, len(values) + 1), values))
        axes.plot(x, y, **{"marker": "o" if len(values) <= 15 else "", "color": PALETTE[0], **style})

    def by_channel(self, axes: Axes, values: np.ndarray) -> None:
        """A line for each column of (cycles, channels)."""
        for channel, series in enumerate(values.T):
            base = BASES[channel]
            name = base if values.shape[1] == 4 else f"channel {channel + 1}"
            style = {"color": BASE_COLOURS[base], "linestyle": _BASE_DASHES[base]}
            self.by_cycle(axes, series, label=name, **style)

    def table(self, x: float, y: float, widths: Sequence[float], rows: Sequence[Sequence[str]]) -> float:
        """The first row is the header; the first column is set left, and the rest right."""
        self.rule(x, y + 0.17, sum(widths))
        for number, row in enumerate(rows):
            for column, (right, cell) in enumerate(zip(x + np.cumsum(widths), row, strict=True)):
                style: dict[str, Any] = {"ha": "right" if column else "left", "weight": "normal" if number else "bold"}
                self.text(right if column else x, y, cell, size=7.5, **style)
            y += 0.17 if number else 0.22
        return y

    def pictures(self, dpi: int) -> Iterator[tuple[str, np.ndarray]]:
        """The title and the (rows, columns, RGBA) pixels of each part."""
        self.figure.set_dpi(dpi)
        canvas = FigureCanvasAgg(self.figure)
        canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())
        for title, (left, top, width, height) in self.parts:
            x, y, right, bottom = (
                round(dpi * (inches - _BORDER)) for inches in (left, top, left + width, top + height)
            )
            yield title, pixels[y:bottom, x:right].copy()

    def rule(self, x: float, y: float, length: float) -> None:
        ends = [x / WIDTH, (x + length) / WIDTH]
        self.figure.add_artist(Line2D(ends, [1 - y / self._height] * 2, color=PALE, linewidth=0.8))


def wrapped(words: str, size: float, width: float) -> list[str]:
    return textwrap.wrap(label(words, 1000), int(width / (size * _LETTER_WIDTH)))


def grid(rows: int, columns: int, top: float = TOP, bottom: float = HEIGHT - 0.3) -> list[Box]:
    """Boxes that fill the page, row by row."""
    width, height = (WIDTH - 2 * MARGIN + 0.2) / columns, (bottom - top) / rows
    return [(MARGIN + x * width, top + y * height, width, height) for y in range(rows) for x in range(columns)]


def cycle_axis(axes: Axes, run: Run) -> None:
    axes.set_xlim(0.5, len(run.cycles.cycle) + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    for read in run.reads[1:]:
        axes.axvline(read.first_cycle - 0.5, color=GREY, linewidth=0.6)


def log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: "10" + f"{np.log10(value):z.0f}".translate(_RAISED)))


def legend(axes: Axes, columns: int = 4) -> None:
    """Above the axes, which give up the room for it."""
    handles, _ = axes.get_legend_handles_labels()
    if len(handles) < 2:
        return
    left, bottom, width, height = axes.get_position().bounds
    share = 0.15 * -(-len(handles) // columns) / (axes.bbox.height / axes.figure.dpi)
    axes.set_position((left, bottom, width, height * (1 - share)))
    spacing = {"borderpad": 0, "labelspacing": 0.3, "columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.6}
    axes.legend(loc=(0, 1.025), ncols=columns, **spacing)


def absent(axes: Axes, why: str) -> None:
    axes.clear()
    axes.set_axis_off()
    axes.text(0.4, 0.6, why, transform=axes.transAxes, ha="center", color=GREY)
