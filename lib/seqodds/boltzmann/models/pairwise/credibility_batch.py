"""The credibility of many pairs of sequences."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.pairwise import check_pair, credibility
from seqodds.boltzmann.credibility.result import Credibility
from seqodds.boltzmann.models.pairwise.ensemble.weights import check_temperature
from seqodds.boltzmann.models.pairwise.hits import best_hit
from seqodds.boltzmann.models.pairwise.jobs import Job
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, UsageError
from seqodds.threads import ordered_map, spans

log = logging.getLogger("seqodds")

_LARGE_CELLS = 10**7  # larger pairs are taken one at a time, which bounds memory, and share out their frequencies
_CELLS_AT_ONCE = 10**6


def judge_pairs(
    jobs: Sequence[Job],
    scoring: Scoring,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    both_strands: bool = False,
    samples: int = 0,
    seed: int = 1,
    threads: int | None = None,
) -> Iterator[tuple[Job, Credibility]]:
    """Each job with its result, in order. Options and sizes are checked before any work.

    With `both_strands`, a job that is neither listed nor given takes the strand that scores higher.
    """
    if both_strands and scoring.alphabet != "dna":
        raise UsageError("--both-strands is for DNA, not protein")
    tolerance_for(levels)
    for lengths in {(len(job.query.letters), len(job.target.letters)) for job in jobs}:
        check_pair(*lengths, samples)
        check_temperature(scoring, temperature, *lengths)
    encode = lru_cache(4)(scoring.encode)

    def on_best_strand(job: Job) -> Job:
        if job.given is not None or job.log10_p is not None:
            return job
        return replace(job, strand=best_hit(job.query, job.target, encode(job.target.letters), scoring, True).strand)

    def judge(job: Job, threads: int | None) -> Credibility:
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

    return run_jobs(judge, list(ordered_map(on_best_strand, jobs, threads)) if both_strands else jobs, threads)


def run_jobs(
    judge: Callable[[Job, int | None], Credibility], jobs: Sequence[Job], threads: int | None
) -> Iterator[tuple[Job, Credibility]]:
    """`judge(job, threads)` for each job, in order, with the threads across jobs or within them."""

    def cells(job: Job) -> int:
        return len(job.query.letters) * len(job.target.letters)

    def named(job: Job, threads: int | None) -> Credibility:
        try:
            return judge(job, threads)
        except InputError as error:
            raise InputError(f"{job.query.name!r} with {job.target.name!r}: {error}") from None

    def results() -> Iterator[Credibility]:
        for is_large, members in itertools.groupby(jobs, lambda job: cells(job) > _LARGE_CELLS):
            group = list(members)
            if is_large or len(group) == 1:
                yield from (named(job, threads) for job in group)
            else:
                size = min(_CELLS_AT_ONCE // max(map(cells, group)) + 1, 32)
                pieces = (group[span] for span in spans(len(group), size))
                for piece in ordered_map(lambda piece: [named(job, 1) for job in piece], pieces, threads):
                    yield from piece

    warned = False
    for job, result in zip(jobs, results(), strict=True):
        listed = job.listed_score
        if not warned and listed is not None and not math.isclose(listed, result.score, rel_tol=1e-4, abs_tol=0.01):
            warned = True
            log.warning(
                "%r with %r scores %g here but %g in the table of p-values, whose log10_p is for its own scoring",
                *(job.query.name, job.target.name, result.score, listed),
            )
        yield job, result
