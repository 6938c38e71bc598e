"""A page for each RNA: its distributions, and its pairs as arcs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqodds.boltzmann.posteriors import MIN_POSTERIOR, Pairs
from seqodds.boltzmann.reports.credibility_figures import LEFT, POSTERIOR_SHADES, draw_distributions, new_page, percent
from seqodds.boltzmann.rna.credibility import RnaCredibility
from seqodds.boltzmann.rna.inputs import Rna
from seqodds.outputs import PathLike
from seqodds.plotting import label, write_pdf

_TITLE = "RNA structure credibility"
_MOST_LETTERS = 130  # that fit along the axis
_MOST_VECTOR_ARCS = 3000  # more are drawn as an image, to keep the file small
_WIDTH, _TOP, _BOTTOM, _GAP = 0.78, 0.62, 0.02, 0.055  # of the arc plots, on the page


def draw_pdf(path: PathLike, shown: Sequence[tuple[Rna, RnaCredibility]], level: float) -> None:
    empty = (new_page(_TITLE, "No sequence was to be drawn.") for _ in range(not shown))
    write_pdf(path, (_page(rna, result, level) for rna, result in shown) if shown else empty, _TITLE)


def _page(rna: Rna, result: RnaCredibility, level: float) -> Figure:
    figure = new_page(
        label(rna.record.name, 60),
        f"{len(rna.letters):,} bases; least free energy {result.energy:z.2f} kcal/mol; "
        f"temperature {result.temperature:g} kcal/mol.",
        *(
            f"{name.capitalize()}, {len(found.pairs):,} pairs: {percent(level)} of plausible structures differ by at "
            f"most {found.limit(level):,} pairs (relative limit {found.relative_limit(level):.2f})."
            for name, found in result.references.items()
        ),
        "The centroid holds the pairs that are likelier than not. A pair that moves counts twice, lost and gained.",
    )
    above = figure.add_axes((LEFT + 0.02, 0.695, 0.82, 0.125))
    draw_distributions(above, result.references, level, "How far plausible structures lie", "base pairs")
    is_drawn = result.dots.posteriors > MIN_POSTERIOR
    likely = Pairs(result.dots.positions[is_drawn], result.dots.posteriors[is_drawn])
    panels = {f"All pairs with a probability above {MIN_POSTERIOR}": likely}
    panels |= {f"The {name} structure": found.pairs for name, found in result.references.items()}
    step = (_TOP - _BOTTOM) / len(panels)
    for number, (title, pairs) in enumerate(panels.items(), 1):
        axes = figure.add_axes((LEFT + 0.02, _TOP - number * step + _GAP, _WIDTH, step - _GAP))
        _arcs(axes, pairs, rna.letters)
        axes.set_title(title, pad=3)
    bar = figure.add_axes((LEFT + _WIDTH + 0.04, _TOP - 0.25, 0.012, 0.25))
    figure.colorbar(ScalarMappable(Normalize(0, 1), POSTERIOR_SHADES), cax=bar, label="Probability of the pair")
    return figure


def _arcs(axes: Axes, pairs: Pairs, letters: str) -> None:
    length, order, turn = len(letters), np.argsort(pairs.posteriors), np.linspace(0, np.pi, 40)
    first, second = pairs.positions[order].T[:, :, None] + 1
    radius = (second - first) / 2
    points = np.stack([first + radius * (1 - np.cos(turn)), radius * np.sin(turn)], axis=-1)
    arcs = LineCollection(list(points), colors=POSTERIOR_SHADES(pairs.posteriors[order]))
    arcs.set(linewidth=float(np.clip(120 / length, 0.25, 1.5)), rasterized=len(pairs) > _MOST_VECTOR_ARCS)
    axes.add_collection(arcs)
    axes.set(xlim=(0.5, length + 0.5), ylim=(0, 0.51 * length), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if length <= _MOST_LETTERS:
        axes.tick_params(axis="x", length=0, pad=10)
        for position, letter in enumerate(letters, 1):
            axes.text(position, -0.02, letter, transform=axes.get_xaxis_transform(), ha="center", va="top", size=5)
