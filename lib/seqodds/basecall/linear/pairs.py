"""Close neighbours, called two at a time. Called in turn, they can swap a base and then vouch for each other."""

from dataclasses import replace

import numpy as np

from seqodds.basecall.lanes import as_codes, as_words
from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import PAIRED, Chunk, Sweep, Tables
from seqodds.basecall.neighbours import matchings
from seqodds.basecall.tempering import OTHER_MATE_STEPS

_STRONG_BLEED = 0.17  # neighbours that share more light than this are called jointly
_RIVAL_BLEED = 0.4  # and above this, either may have followed the other's template


def pair_off(fit: Fit) -> None:
    if fit.clusters.neighbours is not None:
        indices, distances = fit.clusters.neighbours
        fit.matchings = matchings(indices, distances, distances < fit.parameters.population.reach_of(_STRONG_BLEED))


def restart_close_pairs(fit: Fit) -> None:
    """Where a neighbour's light rivals a cluster's own, both may have followed one template so far."""
    clusters = fit.clusters
    if clusters.neighbours is None:
        return
    reach = fit.parameters.population.reach_of(_RIVAL_BLEED)
    for pairs in fit.matchings[::-1]:
        members = clusters.lead_with_mates(pairs)
        fit.sweep(members[clusters.neighbours[1][0, members] < reach], Sweep(fit.tables(), PAIRED, is_first=True))


def sweep_other_pairs(fit: Fit, how: Sweep) -> None:
    for pairs in fit.matchings[1:]:
        fit.sweep(fit.clusters.lead_with_mates(pairs), replace(how, mode=PAIRED))


def average_over_mates(fit: Fit, tables: Tables) -> None:
    """After the last sweep: a base is only as sure as it is jointly with each of the other strong neighbours."""
    clusters = fit.clusters

    def keep_less_sure(members: np.ndarray, chunk: Chunk) -> None:
        second = np.minimum(as_codes(chunk.words[: len(members)]), 255 - OTHER_MATE_STEPS) + OTHER_MATE_STEPS
        clusters.words[members] = as_words(np.minimum(as_codes(clusters.words[members]), second))

    for pairs in fit.matchings[1:]:
        list(fit.run(clusters.lead_with_mates(pairs), Sweep(tables, PAIRED, is_last=True), keep_less_sure))
