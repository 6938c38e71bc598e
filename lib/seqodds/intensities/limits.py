"""The largest tile that is read."""

from seqodds.io.files import InputFile

MAX_CLUSTERS = 50_000_000
MAX_TILE_BYTES = 16 << 30  # of a tile's intensities in memory


def check_tile_size(file: InputFile, clusters: int, values_each: int) -> None:
    if clusters > MAX_CLUSTERS:
        raise file.error(f"claims {clusters:,} clusters; the limit is {MAX_CLUSTERS:,} in a tile")
    if 4 * clusters * values_each > MAX_TILE_BYTES:
        raise file.error(f"claims {clusters * values_each:,} values; the limit is {MAX_TILE_BYTES // 4:,} in a tile")
