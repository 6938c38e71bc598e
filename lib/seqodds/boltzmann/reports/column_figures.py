"""A multiple alignment, shaded by its letters' scores: first all of it at a glance, then letter by letter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from seqodds.boltzmann.models.msa.scores import ColumnScores
from seqodds.boltzmann.reports.column_tables import summary
from seqodds.outputs import PathLike
from seqodds.plotting import BLUE, GREY, MONO, MONO_WIDTH, PAGE, RED, SHADE_STEPS, SHADES, label, write_pdf
from seqodds.threads import spans

_COLOURS: dict[str, Any] = {
    "cmap": ListedColormap(list(SHADES.values())),
    "norm": BoundaryNorm([-1, *SHADE_STEPS, 2], len(SHADES)),
}
_MOST_PIXELS = 1500  # along a side of the overview; past it, every so many rows or columns are shown
_MOST_NAMED = 80  # rows; of more, the lowest-scoring are drawn letter by letter
_MOST_PAGES, _COLUMNS = 20, 100
_FONT, _ROW, _LEFT, _TOP, _BOTTOM = 6.5, 8, 150, 790, 40  # in points


def write_picture(path: PathLike, scores: ColumnScores, least: float) -> None:
    def pages() -> Iterator[Figure]:
        yield _overview(scores, least)
        yield from _lettered(scores)

    write_pdf(path, pages(), "Alignment columns")


def _overview(scores: ColumnScores, least: float) -> Figure:
    (count, width), figure = scores.letters.shape, _page("Which letters can be trusted")
    figure.text(0.08, 0.925, label(summary(scores, least), 300), wrap=True, va="top")
    height = min(0.06 + 0.015 * count, 0.66)
    track = figure.add_axes((0.19, 0.77, 0.63, 0.1), xlim=(0.5, width + 0.5), ylim=(0, 1.02), ylabel="Column's score")
    track.stairs(np.nan_to_num(scores.columns), np.arange(width + 1) + 0.5, color=BLUE, fill=True)
    track.axhline(least, color=RED, linewidth=0.6)
    letters = figure.add_axes((0.19, 0.74 - height, 0.63, height), xlabel="Column")
    down, across = (-(-side // _MOST_PIXELS) for side in (count, width))
    extent = (0.5, width + 0.5, count + 0.5, 0.5)
    letters.imshow(scores.letters[::down, ::across], aspect="auto", extent=extent, **_COLOURS)
    rows = figure.add_axes((0.84, 0.74 - height, 0.11, height), xlim=(0, 1), ylim=extent[2:], yticks=[])
    rows.stairs(np.nan_to_num(scores.rows), np.arange(count + 1) + 0.5, orientation="horizontal", color=BLUE, fill=True)
    rows.set_xlabel("Row's score")
    if count <= _MOST_NAMED:
        letters.set_yticks(range(1, count + 1), [label(name, 20) for name in scores.alignment.names], size=_FONT)
    else:
        letters.set_ylabel("Row")
    return figure


def _lettered(scores: ColumnScores) -> Iterator[Figure]:
    (count, width), names, step = scores.letters.shape, scores.alignment.names, _FONT * MONO_WIDTH
    shown = np.sort(np.argsort(scores.rows, kind="stable")[:_MOST_NAMED])
    block = (len(shown) + 3) * _ROW
    lines, each_page = spans(width, _COLUMNS), (_TOP - _BOTTOM) // block
    for page in spans(len(lines), each_page)[:_MOST_PAGES]:
        heading = "Letter by letter" if len(shown) == count else f"The {len(shown)} lowest rows"
        figure = _page(f"{heading}: columns {lines[page][0].start + 1:,} to {lines[page][-1].stop:,} of {width:,}")
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        for number, span in enumerate(lines[page]):
            top, length = _TOP - _ROW - number * block, span.stop - span.start
            shades = np.vstack([scores.letters[shown, span], scores.columns[span]])
            extent = (_LEFT, _LEFT + length * step, top - len(shades) * _ROW, top)
            axes.imshow(shades, aspect="auto", extent=extent, **_COLOURS)
            ruler = "".join(f"{column:>10}" for column in range(span.start + 10, span.stop + 1, 10))
            axes.text(_LEFT, top + 2, ruler, family=MONO, size=_FONT, color=GREY)
            texts = [(names[row], scores.alignment.rows[row][span]) for row in shown]
            for place, (name, text) in enumerate([*texts, ("(column)", "")], 1):
                base = top - place * _ROW + 1.7
                axes.text(_LEFT - 6, base, label(name, 26), family=MONO, size=_FONT, color=GREY, ha="right")
                axes.text(_LEFT, base, text, family=MONO, size=_FONT)
        axes.set(xlim=(0, 72 * PAGE[0]), ylim=(0, 72 * PAGE[1]))
        yield figure


def _page(heading: str) -> Figure:
    figure = Figure(figsize=PAGE)
    figure.text(0.08, 0.955, heading, weight="bold", size=9)
    handles = [Patch(color=colour, label=name) for name, colour in SHADES.items()]
    figure.legend(handles=handles, title="Score", title_fontsize=7, ncols=4, bbox_to_anchor=(0.96, 0.98))
    return figure
