"""Alignments as lines of letters, shaded by the posterior of each pair, flowing over pages."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.credibility.result import Credibility
from seqodds.boltzmann.models.pairwise.gapped import rows_between
from seqodds.boltzmann.posteriors import Pairs
from seqodds.plotting import GREY, MONO, MONO_WIDTH, PAGE, SHADE_STEPS, SHADES, label
from seqodds.threads import spans

_UNSHADED = -1
_COLUMNS = 100  # in a line; a longer gap is left out
_MOST_LINES = 50  # of one alignment
_FONT, _LEFT, _ROW, _LINE, _MARGIN = 6.5, 125, 8, 23, 40  # in points
_LETTER = _FONT * MONO_WIDTH


class _Line(NamedTuple):
    rows: list[str]  # of at most _COLUMNS
    places: list[np.ndarray]  # of each row's letters, from 1
    shades: np.ndarray  # for each column, a place in SHADES, or _UNSHADED


def draw_alignments(figure: Figure, top: float, job: Job, result: Credibility) -> Iterator[Figure]:
    """Start on `figure`, at the share `top` of its height, and yield it and any further pages."""
    width, height = (72 * inches for inches in PAGE)
    items = [item for name, found in result.references.items() for item in _items(name, job, found.pairs)]
    while items:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        axes.legend(
            handles=[Patch(color=colour, label=name) for name, colour in SHADES.items()],
            title="Posterior probability of the pair",
            title_fontsize=7,
            ncols=4,
            loc="upper right",
            bbox_to_anchor=(0.93, top + 0.022),
        )
        y, boxes, colours = top * height - 4, [], []
        while items and y > _MARGIN + _LINE * (1 + isinstance(items[0], str)):
            item = items.pop(0)
            y -= _LINE
            if isinstance(item, str):
                axes.text(48, y + 2, item, weight="bold", size=9)
                continue
            for side, (row, places) in enumerate(zip(item.rows, item.places, strict=True)):
                base = y + _ROW * (1 - side)
                first, last = (places[0], places[-1]) if len(places) else ("", "")
                name = label((job.query, job.target)[side].name, 17 - len(str(first)))
                for column, margin in ((-19, f"{name}{first:>{18 - len(name)}}"), (len(row) + 1, str(last))):
                    axes.text(_LEFT + column * _LETTER, base, margin, family=MONO, size=_FONT, color=GREY)
                axes.text(_LEFT, base, row, family=MONO, size=_FONT)
            left = float(_LEFT)
            for shade, run in itertools.groupby(item.shades):
                right = left + _LETTER * len(list(run))
                if shade != _UNSHADED:
                    boxes.append([(left, y - 2), (right, y - 2), (right, y + 2 * _ROW - 1), (left, y + 2 * _ROW - 1)])
                    colours.append(list(SHADES.values())[shade])
                left = right
        axes.add_collection(PolyCollection(boxes, facecolors=colours, linewidths=0), autolim=False)
        yield figure
        figure, top = Figure(figsize=PAGE), 0.96
        figure.text(0.08, top, f"{label(job.query.name, 24)} with {label(job.target.name, 24)}, continued", color=GREY)


def _items(name: str, job: Job, pairs: Pairs) -> list[str | _Line]:
    """A heading and the lines under it."""
    lines = list(itertools.islice(_lines(job, pairs), _MOST_LINES + 1))
    remark = ": empty" if not lines else f": the first {_MOST_LINES} lines" if len(lines) > _MOST_LINES else ""
    return [f"The {name} alignment{remark}", *lines[:_MOST_LINES]]


def _lines(job: Job, pairs: Pairs) -> Iterator[_Line]:
    """A new line starts after a long gap, and where a position goes back, as at a profile's next hit."""
    steps = np.diff(pairs.positions, axis=0)
    breaks = np.flatnonzero(((steps <= 0) | (steps > _COLUMNS)).any(axis=1)) + 1
    for positions, posteriors in zip(
        np.split(pairs.positions, breaks), np.split(pairs.posteriors, breaks), strict=True
    ):
        if len(positions):
            start, stop = positions[0].tolist(), (positions[-1] + 1).tolist()
            rows = rows_between(positions, job.query_letters, job.target_letters, start, stop)
            filled = np.array([list(row) for row in rows]).T != "-"
            places = job.counted_from_one(positions[0] + filled.cumsum(axis=0) - 1)
            shades = np.full(len(filled), _UNSHADED)
            shades[filled.all(axis=1)] = np.searchsorted(SHADE_STEPS, posteriors)
            for span in spans(len(filled), _COLUMNS):
                lettered = [places[span, side][filled[span, side]] for side in range(2)]
                yield _Line([row[span] for row in rows], lettered, shades[span])
