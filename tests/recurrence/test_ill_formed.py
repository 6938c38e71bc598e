import itertools
import math

import pytest

from seqodds.errors import InputError, UsageError
from seqodds.recurrence import ModelError, Recurrence, Rule, Total

COIN = {"H": 1, "T": 1}


def build(table, length=3, null=COIN):
    return Recurrence(table if callable(table) else lambda state: table.get(state, []), 0, length=length, null=null)


def flat(*symbols):
    return 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: [Rule(1)], 1: [Rule(), Rule(2)], 2: [Rule(1)]}, "cyclic: 1 -> 2 -> 1"),
        (lambda i: [Rule((i + 1) % 5000)], r"cyclic: 0 -> 1 -> 2 -> 3 -> \.\.\. -> 4998 -> 4999 -> 0"),
        ({0: [Rule(1), Rule(score=-math.inf)]}, "no solution"),
        ({0: [Rule(1, emits=2)], 1: [Rule(), Rule(emits=2)]}, "position 2 can be emitted twice"),
        ({0: [Rule(1, 2, 3)], 1: [Rule(emits=1)], 2: [Rule()], 3: [Rule(emits=1)]}, "position 1 can be emitted twice"),
        ({0: [Rule(emits=(1, 1))]}, "names a position twice"),
        ({0: [Rule(emits=3)]}, "from 0 to 2"),
        ({0: [Rule(emits=-1)]}, "from 0 to 2"),
        ({0: [Rule(emits=1.0)]}, "whole numbers"),
        ({0: [Rule(emission=flat)]}, r"names the positions \(\)"),
        ({0: [Rule(reads=1)]}, "no emission"),
        ({0: [Rule(1, emits=0), Rule(1)], 1: [Rule(reads=0, emission=flat)]}, "position 0 can be read"),
        ({0: [Rule(1, 2)], 1: [Rule(emits=0)], 2: [Rule(reads=0, emission=flat)]}, "position 0 can be read"),
        ({0: [Rule(score=math.nan)]}, "a rule of 0 scores nan"),
        ({0: [Rule(score=math.inf)]}, "scores inf"),
        ({0: [Rule(score=10**400)]}, "give a number within"),
        ({0: [Rule(score="1")]}, "scores '1'"),
        ({0: [Rule(emits=0, emission=lambda s: math.nan)]}, r"emission of \('H',\) scores nan"),
        ({0: [Rule(emits=0, emission={"H": 1}.get)]}, r"emission of \('T',\) scores None"),
        ({0: [Rule(emits=0, emission={"H": 1})]}, "a function of symbols"),
        ({0: [Rule(emits=0, emission=Total(float))]}, "must be whole numbers"),
        ({0: [Rule([1])]}, "state must be hashable"),
        ({0: [Rule(mark=[1])]}, "mark must be hashable"),
        ({0: [Rule(None)]}, "leads to None"),
        ({0: [(1, 2)]}, "not a Rule"),
        (lambda state: Rule(), "yielded or listed"),
        (lambda i: [Rule(i + 1, i + 1) if i < 2000 else Rule()], "rules in one solution"),
    ],
)
def test_ill_formed_rules_are_refused(table, message):
    with pytest.raises(ModelError, match=message):
        build(table)


@pytest.mark.parametrize(
    "null",
    [{}, {"H": 0}, {"H": -1, "T": 2}, {"H": math.nan}, {"H": "1"}, "HTH", [COIN] * 2, dict.fromkeys(range(257), 1)],
)
def test_a_bad_null_is_refused(null):
    with pytest.raises(ModelError, match=r"null|symbols at a position"):
        build({0: [Rule()]}, null=null)


@pytest.mark.parametrize("position", [0, 63, 64, 199])
def test_a_repeat_is_found_however_far_apart(position):
    with pytest.raises(ModelError, match=f"position {position} can be emitted twice"):
        build(lambda i: [Rule(i + 1, emits=i) if i < 200 else Rule(emits=position)], 200)


def test_faults_in_rules_that_no_solution_takes_do_not_count():
    assert build({0: [Rule(1, 2, emits=0), Rule(score=4)], 1: [Rule(emits=0)]}).given("HHT").optimum.score == 4


def test_limits_of_size(monkeypatch):
    for name in ("MAX_STATES", "MAX_RULES"):
        monkeypatch.setattr(f"seqodds.boltzmann.models.recurrence.graph.{name}", 5000)
    with pytest.raises(ModelError, match="5,000 states"):
        build(lambda i: [Rule(i + 1)])
    with pytest.raises(ModelError, match="5,000 rules"):
        build(lambda i: itertools.repeat(Rule()))
    with pytest.raises(ModelError, match="100,000 positions"):
        build({0: [Rule()]}, 10**12)
    with pytest.raises(ModelError, match="emission scores"):
        build({0: [Rule(emits=range(40), emission=flat)]}, 40)
    with pytest.raises(ModelError, match="more than 16 positions are read"):
        build(lambda i: [Rule(i + 1, reads=i, emission=flat) if i < 40 else Rule()], 40)
    remembering = {0: [Rule(1, emits=range(12))], 1: [Rule(reads=k, emission=flat) for k in range(12)]}
    with pytest.raises(ModelError, match="combinations of remembered symbols"):
        build(remembering, 12, dict.fromkeys("ACGT", 1)).p_value(1)


def test_bad_questions_are_refused():
    heads = Rule(1, emits=0, emission=lambda s: 1 if s == "H" else -math.inf, mark="m")
    model = build({0: [heads], 1: [Rule(mark="m"), Rule(score=1)]})
    for symbols, message in [("HT", "for 3 symbols"), ("HxT", "'x', at position 1"), ("TTT", "no solution")]:
        with pytest.raises(InputError, match=message):
            model.given(symbols)
    found = model.given("HHH")
    with pytest.raises(ModelError, match="'m' can occur twice"):
        found.differences()
    with pytest.raises(ModelError, match=r"counts 0\.5"):
        found.distribution(lambda mark: 0.5)
    for ask in (
        lambda: model.given("HHH", 0),
        lambda: model.given("HHH", math.nan),
        lambda: model.given("HHH", 1e-12).log_partition,
        lambda: model.p_value(math.nan),
        lambda: found.p_value(tail="both"),
        lambda: found.p_value(statistic="viterbi"),
        lambda: found.sample(10**12),
    ):
        with pytest.raises(UsageError):
            ask()
