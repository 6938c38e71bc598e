"""P-values of pairwise alignments: from two records to a hit, its null, and an estimate."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.pairwise.alignment import check_size
from seqodds.boltzmann.models.pairwise.hits import Hit, PairReader
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairNull, Side
from seqodds.boltzmann.models.pairwise.random_pairs.pair_fit import PairFit
from seqodds.boltzmann.models.pairwise.random_pairs.sharing import pair_tails
from seqodds.boltzmann.pairing import Comparisons
from seqodds.boltzmann.readings import Reading, check_strands
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.batch import NullName, chosen_null, seeded_for
from seqodds.boltzmann.significance.curve import Curve, tail_curve
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.tails import Effort, estimate_tails
from seqodds.errors import InputError
from seqodds.io.letters import composition
from seqodds.progress import progress
from seqodds.threads import ordered_map, spans

_LINEAR_GROWTH = 2.2  # of the mean score when lengths treble; logarithmic growth gives about 1.3


@dataclass(frozen=True, eq=False)
class Significance:
    """A scoring scheme, a null and an effort, with which alignments are judged."""

    scoring: Scoring
    null: NullName | None = None  # composition, unless there are frequencies
    frequencies: np.ndarray | None = None  # of the background, per code; the standard ones if None
    both_strands: bool | None = None  # None: as `PairReader` decides for sequences, and one strand for bare lengths
    effort: Effort = field(default_factory=Effort)
    mask: Mask = "repeats"

    def __post_init__(self) -> None:
        object.__setattr__(self, "null", chosen_null(self.null, self.frequencies is not None))

    @cached_property
    def reader(self) -> PairReader:
        return PairReader(self.scoring, self.mask, self.both_strands)

    def of_score(self, query_length: int, target_length: int, score: float) -> Estimate:
        """P(optimal score ≥ `score`) for sequences of these lengths, under the background."""
        null = self._null_of_lengths(query_length, target_length)
        model, threshold = null.model(), self.scoring.whole.units(score)
        if threshold > model.highest:
            highest = self.scoring.whole.points(model.highest)
            raise InputError(f"no sequences of these lengths can score {score:g}; the highest possible is {highest:g}")
        return estimate_tails(model, [threshold], seeded_for(null, self.effort))[0]

    def of_pairs(self, comparisons: Comparisons, fit: PairFit | None = None) -> list[tuple[Hit, Estimate]]:
        """Align each pair, and estimate the p-value of its score. A `fit` brings what it has learned in the run."""
        hits = self.align(comparisons)
        return list(zip(hits, self.of_hits(hits, fit), strict=True))

    def of_hits(self, hits: list[Hit], fit: PairFit | None = None) -> list[Estimate]:
        """The p-value of each hit's tested score. It counts the strands and frames that were tried."""
        side, units = cache(self.side), self.scoring.whole.units
        tails = {
            place: (self._null_of(hit, side), units(hit.tested.score))
            for place, hit in enumerate(hits)
            if len(hit.tested.query.tested) and len(hit.tested.target.tested)
        }
        estimates = [Estimate.exact(0.0)] * len(hits)  # where a whole sequence is masked
        for place, estimate in zip(tails, pair_tails(list(tails.values()), self.effort, fit), strict=True):
            estimates[place] = estimate.best_of(self._frames(hits[place]))
        for hit, estimate in zip(hits, estimates, strict=True):
            if estimate.log_high == -np.inf:
                names = f"{hit.query.name!r} against {hit.target.name!r}"
                raise InputError(
                    f"the score of {names} is impossible under the background: a frequency of 0 rules it out"
                )
        return estimates

    def curve_of_score(self, query_length: int, target_length: int, score: float) -> Curve:
        names = f"random_{query_length}", f"random_{target_length}"
        return self._curve(self._null_of_lengths(query_length, target_length), score, names)

    def curve_of_hit(self, hit: Hit) -> Curve:
        names = hit.query.name, hit.target.name
        if not (len(hit.tested.query.tested) and len(hit.tested.target.tested)):
            return Curve.certain(names)
        return self._curve(self._null_of(hit, self.side), hit.tested.score, names).best_of(self._frames(hit))

    def aligns_end_to_end(self) -> bool:
        """Whether local scores of random sequences grow with their length, and not with its logarithm."""
        if self.scoring.mode != "local":
            return False
        models = [PairNull(self.scoring, side, side).model() for side in map(self._background, (200, 600))]
        short, long = (model.score(model.draw_null(32, np.random.default_rng(0))).mean() for model in models)
        return bool(long > _LINEAR_GROWTH * short)

    def align(self, comparisons: Comparisons) -> list[Hit]:
        if not len(comparisons):
            return []
        lengths = [np.array([len(r.letters) for r in side]) for side in (comparisons.queries, comparisons.targets)]
        paired = lengths[0][comparisons.pairs[:, 0]], lengths[1][comparisons.pairs[:, 1]]
        largest = (paired[0] * paired[1]).argmax()
        check_size(int(paired[0][largest]), int(paired[1][largest]))
        queries, targets, reader = comparisons.queries, comparisons.targets, self.reader
        check_strands(self.both_strands, self.scoring.alphabet, queries[0], targets[0])

        def work(span: slice) -> list[Hit]:
            hits = [reader.best_hit(queries[q], targets[t]) for q, t in comparisons.pairs[span].tolist()]
            advance(len(hits))
            return hits

        pieces = spans(len(comparisons), max(int(2e7 / (paired[0] * paired[1] + 1e4).mean()), 1))
        with progress("aligning", len(comparisons), "pairs") as advance:
            return [hit for piece in ordered_map(work, pieces, self.effort.threads) for hit in piece]

    def __str__(self) -> str:
        return f"{self.scoring}; {self.null} null"

    def side(self, reading: Reading) -> Side:
        if self.null == "background":
            return self._background(len(reading.tested))
        return Side.of(len(reading.tested), composition(reading.tested, self.scoring.alphabet))

    def _background(self, length: int) -> Side:
        return Side.of(length, self.scoring.background if self.frequencies is None else self.frequencies)

    def _null_of_lengths(self, query_length: int, target_length: int) -> PairNull:
        check_strands(self.both_strands, self.scoring.alphabet)
        sides = self._background(query_length), self._background(target_length)
        return PairNull(self.scoring, *sides, bool(self.both_strands))

    def _null_of(self, hit: Hit, side: Callable[[Reading], Side]) -> PairNull:
        """Two strands of DNA are sampled together. A translation is sampled as the one frame that scored best."""
        is_dna = self.scoring.alphabet == "dna"
        query = self.reader.readings(hit.query, "query")[0] if is_dna else hit.tested.query
        return PairNull(self.scoring, side(query), side(hit.tested.target), is_dna and self.reader.both_strands)

    def _frames(self, hit: Hit) -> int:
        if hit.frame is None:
            return 1
        return len(self.reader.readings(hit.query, "query")) * len(self.reader.readings(hit.target, "target"))

    def _curve(self, null: PairNull, score: float, names: tuple[str, str]) -> Curve:
        whole = self.scoring.whole
        return tail_curve(null.model(), whole.units(score), self.effort, names, whole.points)
