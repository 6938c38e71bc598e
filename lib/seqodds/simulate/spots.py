"""A simulated field of in-situ spots: barcodes in cells, with background and brightness noise for each spot."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from seqodds.errors import UsageError
from seqodds.intensities.spots.channels import parse_dyes
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.io.letters import BASES
from seqodds.simulate import chemistry, optics
from seqodds.simulate.library import letters
from seqodds.simulate.settings import MAX_CLUSTER_CYCLES, Settings
from seqodds.simulate.tile import apply_chemistry, apply_optics, clip_to_int16
from seqodds.threads import random_stream

_OUTSIDE_CELLS = 0.15  # of the spots
_EMPTY_VECTOR = 0.4  # of the unlisted spots share one sequence; the others are random
_CELL_RADIUS = 10  # pixels, as a standard deviation
_BARCODES_PER_GENE = 4
_MAX_UNIQUE_CYCLES = 30  # at two bits a base, their number fits in 64 bits


@dataclass(frozen=True)
class Barcodes:
    bases: np.ndarray  # (barcodes, cycles) uint8, all different
    abundances: np.ndarray  # (barcodes,), summing to 1
    empty_vector: np.ndarray  # (cycles,)

    def rows(self) -> list[tuple[str, str]]:
        """Each barcode, and the name of a made-up gene."""
        return [(letters(row), f"gene{number // _BARCODES_PER_GENE + 1}") for number, row in enumerate(self.bases)]


def draw_barcodes(settings: Settings, seed: int = 1) -> Barcodes:
    """The library that every tile with this seed shares."""
    count, cycles, rng = settings.barcodes, settings.cycles, random_stream(seed, "barcodes")
    if count >= 4**cycles or count * cycles > MAX_CLUSTER_CYCLES:
        raise UsageError(f"{count:,} barcodes are too many for {cycles} cycles")
    bases = rng.integers(4, size=(count + 1, cycles), dtype=np.uint8)
    unique_cycles = min(cycles, _MAX_UNIQUE_CYCLES)
    numbers = rng.choice(4**unique_cycles, count + 1, replace=False)
    for cycle in range(unique_cycles):
        bases[:, cycle] = numbers >> 2 * cycle & 3
    abundances = rng.lognormal(0, settings.abundance_spread, count)
    return Barcodes(bases[:-1], abundances / abundances.sum(), bases[-1])


def channel_names(settings: Settings) -> list[str]:
    return list(BASES) if settings.dyes is None else parse_dyes(settings.dyes)[0]


def simulate_spots(
    settings: Settings, seed: int = 1, *, number: int = 1, barcodes: Barcodes | None = None, threads: int | None = None
) -> tuple[Tile, np.ndarray]:
    """Tile `number` of a well, and its true bases, as `simulate_tile` gives them."""
    rng = random_stream(seed, "spots", number)
    cells, positions, owners = _draw_cells(settings, rng)
    barcodes = barcodes or draw_barcodes(settings, seed)
    tile, bases = spot_light(settings, barcodes, cells, positions, owners, rng, seed, number, threads)
    mean_background = settings.background * settings.brightness
    background = mean_background * rng.standard_exponential(tile.intensities.shape[1:], np.float32)
    add_brightness_noise(tile, background, settings, rng)
    apply_optics(tile, settings, seed, number, threads)
    return tile, bases


def spot_light(
    settings: Settings,
    barcodes: Barcodes,
    cells: np.ndarray,
    positions: np.ndarray,
    owners: np.ndarray,
    rng: np.random.Generator,
    seed: int,
    number: int,
    threads: int | None,
) -> tuple[Tile, np.ndarray]:
    """Each spot's own light and true bases. `owners` is the cell, from 0, whose barcode it carries."""
    templates = _draw_templates(barcodes, owners, settings, rng)
    dyes = None if settings.dyes is None else parse_dyes(settings.dyes)[1]
    mixing = (
        optics.crosstalk_matrix(settings.crosstalk) if dyes is None else optics.dye_mixing(dyes, settings.crosstalk)
    )
    tile = Tile(
        np.empty((settings.cycles, len(mixing), settings.clusters), np.int16),
        TileIdentity(well="A1", tile=str(number), source="simulated"),
        positions,
        {"spot": np.arange(1, settings.clusters + 1), "cell": cells},
        dyes,
    )
    lengths, overhang = [cycles for cycles, _ in settings.layout], chemistry.overhang(settings)
    reads = [slice(end - length, end + overhang) for length, end in zip(lengths, accumulate(lengths), strict=True)]

    def draw(block: slice, rng: np.random.Generator) -> list[list[np.ndarray]]:
        others = rng.integers(settings.clusters, size=block.stop - block.start)
        return [[templates[read, spots] for read in reads] for spots in (block, others)]

    return tile, apply_chemistry(tile.intensities, draw, mixing, settings, seed, number, threads)


def add_brightness_noise(
    tile: Tile, background: np.ndarray | float, settings: Settings, rng: np.random.Generator
) -> None:
    for light in tile.intensities:
        gain = np.exp(settings.brightness_jumps * rng.standard_normal(settings.clusters, np.float32))
        light[:] = clip_to_int16(light * gain + background)


def _draw_cells(settings: Settings, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each spot's cell (0 for none), its position, and the cell that made it, counted from 0."""
    count = max(1, round(settings.clusters / settings.spots_per_cell))
    side = optics.tile_side(settings)
    owners = rng.integers(count, size=settings.clusters)
    positions = rng.uniform(0, side, (count, 2))[owners] + rng.normal(0, _CELL_RADIUS, (settings.clusters, 2))
    cells = np.where(rng.random(settings.clusters) < _OUTSIDE_CELLS, 0, owners + 1)
    return cells, (positions % side).round(2).astype(np.float32), owners


def _draw_templates(barcodes: Barcodes, owners: np.ndarray, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """(cycles + overhang, spots) bases: its cell's barcode or an unlisted sequence, and then random bases."""
    templates = rng.integers(4, size=(settings.cycles + chemistry.overhang(settings), len(owners)), dtype=np.uint8)
    of_cell = rng.choice(len(barcodes.bases), owners.max() + 1, p=barcodes.abundances)
    chance = rng.random(len(owners))
    listed = chance >= settings.unlisted
    templates[: settings.cycles, listed] = barcodes.bases[of_cell[owners[listed]]].T
    templates[: settings.cycles, chance < _EMPTY_VECTOR * settings.unlisted] = barcodes.empty_vector[:, None]
    return templates
