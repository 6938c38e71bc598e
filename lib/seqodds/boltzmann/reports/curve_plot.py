"""A page for each tail curve."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqodds.boltzmann.significance.curve import Curve
from seqodds.outputs import PathLike
from seqodds.plotting import BLUE, GREY, ORANGE, RED, label, write_pdf


def write_curve_plot(path: PathLike, curves: Sequence[Curve], subtitle: str) -> None:
    write_pdf(path, _pages(curves, subtitle), "Tail curves")


def _pages(curves: Sequence[Curve], subtitle: str) -> Iterator[Figure]:
    yield from (_page(curve, subtitle) for curve in curves)
    if not curves:  # a PDF must have a page
        figure = Figure((8.5, 4))
        figure.suptitle("There were no pairs to align")
        yield figure


def _page(curve: Curve, subtitle: str) -> Figure:
    figure = Figure((8.5, 4), layout="constrained")
    figure.suptitle(f"{label(curve.query)} against {label(curve.target)}\n{label(subtitle, 120)}", x=0.01, ha="left")
    whole, start = figure.subplots(1, 2)
    log10_p = np.array([estimate.log10_p for estimate in curve.estimates])
    _draw(whole, curve, np.isfinite(log10_p), "The whole tail")
    _draw(start, curve, (log10_p > -8) | (np.arange(len(log10_p)) < 3), "Its first decades")
    whole.legend(loc="lower left")
    return figure


def _draw(axes: Axes, curve: Curve, shown: np.ndarray, title: str) -> None:
    log10_p, low, high = np.array([(e.log10_p, *e.log10_interval) for e in curve.estimates])[shown].T
    scores = curve.scores[shown]
    axes.fill_between(scores, low, high, color=BLUE, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(scores, log10_p, "o-", color=BLUE, label="Sampled")
    axes.plot(scores, curve.gumbel_log10_p[shown], "--", color=ORANGE, label="Gumbel law fitted to p > 0.001")
    for place in np.flatnonzero(scores == curve.observed):
        text = f"Score {curve.observed:g}"
        axes.plot(scores[place], log10_p[place], "D", color=RED, markersize=6, label=text)
    axes.set(title=title, xlabel="Score", ylabel="log10 of the chance of this score or more")
    axes.grid(color=GREY, alpha=0.2)
