"""Every solution of a recurrence on every input, listed one by one; and small random recurrences to try it on."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
from scipy.special import logsumexp

from seqodds.recurrence import Recurrence, Rule, Total


class Enumerated:
    def __init__(self, rules, start, nulls):
        self.recurrence = Recurrence(rules, start, length=len(nulls), null=nulls)
        self.inputs, self.log_chances = all_inputs(nulls)

        @cache
        def solutions(state):
            """Each one's score on every input, and its marks."""
            found = []
            for rule in rules(state):
                own = rule.score + np.array([emitted(rule, symbols) for symbols in self.inputs])
                for parts in itertools.product(*map(solutions, rule.then)):
                    marks = sum((marks for _, marks in parts), () if rule.mark is None else (rule.mark,))
                    found.append((sum((scores for scores, _ in parts), own), marks))
            return found

        self.scores = np.array([scores for scores, _ in solutions(start)]).T  # [input, solution]
        self.marks = [marks for _, marks in solutions(start)]

    def high_score(self, temperature=None):
        """A score that 3% of the listed inputs reach, and ln of its p-value."""
        scores = temperature * logsumexp(self.scores / temperature, axis=1) if temperature else self.scores.max(axis=1)
        score = np.quantile(scores[np.isfinite(scores)], 0.97, method="lower")
        return score, log_tail(scores, self.log_chances, score)


def emitted(rule, symbols):
    seen = [symbols[position] for position in rule.reads + rule.emits]
    if isinstance(rule.emission, Total):
        return rule.emission.score(sum(seen))
    return rule.emission(*seen) if rule.emission else 0.0


def all_inputs(nulls):
    chances = [[frequency / sum(null.values()) for frequency in null.values()] for null in nulls]
    return list(itertools.product(*nulls)), np.log(list(itertools.product(*chances))).sum(axis=1)


def log_tail(statistics, log_chances, threshold):
    return logsumexp(log_chances[np.asarray(statistics) >= threshold - 1e-9])


def assert_ensemble(found, scores, marks):
    """Hold an `Ensemble` against the score and marks of every solution."""
    scores = np.asarray(scores, float)
    log_partition = logsumexp(scores / found.temperature)
    chances, best = np.exp(scores / found.temperature - log_partition), set(found.optimum.marks)
    assert math.isclose(found.optimum.score, scores.max(), abs_tol=1e-9)
    assert best in [set(marks[k]) for k in np.flatnonzero(scores > scores.max() - 1e-9)]
    assert math.isclose(found.log_partition, log_partition, abs_tol=1e-9)
    expected = np.bincount([len(best ^ set(each)) for each in marks], chances)
    np.testing.assert_allclose(found.differences().dense(len(expected)), expected, atol=1e-10)
    posteriors = Counter()
    for each, chance in zip(marks, chances, strict=True):
        posteriors.update(dict.fromkeys(each, chance))
    assert max(abs(found.posteriors.get(mark, 0) - chance) for mark, chance in posteriors.items()) < 1e-10


def random_recurrence(seed, length=6, rarity=0.1):
    """Spans that split in two or three, emit with or without a score, add up, and read what was emitted above."""
    rng = np.random.default_rng(seed)
    choices = [{0: 1, 1: rarity}, {0: rarity, 1: 1, 3: rarity**1.5}, {2: 1, 0: rarity}]
    nulls = [choices[k] for k in rng.integers(3, size=length)]
    tables = rng.normal(0, 1.5, (3, 4, 4, 4)).round(1)
    tables[1:][rng.random((2, 4, 4, 4)) < 0.1] = -math.inf
    sums = rng.normal(0, 2, 3 * length + 1).round(1)
    emissions = [lambda *s, table=table: table[(*s, 0, 0)[:3]] for table in tables]
    total = Total(sums.__getitem__)

    def rules(state):
        i, j, above = state
        own = np.random.default_rng([seed, i, j, len(above)])
        score = (own.normal(size=6) - 0.5).round(1)
        if i == j:
            yield Rule()
            return
        yield Rule((i + 1, j, (*above[-1:], i)), score=score[0], reads=above, emits=i, emission=emissions[0], mark=i)
        if j - i > 1 and own.random() < 0.5:
            ends, inner = (j - 1, i), (i + 1, j - 1, (j - 1,))
            yield Rule(inner, score=score[1], reads=above[:1], emits=ends, emission=emissions[1], mark=ends)
        if own.random() < 0.4:
            yield Rule(score=score[2], reads=above[-1:], emits=range(i, j), emission=total, mark=("sum", i))
        if j - i > 2 and own.random() < 0.5:
            k = own.integers(i + 1, j - 1)
            yield Rule((i, k, (k,)), (k + 1, j, (*above[:1], k)), score=score[3], emits=k, mark=("split", k))
        if j - i == 3 and own.random() < 0.5:
            yield Rule(*((k, k + 1, above) for k in range(i, j)), score=score[4], mark=("three", i))
        if above and own.random() < 0.3:
            yield Rule((i + 1, j, ()), score=score[5], reads=above, emission=emissions[2], mark=("skip", i))

    return Enumerated(rules, (0, length, ()), nulls)
