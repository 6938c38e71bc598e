"""Measured spots as a wide table, which `call` reads."""

from collections.abc import Sequence
from typing import TextIO

import numpy as np

from seqodds.images.measurement import Measurement
from seqodds.tables import cell, write_rows
from seqodds.threads import spans

_ROWS_AT_A_TIME = 4096


def write_spots(
    handle: TextIO,
    place: dict[str, str],
    measurement: Measurement,
    cells: np.ndarray | None,
    channels: Sequence[str],
    *,
    with_header: bool,
) -> None:
    """`place` holds the field's well and tile, where they are known. A missing cycle's cells are empty."""
    cycles, _, count = measurement.intensities.shape
    planes = [(cycle + 1, channel) for cycle in range(cycles) for channel in channels]
    integers = {"spot": np.arange(1, count + 1)} | ({} if cells is None else {"cell": cells.astype(np.int64)})
    if with_header:
        write_rows(handle, [[*place, *integers, "x", "y", "saturated", *(f"cycle{c}_{name}" for c, name in planes)]])
    saturated = [""] * count
    for plane, spot in np.argwhere(measurement.is_saturated.reshape(len(planes), count)):
        saturated[spot] += f"{';' * bool(saturated[spot])}{planes[plane][0]}{planes[plane][1]}"
    start = "".join(f"{cell(name)}\t" for name in place.values())
    where, light = "%d\t" * len(integers) + "%.2f\t%.2f\t", "\t%.4g" * len(planes)
    values = measurement.intensities.reshape(len(planes), count).T
    for rows in spans(count, _ROWS_AT_A_TIME):
        leading = zip(*(each[rows].tolist() for each in (*integers.values(), *measurement.positions.T)), strict=True)
        handle.writelines(
            f"{start}{where % numbers}{marks and cell(marks)}{(light % tuple(row)).replace('nan', '')}\n"
            for numbers, marks, row in zip(leading, saturated[rows], values[rows].tolist(), strict=True)
        )
