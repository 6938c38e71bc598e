"""`rna_credibility`: how far an RNA's plausible structures lie from the one reported, and how sure each pair is."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL
from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Reference, measure_references
from seqodds.boltzmann.models.rna.ensemble import Ensemble
from seqodds.boltzmann.models.rna.folding import optimal_structure
from seqodds.boltzmann.models.rna.loops import PER_KCAL
from seqodds.boltzmann.models.rna.weighting import CALIBRATED, PHYSICAL_TEMPERATURE, Weighting
from seqodds.boltzmann.posteriors import Pairs, centroid_of
from seqodds.boltzmann.rna.inputs import Rna, read_rnas
from seqodds.boltzmann.rna.structures import dot_bracket
from seqodds.errors import InputError, UsageError, option
from seqodds.io.sequences import Sequences
from seqodds.outputs import PathLike
from seqodds.progress import tracked
from seqodds.threads import ordered_map, usable_cores

MIN_PROBABILITY = 1e-4  # fainter pairs are not listed
_COLDEST, _HOTTEST = 0.1, 10.0  # kcal/mol; colder weights overflow, and a higher figure was meant as degrees
_MOST_SAMPLED_BASES = 10**8
_LONG = 600  # bases; longer sequences are taken one at a time, which bounds memory, and share out their angles
_SQUARED_BASES_AT_ONCE = 4e7  # over all threads; each takes about 25 bytes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StructureReference(Reference):
    structure: str  # dot-bracket


@dataclass(frozen=True, eq=False)
class RnaCredibility:
    energy: float  # of the optimal structure, in kcal/mol
    ensemble_energy: float  # at the temperature that was given, or else at 37 °C
    temperature: float
    expected_pairs: float
    dots: Pairs  # all with a probability of MIN_PROBABILITY or more
    references: dict[str, StructureReference]  # optimal, centroid, and perhaps given
    samples: list[str]  # dot-bracket

    @property
    def optimal(self) -> StructureReference:
        return self.references["optimal"]

    @property
    def centroid(self) -> StructureReference:
        return self.references["centroid"]

    def __repr__(self) -> str:
        references = ", ".join(f"{name}={reference!r}" for name, reference in self.references.items())
        return f"RnaCredibility(energy={self.energy:g}, {references})"


def rna_credibility(
    sequence: "Sequences | None" = None,
    structure: PathLike | None = None,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    samples: int = 0,
    seed: int = 1,
    threads: int | None = None,
) -> RnaCredibility:
    """How many base pairs of the optimal structure, the centroid, or a given `structure` may be wrong or missing.

    The sequence is letters, a Biopython record, or a file of one record. The structure is dot-bracket text, or a
    dot-bracket or CT file. By default the ensemble is calibrated on known structures; `temperature=0.61632` gives
    RNAfold's. Any level can be read from the result; name in `levels` those within 0.0002 of 0 or 1.

    >>> found = rna_credibility("GGCAUCGAGUUCACGAAAGUGAACUCGAUGCC")
    >>> found.centroid.structure, found.centroid.limit(0.95)
    ('((((((((((((((....))))))))))))))', 1)
    """
    rnas = read_rnas(sequence, structure)
    if len(rnas) != 1:
        raise UsageError(f"rna_credibility takes one sequence, not {len(rnas):,}")
    (result,) = credibility_of_rnas(rnas, temperature, levels, samples, seed, threads)
    return result


def credibility_of_rnas(
    rnas: Sequence[Rna],
    temperature: float | None,
    levels: Sequence[float],
    samples: int,
    seed: int,
    threads: int | None,
) -> Iterator[RnaCredibility]:
    """In order, with the threads across sequences or within them. Bad options are refused before any work."""
    if temperature is not None and not _COLDEST <= temperature <= _HOTTEST:
        raise UsageError(
            f"for RNA the temperature is RT in kcal/mol, from {_COLDEST:g} to {_HOTTEST:g}; "
            f"for 37 °C give {option('temperature', PHYSICAL_TEMPERATURE)}"
        )
    if not 0 <= samples * max(len(rna.record.letters) for rna in rnas) <= _MOST_SAMPLED_BASES:
        raise UsageError(f"{option('samples')} times the length must be from 0 to {_MOST_SAMPLED_BASES:,}")
    weighting, tolerance = CALIBRATED if temperature is None else Weighting(temperature), tolerance_for(levels)

    def measure(rna: Rna, threads: int | None) -> RnaCredibility:
        threads = min(threads or usable_cores(), math.ceil(_SQUARED_BASES_AT_ONCE / len(rna.record.letters) ** 2))
        try:
            return _measure(rna, weighting, tolerance, samples, seed, threads)
        except InputError as error:
            raise InputError(f"{rna.record.name!r}: {error}") from None

    def results() -> Iterator[RnaCredibility]:
        for is_long, group in itertools.groupby(rnas, lambda rna: len(rna.record.letters) > _LONG or len(rnas) == 1):
            across, within = (1, threads) if is_long else (threads, 1)
            yield from ordered_map(partial(measure, threads=within), group, across)

    return tracked(results(), "folding", len(rnas), "sequences")


def _measure(rna: Rna, weighting: Weighting, tolerance: float, samples: int, seed: int, threads: int) -> RnaCredibility:
    codes = rna.codes
    least, optimal = optimal_structure(codes)
    ensemble_energy = Ensemble(codes, Weighting(PHYSICAL_TEMPERATURE)).energy if weighting is CALIBRATED else None
    ensemble = Ensemble(codes, weighting)
    pairs = ensemble.pairs()
    if not (ensemble.energy <= (least + 1) / PER_KCAL and np.isfinite(pairs.posteriors).all()):
        raise InputError(f"its weights are beyond floating point; give a higher {option('temperature')}")
    is_listed, expected_pairs = pairs.posteriors >= MIN_PROBABILITY, float(pairs.posteriors.sum())
    dots = Pairs(pairs.positions[is_listed], pairs.posteriors[is_listed])
    structures = {"optimal": _looked_up(optimal, pairs, len(codes)), "centroid": centroid_of(dots)}
    if rna.given is not None:
        structures["given"] = _looked_up(rna.given, pairs, len(codes))
    references = {
        name: StructureReference(**vars(found), structure=dot_bracket(found.pairs.positions, len(codes)))
        for name, found in measure_references(
            structures, ensemble.differences, expected_pairs, tolerance, threads
        ).items()
    }
    drawn = [dot_bracket(each, len(codes)) for each in ensemble.samples(samples, np.random.default_rng(seed))]
    energies = least / PER_KCAL, ensemble.energy if ensemble_energy is None else ensemble_energy
    return RnaCredibility(*energies, weighting.temperature, expected_pairs, dots, references, drawn)


def _looked_up(positions: np.ndarray, pairs: Pairs, length: int) -> Pairs:
    """These pairs with their probabilities, which are 0 for those that the model cannot form."""
    keys, wanted = np.append(pairs.positions @ [length, 1], length**2), positions @ [length, 1]
    places = np.searchsorted(keys, wanted)
    return Pairs(positions, np.where(keys[places] == wanted, np.append(pairs.posteriors, 0)[places], 0))
