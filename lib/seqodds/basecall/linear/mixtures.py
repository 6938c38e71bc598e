"""Clusters that hold two templates."""

import numpy as np

from seqodds.basecall.lanes import as_codes, as_words
from seqodds.basecall.linear import layout
from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import BRIGHTNESS, FIRST_OTHER, MIXED, Chunk, Sweep, Tables
from seqodds.calls import odds

_SUSPECT = 2.5  # standard errors of skew and of excess noise, summed
_UNSEEN_MIXTURES = 0.02  # share of the clusters whose second template is too faint to be found


def find_mixtures(fit: Fit, members: np.ndarray, tables: Tables, rewrites_odds: bool = False) -> None:
    """Call suspects among the members again as two templates, and weigh that by how much better it predicts."""
    clusters = fit.clusters
    population = fit.parameters.population
    summary = clusters.summary.take(members, axis=1)
    spread = np.sqrt(2 / population.noise_strength + 2 / summary[layout.NOISE_COUNT].clip(1))
    suspects = members[summary[layout.SKEW] + np.log(summary[layout.NOISE_RATIO].clip(1e-3)) / spread > _SUSPECT]
    clusters.partner_light[members] = 0
    against = np.float32(np.log(1 / population.mixed_share - 1))

    def note_evidence(members: np.ndarray, chunk: Chunk) -> None:
        clusters.summary[layout.EVIDENCE, members] = chunk.summary[layout.EVIDENCE, : len(members)]

    def weigh(members: np.ndarray, chunk: Chunk) -> None:
        count = len(members)
        gain = chunk.summary[layout.EVIDENCE, :count] - clusters.summary[layout.EVIDENCE, members]
        share = 1 / (1 + np.exp(np.clip(against - gain, -30, 30)))
        light = chunk.effects[FIRST_OTHER, :count] / chunk.effects[BRIGHTNESS, :count].clip(1e-3)
        clusters.partner_light[members] = light.clip(0, 1) * (share > 0.5)
        if rewrites_odds:
            alone, mixed = (odds.decode(as_codes(words)) for words in (clusters.words[members], chunk.words[:count]))
            clusters.words[members] = as_words(odds.encode(alone + share[:, None, None] * (mixed - alone)))

    list(fit.run(suspects, Sweep(tables, is_last=True, rounds=2), note_evidence))
    list(fit.run(suspects, Sweep(tables, MIXED, is_last=True, rounds=5), weigh))
    if not rewrites_odds:
        found = np.count_nonzero(clusters.partner_light[members])
        population.mixed_share = min(0.5, _UNSEEN_MIXTURES + (found + 1) / (len(members) + 20))
