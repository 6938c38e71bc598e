"""`seqodds.hmm_pvalues`: how often a random sequence fits a hidden Markov model as well."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from seqodds.boltzmann.models.hmm.model import Hmm, Statistic
from seqodds.boltzmann.models.hmm.model_file import HmmSource, read_hmm
from seqodds.boltzmann.models.hmm.random_sequences import RandomSequences
from seqodds.boltzmann.models.hmm.targets import encode, read_targets
from seqodds.boltzmann.reports.pvalue_table import Columns, PValue, PValues
from seqodds.boltzmann.significance.batch import NullName, batch_tails, chosen_null, fingerprint
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.tails import Effort
from seqodds.errors import InputError, UsageError, option
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.letters import encode as standard_codes
from seqodds.io.sequences import Sequences
from seqodds.outputs import PathLike

_TIE = 1e-6  # bits: scores this close are equal but for rounding


@dataclass(frozen=True)
class _HmmNull:
    hmm: Hmm
    length: int
    statistic: Statistic
    chain: bytes  # as in `Hmm.background`

    @property
    def fingerprint(self) -> tuple[int, ...]:
        return fingerprint(self.length, content=self.chain)

    def model(self) -> RandomSequences:
        chain = np.frombuffer(self.chain).reshape(self.hmm.background.shape)
        return RandomSequences(self.hmm, self.length, chain, self.statistic)


@dataclass(eq=False, repr=False)
class HmmPValue(PValue):
    """The p-value of a log-odds score, in bits. The query is the model."""

    TRAILING: ClassVar[Columns] = {"null": str, "target_length": int, "target_record": int, "statistic": str}

    null: str
    target_record: int | None
    shared_null: _HmmNull

    def leading_cells(self) -> tuple[object, ...]:
        return self.query, self.target, f"{self.score:z.4f}"

    def trailing_cells(self) -> tuple[object, ...]:
        return self.null, self.shared_null.length, self.target_record, self.shared_null.statistic


def hmm_pvalues(
    model: HmmSource,
    sequences: "Sequences | None" = None,
    *,
    statistic: Statistic = "forward",
    null: NullName | None = None,
    frequencies: PathLike | None = None,
    lengths: Sequence[int] | None = None,
    score: float | None = None,
    precision: float | None = None,
    budget: float | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> PValues[HmmPValue]:
    """Give each sequence's Forward or Viterbi log odds a p-value. `model` is anything that `read_hmm` takes.

    The keywords are the options of `seqodds pvalue --hmm`. Ambiguous letters are left out of the sequence.

    >>> protein = "MSEKDNQPRTGESDK" + "LLVAIGFLIVLAVGLAFIV" + "RKSNDEQTPKGSEDRNK"
    >>> (row,) = seqodds.hmm_pvalues("membrane-helices", protein)
    >>> row.score > 5, row.p_value < 0.01
    (True, True)
    """
    hmm = read_hmm(model)
    if statistic not in ("forward", "viterbi"):
        raise UsageError(f"the statistic must be forward or viterbi, not {statistic!r}")
    if (lengths is None) != (score is None) or (lengths is None) == (sequences is None):
        raise UsageError(f"give either sequences, or {option('lengths')} and {option('score')}")
    null = chosen_null(null, lengths is not None or frequencies is not None)
    background = hmm.background if frequencies is None else _given_background(hmm, frequencies)
    asked: list[tuple[str, int | None, float, _HmmNull]] = []
    if lengths is not None and score is not None:
        if len(lengths) != 1 or not 0 < lengths[0] <= hmm.longest:
            raise UsageError(f"with this model, {option('lengths')} takes one length, from 1 to {hmm.longest:,}")
        asked.append((f"random_{lengths[0]}", None, score, _HmmNull(hmm, lengths[0], statistic, background.tobytes())))
    for record in read_targets(hmm, sequences) if sequences is not None else []:
        codes = encode(hmm, record)
        codes = codes[codes < len(hmm.letters)]
        chain = _composition(hmm, codes) if null == "composition" and len(codes) else background
        bits = hmm.bits(codes, statistic) if len(codes) else -math.inf
        asked.append((record.name, record.number, bits, _HmmNull(hmm, len(codes), statistic, chain.tobytes())))
    effort = Effort.for_run(len(asked), precision, budget, seed, threads)
    estimates = batch_tails([(shared, bits - _TIE) for *_, bits, shared in asked], effort)
    rows = [
        HmmPValue(hmm.name, name, bits, estimate, null, number, shared)
        for (name, number, bits, shared), estimate in zip(asked, estimates, strict=True)
    ]

    def curve(row: HmmPValue) -> Curve:
        if row.score == -math.inf:
            raise InputError(f"{row.target!r} has no curve, because no path of {hmm.name!r} emits it")
        found = tail_curve(row.shared_null.model(), row.score - _TIE, effort, (row.query, row.target))
        return replace(found, observed=round(row.score, 4), scores=(found.scores + _TIE).round(4))

    return PValues(rows, HmmPValue.columns(), f"{hmm.name}, {statistic.capitalize()} bits; {null} null", curve)


def _composition(hmm: Hmm, codes: np.ndarray) -> np.ndarray:
    """A sequence's own letters; or its own pairs of neighbours, round a circle, if the background is a chain."""
    count = len(hmm.letters)
    rows = np.tile(np.bincount(codes, minlength=count), (count + 1, 1))
    if hmm.has_markov_background:
        pairs = np.bincount(codes.astype(np.int32) * count + np.roll(codes, -1), minlength=count**2).reshape(count, -1)
        rows[:count] = np.where(pairs.sum(axis=1, keepdims=True) > 0, pairs, rows[:count])
    return rows / rows.sum(axis=1, keepdims=True)


def _given_background(hmm: Hmm, frequencies: PathLike) -> np.ndarray:
    if hmm.alphabet is None:
        raise UsageError(f"{option('frequencies')} is for DNA or protein; change the model's background instead")
    shares = parse_frequencies(str(frequencies), hmm.alphabet)[standard_codes(hmm.letters, hmm.alphabet)]
    return np.tile(shares / shares.sum(), (len(shares) + 1, 1))
