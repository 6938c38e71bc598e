"""The report's tables as text, for both the PDF and the HTML page. The first row of each is its header."""

from collections.abc import Sequence

from seqodds.intensities.tile import TileIdentity
from seqodds.plotting import label
from seqodds.qc.records import Accuracy, Group, Quality, Run, Site, SiteKind, Sites
from seqodds.qc.wording import cycle_list, percent, significant

Rows = list[list[str]]
_Named = tuple[str, Quality[float]]

_SITE_KINDS: dict[str, SiteKind] = {
    "Artefact sites": "cycle_dependent",
    "Variant sites": "variant",
    "Unclear sites": "unclear",
}


def key_figures(run: Run) -> list[tuple[str, str]]:
    sample = run.sample
    figures = [
        (_short(sample.clusters), f"{run.unit}s"),
        (_short(sample.quality.bases), "bases") if sample.cells is None else (_short(sample.cells), "cells"),
        (percent(sample.quality.expected_error), "expected error"),
        (percent(sample.quality.percent_q30 / 100), "Q30 or better"),
    ]
    if control := run.control:
        return [
            *figures,
            (percent(control.accuracy.mapping_rate), f"map; chance {percent(control.accuracy.chance_rate)}"),
        ]
    return [*figures, (significant(sample.quality.snr), "median SNR")]


def _short(count: float) -> str:
    for size, unit in ((1e9, " G"), (1e6, " M")):
        if count >= size:
            return significant(count / size) + unit
    return f"{count:,}"


def quality_table(heading: str, groups: Sequence[_Named]) -> Rows:
    rows = [[heading, "Bases", "Expected error", "Q30", "Median SNR", "Bits a base", "G + C", "Missing"]]
    for name, group in groups:
        shares = (group.percent_q30, group.percent_G + group.percent_C, group.percent_missing)
        q30, strong, missing = (percent(share / 100) for share in shares)
        snr, entropy = significant(group.snr), significant(group.entropy)
        error = percent(group.expected_error)
        rows.append([label(name, 28), f"{group.bases:,}", error, q30, snr, entropy, strong, missing])
    return rows


def reads_table(run: Run) -> Rows:
    groups = [("Whole sample", run.sample.quality)]
    for read in run.reads if len(run.reads) > 1 else []:
        cycles = range(read.first_cycle, read.first_cycle + read.cycles)
        groups.append((f"Read {read.read}, {cycle_list(cycles)}", read.quality))
    return quality_table("", groups + ([("Vendor's calls", run.vendor.quality)] if run.vendor else []))


def places_table(run: Run, most: int) -> Rows:
    """Lanes or wells, and then tiles; where there are too many, the worst."""

    def worst(groups: list[_Named], count: int) -> list[_Named]:
        if len(groups) <= count:
            return groups
        return sorted(groups, key=lambda pair: -pair[1].expected_error if pair[1].bases else -1)[:count]

    lanes = [(lane_name(lane) or "all tiles", lane.quality) for lane in run.lanes]
    tiles = [(tile.name, tile.quality) for tile in run.tiles]
    shown = worst(lanes, most - min(len(tiles), 3)) if len(tiles) > 1 else []
    shown += worst(tiles, most - len(shown))
    heading = ("worst " if len(lanes) + len(tiles) > most else "") + ("wells" if run.unit == "spot" else "lanes")
    return quality_table(f"{heading.capitalize()} and tiles", shown)


def lane_name(group: Group | TileIdentity) -> str:
    return " ".join(f"{kind} {name}" for kind, name in (("lane", group.lane), ("well", group.well)) if name)


def callers(run: Run) -> dict[str, Accuracy]:
    """Each caller's results against the control."""
    results = {"SeqOdds": run.control and run.control.accuracy, "Vendor": run.vendor and run.vendor.control}
    return {caller: result for caller, result in results.items() if result}


def callers_sites(run: Run) -> dict[str, Sites]:
    return {caller: result.sites for caller, result in callers(run).items() if result.sites}


def mapping_table(run: Run) -> Rows:
    results = list(callers(run).values())
    rows = [["", *callers(run)]]
    rows.append(["Reads", *(f"{each.reads:,}" for each in results)])
    rows.append(["Mapped", *(f"{each.mapped:,}" for each in results)])
    last = min(max(len(each.reads_by_mismatches) for each in results) - 1, 4)
    for count in range(last + 1):
        part = slice(count, None if count == last else count + 1)
        title = f"   with {count}{' or more' * (count == 4)} mismatch{'es' * (count != 1)}"
        rows.append([title, *(f"{each.reads_by_mismatches[part].sum():,}" for each in results)])
    titles = ("Mapping rate", "   by chance", "Exact matches", "   by chance", "Observed error", "   as predicted")
    rates = [
        (x.mapping_rate, x.chance_rate, x.exact_rate, x.exact_chance_rate, x.observed_error, x.predicted_error)
        for x in results
    ]
    rows += [[title, *map(percent, row)] for title, *row in zip(titles, *rates, strict=True)]
    if sites := callers_sites(run).values():
        rows += [[title, *(f"{each.kinds[kind].count:,}" for each in sites)] for title, kind in _SITE_KINDS.items()]
    return rows


def sites_table(run: Run, most: int) -> Rows:
    rows = [["Site", "Caller", "Change", "Share", "Depth", "Kind"]]
    lists = [
        (caller, kind, found.kinds[kind].sites)
        for kind in _SITE_KINDS.values()
        for caller, found in callers_sites(run).items()
        if found.kinds[kind].count
    ]
    for caller, kind, sites in lists:
        for site in sites[: most // len(lists)]:
            words = f"artefact, {cycle_list(site.cycle_range)}" if site.cycles else kind
            change = f"{site.reference} to {site.called}"
            rows.append([site_name(site), caller, change, percent(site.share), f"{site.depth:,}", words])
    return rows


def site_name(site: Site) -> str:
    return f"{label(site.record, 24)}: {site.position:,}"
