"""The credibility of the alignments of two sequences."""

from collections.abc import Sequence

import numpy as np

from seqodds.boltzmann.credibility.fourier import tolerance_for
from seqodds.boltzmann.credibility.result import Credibility, centroid_of, measure_references
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.ensemble.ensemble import PairEnsemble, check_size
from seqodds.boltzmann.models.pairwise.ensemble.weights import choose_weights
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError
from seqodds.io.sequences import Record

MAX_SAMPLED_PAIRS = 50_000_000  # samples × letters of the shorter sequence


def credibility(
    query: str | np.ndarray,
    target: str | np.ndarray,
    scoring: Scoring | None = None,
    *,
    temperature: float | None = None,
    levels: Sequence[float] = (0.95,),
    given: np.ndarray | None = None,
    samples: int = 0,
    seed: int | Sequence[int] = 1,
    threads: int | None = None,
) -> Credibility:
    """Measure the optimal alignment, the centroid, and a `given` one: (pairs, 2) positions from 0.

    Sequences are letters, or codes from `scoring.encode`. Any level can be read from the result; name here those
    within 0.0002 of 0 or 1, which need more precision.
    """
    records = [Record.of(name, text) for name, text in (("query", query), ("target", target)) if isinstance(text, str)]
    scoring = scoring or Scoring.of(records=records)
    query = scoring.encode(records[0].letters) if isinstance(query, str) else query
    target = scoring.encode(records[-1].letters) if isinstance(target, str) else target
    check_pair(len(query), len(target), samples)
    tolerance, weights = tolerance_for(levels), choose_weights(query, target, scoring, temperature)
    others = {} if given is None else {"given": _as_alignment(given, len(query), len(target))}

    optimal = align(query, target, scoring)
    ensemble = PairEnsemble(query, target, scoring, weights, [optimal.pairs, *others.values()], tolerance)
    alignments = {"optimal": ensemble.watched[0], "centroid": centroid_of(ensemble.dots)}
    alignments |= zip(others, ensemble.watched[1:], strict=True)
    return Credibility(
        optimal.score,
        weights.temperature,
        weights.correction,
        ensemble.expected_pairs,
        ensemble.dots,
        measure_references(alignments, ensemble.differences, ensemble.expected_pairs, tolerance, threads),
        ensemble.sample(samples, np.random.default_rng(seed)) if samples else [],
    )


def check_pair(query_length: int, target_length: int, samples: int) -> None:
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
