"""One simulated tile: first each block of clusters through the chemistry, then each cycle through the camera."""

from collections import deque
from collections.abc import Callable

import numpy as np

from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.simulate import chemistry, optics
from seqodds.simulate.library import Library, draw_library, draw_templates
from seqodds.simulate.settings import Settings
from seqodds.threads import ordered_map, random_stream, spans

# For a block of clusters: their templates, and the second ones of mixed clusters, as `draw_templates` gives them.
Templates = Callable[[slice, np.random.Generator], list[list[np.ndarray]]]

_BLOCK = 2048  # clusters that share a random stream
_DECAY_SPREAD = 0.25  # of the log of a cluster's rate
_SECOND_SHARE = (0.15, 0.5)  # of the strands in a mixed cluster


def simulate_tile(
    settings: Settings, seed: int = 1, *, number: int = 1, library: Library | None = None, threads: int | None = None
) -> tuple[Tile, np.ndarray]:
    """Tile `number` of a run, and its true bases: (clusters, cycles) uint8, 0 to 3 for A, C, G, T.

    A mixed cluster's truth is its stronger template. `library` defaults to `draw_library(settings, seed)`.
    """
    tile = Tile(
        np.empty((settings.cycles, 4, settings.clusters), np.int16),
        TileIdentity(lane="1", tile=str(number), source="simulated"),
        optics.draw_positions(settings, random_stream(seed, "positions", number)),
        reads=settings.reads,
    )
    dna, overhang = library or draw_library(settings, seed), chemistry.overhang(settings)

    def draw(block: slice, rng: np.random.Generator) -> list[list[np.ndarray]]:
        return [draw_templates(dna, settings, block.stop - block.start, overhang, rng) for _ in range(2)]

    bases = apply_chemistry(
        tile.intensities, draw, optics.crosstalk_matrix(settings.crosstalk), settings, seed, number, threads
    )
    apply_optics(tile, settings, seed, number, threads)
    return tile, bases


def apply_chemistry(
    light: np.ndarray,
    draw: Templates,
    crosstalk: np.ndarray,
    settings: Settings,
    seed: int,
    number: int,
    threads: int | None,
) -> np.ndarray:
    """Fill `light` with each cluster's own, and return the true bases."""
    overhang = chemistry.overhang(settings)
    phasings = [
        chemistry.phasing_matrix(cycles, cycles + overhang, settings.lag, settings.lead)
        for cycles, _ in settings.layout
    ]
    bases = np.empty((settings.clusters, settings.cycles), np.uint8)

    def sequence_block(block: slice) -> None:
        rng, clusters = random_stream(seed, "clusters", number, block.start), block.stop - block.start
        templates, seconds = draw(block, rng)
        second_share = (rng.uniform(*_SECOND_SHARE, clusters) * (rng.random(clusters) < settings.mixed)).astype("f4")
        brightness = (settings.brightness * rng.lognormal(0, settings.brightness_spread, clusters)).astype("f4")
        decay = np.minimum(settings.decay * rng.lognormal(0, _DECAY_SPREAD, clusters), 1).astype("f4")
        first = 0
        for template, second, phasing in zip(templates, seconds, phasings, strict=True):
            amounts = chemistry.dye_amounts(template, second, second_share, decay, phasing)
            chemistry.add_build_up(amounts, settings.build_up)
            cycles = slice(first, first + len(phasing))
            light[cycles, :, block] = clip_to_int16(crosstalk @ amounts * brightness)
            bases[block, cycles] = template[: len(phasing)].T
            first = cycles.stop

    deque(ordered_map(sequence_block, spans(settings.clusters, _BLOCK), threads), maxlen=0)
    return bases


def apply_optics(tile: Tile, settings: Settings, seed: int, number: int, threads: int | None) -> None:
    """Replace each cluster's own light by what is measured."""
    positions = tile.positions
    assert positions is not None
    bleed = optics.draw_bleed(positions, settings, random_stream(seed, "bleed", number))

    def measure_cycle(cycle: int) -> None:
        rng = random_stream(seed, "camera", number, cycle)
        light = tile.intensities[cycle].astype(np.float32)
        light += (bleed @ light.T).T
        log_gain, offset = settings.cycle_jitter * rng.standard_normal((2, tile.channels, 1), np.float32)
        light *= np.exp(log_gain)
        if cycle + 1 in settings.bad_cycles:
            light *= optics.draw_dim_patch(positions, settings, random_stream(seed, "patch", number, cycle))
        light += optics.draw_noise(light, settings, rng) + offset * settings.brightness
        light[:, rng.random(tile.clusters) < settings.missing] = 0
        tile.intensities[cycle] = clip_to_int16(light)

    deque(ordered_map(measure_cycle, range(tile.cycles), threads), maxlen=0)


def clip_to_int16(light: np.ndarray) -> np.ndarray:
    limits = np.iinfo(np.int16)
    return np.rint(light, out=light).clip(limits.min, limits.max, out=light)
