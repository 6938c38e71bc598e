"""The credibility of the alignments of two sequences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from seqodds.boltzmann.credibility.batch import Job, run_jobs
from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL
from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Credibility, measure_references
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.ensemble.ensemble import PairEnsemble, check_size
from seqodds.boltzmann.models.pairwise.ensemble.weights import check_temperature, choose_weights
from seqodds.boltzmann.models.pairwise.hits import best_hit
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, UsageError, option
from seqodds.io.sequences import Record, Sequences, as_records, source_name
from seqodds.threads import ordered_map

MAX_SAMPLED_PAIRS = 50_000_000  # samples × letters of the shorter sequence


def credibility(
    query: "Sequences | np.ndarray",
    target: "Sequences | np.ndarray",
    scoring: Scoring | None = None,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    given: np.ndarray | None = None,
    samples: int = 0,
    seed: int | Sequence[int] = 1,
    threads: int | None = None,
) -> Credibility:
    """How far plausible alignments of two sequences lie from the best one, and how sure each aligned pair is.

    A sequence is letters, a Biopython record, a file of one record, or codes from `scoring.encode`. The result has the
    optimal alignment, the centroid, and any `given` alignment: (pairs, 2) positions from 0. Any level can be read from
    it; name in `levels` those within 0.0002 of 0 or 1, which need more precision.

    >>> found = credibility("ACGTTGCAAGGCTTAACCGGATATCG", "ACGTTGCAGGCTTAACCGGTTATCG")
    >>> found.score
    100.0
    >>> 0 < found.centroid.limit(0.95) < len(found.centroid.pairs)
    True
    """
    sources = {"query": query, "target": target}
    records = {name: _one_record(one, name) for name, one in sources.items() if not isinstance(one, np.ndarray)}
    scoring = scoring or Scoring.of(records=list(records.values()))
    query, target = (
        one if isinstance(one, np.ndarray) else scoring.encode(records[name].letters) for name, one in sources.items()
    )
    _check_pair(len(query), len(target), samples)
    tolerance, weights = tolerance_for(levels), choose_weights(query, target, scoring, temperature)
    others = {} if given is None else {"given": _as_alignment(given, len(query), len(target))}

    optimal = align(query, target, scoring)
    ensemble = PairEnsemble(query, target, scoring, weights, [optimal.pairs, *others.values()], 2 * tolerance)
    alignments = {"optimal": ensemble.tracked[0], "centroid": centroid_of(ensemble.dots)}
    alignments |= zip(others, ensemble.tracked[1:], strict=True)
    return Credibility(
        optimal.score,
        weights.temperature,
        weights.correction,
        ensemble.expected_pairs,
        ensemble.dots,
        measure_references(alignments, ensemble.differences, ensemble.expected_pairs, tolerance, threads),
        ensemble.sample(samples, np.random.default_rng(seed)) if samples else [],
    )


def credibility_of_jobs(
    jobs: Sequence[Job],
    scoring: Scoring,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    both_strands: bool = False,
    samples: int = 0,
    seed: int = 1,
    threads: int | None = None,
) -> Iterator[tuple[Job, Credibility]]:
    """Each job with its result, in order. Options and sizes are checked before any work.

    With `both_strands`, a job that is neither listed nor given takes the strand that scores higher.
    """
    if both_strands and scoring.alphabet != "dna":
        raise UsageError(f"{option('both_strands', True)} is for DNA, not protein")
    tolerance_for(levels)
    for lengths in {(len(job.query.letters), len(job.target.letters)) for job in jobs}:
        _check_pair(*lengths, samples)
        check_temperature(scoring, temperature, *lengths)
    encode = lru_cache(4)(scoring.encode)

    def on_best_strand(job: Job) -> Job:
        if job.given is not None or job.log10_p is not None:
            return job
        return replace(job, strand=best_hit(job.query, job.target, encode(job.target.letters), scoring, True).strand)

    def measure(job: Job, threads: int | None) -> Credibility:
        return credibility(
            encode(job.query_letters),
            encode(job.target.letters),
            scoring,
            temperature=temperature,
            levels=levels,
            given=job.given,
            samples=samples,
            seed=(seed, job.query.number, job.target.number),
            threads=threads,
        )

    return run_jobs(measure, list(ordered_map(on_best_strand, jobs, threads)) if both_strands else jobs, threads)


def _one_record(source: Sequences, name: str) -> Record:
    records = as_records(source, name)
    if len(records) > 1:
        raise InputError(f"{source_name(source, name)}: it holds {len(records)} sequences; give one at a time")
    return records[0]


def _check_pair(query_length: int, target_length: int, samples: int) -> None:
    check_size(query_length, target_length)
    if not (query_length and target_length):
        raise InputError("an empty sequence cannot be aligned")
    if samples * min(query_length, target_length) > MAX_SAMPLED_PAIRS:
        raise InputError(f"{samples:,} samples of these sequences pass the limit of {MAX_SAMPLED_PAIRS:,} letters")


def _as_alignment(given: np.ndarray, query_length: int, target_length: int) -> np.ndarray:
    pairs = np.asarray(given, np.int64).reshape(-1, 2)
    if (np.diff(np.vstack([[-1, -1], pairs, [query_length, target_length]]), axis=0) <= 0).any():
        raise InputError("the given alignment's positions must lie within both sequences, and rise along both")
    return pairs
