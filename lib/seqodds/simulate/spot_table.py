"""Simulated spots as a table: long, with commas, as brieflow writes it; or wide, with tabs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from seqodds.intensities.tile import Tile
from seqodds.threads import spans

_VALUES_AT_A_TIME = 1 << 20


def write_spot_table(path: Path, tiles: Iterable[Tile], channels: Sequence[str], *, is_long: bool) -> None:
    separator = "," if is_long else "\t"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as handle:
        for number, tile in enumerate(tiles):
            for spots in spans(tile.clusters, _VALUES_AT_A_TIME // (tile.cycles * tile.channels)):
                table = (_long if is_long else _wide)(tile, spots, channels)
                if number == spots.start == 0:
                    handle.write(f"{separator.join(table.column_names)}\n".encode())
                pyarrow.csv.write_csv(table, handle, options)


def _places(tile: Tile, spots: slice) -> pa.Table:
    assert tile.positions is not None
    x, y = tile.positions[spots].T
    columns = {name: values[spots] for name, values in tile.annotations.items()} | {"x": x, "y": y}
    columns |= {"tile": pa.repeat(tile.identity.tile, len(x)), "well": pa.repeat(tile.identity.well, len(x))}
    return pa.table({name: pa.array(values).cast(pa.string()) for name, values in columns.items()})


def _wide(tile: Tile, spots: slice, channels: Sequence[str]) -> pa.Table:
    table = _places(tile, spots)
    for cycle, light in enumerate(tile.intensities, 1):
        for channel, values in zip(channels, light, strict=True):
            table = table.append_column(f"cycle{cycle}_{channel}", pa.array(values[spots]))
    return table


def _long(tile: Tile, spots: slice, channels: Sequence[str]) -> pa.Table:
    values = tile.intensities[:, :, spots].transpose(2, 0, 1)
    spot, cycle, channel = np.indices(values.shape, np.int32).reshape(3, -1)
    places = _places(tile, spots).take(spot)
    measured = {"cycle": cycle + 1, "channel": pa.array(channels).take(channel), "intensity": values.ravel()}
    after = {"cell": "cell", "i": "y", "j": "x", "tile": "tile", "well": "well"}
    return pa.table({"read": places["spot"], **measured, **{name: places[ours] for name, ours in after.items()}})
