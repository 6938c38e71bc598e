"""`max_e_value`: scores without alignments, and the screen that rests on them."""

import numpy as np
import pytest

import seqodds
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.random_pairs.saddlepoint import TailTable, approximate, log_ungapped_floor
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.group_scores import UNKNOWN, Packed, group_scores

AMINO_ACIDS = list("ACDEFGHIKLMNPQRSTVWY")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mode": "global"},
        {"mode": "semiglobal", "gap_open": 0},
        {"matrix": "GONNET1992", "gap_open": 10.5},
        {"match": 1.000001, "mismatch": -1},
    ],
)
def test_group_scores_are_those_of_the_alignments(options):
    scoring, rng = Scoring.of("protein", **options), np.random.default_rng(0)
    targets = [rng.integers(0, 20, length).astype(np.uint8) for length in rng.integers(1, 90, 37)]
    queries = [*targets[:3], max(targets, key=len), np.delete(targets[5], [0])]
    found = group_scores(Packed.of(queries), targets, scoring)
    true = np.array([[scoring.whole.units(align(q, t, scoring).score) for t in targets] for q in queries])
    assert np.array_equal(found[found != UNKNOWN], true[found != UNKNOWN]) and (true[found == UNKNOWN] >= 255).all()


@pytest.mark.parametrize("options", [{}, {"matrix": "PAM30", "gap_open": 40}, {"alphabet": "dna"}])
def test_the_floor_lies_under_the_formula(options):
    scoring, rng = Scoring.of(**options), np.random.default_rng(1)
    lengths, scores = rng.integers(10, 900, 40), rng.integers(15, 90, (40, 40))
    frequencies = rng.dirichlet(60 * scoring.background + 1e-9, 40)
    floor = log_ungapped_floor(scoring, (lengths, frequencies), (lengths, frequencies), scores).ravel()
    table = TailTable(scoring, False, lengths, frequencies, np.argwhere(scores), scores.ravel())
    assert np.isfinite(floor).mean() > 0.8 and not (floor > approximate(table).log_counts).any()


@pytest.mark.parametrize(("letters", "one_file"), [(AMINO_ACIDS, True), (list("ACGT"), False)])
def test_a_cut_off_keeps_the_rows_of_the_whole_table(letters, one_file):
    rng = np.random.default_rng(2)
    sequences = ["".join(rng.choice(letters, length)) for length in rng.integers(30, 80, 70)]
    sequences += [sequences[3][:25] + sequences[9], sequences[1]]
    given = [sequences] if one_file else [sequences[40:], sequences]
    whole = {(row.query, row.target): row for row in seqodds.pvalues(*given, threads=1)}
    kept = {(row.query, row.target): row for row in seqodds.pvalues(*given, max_e_value=1, threads=1)}
    assert list(kept) == [pair for pair in whole if pair in kept]
    assert {p for p, row in whole.items() if row.query_e_value < 0.6} <= set(kept) and len(kept) > 20
    for pair, row in kept.items():
        assert row.score == whole[pair].score and row.query_e_value <= 1 and whole[pair].query_e_value < 1.7
        assert row.log_e - row.estimate.log_p == pytest.approx(np.log(len(whole)))
        assert row.log_query_e - row.estimate.log_p == pytest.approx(np.log(len(sequences)))
