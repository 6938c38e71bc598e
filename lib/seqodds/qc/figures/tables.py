"""The report's tables as text, for both the PDF and the HTML page. The first row of each is its header."""

from collections.abc import Sequence

from seqodds.plotting import label
from seqodds.qc.totals import Numbers
from seqodds.qc.wording import ABSENT, cycle_list, percent, significant

Rows = list[list[str]]

_SITE_KINDS = {"Artefact sites": "cycle_dependent", "Variant sites": "variant", "Unclear sites": "unclear"}


def key_figures(numbers: Numbers) -> list[tuple[str, str]]:
    sample = numbers["sample"]
    figures = [
        (_short(sample["clusters"]), "clusters"),
        (_short(sample["bases"]), "bases"),
        (percent(sample["expected_error"]), "expected error"),
        (percent(sample["percent_q30"] / 100), "Q30 or better"),
    ]
    if control := numbers.get("control"):
        return [*figures, (percent(control["mapping_rate"]), f"map; chance {percent(control['chance_rate'])}")]
    return [*figures, (significant(sample["snr"]), "median SNR")]


def _short(count: int) -> str:
    for size, unit in ((1e9, " G"), (1e6, " M")):
        if count >= size:
            return significant(count / size) + unit
    return f"{count:,}"


def quality_table(heading: str, groups: Sequence[tuple[str, Numbers]]) -> Rows:
    rows = [[heading, "Bases", "Expected error", "Q30", "Median SNR", "Bits a base", "G + C", "Missing"]]
    for name, group in groups:
        shares = (group["percent_q30"], group["percent_G"] + group["percent_C"], group["percent_missing"])
        q30, strong, missing = (percent(share / 100) for share in shares)
        snr, entropy = (significant(group[metric]) if metric in group else ABSENT for metric in ("snr", "entropy"))
        error = percent(group["expected_error"])
        rows.append([label(name, 28), f"{group['bases']:,}", error, q30, snr, entropy, strong, missing])
    return rows


def reads_table(numbers: Numbers) -> Rows:
    groups = [("Whole sample", numbers["sample"])]
    for read in numbers["reads"] if len(numbers["reads"]) > 1 else []:
        cycles = range(read["first_cycle"], read["first_cycle"] + read["cycles"])
        groups.append((f"Read {read['read']}, {cycle_list(cycles)}", read))
    return quality_table("", groups + ([("Vendor's calls", numbers["vendor"])] if "vendor" in numbers else []))


def places_table(numbers: Numbers, most: int) -> Rows:
    """Lanes or wells, and then tiles; where there are too many, the worst."""

    def worst(groups: list[tuple[str, Numbers]], count: int) -> list[tuple[str, Numbers]]:
        if len(groups) <= count:
            return groups
        return sorted(groups, key=lambda pair: -pair[1]["expected_error"] if pair[1]["bases"] else -1)[:count]

    lanes = [(lane_name(lane) or "all tiles", lane) for lane in numbers["lanes"]]
    tiles = [(tile["name"], tile) for tile in numbers["tiles"]]
    shown = worst(lanes, most - min(len(tiles), 3)) if len(tiles) > 1 else []
    shown += worst(tiles, most - len(shown))
    return quality_table("Worst lanes and tiles" if len(lanes) + len(tiles) > most else "Lanes and tiles", shown)


def lane_name(group: Numbers) -> str:
    return " ".join(f"{kind} {group[kind]}" for kind in ("lane", "well") if group[kind])


def callers(numbers: Numbers) -> dict[str, Numbers]:
    """Each caller's results against the control."""
    vendor = numbers.get("vendor", {}).get("control")
    return {"SeqOdds": numbers["control"]} | ({"Vendor": vendor} if vendor else {})


def mapping_table(numbers: Numbers) -> Rows:
    results = list(callers(numbers).values())
    rows = [["", *callers(numbers)]]
    rows += [
        [title, *(f"{each[name]:,}" for each in results)] for title, name in (("Reads", "reads"), ("Mapped", "mapped"))
    ]
    last = min(max(len(each["reads_by_mismatches"]) for each in results) - 1, 4)
    for count in range(last + 1):
        part = slice(count, None if count == last else count + 1)
        title = f"   with {count}{' or more' * (count == 4)} mismatch{'es' * (count != 1)}"
        rows.append([title, *(f"{each['reads_by_mismatches'][part].sum():,}" for each in results)])
    for title, name in (
        ("Mapping rate", "mapping_rate"),
        ("   by chance", "chance_rate"),
        ("Exact matches", "exact_rate"),
        ("   by chance", "exact_chance_rate"),
        ("Observed error", "observed_error"),
        ("   as predicted", "predicted_error"),
    ):
        rows.append([title, *(percent(each[name]) for each in results)])
    for title, kind in _SITE_KINDS.items() if "sites" in numbers["control"] else []:
        rows.append([title, *(f"{each['sites'][kind]['count']:,}" for each in results)])
    return rows


def sites_table(numbers: Numbers, most: int) -> Rows:
    rows = [["Site", "Caller", "Change", "Share", "Depth", "Kind"]]
    lists = [
        (caller, kind, result["sites"][kind]["sites"])
        for kind in _SITE_KINDS.values()
        for caller, result in callers(numbers).items()
        if result["sites"][kind]["count"]
    ]
    for caller, kind, sites in lists:
        for site in sites[: most // len(lists)]:
            words = (
                f"artefact, {cycle_list(range(site['cycles'][0], site['cycles'][1] + 1))}" if site["cycles"] else kind
            )
            change = f"{site['reference']} to {site['called']}"
            rows.append([site_name(site), caller, change, percent(site["share"]), f"{site['depth']:,}", words])
    return rows


def site_name(site: Numbers) -> str:
    return f"{label(site['record'], 24)}: {site['position']:,}"
