"""A page for each field: its spots over the image, and how far each cycle and channel was moved."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from seqodds import plotting
from seqodds.images.filters import BandPass
from seqodds.images.measurement import Cycle, Measurement

_OVERVIEW_PIXELS = 700  # along a side
_DETAIL_BLURS = 90  # the side of the enlarged square
_MOST_MARKS = 20_000


def field_page(title: str, cycle: Cycle | None, measurement: Measurement, channels: Sequence[str]) -> Figure:
    """`cycle` is the one in whose frame the positions are."""
    figure = Figure(figsize=(11.7, 8.3), layout="constrained")
    figure.suptitle(plotting.label(title, 150), x=0.01, ha="left", fontweight="bold")
    grid = figure.add_gridspec(2, 1, height_ratios=[2.3, 1])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    if cycle is not None:
        _draw_images(above.subplots(1, 2), cycle, measurement)
        _draw_shifts(below.subplots(1, 3), cycle.planes[0].shape, measurement, channels)
    return figure


def _draw_images(axes: Sequence[Axes], cycle: Cycle, measurement: Measurement) -> None:
    overview, detail = axes
    image, positions = _brightest(cycle, measurement.blur), measurement.positions
    height, width = image.shape
    step = -(-max(height, width) // _OVERVIEW_PIXELS)
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    overview.imshow(image[::step, ::step], cmap="gray", vmin=0, vmax=1, extent=extent)
    shown = positions[:: 1 + len(positions) // _MOST_MARKS]
    overview.plot(*shown.T, ".", color=plotting.ORANGE, markersize=1.5, markeredgewidth=0)
    overview.set(title=f"Spots over cycle {measurement.frame + 1}, without its background", xlabel="x", ylabel="y")

    side = min(round(_DETAIL_BLURS * measurement.blur), height, width)
    squares, counts = np.unique(positions // side, axis=0, return_counts=True)
    busiest = squares[counts.argmax()] * side if len(counts) else np.zeros(2)
    left, top = np.clip(busiest, 0, [width - side, height - side]).astype(int).tolist()
    overview.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, fill=False, edgecolor=plotting.SKY))
    extent = (left - 0.5, left + side - 0.5, top + side - 0.5, top - 0.5)
    detail.imshow(image[top : top + side, left : left + side], cmap="gray", vmin=0, vmax=1, extent=extent)
    inside = ((positions > [left - 1, top - 1]) & (positions < [left + side, top + side])).all(axis=1)
    is_saturated = measurement.is_saturated.any(axis=(0, 1))
    for chosen, colour in ((~is_saturated, plotting.ORANGE), (is_saturated, plotting.PURPLE)):
        detail.plot(*positions[inside & chosen].T, "o", color=colour, fillstyle="none", markersize=9)
    detail.set(title="The busiest square; purple spots are saturated", xlim=extent[:2], ylim=extent[2:], xlabel="x")


def _brightest(cycle: Cycle, blur: float) -> np.ndarray:
    """Filtered, from 0 to about 1, on a square-root scale so that dim spots show."""
    band = BandPass.matched(blur**2)
    image = np.max([band.apply(plane) for plane in cycle.planes], axis=0).clip(0)
    return np.sqrt(image / (np.quantile(image, 0.9995) or 1))


def _draw_shifts(axes: Sequence[Axes], shape: tuple[int, ...], measurement: Measurement, names: Sequence[str]) -> None:
    shifts, rotations, offsets = axes
    transforms, centre = measurement.transforms, np.array([shape[1] / 2, shape[0] / 2, 1])
    moves = (transforms @ centre - centre)[..., :2]
    numbers = np.arange(1, len(moves) + 1)
    shifts.plot(numbers, moves.mean(axis=1), "o-", label=["x", "y"])
    shifts.set(title="Shift of each cycle", ylabel="pixels")
    shifts.legend()
    angles = np.degrees(np.arctan2(transforms[..., 1, 0] - transforms[..., 0, 1], 2 * transforms[..., 0, 0]))
    rotations.plot(numbers, angles.mean(axis=1), "o-")
    rotations.set(title="Rotation of each cycle", ylabel="degrees")
    for each in (shifts, rotations):
        each.set(xlabel="cycle (red: missing)" if measurement.missing else "cycle", xlim=(0.5, len(moves) + 0.5))
        each.xaxis.set_major_locator(MaxNLocator(integer=True))
        for number in measurement.missing:
            each.axvspan(number - 0.4, number + 0.4, color=plotting.RED, alpha=0.3, linewidth=0)
    for channel, name in enumerate(names):
        x, y = (moves[:, channel] - moves.mean(axis=1)).T
        offsets.plot(x, y, "o", color=plotting.BASE_COLOURS.get(name), label=plotting.label(name, 12))
    offsets.set(title="Offset of each channel, in each cycle", xlabel="x (pixels)", ylabel="y (pixels)")
    offsets.legend(loc="center left", bbox_to_anchor=(1, 0.5))
