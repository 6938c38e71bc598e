"""Structures are read as programs write them and people type them, and find their sequences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqodds.boltzmann.rna.inputs import read_rnas
from seqodds.boltzmann.rna.structures import dot_bracket, parse_structures
from seqodds.errors import InputError

LETTERS, MARKS, PAIRS = "GGGAAACCCA", "(((...))).", [[0, 8], [1, 7], [2, 6]]


def ct(header, partners=(9, 8, 7, 0, 0, 0, 3, 2, 1, 0)):
    rows = (f"{k:5} {LETTERS[k - 1]}\t{k - 1} {k + 1} {partner} {k}\n" for k, partner in enumerate(partners, 1))
    return header + "\n" + "".join(rows)


def parsed(text):
    return parse_structures(text.splitlines(), "file")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f">x a hairpin\n{LETTERS}\n{MARKS}\n", "x"),
        (f">x\n{LETTERS}\n{MARKS} ( -1.20)\n(((,..))). [ -1.44]\n{MARKS} {{ -1.20 d=0.9}}\n frequency of mfe 0.6", "x"),
        (f"#Name: x\n#Length: 10\n{LETTERS.lower()}\n{MARKS}", ""),
        (">x\nGGGAAAC\nCCA\n\n<<<___>\n>>:\n", "x"),
        (">x\n(((...\n))).\n", "x"),
        (f"{MARKS}\t-1.2", ""),
        (ct("  10  ENERGY = -1.2  x"), "x"),
        (ct("10\tdG = -1.2 [initially -1.3] x"), "x"),
        (ct("10 x a hairpin"), "x"),
        (ct("10"), ""),
    ],
)
def test_forms_of_one_structure(text, name):
    for found in parsed(text + "\n" + text):
        assert (found.name, found.length, found.pairs.tolist()) == (name, 10, PAIRS)
    assert len(parsed(text + "\n" + text)) == 2


@given(st.permutations(range(30)), st.integers(0, 15))
def test_pseudoknots_are_written_and_read_back(order, count):
    pairs = sorted(np.sort(np.reshape(order[: 2 * count], (-1, 2))).tolist())
    (found,) = parsed(dot_bracket(np.array(pairs, int).reshape(-1, 2), 30))
    assert found.pairs.tolist() == pairs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (f">x\n{LETTERS}\n", "line 1: .* no structure"),
        (f">x\n{LETTERS}\n(((...)))", "10 bases, but its structure 9"),
        (f">x\n{LETTERS}\n{MARKS}\n..........", "line 4: a second structure"),
        ("(((...))..", "position 1 .* never closed"),
        ("((....))).", "position 9 .* closes no pair"),
        ("(((.&.))).", "not dot-bracket"),
        (ct("11 x"), "truncated"),
        (ct("10 x").replace("    4 A", "    5 A"), "line 5: expected the CT row for base 4"),
        (ct("10 x", (9, 8, 7, 0, 0, 0, 3, 2, 0, 0)), "pairs base 1 with 9, but not the reverse"),
    ],
)
def test_a_broken_structure_is_named(text, cause):
    with pytest.raises(InputError, match=f"^file: .*{cause}"):
        parsed(text)


OTHER = "GGGGAAAACCCC"


@pytest.mark.parametrize(
    "text",
    [
        f">q\n{OTHER}\n............\n>p\n{LETTERS}\n{MARKS}",
        f">b\n............\n>a\n{MARKS}",
        f"{MARKS}\n............",
        f">z\n{LETTERS}\n..........\n>a\n{LETTERS}\n{MARKS}\n>b\n............",
    ],
    ids=["by letters", "by name", "by order", "by letters and then name"],
)
def test_structures_find_their_sequences(text):
    assert [rna.given.tolist() for rna in read_rnas({"a": LETTERS, "b": OTHER}, text)] == [PAIRS, []]


@pytest.mark.parametrize(
    ("sequences", "text", "cause"),
    [
        (None, MARKS, "has no sequence"),
        (OTHER, MARKS, "12 bases, but its structure 10"),
        ("GGGAUACCCA", f"{LETTERS}\n{MARKS}", "differs .* at base 5"),
        ([LETTERS, OTHER], f"{LETTERS}\n{MARKS}", "no structure has the sequence of 'sequence_2'"),
        (LETTERS, f"{LETTERS}\n{MARKS}\n{LETTERS}\n..........", "2 structures fit"),
    ],
)
def test_a_structure_is_never_put_on_the_wrong_sequence(sequences, text, cause):
    with pytest.raises(InputError, match=cause):
        read_rnas(sequences, text)
