"""The look that all figures share, and PDF files that repeat exactly. Nothing here uses pyplot or a display."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from seqodds import __version__
from seqodds.outputs import PathLike, atomic_output

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#222222", "#777777", "#dddddd"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
BASE_COLOURS = {"A": GREEN, "C": BLUE, "G": INK, "T": ORANGE}
# Letters are shaded by their probability, in these steps.
SHADES = {"up to 0.5": ORANGE, "to 0.8": "#f9e3b0", "to 0.95": "#cfe9f9", "above 0.95": SKY}
SHADE_STEPS = (0.5, 0.8, 0.95)
MONO, MONO_WIDTH = "DejaVu Sans Mono", 1233 / 2048  # a letter's width, as a share of its size
PAGE = (8.27, 11.69)  # A4, in inches

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "text.color": INK,
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "grid.color": PALE,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "image.cmap": "viridis",
    "image.interpolation": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "seqodds",
}


@contextmanager
def style() -> Iterator[None]:
    """Make and save figures inside this block; the user's own matplotlib settings are set aside within it.

    Mathtext is off, and matplotlib's default labels for a logarithmic axis need it: give such an axis a formatter.
    """
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # drawn as a box, which is all that can be done
        yield


def label(text: str, longest: int = 40) -> str:
    """A user's name for something, on one line and cut to fit a figure."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= longest else line[: longest - 1] + "…"


def write_pdf(path: PathLike, figures: Iterable[Figure], title: str) -> None:
    """Write a page for each figure, whole or not at all, and with no date.

    Pass a generator: it then runs inside `style()`, and only one page is held at a time.
    """
    from matplotlib.backends.backend_pdf import PdfPages  # its font tools are slow to load, and HTML needs none

    metadata = {"Title": label(title, 200), "Creator": f"SeqOdds {__version__}", "CreationDate": None}
    with (
        style(),
        atomic_output(path) as partial,
        partial.open("wb") as handle,
        PdfPages(handle, metadata=metadata) as pages,
    ):
        for figure in figures:
            pages.savefig(figure)
