"""The credibility of the alignments of targets to profiles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqodds.boltzmann.credibility.batch import Job, run_jobs
from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Credibility, measure_references
from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.profile.best_hit import locate_best_hit
from seqodds.boltzmann.models.profile.ensemble import ProfileEnsemble, check_size
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import LN2, Statistic, configure
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.boltzmann.profiles.hits import target_readers
from seqodds.boltzmann.profiles.inputs import read_search
from seqodds.boltzmann.readings import Reading, check_strands, gently_masked, masking_of
from seqodds.errors import UsageError
from seqodds.io.letters import decode
from seqodds.io.sequences import Record
from seqodds.io.translation import STANDARD_CODE
from seqodds.threads import ordered_map

OWN_TEMPERATURE = 1 / LN2  # at which exp(bits / T) is Plan7's own odds


def profile_credibility(
    profile: Profile,
    target: str | np.ndarray,
    *,
    statistic: Statistic = "forward",
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    mask: Mask = "repeats",
    both_strands: bool | None = None,
    genetic_code: int = STANDARD_CODE,
    threads: int | None = None,
) -> Credibility:
    """Measure the optimal alignment and the centroid. `statistic` only chooses the score that is reported."""
    if isinstance(target, str):
        search = read_search(profile, Record.of("target", target), genetic_code=genetic_code)
    else:
        search = read_search(profile, Record("target", decode(target, profile.alphabet)), profile.alphabet)
    jobs = [Job(profile.consensus, search.targets[0])]
    options: dict[str, Any] = {"temperature": temperature, "levels": levels, "mask": mask, "both_strands": both_strands}
    return next(profile_credibility_of_jobs(jobs, [profile], statistic=statistic, threads=threads, **options))[1]


def _of_reading(
    profile: Profile,
    target: Reading,
    statistic: Statistic,
    temperature: float | None,
    levels: Sequence[float],
    threads: int | None,
) -> Credibility:
    """A given temperature weighs the plain scores. In the default ensemble, masked letters gain nothing."""
    is_masked = temperature is None and target.masked is not None
    temperature = OWN_TEMPERATURE if temperature is None else temperature
    if not 0 < temperature < math.inf:
        raise UsageError("the temperature must be above 0")
    weights = configure(profile, len(target.codes)).to_power(OWN_TEMPERATURE / temperature)
    if is_masked:
        gentle = replace(weights, matches=gently_masked(weights.matches, axes=[0]))
        ensemble = ProfileEnsemble(gentle, target.marked)
    else:
        ensemble = ProfileEnsemble(weights, target.codes)
    dots, expected, optimal = ensemble.dots(), ensemble.expected_pairs, ensemble.optimal(target.codes)
    alignments = {"optimal": optimal, "centroid": centroid_of(dots)}
    references = measure_references(alignments, ensemble.differences, expected, tolerance_for(levels), threads)
    score = round(bit_score(profile, target.codes, statistic), 4)
    masking = masking_of([(target, locate_best_hit(profile, target.codes)[1])]) if is_masked else "none"
    return Credibility(score, temperature, 0.0, expected, dots, references, [], target.strand, target.frame, masking)


def profile_credibility_of_jobs(
    jobs: Sequence[Job],
    profiles: Sequence[Profile],
    *,
    statistic: Statistic = "forward",
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    mask: Mask = "repeats",
    both_strands: bool | None = None,
    threads: int | None = None,
) -> Iterator[tuple[Job, Credibility]]:
    """Each job with its result, in order. A job's query is the `consensus` of one of the profiles."""
    tolerance_for(levels)
    for job in jobs:
        check_size(len(job.query.letters), len(job.target.letters))
    numbered = {profile.number: profile for profile in profiles}

    readers = target_readers(mask)

    def read(job: Job) -> Job:
        profile = numbered[job.query.number]
        check_strands(both_strands, profile.alphabet, job.target)
        reader = readers[profile.alphabet]
        choices = (
            reader.on_strand(job.target, job.strand)
            if job.strand
            else reader.readings(job.target, both_strands is not False)
        )
        best = (
            choices[0] if len(choices) == 1 else max(choices, key=lambda one: bit_score(profile, one.codes, statistic))
        )
        return replace(job, strand=best.strand, readings=(reader.readings(job.query, False)[0], best))

    def measure(job: Job, threads: int | None) -> Credibility:
        assert job.readings
        return _of_reading(numbered[job.query.number], job.readings[1], statistic, temperature, levels, threads)

    return run_jobs(measure, list(ordered_map(read, jobs, threads)), threads)
