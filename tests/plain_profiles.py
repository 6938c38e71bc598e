"""Oracles for profiles: Plan7 by enumeration of its state paths, written from its definition, and pyhmmer."""

from collections import defaultdict
from math import log2

import numpy as np
from pyhmmer import easel, plan7

from seqodds.boltzmann.models.profile.plan7 import hmmer_background


def paths(profile, letters):
    """Each path's (column, letter) pairs, and its odds against the null. The letters are plain ones."""
    size, length, t = len(profile), len(letters), profile.transitions
    odds = profile.emissions / hmmer_background(profile.alphabet)[: profile.emissions.shape[1]]
    used = [t[0, 0] + t[0, 1]]
    for node in range(1, size):
        used.append(used[-1] * (t[node, 0] + t[node, 1]) + (1 - used[-1]) * t[node, 5])
    entry = np.array(used) / sum(used[first] for first in range(size) for _ in range(first, size))
    loop = length / (length + 3)

    def moves(state, k):
        """Columns count from 0 here, so column k's transitions are in row k + 1."""
        if state in "NJC":
            yield state, 0, loop
            yield "T" if state == "C" else "B", 0, 1 - loop
        elif state == "B":
            yield from (("M", first, entry[first]) for first in range(size))
        elif state == "E":
            yield from (("J", 0, 0.5), ("C", 0, 0.5))
        else:
            mm, mi, md, im, ii, dm, dd = t[k + 1]
            if state != "I":
                yield "E", 0, 1.0
            if k + 1 < size:
                to_match, to_insert, to_delete = {"M": (mm, mi, md), "I": (im, ii, 0), "D": (dm, 0, dd)}[state]
                yield from (("M", k + 1, to_match), ("I", k, to_insert), ("D", k + 1, to_delete))

    def walk(state, k, done, weight, pairs):
        for other, column, chance in moves(state, k):
            emits = other in "MI" or (other == state and state in "NJC")
            if other == "T" and done == length:
                yield pairs, weight * chance / ((length / (length + 1)) ** length / (length + 1))
            elif other != "T" and chance and done + emits <= length:
                factor, pair = (odds[column, letters[done]], ((column, done),)) if other == "M" else (1, ())
                yield from walk(other, column, done + emits, weight * chance * factor, pairs + pair)

    return list(walk("N", 0, 0, 1.0, ()))


def bit_scores(profile, letters):
    weights = [weight for _, weight in paths(profile, letters)]
    return {"forward": log2(sum(weights)), "viterbi": log2(max(weights))}


def posterior(profile, letters):
    """The probability of each set of pairs."""
    weights = defaultdict(float)
    for pairs, weight in paths(profile, letters):
        weights[frozenset(pairs)] += weight
    return {pairs: weight / sum(weights.values()) for pairs, weight in weights.items()}


def pyhmmer_scores(path, texts, **filters):
    """Forward bits before any correction, by place in `texts`. HMMER leaves out targets where it finds no domain."""
    with plan7.HMMFile(path) as profiles:
        hmm = profiles.read()
    options = {"F1": 1, "F2": 1, "F3": 1, "T": -1000, "bias_filter": False, "null2": False} | filters
    named = (easel.TextSequence(name=str(place), sequence=text) for place, text in enumerate(texts))
    targets = easel.TextSequenceBlock(named).digitize(hmm.alphabet)
    return {int(hit.name): hit.pre_score for hit in plan7.Pipeline(hmm.alphabet, **options).search_hmm(hmm, targets)}
