"""`seqodds.hmm_credibility`: the Viterbi and centroid labellings, and how many of their positions may be wrong."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL, Distribution
from seqodds.boltzmann.credibility.fourier import difference_distribution, tolerance_for
from seqodds.boltzmann.models.hmm import kernels
from seqodds.boltzmann.models.hmm.model import LN2, Hmm, Weights
from seqodds.boltzmann.models.hmm.model_file import HmmSource, read_hmm
from seqodds.boltzmann.models.hmm.targets import encode, read_targets
from seqodds.errors import InputError, UsageError, option
from seqodds.io.sequences import Record, Sequences
from seqodds.progress import tracked
from seqodds.threads import ordered_map

_TEMPERATURES = 1e-3, 1e6  # colder, and rounding would choose between paths
_LARGE_CELLS = 10**7  # letters × states


class Segment(NamedTuple):
    """A run of one label, from 0 and without its end, as in BED."""

    start: int
    end: int
    label: str
    mean_posterior: float


@dataclass(frozen=True, eq=False, repr=False)
class Labelling:
    """A label for each position, and the distribution of the number that are wrong."""

    names: tuple[str, ...]
    codes: np.ndarray  # each position's label, as a place in `names`
    posteriors: np.ndarray  # of each position's label
    distribution: Distribution

    @property
    def labels(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]

    def segments(self) -> Iterator[Segment]:
        starts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        ends, sums = [*starts[1:].tolist(), len(self.codes)], np.add.reduceat(self.posteriors, starts).tolist()
        for start, end, total in zip(starts.tolist(), ends, sums, strict=True):
            yield Segment(start, end, self.names[self.codes[start]], total / (end - start))

    def limit(self, level: float = DEFAULT_LEVEL) -> int:
        """With this probability, no more positions than this are labelled wrongly."""
        return self.distribution.limit(level)

    def relative_limit(self, level: float = DEFAULT_LEVEL) -> float:
        return self.limit(level) / len(self.codes)

    def __repr__(self) -> str:
        return f"Labelling({sum(1 for _ in self.segments())} segments, limit={self.limit()} of {len(self.codes)})"


@dataclass(frozen=True, eq=False, repr=False)
class HmmCredibility:
    sequence: Record
    viterbi_score: float  # log odds, in bits
    forward_score: float
    labels: tuple[str, ...]
    posteriors: np.ndarray  # (positions, labels)
    viterbi: Labelling  # of the likeliest path
    centroid: Labelling  # each position's likeliest label, which has the fewest errors on average

    @property
    def references(self) -> dict[str, Labelling]:
        return {"viterbi": self.viterbi, "centroid": self.centroid}

    def __repr__(self) -> str:
        return f"HmmCredibility({self.sequence.name!r}, viterbi={self.viterbi!r}, centroid={self.centroid!r})"


def hmm_credibility(
    model: HmmSource,
    sequence: Sequences,
    *,
    temperature: float = 1.0,
    levels: Sequence[float] = (DEFAULT_LEVEL,),
    threads: int | None = None,
) -> HmmCredibility:
    """Label one sequence, and say how sure each label is. `model` is anything that `read_hmm` takes.

    A path weighs its probability to the power 1 / `temperature`. Name in `levels` any within 0.0002 of 0 or 1.

    >>> protein = "MSEKDNQPRTGESDK" + "LLVAIGFLIVLAVGLAFIV" + "RKSNDEQTPKGSEDRNK"
    >>> found = seqodds.hmm_credibility("membrane-helices", protein)
    >>> [segment[:3] for segment in found.centroid.segments()], found.centroid.limit(0.95) < 6
    ([(0, 15, 'loop'), (15, 34, 'helix'), (34, 51, 'loop')], True)
    """
    hmm = read_hmm(model)
    records = read_targets(hmm, sequence)
    if len(records) > 1:
        raise InputError(f"there are {len(records)} sequences; give one at a time")
    return _credibility(hmm, records[0], temperature, levels, threads)


def credibility_of_jobs(
    hmm: Hmm, jobs: Sequence[Job], *, levels: Sequence[float], temperature: float = 1.0, threads: int | None = None
) -> Iterator[tuple[Job, HmmCredibility]]:
    """Each job's target, in order. Threads go across short sequences, or within long ones, which bounds memory."""
    is_long = len(jobs) == 1 or any(len(job.target.letters) * len(hmm.final) > _LARGE_CELLS for job in jobs)
    outer, inner = (1, threads) if is_long else (threads, 1)
    results = ordered_map(lambda job: _credibility(hmm, job.target, temperature, levels, inner), jobs, outer)
    for job, result in zip(jobs, tracked(results, "labelling", len(jobs), "sequences"), strict=True):
        # Ambiguous letters are left out of a p-value's score.
        is_comparable = job.listed_score is not None and encode(hmm, job.target).max() < len(hmm.letters)
        if (
            is_comparable
            and not np.isclose([result.viterbi_score, result.forward_score], job.listed_score or 0, 1e-4, 0.01).any()
        ):
            raise InputError(f"{job.target.name!r} has another score in the table of p-values; give the same model")
        yield job, result


def _credibility(
    hmm: Hmm, record: Record, temperature: float, levels: Sequence[float], threads: int | None
) -> HmmCredibility:
    if not _TEMPERATURES[0] <= temperature <= _TEMPERATURES[1]:
        raise UsageError(f"{option('temperature')} must be from {_TEMPERATURES[0]:g} to {_TEMPERATURES[1]:g}")
    codes, tolerance = encode(hmm, record), tolerance_for(levels)
    log_best, path = _viterbi(hmm.weights(), codes)
    if log_best == -math.inf:
        raise InputError(f"{record.name!r} is impossible under {hmm.name!r}: no path of states emits it")
    ensemble = _Ensemble(hmm.weights(1 / temperature), codes, hmm.state_labels)
    posteriors = ensemble.posteriors()

    def labelling(labels: np.ndarray) -> Labelling:
        found = difference_distribution(_Mislabelled(ensemble, labels), tolerance, threads)
        return Labelling(hmm.labels, labels, posteriors[np.arange(len(labels)), labels], found)

    viterbi, likeliest = labelling(hmm.state_labels[path]), posteriors.argmax(axis=1)
    centroid = viterbi if np.array_equal(viterbi.codes, likeliest) else labelling(likeliest)
    scores = (log_best - float(hmm.log_background(codes[None])[0])) / LN2, hmm.bits(codes, "forward")
    return HmmCredibility(record, *scores, hmm.labels, posteriors, viterbi, centroid)


def _viterbi(weights: Weights, codes: np.ndarray) -> tuple[float, np.ndarray]:
    table = kernels.forward(*weights, codes, True, True)
    ends = table[-1] + weights.graph.log_final
    if ends.max() == -math.inf:
        return -math.inf, np.empty(0, int)
    last, seed = np.array([ends.argmax()], np.uint32), np.zeros(1, np.uint64)
    return float(ends.max()), kernels.trace_back(*weights, codes, table, True, last, seed)[:, 0]


class _Ensemble:
    """All paths for one sequence."""

    def __init__(self, weights: Weights, codes: np.ndarray, labels: np.ndarray) -> None:
        self.graph, self.labels = weights.graph, labels
        table = kernels.forward(*weights, codes, False, True)
        ends = table[-1] + weights.graph.log_final
        ends = np.exp(ends - ends.max())
        self.ends, self.swept = ends / ends.sum(), (*weights, codes, table)

    def posteriors(self) -> np.ndarray:
        return np.minimum(kernels.label_posteriors(*self.swept, self.ends, self.labels), 1)


class _Mislabelled:
    """For the Fourier method: D is the number of positions at which a path's label is not the reference's."""

    batch = kernels.ANGLES

    def __init__(self, ensemble: _Ensemble, reference: np.ndarray) -> None:
        self._ensemble, self._reference = ensemble, reference
        self.largest, self.cells = len(reference), len(reference) * len(ensemble.graph.sources)

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        ensemble, padded = self._ensemble, np.resize(angles, self.batch)
        omega = np.array([np.cos(padded), np.sin(padded)])
        means = kernels.transform(*ensemble.swept, ensemble.labels, self._reference, omega)
        real, imaginary = np.tensordot(ensemble.ends, means, 1)[:, : len(angles)]
        return real + 1j * imaginary
