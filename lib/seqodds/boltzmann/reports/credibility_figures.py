"""What the credibility PDFs of all models share."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqodds.boltzmann.reports.reference_cells import Measured
from seqodds.plotting import BLUE, GREEN, ORANGE, PAGE, PALE, SKY

COLOURS = {"optimal": ORANGE, "viterbi": ORANGE, "centroid": BLUE, "given": GREEN}
POSTERIOR_SHADES = LinearSegmentedColormap.from_list("posterior", [PALE, SKY, BLUE, "#00263c"], N=20)
LEFT = 0.08


def new_page(title: str, *paragraphs: str) -> Figure:
    figure = Figure(figsize=PAGE, dpi=200)
    figure.text(LEFT, 0.965, title, size=12, weight="bold", va="top")
    figure.text(LEFT, 0.94, "\n".join(textwrap.fill(text, 120) for text in paragraphs), va="top", linespacing=1.5)
    return figure


def percent(level: float) -> str:
    return f"{100 * level:.8g}%"


def draw_distributions(axes: Axes, found: Mapping[str, Measured], level: float, title: str, unit: str) -> None:
    """Neighbouring counts are pooled in twos or more: a moved pair counts twice, so odd and even alternate."""
    low = min(reference.limit(min(level, 1e-4)) for reference in found.values())
    high = max(reference.limit(max(level, 0.9995)) for reference in found.values())
    width = 1 if high - low < 60 else 2 * ((high - low) // 600 + 1)
    edges = np.arange(low, high + width + 1, width) - 0.5
    for (name, reference), dashes in zip(found.items(), ("--", ":", "-."), strict=False):
        heights = np.histogram(reference.distribution.differences, edges, weights=reference.distribution.probabilities)[
            0
        ]
        axes.stairs(heights, edges, fill=True, color=COLOURS[name], alpha=0.3)
        axes.stairs(heights, edges, color=COLOURS[name], linewidth=0.7)
        limit = reference.limit(level)
        axes.axvline(limit, color=COLOURS[name], linestyle=dashes, label=f"{name}: {limit:,}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(title=title, xlabel=f"Differences, in {unit}")
    axes.set_ylabel("Probability" if width == 1 else f"Probability, in bins of {width}")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, title=f"{percent(level)} limit", title_fontsize=7)
