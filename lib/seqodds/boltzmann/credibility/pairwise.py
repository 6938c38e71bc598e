"""The credibility of the alignments of two sequences."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from seqodds.boltzmann.credibility.batch import Job, run_jobs
from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL
from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Credibility, measure_references
from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.ensemble.default_weights import default_weights, substitution_models
from seqodds.boltzmann.models.pairwise.ensemble.differences import PairDifferences
from seqodds.boltzmann.models.pairwise.ensemble.ensemble import PairEnsemble, check_size
from seqodds.boltzmann.models.pairwise.ensemble.weights import check_temperature, published_weights
from seqodds.boltzmann.models.pairwise.gapped import ends_of
from seqodds.boltzmann.models.pairwise.hits import PairReader
from seqodds.boltzmann.pairing import usable_sides
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.boltzmann.readings import Masking, Reading, check_strands, masking_of, strand_of
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.read_placement import Choice, ReadPlacement
from seqodds.errors import InputError
from seqodds.io.letters import decode
from seqodds.io.sequences import Record, Sequences, as_records, source_name
from seqodds.io.translation import STANDARD_CODE
from seqodds.threads import ordered_map, spans

MAX_SAMPLED_PAIRS = 50_000_000  # samples × letters of the shorter sequence
_JOBS_AT_ONCE = 16  # whose strand one thread chooses


def credibility(
    query: "Sequences | np.ndarray",
    target: "Sequences | np.ndarray",
    scoring: Scoring | None = None,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    given: np.ndarray | None = None,
    mask: Mask = "repeats",
    both_strands: bool | None = None,
    genetic_code: int = STANDARD_CODE,
    samples: int = 0,
    seed: int | Sequence[int] = 1,
    threads: int | None = None,
) -> Credibility:
    """How far plausible alignments of two sequences lie from the best one, and how sure each aligned pair is.

    A sequence is letters, a Biopython record, a file of one record, or codes from `scoring.encode`. The result has the
    optimal alignment, the centroid, and any `given` alignment: (pairs, 2) positions from 0. Any level can be read from
    it; name in `levels` those within 0.0002 of 0 or 1, which need more precision. Masks, strands and
    frames are as in `pvalue`, and positions count along the result's `strand` or `frame`.

    >>> found = credibility("ACGTTGCAAGGCTTAACCGGATATCG", "ACGTTGCAGGCTTAACCGGTTATCG")
    >>> found.score
    100.0
    >>> 0 < found.centroid.limit(0.95) < len(found.centroid.pairs)
    True
    """
    coded = any(isinstance(one, np.ndarray) for one in (query, target))
    scoring = scoring or (Scoring.of() if coded else None)
    sides = [[_one_record(one, name, scoring)] for name, one in (("query", query), ("target", target))]
    (one,), (other,), scoring = usable_sides(sides[0], sides[1], "query", "target", scoring, genetic_code)
    check_strands(both_strands, scoring.alphabet, one, other)
    _check_pair(len(one.letters), len(other.letters), scoring, temperature, samples)
    reader = PairReader(scoring, mask, both_strands)
    readings = reader.best_readings(reader.choices(one, other, None if given is None else "+"))
    return _of_readings(*readings, scoring, temperature, levels, given, samples, seed, threads)


def _of_readings(
    query: Reading,
    target: Reading,
    scoring: Scoring,
    temperature: float | None,
    levels: Sequence[float],
    given: np.ndarray | None,
    samples: int,
    seed: int | Sequence[int],
    threads: int | None,
    optimum_within: slice = slice(0, None),
) -> Credibility:
    """A given temperature weighs the plain scores. In the default ensemble, masked letters gain nothing."""
    lengths = len(query.codes), len(target.codes)
    tolerance = tolerance_for(levels)
    others = {} if given is None else {"given": _as_alignment(given, *lengths)}
    optimal = align(query.codes, target.codes[optimum_within], scoring)
    optimal.pairs[:, 1] += optimum_within.start
    masking: Masking = "none"
    if temperature is not None:
        codes, weights = (query.codes, target.codes), published_weights(scoring, temperature)
    else:
        start, stop = ends_of(optimal.pairs, lengths, scoring.mode)
        masking = masking_of([(query, (start[0], stop[0])), (target, (start[1], stop[1]))])
        unmasked = None if masking == "none" else (query.tested, target.tested)
        codes = query.marked, target.marked
        weights = default_weights(query.codes, target.codes, scoring, optimal.pairs, unmasked)

    ensemble = PairEnsemble(*codes, weights, scoring.mode, [optimal.pairs, *others.values()], 2 * tolerance)
    alignments = {"optimal": ensemble.tracked[0], "centroid": centroid_of(ensemble.dots)}
    alignments |= zip(others, ensemble.tracked[1:], strict=True)
    return Credibility(
        optimal.score,
        weights.temperature,
        weights.correction,
        ensemble.expected_pairs,
        ensemble.dots,
        measure_references(alignments, partial(PairDifferences, ensemble), ensemble.expected_pairs, tolerance, threads),
        ensemble.sample(samples, np.random.default_rng(seed)) if samples else [],
        strand_of(query, target),
        query.frame or target.frame,
        masking,
    )


def credibility_of_jobs(
    jobs: Sequence[Job],
    scoring: Scoring,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    mask: Mask = "repeats",
    both_strands: bool | None = None,
    samples: int = 0,
    seed: int = 1,
    threads: int | None = None,
) -> Iterator[tuple[Job, Credibility]]:
    """Each job with its result, in order. Options and sizes are checked before any work.

    A job that has no strand yet takes the one that scores best, and likewise the best frame.
    """
    for job in jobs[:1]:
        check_strands(both_strands, scoring.alphabet, job.query, job.target)
    tolerance_for(levels)
    for lengths in {(len(job.query.letters), len(job.target.letters)) for job in jobs}:
        _check_pair(*lengths, scoring, temperature, samples)
    reader = PairReader(scoring, mask, both_strands)

    choices = [reader.choices(job.query, job.target, job.strand) for job in jobs]
    placement = ReadPlacement(itertools.chain.from_iterable(choices), scoring, threads)

    def read(job: Job, choices: list[Choice]) -> Job:
        readings, stretch = placement.best(choices) or (reader.best_readings(choices), job.optimum_within)
        return replace(job, strand=strand_of(*readings), readings=readings, optimum_within=stretch)

    def measure(job: Job, threads: int | None) -> Credibility:
        assert job.readings
        seeds = seed, job.query.number, job.target.number
        return _of_readings(
            *job.readings, scoring, temperature, levels, job.given, samples, seeds, threads, job.optimum_within
        )

    pieces = ordered_map(
        lambda span: list(map(read, jobs[span], choices[span])), spans(len(jobs), _JOBS_AT_ONCE), threads
    )
    return run_jobs(measure, [job for piece in pieces for job in piece], threads)


def _one_record(source: "Sequences | np.ndarray", name: str, scoring: Scoring | None) -> Record:
    if isinstance(source, np.ndarray) and scoring:
        return Record(name, decode(source, scoring.alphabet))
    records = as_records(source, name)
    if len(records) > 1:
        raise InputError(f"{source_name(source, name)}: it holds {len(records)} sequences; give one at a time")
    return records[0]


def _check_pair(
    query_length: int, target_length: int, scoring: Scoring, temperature: float | None, samples: int
) -> None:
    if temperature is None:
        substitution_models(scoring)
    else:
        check_temperature(scoring, temperature, query_length, target_length)
    check_size(query_length, target_length)
    if samples * min(query_length, target_length) > MAX_SAMPLED_PAIRS:
        raise InputError(f"{samples:,} samples of these sequences pass the limit of {MAX_SAMPLED_PAIRS:,} letters")


def _as_alignment(given: np.ndarray, query_length: int, target_length: int) -> np.ndarray:
    pairs = np.asarray(given, np.int64).reshape(-1, 2)
    if (np.diff(np.vstack([[-1, -1], pairs, [query_length, target_length]]), axis=0) <= 0).any():
        raise InputError("the given alignment's positions must lie within both sequences, and rise along both")
    return pairs
