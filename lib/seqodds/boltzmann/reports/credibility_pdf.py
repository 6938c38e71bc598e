"""The PDF: credibility over all pairs, then for each pair its distributions, dot plot and shaded alignments."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.optimize import isotonic_regression

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.credibility.result import Credibility
from seqodds.boltzmann.posteriors import MIN_POSTERIOR
from seqodds.boltzmann.reports.credibility_figures import (
    COLOURS,
    LEFT,
    POSTERIOR_SHADES,
    draw_distributions,
    new_page,
    percent,
)
from seqodds.boltzmann.reports.shaded_alignments import draw_alignments
from seqodds.outputs import PathLike
from seqodds.plotting import GREY, INK, ORANGE, label, write_pdf

_MOST_VECTOR_POINTS = 3000  # more are drawn as an image, to keep the file small
_HIGHEST_SHOWN = 1.2  # relative limit; unrelated sequences, with few pairs, go far higher
_NAMES_WIDTH, _NAME_HEIGHT = 0.22, 0.035  # shares of the page and of the plot
_CAVEAT = "Limits assume that the sequences are related."


def draw_pdf(
    path: PathLike,
    shown: Sequence[tuple[Job, Credibility]],
    points: np.ndarray,
    names: Sequence[tuple[str, str]],
    level: float,
    scheme: str,
) -> None:
    """`points` has, for every pair: score, log10 p or NaN, and the optimal and the centroid's relative limit.

    `names` has the query and the target of every pair, or is empty.
    """

    def pages() -> Iterator[Figure]:
        if len(points) != 1 or not shown or shown[0][0].log10_p is not None:
            yield _overview(points, names, len(shown), level, scheme)
        for job, result in shown:
            yield from draw_alignments(_pair_page(job, result, level, scheme), 0.35, job, result)

    write_pdf(path, pages(), "Alignment credibility")


def _overview(points: np.ndarray, names: Sequence[tuple[str, str]], shown: int, level: float, scheme: str) -> Figure:
    if not len(points):
        return new_page("Alignment credibility", "No pairs were listed, so there is nothing to show.")
    by_significance = not np.isnan(points[:, 1]).all()
    figure = new_page(
        f"Credibility against {'significance' if by_significance else 'score'}",
        f"Pairs of sequences: {len(points):,}, of which the first {shown:,} are drawn in full. {label(scheme, 70)}.",
        "Further right, two sequences are more surely related. Further down, it is more certain which letters align. "
        "At a relative limit of 0 all plausible alignments are the same; near 1 they share almost nothing. " + _CAVEAT,
    )
    axes = figure.add_axes((LEFT + 0.02, 0.45, 0.82, 0.4))
    across = -points[:, 1] if by_significance else points[:, 0]
    many = len(points) > _MOST_VECTOR_POINTS
    for column, name, marker in ((2, "optimal", "x"), (3, "centroid", "o")):
        style: dict[str, Any] = {"color": COLOURS[name], "alpha": 0.3 if many else 0.8, "markersize": 2 if many else 4}
        limits = np.minimum(points[:, column], _HIGHEST_SHOWN)
        axes.plot(across, limits, marker, label=name, rasterized=many, clip_on=False, **style)
    if by_significance and np.nanmax(across) > 30:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xticks([0, *(step * 10**power for power in range(7) for step in (1, 3))])
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    if by_significance:
        axes.set_xlim(0, max(1.1 * np.nanmax(across), 1))
    axes.set_xlabel("Significance, −log10 p" if by_significance else "Optimal score")
    axes.set(ylabel=f"Relative {percent(level)} credibility limit", ylim=(0, _HIGHEST_SHOWN))
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda value, _: "≥" * int(value > 0.99 * _HIGHEST_SHOWN) + f"{value:g}")
    )
    axes.grid()
    axes.legend(title="Alignment", loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    if names:
        _name_points(axes, np.column_stack([across, np.minimum(points[:, 3], _HIGHEST_SHOWN)]), names)
    return figure


def _name_points(axes: Axes, points: np.ndarray, names: Sequence[tuple[str, str]]) -> None:
    """In a column beside the plot, where they cannot overlap, each as level with its point as the others allow."""
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width - _NAMES_WIDTH, box.height))
    order = np.lexsort((-points[:, 0], points[:, 1]))
    lines = np.arange(len(order)) * _NAME_HEIGHT
    heights = isotonic_regression(points[order, 1] / _HIGHEST_SHOWN - lines).x.clip(0, 1 - lines[-1]) + lines
    one_query = len({query for query, _ in names}) == 1 < len(names)
    one_target = len({target for _, target in names}) == 1 < len(names)
    for place, height in zip(order, heights, strict=True):
        query, target = names[place]
        text = (
            label(target, 36)
            if one_query
            else label(query, 36)
            if one_target
            else f"{label(query, 17)} with {label(target, 17)}"
        )
        line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (0, 0.5), "shrinkB": 3}
        axes.annotate(
            text,
            points[place],
            (1.04, height),
            textcoords="axes fraction",
            size=6.5,
            va="center",
            arrowprops=line,
            annotation_clip=False,
        )


def _pair_page(job: Job, result: Credibility, level: float, scheme: str) -> Figure:
    facts = f"Score {result.score:.10g}" + ("" if job.log10_p is None else f", log10 p {job.log10_p:.6g}")
    facts += f"; {label(scheme, 50)}; temperature {result.temperature:g}, correction {result.correction:.2g}."
    verdicts = [
        f"{name.capitalize()}, {len(found.pairs):,} pairs: {percent(level)} of plausible alignments differ by at most "
        f"{found.limit(level):,} pairs (relative limit {found.relative_limit(level):.2f})."
        for name, found in result.references.items()
    ]
    strand = f" (frame {result.frame:+d})" if result.frame else " (minus strand)" if job.strand == "-" else ""
    figure = new_page(
        f"{label(job.query.name, 24)} with {label(job.target.name, 24)}{strand}",
        facts,
        *verdicts,
        "The centroid holds the pairs that are likelier than not. A pair that moves counts twice, lost and gained. "
        + _CAVEAT,
    )
    above = figure.add_axes((LEFT + 0.02, 0.695, 0.82, 0.125))
    draw_distributions(above, result.references, level, "How far plausible alignments lie", "aligned pairs")
    _dot_plot(
        figure.add_axes((LEFT + 0.02, 0.41, 0.74, 0.215)), figure.add_axes((0.86, 0.41, 0.012, 0.215)), job, result
    )
    return figure


def _dot_plot(axes: Axes, bar: Axes, job: Job, result: Credibility) -> None:
    dots, optimal = (job.counted_from_one(pairs.positions) for pairs in (result.dots, result.optimal.pairs))
    lengths = np.array([len(job.query.letters), len(job.target.letters)])
    low, high = np.ones(2), lengths
    if len(used := np.vstack([dots, optimal])):
        # Close in along a sequence of which only a small part aligns.
        extent = np.ptp(used, axis=0) + 10
        low = np.where(extent < lengths / 4, np.maximum(used.min(axis=0) - extent / 4, 1), low)
        high = np.where(extent < lengths / 4, np.minimum(used.max(axis=0) + extent / 4, lengths), high)
    size = float(np.clip(170 / (high - low + 1).max(), 1.2, 7))
    many = len(dots) > _MOST_VECTOR_POINTS
    axes.plot(
        *optimal.T[::-1],
        "s",
        color=ORANGE,
        markersize=size + 1.6,
        mew=0,
        zorder=1,
        rasterized=many,
        label="optimal alignment",
    )
    # A line of markers for each shade is written far faster than a scatter with a colour for each dot.
    shades = np.minimum(result.dots.posteriors * POSTERIOR_SHADES.N, POSTERIOR_SHADES.N - 1).astype(int)
    for shade in np.unique(shades):
        axes.plot(
            *dots[shades == shade].T[::-1], "s", color=POSTERIOR_SHADES(shade), markersize=size, mew=0, rasterized=many
        )
    axes.set(xlim=(low[1] - 1, high[1] + 1), ylim=(high[0] + 1, low[0] - 1), title="Which letters may align")
    axes.set(xlabel=f"Position in {label(job.target.name)}", ylabel=f"Position in {label(job.query.name, 28)}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), markerscale=4 / (size + 1.6))
    if not len(dots):
        axes.text(
            0.5,
            0.5,
            f"No pair has a posterior above {MIN_POSTERIOR}",
            ha="center",
            color=GREY,
            transform=axes.transAxes,
        )
    bar.figure.colorbar(ScalarMappable(Normalize(0, 1), POSTERIOR_SHADES), cax=bar).set_label(
        "Posterior probability of the pair", color=INK
    )
