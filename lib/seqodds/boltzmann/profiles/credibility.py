"""The credibility of the alignments of targets to profiles."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from seqodds.boltzmann.credibility.batch import Job, run_jobs
from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Credibility, measure_references
from seqodds.boltzmann.models.profile.ensemble import ProfileEnsemble, check_size
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import LN2, Statistic, configure
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.errors import InputError, UsageError
from seqodds.io.letters import encode
from seqodds.io.sequences import Record

OWN_TEMPERATURE = 1 / LN2  # at which exp(bits / T) is Plan7's own odds


def profile_credibility(
    profile: Profile,
    target: str | np.ndarray,
    *,
    statistic: Statistic = "forward",
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    threads: int | None = None,
) -> Credibility:
    """Measure the optimal alignment and the centroid. `statistic` only chooses the score that is reported."""
    letters = encode(Record.of("", target).letters, profile.alphabet) if isinstance(target, str) else target
    if not len(letters):
        raise InputError("an empty sequence cannot be aligned")
    temperature = OWN_TEMPERATURE if temperature is None else temperature
    if not 0 < temperature < math.inf:
        raise UsageError("the temperature must be above 0")
    ensemble = ProfileEnsemble(configure(profile, len(letters)).to_power(OWN_TEMPERATURE / temperature), letters)
    dots, expected = ensemble.dots(), ensemble.expected_pairs
    alignments = {"optimal": ensemble.optimal(), "centroid": centroid_of(dots)}
    references = measure_references(alignments, ensemble.differences, expected, tolerance_for(levels), threads)
    return Credibility(round(bit_score(profile, letters, statistic), 4), temperature, 0.0, expected, dots, references)


def profile_credibility_of_jobs(
    jobs: Sequence[Job],
    profiles: Sequence[Profile],
    *,
    statistic: Statistic = "forward",
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    threads: int | None = None,
) -> Iterator[tuple[Job, Credibility]]:
    """Each job with its result, in order. A job's query is the `consensus` of one of the profiles."""
    tolerance_for(levels)
    for job in jobs:
        check_size(len(job.query.letters), len(job.target.letters))
    numbered = {profile.number: profile for profile in profiles}

    def measure(job: Job, threads: int | None) -> Credibility:
        profile = numbered[job.query.number]
        letters = encode(job.target.letters, profile.alphabet)
        return profile_credibility(
            profile, letters, statistic=statistic, temperature=temperature, levels=levels, threads=threads
        )

    return run_jobs(measure, jobs, threads)
