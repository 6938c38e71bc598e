"""The DNA on the flow cell: a genome, its planted variants, and fragments of it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seqodds.errors import UsageError
from seqodds.io.letters import BASES, NO_CALL, base_codes, base_letters
from seqodds.io.sequences import read_sequences, usable
from seqodds.outputs import PathLike
from seqodds.simulate.settings import MAX_CYCLES, MAX_GENOME, Settings
from seqodds.threads import random_stream

_LONGEST_TEMPLATE = 2 * MAX_CYCLES
_INSERT_SPREAD = 0.1  # standard deviation, relative to the mean length


@dataclass(frozen=True)
class Library:
    """Bases are coded 0 to 3, and the records of the genome lie end to end."""

    names: list[str]
    bounds: np.ndarray  # (records + 1,): where each record starts, and the last ends
    haplotypes: np.ndarray  # (2, length) uint8: the reference, and its copy with the variants
    indexes: np.ndarray  # (indexes, _LONGEST_TEMPLATE) uint8
    adapter: np.ndarray  # (_LONGEST_TEMPLATE,) uint8: what a read meets past the end of its fragment

    def records(self) -> list[tuple[str, str]]:
        """The name and sequence of each record of the reference."""
        return list(zip(self.names, map(letters, np.split(self.haplotypes[0], self.bounds[1:-1])), strict=True))

    def variants(self) -> list[tuple[str, int, str, str]]:
        """The record, position (from 1), reference base and planted base of each variant."""
        reference, variant = self.haplotypes
        sites = np.flatnonzero(reference != variant)
        records = np.searchsorted(self.bounds, sites, side="right") - 1
        return [
            (self.names[record], int(site - self.bounds[record]) + 1, BASES[reference[site]], BASES[variant[site]])
            for record, site in zip(records, sites, strict=True)
        ]


def letters(bases: np.ndarray) -> str:
    return base_letters(bases).tobytes().decode()


def draw_library(settings: Settings, seed: int = 1) -> Library:
    """The library that every tile with this seed shares."""
    rng = random_stream(seed, "library")
    if settings.reference is None:
        length = settings.genome_length
        is_weak = rng.random(length, np.float32) < settings.at_share
        codes = np.where(is_weak, np.uint8(0), np.uint8(1))  # A or C, then the complement half the time
        names, records = ["genome"], [np.where(rng.integers(2, size=length, dtype=bool), 3 - codes, codes)]
    else:
        names, records = _read_reference(settings.reference)
    if settings.amplicon:
        records = [record[: settings.insert_size] for record in records]
    bounds = np.cumsum([0, *map(len, records)])
    reference = np.concatenate(records)
    unknown = reference == NO_CALL
    reference[unknown] = rng.integers(4, size=np.count_nonzero(unknown), dtype=np.uint8)
    haplotypes = np.stack([reference, reference])
    sites = _variant_sites(settings, bounds, rng)
    haplotypes[1, sites] = (reference[sites] + rng.integers(1, 4, len(sites))) % 4
    tails = rng.integers(4, size=(settings.indexes + 1, _LONGEST_TEMPLATE), dtype=np.uint8)
    return Library(names, bounds, haplotypes, indexes=tails[1:], adapter=tails[0])


def draw_templates(
    library: Library, settings: Settings, clusters: int, overhang: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """One fragment a cluster. For each read, (cycles + overhang, clusters) bases: strands can run ahead."""
    sizes = np.diff(library.bounds)
    record = rng.choice(len(sizes), clusters, p=None if settings.amplicon else sizes / sizes.sum())
    start, size = library.bounds[record], sizes[record]
    is_reverse = np.zeros(clusters, bool)
    if not settings.amplicon:
        drawn = rng.normal(settings.insert_size, _INSERT_SPREAD * settings.insert_size, clusters)
        size = np.clip(np.rint(drawn).astype(int), 1, size)
        start = start + rng.integers(sizes[record] - size + 1)
        is_reverse = rng.integers(2, size=clusters, dtype=bool)
    haplotype = (rng.random(clusters) < settings.variant_frequency).astype(int)
    sample = rng.integers(len(library.indexes), size=clusters)

    templates, index_offset = [], 0
    for cycles, is_index in settings.layout:
        step = np.arange(cycles + overhang)[:, None]
        if is_index:
            templates.append(library.indexes[sample, index_offset + step])
            index_offset += cycles
            continue
        inside = np.minimum(step, size - 1)
        bases = library.haplotypes[haplotype, np.where(is_reverse, start + size - 1 - inside, start + inside)]
        bases ^= np.uint8(3) * is_reverse  # the complement
        templates.append(np.where(step < size, bases, library.adapter[np.maximum(step - size, 0)]))
        is_reverse = ~is_reverse
    return templates


def _variant_sites(settings: Settings, bounds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Distinct places that reads can cover: in an amplicon, only its ends are."""
    covered = None
    if settings.amplicon:
        reach = [cycles for cycles, is_index in settings.layout if not is_index]
        forward, backward = max(reach[::2], default=0), max(reach[1::2], default=0)
        is_covered = np.zeros(bounds[-1], bool)
        for start, end in pairwise(bounds):
            is_covered[start : min(start + forward, end)] = is_covered[max(end - backward, start) : end] = True
        covered = np.flatnonzero(is_covered)
    places = int(bounds[-1]) if covered is None else len(covered)
    if settings.variants > places:
        raise UsageError(f"cannot plant {settings.variants} variants: the reads cover only {places} bases")
    chosen = rng.choice(places, settings.variants, replace=False)
    return chosen if covered is None else covered[chosen]


def _read_reference(path: PathLike) -> tuple[list[str], list[np.ndarray]]:
    """Names and coded bases, with `NO_CALL` for N and the other ambiguity codes."""
    records = usable(read_sequences(path, MAX_GENOME), "dna", path)
    coded = [base_codes(record.letters) for record in records]
    return [record.name for record in records], coded
