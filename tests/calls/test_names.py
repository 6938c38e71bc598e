import re
from urllib.parse import unquote

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqodds.calls.names import Namer
from seqodds.calls.text_rows import escaped, unpadded
from seqodds.intensities.tile import TileIdentity

PARTS = st.sampled_from(["", "1", "01", "2", "A 1", "A:1", "²", "99999999999"])
PLACES = st.sampled_from([0, 0.01, 0.1, 0.2, -100, -99.9, -500, 1e30, -1e30, np.nan, np.inf])


def test_names_follow_illumina():
    positions = np.array([[12.34, 56.78], [-0.5, -200], [12.34, 56.78]], np.float32)
    assert Namer().name_tile(TileIdentity(lane="3", tile="0042"), 3, positions).strings() == [
        "SeqOdds:1:0:3:42:1123:1568",
        "SeqOdds:1:0:3:42:995:-1000",
        "SeqOdds:1:0:3:42:1123:1569",
    ]
    assert Namer().name_tile(TileIdentity(), 2, None).strings() == ["SeqOdds:1:0:0:1:0:1", "SeqOdds:1:0:0:1:0:2"]


@given(st.lists(st.tuples(PARTS, PARTS, PARTS, st.booleans()), max_size=5), st.lists(st.tuples(PLACES, PLACES)))
def test_names_are_unique_and_well_formed(tiles, places):
    namer, names = Namer(), []
    positions = np.array(places * 2, np.float32).reshape(-1, 2)
    for *parts, placed in tiles * 2:
        names += namer.name_tile(TileIdentity(*parts), len(positions), positions if placed else None).strings()
    assert len(set(names)) == 2 * len(tiles) * len(positions)
    assert all(re.fullmatch(r"SeqOdds:\d+:[\w.-]+:\d+:\d+:-?\d+:-?\d+", name, re.ASCII) for name in names)


@given(st.sampled_from([np.int8, np.uint8, np.int32, np.int64, np.uint64]), st.data())
def test_integers_print_as_python_prints_them(dtype, data):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = [low, 0, high, *data.draw(st.lists(st.integers(low, high)))]
    assert [unpadded(row).decode() for row in escaped(np.array(numbers, dtype))] == list(map(str, numbers))


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1))))
def test_text_is_one_word_that_can_be_read_back(texts):
    texts = [*texts, "a b\r\n@c\t%20"]
    words = [unpadded(row).decode() for row in escaped(np.array(texts))]
    assert all(re.fullmatch(r"[\w.~/%-]*", word, re.ASCII) for word in words)
    assert list(map(unquote, words)) == texts
