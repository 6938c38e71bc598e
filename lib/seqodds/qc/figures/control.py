"""Calls against the control: the paper's Table W1 and Figures 1, 2, 5 and 6."""

from typing import get_args

import numpy as np

from seqodds.io.letters import BASES
from seqodds.plotting import BASE_COLOURS, BLUE, GREEN, GREY, ORANGE, PURPLE, label
from seqodds.qc.accuracy import FALSE_POSITIVE_RATE
from seqodds.qc.figures.page import MARGIN, TOP, Box, Page, absent, grid, legend
from seqodds.qc.figures.tables import callers, callers_sites, mapping_table, site_name, sites_table
from seqodds.qc.records import Control, Site, SiteKind, Sites
from seqodds.qc.report import Report
from seqodds.qc.wording import counted

_COLOURS = {"SeqOdds": BLUE, "Vendor": ORANGE}
_METRICS = {
    "entropy": ("Entropy", BLUE, "-"),
    "snr": ("SNR", GREEN, "--"),
    "expected_error": ("Expected error", PURPLE, ":"),
    "mean_quality": ("Vendor's mean quality", ORANGE, "-."),
}
_FEWEST_ERRORS = 5  # seen or promised, for a point of the calibration
_SITE_BARS = 12


def control_page(report: Report, control: Control) -> Page:
    page, boxes = Page(f"Against the {control.kind}", report), grid(2, 3)
    rule = "assigned to a barcode"
    if allowed := control.allowed_mismatches:
        rule = f"either strand, mismatches up to {max(allowed.values())}"
    y = page.titled(boxes[0], "Mapping", f"{label(control.name, 30)}: {rule}. Chance is that of reversed reads.")
    rows = mapping_table(report.run)
    page.table(MARGIN, y + 0.08, [1.3] + [0.95] * (len(rows[0]) - 1), rows)
    _errors_by_cycle(page, control, boxes[1])
    _calibration(page, control, boxes[2])
    left, top, width, height = boxes[3]
    _substitutions(page, control, (left, top, 1.7 * width, height))
    _roc(page, (left + 1.7 * width, top, 1.3 * width, height))
    return page


def _errors_by_cycle(page: Page, control: Control, box: Box) -> None:
    axes = page.cycle_panel(box, "Observed error by cycle", "Error, %", "In reads whose source is beyond doubt.")
    if not control.accuracy.compared_bases:
        return absent(axes, "No read's source is certain.")
    for caller, result in callers(page.run).items():
        lines = (("observed", result.cycles.observed_error, "-"), ("predicted", result.cycles.predicted_error, ":"))
        for name, values, dashes in lines:
            page.by_cycle(axes, 100 * values, color=_COLOURS[caller], linestyle=dashes, label=f"{caller}, {name}")
    axes.set_ylim(bottom=0)
    legend(axes, 2)


def _calibration(page: Page, control: Control, box: Box) -> None:
    caption = "Below the diagonal is overconfident. Bars are 95% intervals."
    if control.kind == "library":
        caption += " Mutated barcodes count as errors, so the best calls look worse than they are."
    axes = page.panel(box, "Are the qualities true?", "Predicted quality, Phred", "Observed quality, Phred", caption)
    axes.plot([0, 60], [0, 60], color=GREY, linewidth=0.6)
    for (caller, result), marker in zip(callers(page.run).items(), "os", strict=False):
        rows = [[row.bases, row.errors, row.predicted_errors] for row in result.calibration]
        bases, seen, promised = np.array([row for row in rows if max(row[1:]) >= _FEWEST_ERRORS]).reshape(-1, 3).T
        # The square root of a count has a standard error of about a half.
        counts = (promised, seen, (np.sqrt(seen + 1) + 0.98) ** 2, (np.sqrt(seen) - 0.98).clip(0) ** 2)
        x, y, low, high = (-10 * np.log10((count / bases).clip(1e-6, 1)) for count in counts)
        axes.errorbar(x, y, [y - low, high - y], fmt=marker, color=_COLOURS[caller], linewidth=0.7, label=caller)
    axes.set(xlim=(0, 62), ylim=(0, 62))
    legend(axes)


def _substitutions(page: Page, control: Control, box: Box) -> None:
    caption = "How often each true base is called as each other. Uneven bars are a bias, which can make false SNPs."
    axes = page.panel(box, "Substitutions", "True base > called base", "Share of the true base, %", caption)
    if not control.accuracy.compared_bases:
        return absent(axes, "No read's source is certain.")
    results = callers(page.run)
    width = 0.8 / len(results)
    for number, (caller, result) in enumerate(results.items()):
        rates = 100 * np.nan_to_num(list(result.substitutions.values()))
        axes.bar(np.arange(12) - 0.4 + number * width, rates, width, align="edge", color=_COLOURS[caller], label=caller)
    axes.set_xticks(range(12), list(control.accuracy.substitutions))
    axes.set_ylim(bottom=0)
    legend(axes)


def _roc(page: Page, box: Box) -> None:
    caption = "Filtering by each metric. The legend gives the mappable reads kept at the grey line."
    axes = page.panel(box, "Which reads will map?", "Unmappable reads kept, %", "Mappable reads kept, %", caption)
    curves = {name: roc for result in callers(page.run).values() for name, roc in result.roc.items()}
    if not curves:
        return absent(axes, "Every read maps, or none does.")
    axes.axvline(100 * FALSE_POSITIVE_RATE, color=GREY, linewidth=0.6)
    for name, roc in curves.items():
        title, colour, dashes = _METRICS[name]
        x, y = (100 * np.r_[0, rates] for rates in (roc.false_positive_rate, roc.true_positive_rate))
        axes.plot(x, y, color=colour, linestyle=dashes, label=f"{title}: {roc.kept_at_10_percent:.1%}")
    axes.set(xlim=(-1, 100), ylim=(0, 102))
    axes.legend(loc="lower right")


def sites_page(report: Report, ours: Sites) -> Page:
    page, results = Page("Sites that differ from the reference", report), callers_sites(report.run)
    words = (
        "A real variant shows in whichever cycle reads it; an artefact shows only in some cycles. A site is unclear if "
        "its reads are too few to tell, or it shows on one strand only. The JSON lists more sites than this page."
    )
    y = page.text(MARGIN, TOP - 0.1, words, width=10.6, color="#555555") + 0.1
    examples = []
    for caller, result in results.items():
        artefacts, variants, unclear = (result.kinds[kind] for kind in get_args(SiteKind))
        found = f"{counted(variants.count, 'variant')}, {counted(artefacts.count, 'artefact')}"
        y = page.text(MARGIN, y, f"{caller}: {found}, {unclear.count:,} unclear", size=10, weight="bold")
        examples += [(f"{caller}: artefact", site, result) for site in artefacts.sites[: 3 - len(results)]]
    titles: dict[SiteKind, str] = {"variant": "Real variant", "unclear": "Unclear"}
    for kind, title in titles.items():
        examples += [(title, site, ours) for site in ours.kinds[kind].sites[: max(3 - len(examples), 0)]]
    for box, (title, site, sites) in zip(grid(1, 3, y + 0.15, y + 3), examples, strict=False):
        _site(page, box, title, site, sites.cycles_per_group)
    page.table(MARGIN, y + 3.1, (2.3, 0.8, 0.8, 0.8, 0.9, 1.9), sites_table(report.run, 18))
    return page


def _site(page: Page, box: Box, title: str, site: Site, step: int) -> None:
    caption = f"{site_name(site)}, where the reference has {site.reference}."
    axes = page.panel(box, title, "Cycle that reads the site", "Calls, %", caption)
    counts = np.array([site.calls_by_cycle[base] for base in BASES])
    merged = -(-counts.shape[1] // _SITE_BARS)
    starts = np.arange(0, counts.shape[1], merged)
    edges = np.r_[starts, counts.shape[1]] * step + 0.5
    counts = np.add.reduceat(counts, starts, axis=1)
    bottom = np.zeros(len(starts))
    for base in sorted(BASES, key=lambda base: (base != site.called, base == site.reference)):
        top = bottom + 100 * counts[BASES.index(base)] / counts.sum(axis=0).clip(1)
        axes.stairs(top, edges, baseline=bottom, fill=True, color=BASE_COLOURS[base], linewidth=0, label=base)
        bottom = top
    axes.locator_params("x", integer=True)
    axes.set(xlim=edges[[0, -1]], ylim=(0, 100), yticks=[0, 50, 100])
    legend(axes)
