"""A report's numbers for other programs: JSON, tables, and MultiQC's custom content."""

import html
import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, is_dataclass
from typing import Any, TextIO

import numpy as np

from seqodds.qc.totals import Numbers
from seqodds.qc.wording import percent
from seqodds.tables import write_rows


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


def write_json(handle: TextIO, numbers: Numbers) -> None:
    members = (f"{json.dumps(name)}: {json.dumps(plain(value))}" for name, value in numbers.items())
    handle.write("{\n" + ",\n".join(members) + "\n}\n")


def write_tiles(handle: TextIO, numbers: Numbers) -> None:
    columns = [name for name in numbers["tiles"][0] if name not in ("name", "error_by_cycle")]
    write_rows(handle, [columns])
    write_rows(handle, ([_cell(tile[name]) for name in columns] for tile in numbers["tiles"]))


def write_cycles(handle: TextIO, numbers: Numbers) -> None:
    columns = dict(_cycle_columns(numbers))
    write_rows(handle, [list(columns)])
    write_rows(handle, (list(map(_cell, row)) for row in zip(*columns.values(), strict=True)))


def _cycle_columns(numbers: Numbers) -> Iterator[tuple[str, Any]]:
    for prefix, part in (("", numbers), ("vendor_", numbers.get("vendor", {}))):
        for table in (part.get("cycles", {}), part.get("control", {}).get("cycles", {})):
            yield from ((prefix + name, values) for name, values in table.items())


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return str(value) if is_dataclass(value) else plain(value)


def write_multiqc(handle: TextIO, numbers: Numbers) -> None:
    """One row of a table, which MultiQC joins with those of other samples. The file's name must end in _mqc.json."""
    sample, control = numbers["sample"], numbers.get("control", {})
    count: Numbers = {"format": "{:,.0f}"}
    share: Numbers = {"format": "{:,.2f}", "suffix": "%", "min": 0}
    verdicts = {"pass": "#c7e9dc", "warn": "#fae5b8", "fail": "#f5c6a5"}
    columns: dict[str, tuple[Any, Numbers]] = {
        "Verdict": (numbers["verdict"], {"bgcols": verdicts}),
        "Clusters": (sample["clusters"], count),
        "Bases": (sample["bases"], count),
        "Expected error": (100 * sample["expected_error"], share | {"scale": "Oranges"}),
        "Q30": (sample["percent_q30"], share | {"max": 100, "scale": "Blues"}),
        "Median SNR": (sample["snr"], {}),
        "Mapped": (100 * control.get("mapping_rate", math.nan), share | {"max": 100, "scale": "Blues"}),
        "Observed error": (100 * control.get("observed_error", math.nan), share | {"scale": "Oranges"}),
        "Problems": ("; ".join(problem.title for problem in numbers["problems"]) or "none", {}),
    }
    row = {title: known for title, (value, _) in columns.items() if (known := plain(value)) is not None}
    content = {
        "id": "seqodds_qc",
        "section_name": "SeqOdds",
        "description": "Base calls from raw intensities, before filtering.",
        "plot_type": "table",
        "pconfig": {"id": "seqodds_qc_table", "title": "SeqOdds: quality of base calls"},
        "headers": {title: {"title": title, **settings} for title, (_, settings) in columns.items()},
        "data": {html.escape(numbers["name"]): row},  # MultiQC puts names into its page as they are
    }
    handle.write(json.dumps(content, indent=1) + "\n")


def write_verdict(handle: TextIO, numbers: Numbers) -> None:
    paragraphs = [f"{numbers['verdict'].upper()}. {numbers['summary']}"]
    if control := numbers.get("control"):
        rates = (percent(control[name]) for name in ("mapping_rate", "chance_rate"))
        paragraphs.append("{} of reads match the {kind}, against {} by chance.".format(*rates, kind=control["kind"]))
    paragraphs += [f"{each.title}. {each.detail} Likely cause: {each.cause}" for each in numbers["problems"]]
    handle.write("\n\n".join(textwrap.fill(words, 100) for words in paragraphs + numbers["notes"]) + "\n")


WRITERS = {"json": write_json, "tiles": write_tiles, "cycles": write_cycles, "multiqc": write_multiqc}
