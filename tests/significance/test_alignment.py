import numpy as np
import pytest
from Bio import Align
from hypothesis import given, settings
from hypothesis import strategies as st

from plain_significance import gaps_of
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.scoring import MODES, Scoring
from seqodds.io.letters import CODED


def biopython_score(query, target, scoring):
    matrix = Align.substitution_matrices.Array(CODED[scoring.alphabet], 2, scoring.matrix)
    aligner = Align.PairwiseAligner(mode="local" if scoring.mode == "local" else "global", substitution_matrix=matrix)
    aligner.open_gap_score, aligner.extend_gap_score = -scoring.gap_open - scoring.gap_extend, -scoring.gap_extend
    if scoring.mode == "semiglobal":
        aligner.end_insertion_score = 0
    if scoring.mode == "overlap":
        aligner.end_gap_score = 0
    return aligner.score(query, target)


def score_of_pairs(pairs, query, target, scoring):
    if scoring.mode in ("local", "overlap") and not len(pairs):
        return 0
    cost = np.dot(gaps_of(pairs, len(query), len(target), scoring.mode), (scoring.gap_open, scoring.gap_extend))
    return scoring.matrix[query[pairs[:, 0]], target[pairs[:, 1]]].sum() - cost


@settings(max_examples=300)
@given(
    st.text("ACGTN", min_size=1, max_size=70),
    st.text("ACGTR", min_size=1, max_size=70),
    st.sampled_from(MODES),
    st.sampled_from([(5, -4, 12, 4), (1, -1, 0, 1), (2, -30, 1, 0), (1.5, -0.25, 0.7, 0.1), (1, 0, 0, 0)]),
)
def test_scores_equal_biopythons_and_the_pairs_earn_them(query, target, mode, scheme):
    scoring = Scoring.of(mode=mode, **dict(zip(("match", "mismatch", "gap_open", "gap_extend"), scheme, strict=True)))
    codes = scoring.encode(query), scoring.encode(target)
    found = align(*codes, scoring)
    assert found.score == pytest.approx(biopython_score(query, target, scoring))
    assert found.score == pytest.approx(score_of_pairs(found.pairs, *codes, scoring))


def test_scores_past_32_bits_do_not_wrap():
    scoring = Scoring.of(match=9000.000001, mismatch=-1)
    codes = scoring.encode("ACGT" * 50)
    assert align(codes, codes, scoring).score == pytest.approx(200 * 9000.000001, abs=1e-7)
