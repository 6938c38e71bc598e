"""P-values of pairwise alignments: from two records to a hit, its null, and an estimate."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from seqodds.boltzmann.models.pairwise.alignment import check_size
from seqodds.boltzmann.models.pairwise.hits import Hit, best_hit
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairNull, Side
from seqodds.boltzmann.models.pairwise.random_pairs.sharing import pair_tails
from seqodds.boltzmann.pairing import Comparisons
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.batch import NullName, chosen_null, seeded_for
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort, estimate_tails
from seqodds.errors import InputError, UsageError, option
from seqodds.io.letters import composition
from seqodds.io.sequences import Record
from seqodds.threads import ordered_map, spans

_LINEAR_GROWTH = 2.2  # of the mean score when lengths treble; logarithmic growth gives about 1.3


@dataclass(frozen=True, eq=False)
class Significance:
    """A scoring scheme, a null and an effort, with which alignments are judged."""

    scoring: Scoring
    null: NullName | None = None  # composition, unless there are frequencies
    frequencies: np.ndarray | None = None  # of the background, per code; the standard ones if None
    both_strands: bool = False
    effort: Effort = field(default_factory=Effort)

    def __post_init__(self) -> None:
        object.__setattr__(self, "null", chosen_null(self.null, self.frequencies is not None))
        if self.both_strands and self.scoring.alphabet != "dna":
            raise UsageError(f"{option('both_strands')} is for DNA, not protein")

    def of_score(self, query_length: int, target_length: int, score: float) -> Estimate:
        """P(optimal score ≥ `score`) for sequences of these lengths, under the background."""
        null = self._null(self._background(query_length), self._background(target_length))
        model, threshold = null.model(), self.scoring.whole.units(score)
        if threshold > model.highest:
            highest = self.scoring.whole.points(model.highest)
            raise InputError(f"no sequences of these lengths can score {score:g}; the highest possible is {highest:g}")
        return estimate_tails(model, [threshold], seeded_for(null, self.effort))[0]

    def of_pairs(self, comparisons: Comparisons) -> list[tuple[Hit, Estimate]]:
        """Align each pair, and estimate the p-value of its score."""
        hits = self.align(comparisons)
        return list(zip(hits, self.of_hits(hits), strict=True))

    def of_hits(self, hits: list[Hit]) -> list[Estimate]:
        side = cache(self._side)
        units = self.scoring.whole.units
        tails = [(self._null(side(hit.query), side(hit.target)), units(hit.score)) for hit in hits]
        estimates = pair_tails(tails, self.effort)
        for hit, estimate in zip(hits, estimates, strict=True):
            if estimate.log_high == -np.inf:
                names = f"{hit.query.name!r} against {hit.target.name!r}"
                raise InputError(
                    f"the score of {names} is impossible under the background: a frequency of 0 rules it out"
                )
        return estimates

    def curve_of_score(self, query_length: int, target_length: int, score: float) -> Curve:
        names = f"random_{query_length}", f"random_{target_length}"
        return self._curve(self._background(query_length), self._background(target_length), score, names)

    def curve_of_hit(self, hit: Hit) -> Curve:
        return self._curve(self._side(hit.query), self._side(hit.target), hit.score, (hit.query.name, hit.target.name))

    def aligns_end_to_end(self) -> bool:
        """Whether local scores of random sequences grow with their length, and not with its logarithm."""
        if self.scoring.mode != "local":
            return False
        models = [self._null(self._background(length), self._background(length)).model() for length in (200, 600)]
        short, long = (model.score(model.draw_null(32, np.random.default_rng(0))).mean() for model in models)
        return bool(long > _LINEAR_GROWTH * short)

    def align(self, comparisons: Comparisons) -> list[Hit]:
        if not len(comparisons):
            return []
        lengths = [np.array([len(r.letters) for r in side]) for side in (comparisons.queries, comparisons.targets)]
        paired = lengths[0][comparisons.pairs[:, 0]], lengths[1][comparisons.pairs[:, 1]]
        largest = (paired[0] * paired[1]).argmax()
        check_size(int(paired[0][largest]), int(paired[1][largest]))
        targets = [self.scoring.encode(record.letters) for record in comparisons.targets]

        def work(span: slice) -> list[Hit]:
            return [
                best_hit(comparisons.queries[q], comparisons.targets[t], targets[t], self.scoring, self.both_strands)
                for q, t in comparisons.pairs[span].tolist()
            ]

        pieces = spans(len(comparisons), max(int(2e7 / (paired[0] * paired[1] + 1e4).mean()), 1))
        return [hit for piece in ordered_map(work, pieces, self.effort.threads) for hit in piece]

    def __str__(self) -> str:
        return f"{self.scoring}; {self.null} null"

    def _side(self, record: Record) -> Side:
        if self.null == "background":
            return self._background(len(record.letters))
        return Side.of(len(record.letters), composition(self.scoring.encode(record.letters), self.scoring.alphabet))

    def _background(self, length: int) -> Side:
        return Side.of(length, self.scoring.background if self.frequencies is None else self.frequencies)

    def _null(self, query: Side, target: Side) -> PairNull:
        return PairNull(self.scoring, query, target, self.both_strands)

    def _curve(self, query: Side, target: Side, score: float, names: tuple[str, str]) -> Curve:
        whole = self.scoring.whole
        return tail_curve(self._null(query, target).model(), whole.units(score), self.effort, names, whole.points)
