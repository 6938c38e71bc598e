"""Quality by cycle, by tile, and within a tile."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from seqodds.plotting import GREY, ORANGE, PALE, label
from seqodds.qc.exhibits import TileMap
from seqodds.qc.figures.page import HEIGHT, MARGIN, TOP, WIDTH, Box, Page, absent, cycle_axis, grid, legend
from seqodds.qc.figures.tables import lane_name, places_table, reads_table
from seqodds.qc.records import Quality
from seqodds.qc.report import Report
from seqodds.qc.totals import ratio

_TABLE_WIDTHS = (1.75, 1.0, 1.05, 0.6, 0.9, 0.85, 0.6, 0.7)
_ROWS_PER_INCH = 40  # of the heat map, so that each can be seen
_MOST_LABELS = 12
_COLOURS = colormaps["viridis"].with_extremes(bad=PALE)


def error_by_cycle(page: Page, box: Box) -> None:
    caption = "The mean chance that a call is wrong." + " Bad cycles are shaded." * bool(page.run.flagged_cycles)
    _with_vendor(
        page,
        page.cycle_panel(box, "Expected error by cycle", "Expected error, %", caption),
        lambda cycles: 100 * cycles.expected_error,
    )


def _with_vendor(page: Page, axes: Axes, measure: Callable[[Quality[np.ndarray]], np.ndarray]) -> None:
    page.by_cycle(axes, measure(page.run.cycles.quality), label="SeqOdds")
    if vendor := page.run.vendor:
        page.by_cycle(axes, measure(vendor.cycles), label="Vendor, by its own scores", color=ORANGE, ls="--")
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.01))
    legend(axes)


def cycles_page(report: Report) -> Page:
    page, cycles = Page("Cycles", report), report.run.cycles.quality
    boxes = grid(2, 3, page.table(MARGIN, TOP, _TABLE_WIDTHS, reads_table(report.run)[:8]) + 0.25)
    axes = page.cycle_panel(boxes[0], "Calls of Q30 or better", "Calls, %", "Q30 is one error in a thousand.")
    _with_vendor(page, axes, lambda cycles: cycles.percent_q30)
    axes.set_yticks([0, 25, 50, 75, 100])
    for box, values, title, unit, caption in (
        (boxes[1], cycles.entropy, "Entropy", "Bits a base", "0 is certainty, and 2 a guess among four."),
        (
            boxes[2],
            cycles.snr,
            "Signal to noise",
            "SNR",
            "A typical read's signal squared, over the noise variance.",
        ),
        (boxes[4], cycles.percent_missing, "Missing measurements", "Reads, %", "These are called N."),
    ):
        axes = page.cycle_panel(box, title, unit, caption)
        if values is None or not np.nan_to_num(values).any():
            absent(axes, "None.")
            continue
        page.by_cycle(axes, values)
        axes.set_ylim(0, 1.08 * np.nanmax(values))
    axes = page.cycle_panel(boxes[3], "Base composition", "Calls, %", "Level in a genomic library; a drift is bias.")
    page.by_channel(axes, np.stack(cycles.composition, axis=1))
    axes.set_ylim(bottom=0)
    legend(axes)
    metric = report.run.read_metrics["expected_error"]
    caption = "What a limit on a read's expected error keeps."
    axes = page.panel(boxes[5], "Yield after filtering", "Limit on expected error, %", "Reads kept, %", caption)
    axes.plot(100 * metric.bin_edges[1:], 100 * ratio(metric.reads.cumsum(), metric.reads.sum()))
    axes.set(xlim=(0, 20), ylim=(0, 102))
    return page


def tiles_page(report: Report) -> Page:
    run, exhibits = report.run, report.exhibits
    page, tiles = Page("Tiles", report), run.tiles
    maps = [exhibits.worst_tile, *exhibits.worst_cycles] if exhibits.worst_tile else []
    maps = [exhibits.all_tiles(), *maps] if maps and len(tiles) > 1 else maps
    table = places_table(run, 11)
    y = page.table(MARGIN, TOP, _TABLE_WIDTHS, table) + 0.15
    room = HEIGHT - 0.3 - y - (2.45 if maps else 0.5)
    height = min(room, 1.3 + 0.25 * len(tiles))
    _heat_map(page, (MARGIN, y, WIDTH - 2 * MARGIN, height))
    y += height + 0.05
    for box, each in zip(grid(1, 3 if len(maps) < 4 and room - height > 0.7 else 4, y), maps, strict=False):
        tile_map(page, box, each)
    if not maps:
        page.text(MARGIN, y + 0.1, "There are no maps within tiles, because positions were missing.", color=GREY)
    return page


def _heat_map(page: Page, box: Box) -> None:
    tiles = page.run.tiles
    left, top, width, height = box
    inner = (left + 1.5, top + 0.4, width - 2.3, height - 0.92)
    step = -(-len(tiles) // int(inner[3] * _ROWS_PER_INCH))
    errors = 100 * np.fmax.reduceat([tile.error_by_cycle for tile in tiles], range(0, len(tiles), step))
    caption = "Grey is unmeasured." + f" Each row shows the worst of {step} tiles, so that none is hidden." * (step > 1)
    page.titled(box, "Expected error by tile and cycle", caption)
    axes = page.axes(inner, xlabel="Cycle")
    _image(page, axes, inner, errors, (0.5, errors.shape[1] + 0.5, len(errors) * step - 0.5, -0.5))
    cycle_axis(axes, page.run)
    lanes = [lane_name(tile.identity) for tile in tiles]
    starts = [row for row, lane in enumerate(lanes) if row == 0 or lane != lanes[row - 1]]
    most = min(_MOST_LABELS, int(inner[3] / 0.13))
    rows: Sequence[int] = range(0, len(tiles), -(-len(tiles) // most))
    if len(tiles) > most >= len(starts) > 1 and np.diff(starts).min() >= len(tiles) / most:
        rows = starts
    axes.set_yticks(rows, [label(tiles[row].name, 24) for row in rows])


def tile_map(page: Page, box: Box, shown: TileMap) -> None:
    first = {read.read: read.first_cycle for read in page.run.reads}
    cycles = f"cycle {first[shown.cycle[0]] + shown.cycle[1] - 1}" if shown.cycle else "all cycles"
    is_pooled, is_worst = shown.is_pooled, not shown.cycle and len(page.run.tiles) > 1
    which = "All tiles, laid one over another." if is_pooled else "The worst: " * is_worst + label(shown.tile, 30)
    left, top, width, height = box
    start = page.titled(box, f"Within the tile, {cycles}", which) + 0.1
    side = min(width - 1.3, top + height - 0.45 - start)
    inner, unit = (left + 0.55, start, side, side), "share of the tile" if is_pooled else "pixels"
    axes = page.axes(inner, xlabel=f"x, {unit}", ylabel=f"y, {unit}")
    _image(page, axes, inner, 100 * shown.errors, shown.extent)
    axes.locator_params(nbins=3)


def _image(page: Page, axes: Axes, box: Box, errors: np.ndarray, extent: tuple[float, float, float, float]) -> None:
    known = errors[np.isfinite(errors)] if np.isfinite(errors).any() else np.zeros(1)
    # The scale starts at zero and reaches well past the usual, so that an even tile looks even. It stops short of
    # a few failed tiles, which would leave all others one colour.
    usual = max(float(np.median(known)), 0.05)
    top = min(max(3 * usual, np.quantile(known, 0.97), min(known.max(), max(10 * usual, 15))), 75)
    image = axes.imshow(errors, cmap=_COLOURS, vmin=0, vmax=top, extent=extent, aspect="auto")
    left, y, width, height = box
    bar = page.axes((left + width + 0.07, y, 0.1, height))
    name = "Expected error, %" if height > 1 else "Error, %"
    page.figure.colorbar(image, bar, label=name, ticks=MaxNLocator(4), extend="max" if known.max() > top else "neither")
