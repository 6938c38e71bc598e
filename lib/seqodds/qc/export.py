"""A report's numbers for other programs: JSON, tables, and MultiQC's custom content."""

import html
import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, is_dataclass
from typing import Any, TextIO

import numpy as np

from seqodds.qc.records import members
from seqodds.qc.report import Report
from seqodds.qc.wording import percent
from seqodds.tables import write_rows

_Settings = dict[str, object]  # of a column in MultiQC


def plain(value: Any) -> Any:
    """What JSON can hold: six significant figures, and None for what is not known."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def write_json(handle: TextIO, report: Report) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(plain(value))}" for name, value in report.numbers.items())
    handle.write("{\n" + ",\n".join(lines) + "\n}\n")


def write_tiles(handle: TextIO, report: Report) -> None:
    rows = [members(tile) for tile in report.run.tiles]
    columns = [name for name in max(rows, key=len) if name not in ("name", "error_by_cycle")]
    write_rows(handle, [columns])
    write_rows(handle, ([_cell(tile.get(name)) for name in columns] for tile in rows))


def write_cycles(handle: TextIO, report: Report) -> None:
    columns = dict(_cycle_columns(report))
    write_rows(handle, [list(columns)])
    write_rows(handle, (list(map(_cell, row)) for row in zip(*columns.values(), strict=True)))


def _cycle_columns(report: Report) -> Iterator[tuple[str, Any]]:
    control, vendor = report.run.control, report.run.vendor
    tables: list[tuple[str, object]] = [("", report.run.cycles), ("", control and control.accuracy.cycles)]
    tables += [("vendor_", vendor and vendor.cycles), ("vendor_", vendor and vendor.control and vendor.control.cycles)]
    for prefix, table in tables:
        if table:
            yield from ((prefix + name, values) for name, values in members(table).items())


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return str(value) if is_dataclass(value) else plain(value)


def write_multiqc(handle: TextIO, report: Report, as_json: bool) -> None:
    """One row of a table, which MultiQC joins with those of other samples. Galaxy's MultiQC reads no JSON."""
    sample, control = report.run.sample, report.run.control
    count: _Settings = {"format": "{:,.0f}"}
    share: _Settings = {"format": "{:,.2f}", "suffix": "%", "min": 0}
    verdicts = {"pass": "#c7e9dc", "warn": "#fae5b8", "fail": "#f5c6a5"}
    columns: dict[str, tuple[object, _Settings]] = {
        "Verdict": (report.verdict.status, {"bgcols": verdicts}),
        f"{report.run.unit.capitalize()}s": (sample.clusters, count),
        "Bases": (sample.quality.bases, count),
        "Expected error": (100 * sample.quality.expected_error, share | {"scale": "Oranges"}),
        "Q30": (sample.quality.percent_q30, share | {"max": 100, "scale": "Blues"}),
        "Median SNR": (sample.quality.snr, {}),
        "Mapped": (100 * control.accuracy.mapping_rate if control else None, share | {"max": 100, "scale": "Blues"}),
        "Observed error": (100 * control.accuracy.observed_error if control else None, share | {"scale": "Oranges"}),
        "Problems": ("; ".join(problem.title for problem in report.verdict.problems) or "none", {}),
    }
    row = {title: known for title, (value, _) in columns.items() if (known := plain(value)) is not None}
    content = {
        "id": "seqodds_qc",
        "section_name": "SeqOdds",
        "description": "Base calls from raw intensities, before filtering.",
        "plot_type": "table",
        "pconfig": {"id": "seqodds_qc_table", "title": "SeqOdds: quality of base calls"},
        "headers": {title: {"title": title, **settings} for title, (_, settings) in columns.items()},
    }
    name = html.escape(report.name)  # MultiQC puts names into its page as they are
    if as_json:
        handle.write(json.dumps(content | {"data": {name: row}}, indent=1) + "\n")
    else:
        # MultiQC reads the comments as YAML, of which JSON is a part.
        handle.writelines(f"# {key}: {json.dumps(value)}\n" for key, value in content.items())
        write_rows(handle, [["Sample", *row], [name, *row.values()]])


def write_verdict(handle: TextIO, report: Report) -> None:
    paragraphs = [f"{report.verdict.status.upper()}. {report.verdict.summary}"]
    if control := report.run.control:
        rate, chance = percent(control.accuracy.mapping_rate), percent(control.accuracy.chance_rate)
        paragraphs.append(f"{rate} of reads match the {control.kind}, against {chance} by chance.")
    paragraphs += [" ".join([f"{each.title}.", *each.paragraphs]) for each in report.verdict.problems]
    handle.write("\n\n".join(textwrap.fill(words, 100) for words in paragraphs + report.verdict.notes) + "\n")


WRITERS = {"json": write_json, "tiles": write_tiles, "cycles": write_cycles}
