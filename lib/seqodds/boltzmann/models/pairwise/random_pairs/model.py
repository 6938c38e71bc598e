"""The optimal alignment score of two random sequences, as a model for the estimator. Scores are in whole units."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.pairwise.alignment import check_size
from seqodds.boltzmann.models.pairwise.random_pairs import path_kernels as paths
from seqodds.boltzmann.models.pairwise.random_pairs.path_kernels import (
    CHARGED,
    COMPONENT,
    FIRST,
    FREE,
    FROM_FIRST,
    GAP_LETTERS,
    GAPS,
    HIGHEST_DIAGONAL,
    LOWEST_DIAGONAL,
    OUTLINE,
    PAIRS,
    SCORE,
    TO_LAST,
    WHOLE,
)
from seqodds.boltzmann.models.pairwise.random_pairs.sweep_kernels import SIDE, TILE
from seqodds.boltzmann.models.pairwise.random_pairs.sweeps import Letters, PathWeights, Scorer, Shape
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.protocol import Model, Proposal
from seqodds.errors import InputError
from seqodds.io.letters import reverse_complement
from seqodds.kernels.random_numbers import alias_tables, new_seeds

MAX_CHARGED = 1_000_000  # letters in a sequence whose end gaps are charged

_LIGHTEST = -27.0  # ln of the least weight that a proposal gives to a gap or, relative to the best, to a pair
_HEAVIEST = 300.0
_HEAVIEST_GAP = 0.6  # past ln 2, the recurrence that counts gaps is unstable
_LONGEST_FREE_GAP = 20_000
_LAMBDA_TIMES_SPREAD = 0.7  # λ times the standard deviation of a pair's score, for the usual matrices
# Nominal seconds.
_LOCAL_CELL, _CHARGED_CELL, _NULL_LETTER, _TILTED_LETTER = 4e-11, 1e-10, 1e-9, 4e-9
_TILTED_SWEEPS = 3.5, 8.5  # a tilted sample in null sweeps: with scores that fit 8 bits, and with wider ones
_CACHED_PROFILE = 10_000  # shorter length × letters, past which a null sweep runs from slower memory
_NARROW_PATH = 40  # pairs × λ, below which scores mostly fit 8 bits
_PLANTED_PATH, _PLANTED_PAIR = 2e-7, 1.2e-9
# Either sequence may lie within the other, or run off its start or its end.
_OVERLAPS = np.array([[WHOLE, FREE], [FREE, WHOLE], [FROM_FIRST, TO_LAST], [TO_LAST, FROM_FIRST]])


@dataclass(frozen=True, eq=False)
class Null:
    """Two lengths, and the letter frequencies of each: (codes,), or (components, codes) for a mixture of nulls."""

    query_length: int
    target_length: int
    query_frequencies: np.ndarray
    target_frequencies: np.ndarray
    both_strands: bool = False
    log_shares: np.ndarray | None = None  # of the components; equal if None


@dataclass(eq=False)
class Draws:
    """Pairs drawn from a proposal. Their letters are written only when they are first needed."""

    source: "Planting | None"
    seeds: np.ndarray
    outlines: np.ndarray
    written: Letters | None = None

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, chosen: np.ndarray) -> "Draws":
        return Draws(self.source, self.seeds[chosen], self.outlines[chosen], self.written and self.written[chosen])

    @property
    def letters(self) -> Letters:
        if self.written is None:
            assert self.source is not None
            self.written = self.source.write(self)
        return self.written


def first_inverse_temperature(matrix: np.ndarray, joint: np.ndarray) -> float:
    """Close to Karlin and Altschul's λ for the usual matrices, and defined for all."""
    spread = math.sqrt((joint * (matrix - (joint * matrix).sum()) ** 2).sum())
    return float(_LAMBDA_TIMES_SPREAD / max(spread, np.ptp(matrix) / 8, 0.1))


class RandomPairs(Model):
    margin: int | None = None  # if set, proposals score only a band around the planted path: see `long_pairs`
    may_smooth = True
    free_parameters = 3  # ln of a further factor on each pair, each gap, and each letter in a gap

    def __init__(self, scoring: Scoring, null: Null) -> None:
        check_size(null.query_length, null.target_length)
        self.strands = 1 + null.both_strands
        query, target = np.broadcast_arrays(*np.atleast_2d(null.query_frequencies, null.target_frequencies))
        shares = np.zeros(len(query)) if null.log_shares is None else null.log_shares
        self.log_shares = np.tile(shares - np.logaddexp.reduce(shares), self.strands)
        complement = np.arange(query.shape[1])
        if null.both_strands:
            # An alignment to the other strand is planted in a query of the complementary composition.
            complement = reverse_complement(complement)[::-1]
            query, target = np.vstack([query, query[:, complement]]), np.vstack([target, target])
        in_query, in_target = query.sum(axis=0) > 0, target.sum(axis=0) > 0
        self.codes = np.flatnonzero(in_query | in_target | in_target[complement])
        self._complement = np.searchsorted(self.codes, complement[self.codes]).astype(np.uint8)
        whole = scoring.whole
        matrix = whole.matrix[np.ix_(self.codes, self.codes)]
        # A pair that cannot occur must not count towards the highest score.
        possible = np.outer(in_query[self.codes], in_target[self.codes])
        matrix = np.where(possible, matrix, matrix[possible].min())
        self.query_side = int(null.query_length > null.target_length)
        order = slice(None, None, -1 if self.query_side else 1)
        self.frequencies = np.stack([query, target][order])[:, :, self.codes]  # [side, component, letter]
        lengths, free = (
            (null.query_length, null.target_length),
            (scoring.mode in ("local", "overlap"), scoring.mode != "global"),
        )
        self.shape = Shape(lengths[order], free[order], scoring.mode == "overlap")  # type: ignore[arg-type]
        if not self.shape.free[1] and self.shape.lengths[1] > MAX_CHARGED:
            raise InputError(f"a sequence that is aligned from end to end is past the limit of {MAX_CHARGED:,} letters")
        self.scorer = Scorer(self.shape, matrix.T if self.query_side else matrix, whole.gap_open, whole.gap_extend)
        self.lowest, self.highest = self.scorer.extremes
        self.inverse_temperature = first_inverse_temperature(
            self.scorer.matrix, np.outer(*self.frequencies.mean(axis=1))
        )
        slowing = 2.5 if self.shape.lengths[0] * len(self.codes) > _CACHED_PROFILE else 1
        self.null_cost = slowing * self.strands * self.sweep_cost(*self.shape.lengths) + _NULL_LETTER * sum(
            self.shape.lengths
        )

    def sweep_cost(self, rows: int, columns: int) -> float:
        cell = _LOCAL_CELL if self.shape.is_local else _CHARGED_CELL * (1 + self.shape.overlap)
        return (rows + len(self.codes)) * (columns + TILE) * cell

    def first_tilts(self, threshold: float) -> np.ndarray:
        """Summed over all placements, gaps come far cheaper than in the best one, so they start stiffer."""
        return np.array([0.0, -1.0, -0.1])

    def draw_null(self, count: int, rng: np.random.Generator) -> Draws:
        seeds, outlines = new_seeds(count, rng), np.zeros((count, OUTLINE), np.int64)
        if len(self.log_shares) > self.strands:
            shares = np.exp(self.log_shares[: len(self.log_shares) // self.strands])
            outlines[:, COMPONENT] = rng.choice(len(shares), count, p=shares)
        draws = Draws(None, seeds, outlines)
        draws.written = Letters(*self.background(draws, np.zeros((2, count), np.int64), self.shape.lengths))
        return draws

    def background(self, draws: Draws, origins: np.ndarray, sizes: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Null letters for a window of each side."""
        components = np.ascontiguousarray(draws.outlines[:, COMPONENT])
        sides = np.empty((len(draws), sizes[0]), np.uint8), np.empty((len(draws), sizes[1]), np.uint8)
        for side, out in enumerate(sides):
            seeds = draws.seeds + np.uint64(side << 56)
            paths.fill_background(seeds, components, self._alias[side], origins[side], self.shape.lengths[side], out)
        return sides

    @cached_property
    def _alias(self) -> list[np.ndarray]:
        return [alias_tables(np.pad(side, ((0, 0), (0, SIDE - len(self.codes))))) for side in self.frequencies]

    def orientations(self, inputs: Draws) -> list[Letters]:
        """Each strand that is aligned. A band follows the planted path, so it holds only that strand."""
        letters = inputs.letters
        if self.strands == 1 or letters.band:
            return [letters]
        if self.query_side:
            return [letters, replace(letters, columns=np.take(self._complement, letters.columns[:, ::-1]))]
        return [letters, replace(letters, rows=np.take(self._complement, letters.rows[:, ::-1]))]

    def row_counts(self, inputs: Draws) -> np.ndarray:
        """(pairs, codes in use): the letters of the shorter sequence, as it was before any turning of strands."""
        rows = inputs.letters.rows
        counts = np.stack([(rows == letter).sum(axis=1) for letter in range(len(self.codes))], axis=1)
        turned = (inputs.outlines[:, COMPONENT] >= len(self.log_shares) // self.strands) & (self.query_side == 0)
        return np.where(turned[:, None], counts[:, self._complement], counts)

    def frequencies_with(self, composition: np.ndarray) -> np.ndarray:
        """[side, strand, letter]: `frequencies`, if the shorter sequence had this one composition."""
        frequencies = self.frequencies[:, :: len(self.log_shares) // self.strands].copy()
        frequencies[0] = composition
        if not self.query_side:
            frequencies[0, 1:] = composition[self._complement]
        return frequencies

    def score(self, inputs: Draws) -> np.ndarray:
        expected = float((inputs.outlines[:, SCORE] + self.scorer.gap_open * inputs.outlines[:, GAPS]).mean())
        return np.max([self.scorer.score(letters, expected) for letters in self.orientations(inputs)], axis=0)

    def tilt(self, parameters: np.ndarray) -> "Planting":
        theta, per_pair, per_gap, per_gap_letter = parameters
        pairs = theta * self.scorer.matrix + per_pair
        opening, extend = per_gap - theta * self.scorer.gap_open, per_gap_letter - theta * self.scorer.gap_extend
        pairs = np.maximum(pairs, pairs.max() + _LIGHTEST)
        return Planting(self, PathWeights(self.shape, pairs, max(opening, _LIGHTEST), max(extend, _LIGHTEST)))


class Planting(Proposal):
    """Draw a path by its weight, letters for its pairs by theirs, and null letters everywhere else."""

    def __init__(self, model: RandomPairs, weights: PathWeights) -> None:
        self.model, self.weights, shape = model, weights, model.shape
        longest_extend = -1e-3 if any(shape.free) and shape.lengths[1] > _LONGEST_FREE_GAP else 0.0
        if abs(weights.pairs.max()) > _HEAVIEST or weights.open > _HEAVIEST_GAP or weights.extend > longest_extend:
            self.log_total = math.inf  # out of range
            return
        placings = _OVERLAPS if shape.overlap else np.array([[FREE if free else CHARGED for free in shape.free]])
        gaps = math.exp(weights.open), math.exp(weights.extend)
        self._gaps = shape.lengths, placings, *gaps
        rows, columns = model.frequencies
        self._log_pair = np.log(((rows @ np.exp(weights.pairs)) * columns).sum(axis=1))
        self._sides = np.array([paths.count_paths(shape.lengths, each, *gaps, self._log_pair) for each in placings])
        self._log_paths = np.logaddexp.accumulate(self._sides.sum(axis=1))
        terms = np.outer(self._log_pair, np.arange(shape.lengths[0] + 1)) + self._log_paths[-1]
        terms += model.log_shares[:, None]
        top = terms.max()
        self.shares = np.exp(terms - top)  # [component, pairs], not normalised
        self.log_total = top + math.log(self.shares.sum())

    @cached_property
    def mean_pairs(self) -> float:
        return float(self.shares.sum(axis=0) @ np.arange(self.shares.shape[1]) / self.shares.sum())

    @cached_property
    def odds(self) -> np.ndarray:
        """The weight of each pair of letters, relative to the best."""
        return np.exp(self.weights.pairs - self.weights.pairs.max())

    @cached_property
    def planting_cost(self) -> float:  # type: ignore[override]
        return _PLANTED_PATH + _PLANTED_PAIR * self.mean_pairs

    @cached_property
    def cost(self) -> float:  # type: ignore[override]
        model = self.model
        rows, columns = model.shape.lengths
        strands = model.strands
        if model.margin is not None:
            _, (rows, _), columns = self._window(self.draw(16, np.random.default_rng(0))[0], model.margin)
            strands = 1
        sweeps = _TILTED_SWEEPS[all(model.shape.free) and self.mean_pairs * model.inverse_temperature > _NARROW_PATH]
        return (
            sweeps * strands * model.sweep_cost(rows, columns) + _TILTED_LETTER * (rows + columns) + self.planting_cost
        )

    @cached_property
    def _pair_alias(self) -> np.ndarray:
        rows, columns = self.model.frequencies
        joint = np.zeros((len(rows), SIDE, SIDE))
        joint[:, : rows.shape[1], : rows.shape[1]] = rows[:, :, None] * columns[:, None] * np.exp(self.weights.pairs)
        return alias_tables(joint.reshape(len(rows), -1) / np.exp(self._log_pair)[:, None])

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(self.shares)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
        seeds, outlines, scorer = new_seeds(count, rng), np.zeros((count, OUTLINE), np.int64), self.model.scorer
        chosen = np.searchsorted(self._cumulative, (1 - rng.random(count)) * self._cumulative[-1])
        outlines[:, COMPONENT], outlines[:, PAIRS] = np.divmod(chosen, self.shares.shape[1])
        scores = np.zeros((SIDE, SIDE), np.int64)
        scores[: len(scorer.matrix), : len(scorer.matrix)] = scorer.matrix
        paths.outline_paths(
            seeds, *self._gaps, self._sides, self._log_paths, self._pair_alias, scores.ravel(), outlines
        )
        for side in range(2):
            gaps, letters = outlines[:, GAPS + side], outlines[:, GAP_LETTERS + side]
            outlines[:, SCORE] -= scorer.gap_open * gaps + scorer.gap_extend * letters
        return Draws(self, seeds, outlines), outlines[
            :, [SCORE, PAIRS, GAPS, GAPS + 1, GAP_LETTERS, GAP_LETTERS + 1]
        ].astype(float)

    def write(self, draws: Draws) -> Letters:
        model = self.model
        origins, sizes, band = np.zeros((2, len(draws)), np.int64), model.shape.lengths, 0
        if model.margin is not None:
            origins, sizes, band = self._window(draws, model.margin)
        rows, columns = model.background(draws, origins, sizes)
        paths.plant_pairs(*self._layout(draws), self._pair_alias, origins, rows, columns)
        return Letters(rows, columns, band, int(origins[1, 0]))

    def _layout(self, draws: Draws) -> tuple[np.ndarray, np.ndarray, tuple[bool, bool], np.ndarray, np.ndarray]:
        places = np.empty((2, draws.outlines[:, PAIRS].max() + 1), np.int64)
        owners = np.empty(draws.outlines[:, GAP_LETTERS:].max(), np.int64)
        return draws.seeds, draws.outlines, self.model.shape.free, places, owners

    def _window(self, draws: Draws, margin: int) -> tuple[np.ndarray, tuple[int, int], int]:
        """Where each pair's window starts, the size of all, and the band that holds every planted path."""
        paths.find_diagonals(*self._layout(draws))
        outlines, shape = draws.outlines, self.model.shape
        lowest, rows, first_rows = outlines[:, LOWEST_DIAGONAL], shape.lengths[0], np.zeros(len(draws), np.int64)
        if all(shape.free):
            rows = min(rows, int((outlines[:, PAIRS] + outlines[:, GAP_LETTERS]).max()) + 4 * margin)
            first_rows = np.clip(outlines[:, FIRST] - 2 * margin, 0, shape.lengths[0] - rows)
        if not shape.free[1]:
            lowest = np.full_like(lowest, lowest.min())
        band = -(-(int((outlines[:, HIGHEST_DIAGONAL] - lowest).max()) + 1 + 2 * margin) // TILE) * TILE
        return np.stack([first_rows, first_rows + lowest - margin]), (rows, rows + band), band

    def log_forward(self, inputs: Draws) -> np.ndarray:
        return np.logaddexp.reduce([self.weights.log_forward(letters) for letters in self.model.orientations(inputs)])
