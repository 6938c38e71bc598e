"""A page for each labelled sequence: its posteriors, its two labellings, and how many positions may be wrong."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from seqodds.boltzmann.models.hmm.labellings import HmmCredibility
from seqodds.boltzmann.reports.credibility_figures import draw_distributions
from seqodds.outputs import PathLike
from seqodds.plotting import PAGE, PALE, PALETTE, label, write_pdf

_MOST_POINTS = 2000  # past this, neighbouring positions are pooled
_MOST_NAMED = 18  # labels in the legend


def draw_pdf(path: PathLike, model: str, shown: Sequence[HmmCredibility], level: float) -> None:
    def pages() -> Iterator[Figure]:
        yield from (_page(model, result, level) for result in shown)
        if not shown:
            (figure := Figure(figsize=PAGE)).suptitle("No sequences to show")
            yield figure

    write_pdf(path, pages(), "Labelling credibility")


def _page(model: str, result: HmmCredibility, level: float) -> Figure:
    figure, (length, count) = Figure(figsize=(PAGE[0], PAGE[1] / 2), layout="constrained"), result.posteriors.shape
    figure.suptitle(f"{label(result.sequence.name)} under {label(model)}", weight="bold")
    shares, strips, limits = figure.subplots(3, height_ratios=[4, 1, 3])
    colours = [PALE, *PALETTE] if count <= 1 + len(PALETTE) else colormaps["turbo"](np.linspace(0, 1, count))
    edges = np.unique(np.linspace(0, length, _MOST_POINTS + 1).round().astype(int))
    means, below = np.add.reduceat(result.posteriors, edges[:-1]) / np.diff(edges)[:, None], np.zeros(len(edges) - 1)
    for code in reversed(range(count)):
        name = " " + label(result.labels[code], 16) if code < _MOST_NAMED else None  # "_" in front would hide it
        shares.stairs(below + means[:, code], edges + 0.5, baseline=below, fill=True, color=colours[code], label=name)
        below = below + means[:, code]
    shares.set(xlim=(0.5, length + 0.5), ylim=(0, 1), ylabel="Posterior probability")
    shares.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6)
    codes = np.array([found.codes[edges[:-1]] for found in result.references.values()])
    image = np.array([to_rgb(colour) for colour in colours])[codes]
    strips.imshow(image, aspect="auto", extent=(0.5, length + 0.5, 1.5, -0.5))
    strips.axhline(0.5, color="white")
    strips.set(yticks=[0, 1], yticklabels=["Viterbi", "Centroid"], xlabel="Position")
    draw_distributions(limits, result.references, level, "How many labels may be wrong", "positions")
    return figure
