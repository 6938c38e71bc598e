"""What only a model of the intensities can show: the paper's Figures 3, 4 and W2 to W6."""

import numpy as np

from seqodds.io.letters import BASES
from seqodds.plotting import BASE_COLOURS, BLUE, GREY, ORANGE, PURPLE, label
from seqodds.qc.exhibits import Specimen
from seqodds.qc.figures.page import HEIGHT, MARGIN, TOP, WIDTH, Box, Page, absent, grid, legend, log_x
from seqodds.qc.report import Report
from seqodds.qc.totals import median
from seqodds.qc.wording import counted, significant

_METRICS = {"snr": ("SNR", "Signal-to-noise ratio", 1), "entropy": ("Entropy", "Bits a base", -1)}
_EXAMPLES = {"Poor": 0.03, "Typical": 0.5, "Good": 0.97}
_PARAMETERS = {
    "brightness": ("Brightness", "Typical read = 1"),
    "decay": ("Own decay", "Extra loss a cycle"),
    "noise_sd": ("Noise", "SD, typical read = 1"),
    "neighbour_light": ("Neighbours", "Their share of the light"),
    "partner_light": ("Second template", "Its share of the light"),
    "signal_intercept": ("Signal", "log₂ intensity"),
    "signal_slope": ("Signal slope", "log₂ a cycle"),
    "signal_sd": ("Signal SD", "log₂ intensity"),
    "background_intercept": ("Background", "log₂ intensity"),
    "background_slope": ("Background slope", "log₂ a cycle"),
    "background_sd": ("Background SD", "log₂ intensity"),
}
_MARKERS = "os^v"


def reads_page(report: Report, specimen: Specimen) -> Page:
    page = Page("Reads", report)
    words = (
        "The two histograms on the left count every read; entropy's first bar holds all that are lower still. The "
        f"examples and the fitted parameters are from {label(specimen.tile)}. An example shows, in each cycle, the "
        "brightest channel (blue dots) and the median of the others (pink crosses), after removing crosstalk, with a "
        "straight line through each."
    )
    top = page.text(MARGIN, TOP - 0.1, words, width=10.6, color="#555555") + 0.12
    boxes = grid(3, 4, top)
    for row, (name, (title, unit, better)) in enumerate(_METRICS.items()):
        _metric_histogram(page, boxes[4 * row], name, title, unit)
        values = specimen.metrics[name]
        order = np.argsort(better * values, kind="stable")
        chosen = [order[int(share * len(order))] for share in _EXAMPLES.values()]
        known = specimen.light.unmixed[:, :, chosen]
        low, high = (float(np.nan_to_num(end.reduce(known, axis=None))) for end in (np.fmin, np.fmax))
        for box, kind, cluster in zip(boxes[4 * row + 1 :], _EXAMPLES, chosen, strict=False):
            heading = f"{kind} read: {title.replace('Entropy', 'entropy')} {significant(values[cluster])}"
            _example(page, box, heading, specimen.light.unmixed[:, :, cluster], (low - 1, 1.05 * high + 1))
    shown = [name for name in _PARAMETERS if name in specimen.values]
    for box, name in zip(grid(1, max(len(shown), 4), boxes[-1][1]), shown, strict=False):
        values = specimen.values[name][np.isfinite(specimen.values[name])]
        axes = page.panel(box, *_PARAMETERS[name], "Reads, %")
        if values.size:
            counts, edges = np.histogram(values.astype(float), 30, tuple(np.quantile(values, [0.005, 0.995]).tolist()))
            axes.stairs(100 * counts / len(values), edges, fill=True)
        axes.locator_params("x", nbins=2 if len(shown) > 4 else 3)
    return page


def _metric_histogram(page: Page, box: Box, name: str, title: str, unit: str) -> None:
    metric = page.run.read_metrics[name]
    axes = page.panel(box, title, unit, "Reads, %")
    filled = np.flatnonzero(metric.reads)
    first, last = max(filled[0] - 6, 0), filled[-1] + 7
    axes.stairs(100 * metric.reads[first:last] / metric.reads.sum(), metric.bin_edges[first : last + 1], fill=True)
    log_x(axes)


def _example(page: Page, box: Box, title: str, light: np.ndarray, limits: tuple[float, float]) -> None:
    axes = page.panel(box, title, "Cycle of the read", "Intensity")
    cycles = np.flatnonzero(np.isfinite(light[:, 0]))
    ordered = np.sort(light[cycles], axis=1)
    for values, colour, marker in ((ordered[:, -1], BLUE, "o"), (median(ordered[:, :-1]), PURPLE, "x")):
        axes.plot(cycles + 1, values, marker, color=colour, markersize=2.5 if len(light) < 100 else 1.2)
        if len(cycles) > 2:
            ends = cycles[[0, -1]]
            axes.plot(ends + 1, np.polyval(np.polyfit(cycles, values, 1), ends), color=colour, linewidth=0.9)
    axes.set_ylim(*limits)
    axes.locator_params("x", integer=True)


def crosstalk_page(report: Report, specimen: Specimen) -> Page:
    page, light, names = Page("Crosstalk", report), specimen.light, specimen.channels
    words = (
        f"The dyes overlap, so each lights more than its own channel. Each point is one of "
        f"{counted(len(specimen.bases), report.run.unit)} from {label(specimen.tile)}, marked by its call. Once "
        "crosstalk is removed, the arms should lie along the axes. By the last cycle, phasing and decay have "
        "blurred them."
    )
    boxes = iter(grid(2, 4, page.text(MARGIN, TOP - 0.1, words, width=10.6, color="#555555") + 0.15))
    measured = np.flatnonzero(np.isfinite(light.raw[:, 0]).any(axis=1))
    for cycle in measured[[0, -1]] if measured.size else []:
        for x, y in _overlapping_pairs(specimen.crosstalk):
            for title, values in (("as measured", light.raw[cycle]), ("crosstalk removed", light.unmixed[cycle])):
                heading = f"Cycle {cycle + 1}, {title}"
                across, up = (f"Intensity, channel {names[channel]}" for channel in (x, y))
                axes = page.panel(next(boxes), heading, across, up)
                axes.axhline(0, color=GREY, linewidth=0.4)
                axes.axvline(0, color=GREY, linewidth=0.4)
                for code, base in enumerate(BASES):
                    points = values[[x, y]][:, specimen.bases[:, cycle] == code]
                    axes.plot(*points, _MARKERS[code], color=BASE_COLOURS[base], markersize=2.2, mew=0, label=base)
                axes.locator_params("x", nbins=3)
    page.parts = [("", (MARGIN, 0.4, WIDTH - 2 * MARGIN + 0.2, HEIGHT - 0.6))]  # the panels share one legend
    if page.figure.axes:
        handles = page.figure.axes[0].get_legend_handles_labels()
        page.figure.legend(*handles, loc=(0.45, 0.915), ncols=4, markerscale=2.5, fontsize=9, handletextpad=0)
    return page


def _overlapping_pairs(crosstalk: np.ndarray) -> list[list[int]]:
    """The two channels that overlap most, and then the others."""
    overlap = np.triu(np.abs(crosstalk) + np.abs(crosstalk.T) + 1, 1)
    first = list(map(int, np.unravel_index(overlap.argmax(), overlap.shape)))
    rest = [channel for channel in range(len(crosstalk)) if channel not in first]
    return sorted([first, (rest + first)[:2]] if rest else [first])


def chemistry_page(report: Report, specimen: Specimen) -> Page:
    page, model, boxes = Page("Chemistry", report), report.run.model.curves, grid(2, 3)
    effects = model.get("signal_base_cycle_effect")
    if effects is None:
        logs = np.log2(model.get("gain", model["signal"]).clip(1e-6))
        effects = logs - median(logs, axis=0)
        effects -= median(effects)[:, None]
    for box, values, title, unit, caption in (
        (boxes[0], model["signal"], "Signal decay", "Intensity", "Median light of a dye where it is called."),
        (
            boxes[1],
            model["background"],
            "Background",
            "Intensity",
            "And where it is not: a rise is phasing or old dye.",
        ),
        (boxes[2], effects, "Base-cycle effects", "log₂ ratio", "Each dye's signal, beyond what all share."),
        (
            boxes[4],
            100 * model["build_up"] if "build_up" in model else None,
            "Dye left behind",
            "% a cycle",
            "What stays for good.",
        ),
    ):
        axes = page.cycle_panel(box, title, unit, caption)
        if values is None:
            absent(axes, "Not part of this model.")
            continue
        page.by_channel(axes, values)
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0), max(high, 1) if box is boxes[4] else high)
        legend(axes)
    axes = page.cycle_panel(boxes[3], "Phasing", "% a cycle", "Strands that slip, as the mean rate so far.")
    if "lag_by_cycle" in model:
        page.by_cycle(axes, 100 * model["lag_by_cycle"], label="Fall behind")
        page.by_cycle(axes, 100 * model["lead_by_cycle"], label="Run ahead", color=ORANGE, linestyle="--")
        axes.set_ylim(0, max(1.1 * axes.get_ylim()[1], 0.1))
        legend(axes)
    else:
        absent(axes, "Not part of this model.")
    y = page.titled(boxes[5], "Crosstalk matrix", f"The light that each dye gives, in {label(specimen.tile)}.")
    rows = [
        [f"Channel {name}", *(f"{x:z.2f}" for x in row)]
        for name, row in zip(specimen.channels, specimen.crosstalk, strict=True)
    ]
    page.table(boxes[5][0], y + 0.15, [0.8] + [0.6] * len(rows), [["Dye", *specimen.channels], *rows])
    return page
