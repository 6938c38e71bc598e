"""The steps of a fit: sweeps over the clusters, and learning the tile's parameters from a sample of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from seqodds.basecall.full import distant, layout
from seqodds.basecall.full.clusters import Clusters
from seqodds.basecall.full.layout import ALONE, BRIGHTNESS, FIRST_OTHER, MIXED, PAIRED, Chunk, Sweep, Tables
from seqodds.basecall.full.neighbours import matchings
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.full.sweep_kernels import sweep
from seqodds.basecall.quads import LANES
from seqodds.basecall.sampling import spread_sample
from seqodds.calls import odds
from seqodds.threads import ordered_map, spans


def as_codes(words: np.ndarray) -> np.ndarray:
    return words.view(np.uint8).reshape(*words.shape, 4)


def as_words(codes: np.ndarray) -> np.ndarray:
    return codes.view(np.int32)[..., 0]


Result = TypeVar("Result")

_CHUNK_BASES = 150_000
_STRONG_BLEED = 0.17  # neighbours that share more light than this are called jointly
_RIVAL_BLEED = 0.4
_SURE = 0.002  # expected errors per base
_SUSPECT = 2.5  # standard errors of skew and of excess noise, summed
_SECOND_OPINION = 17  # steps of the odds code: it counts a third as much as the first


@dataclass
class Fit:
    clusters: Clusters
    parameters: Parameters
    threads: int | None
    matchings: list[np.ndarray] = field(default_factory=list)

    def tables(self, frequencies: np.ndarray | None = None) -> Tables:
        field = self.clusters.field
        return self.parameters.tables(np.zeros(0, int) if field is None else field.cycles, frequencies)

    def run(self, members: np.ndarray, how: Sweep, then: Callable[[np.ndarray, Chunk], Result]) -> Iterator[Result]:
        """Sweep the members a chunk at a time. `then` must leave alone whatever other chunks read."""
        clusters = self.clusters

        def work(span: slice) -> Result:
            ordered, chunk = clusters.gather(members[span], self.parameters.population, how)
            if how.is_first and how.mode == ALONE:
                chunk.effects[:] = 0
            scratch = layout.new_scratch(how.tables, len(chunk.effects))
            sweep(how.tables, chunk, scratch, clusters.messages, how.is_first, how.is_last, how.mode, how.rounds)
            return then(ordered[: span.stop - span.start], chunk)

        size = int(np.clip(_CHUNK_BASES // clusters.cycles // LANES, 32, 256)) * LANES
        return ordered_map(work, spans(len(members), size), self.threads)

    def sweep(self, members: np.ndarray, how: Sweep) -> None:
        """Update the members. Each sees its neighbours as they were before, so the order of work does not matter."""
        clusters = self.clusters
        field = clusters.field if how.finds_faults else None

        def keep(members: np.ndarray, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
            clusters.keep(members, chunk)
            return members, chunk.gain_evidence

        for done in self.run(members, how, keep):
            if field is not None:
                field.add(*done)
        clusters.announce(members, with_calls=not how.is_last)

    def sweep_all(self, how: Sweep) -> None:
        clusters = self.clusters
        paired = clusters.lead_with_mates(self.matchings[0]) if self.matchings else np.zeros(0, int)
        alone = np.delete(np.arange(clusters.count), paired)
        for mode, groups in ((PAIRED, paired.reshape(-1, 2)), (ALONE, alone[:, None])):
            # EM is done in a round where the calls are sure.
            is_sure = (clusters.summary[layout.EXPECTED_ERRORS][groups] < _SURE * clusters.cycles).all(axis=1)
            is_sure |= how.rounds == 1
            self.sweep(groups[is_sure].ravel(), replace(how, mode=mode, rounds=1))
            self.sweep(groups[~is_sure].ravel(), replace(how, mode=mode))
        clusters.all_have_calls = True
        if how.finds_faults and clusters.field is not None:
            clusters.field.update()

    def sweep_other_pairs(self, how: Sweep) -> None:
        for pairs in self.matchings[1:]:
            self.sweep(self.clusters.lead_with_mates(pairs), replace(how, mode=PAIRED))

    def restart_close_pairs(self) -> None:
        """Where a neighbour's light rivals a cluster's own, both may have followed one template so far."""
        clusters = self.clusters
        if clusters.neighbours is None:
            return
        reach = self.parameters.population.reach_of(_RIVAL_BLEED)
        for pairs in self.matchings[::-1]:
            members = clusters.lead_with_mates(pairs)
            self.sweep(members[clusters.neighbours[1][0, members] < reach], Sweep(self.tables(), PAIRED, is_first=True))

    def second_opinions(self, tables: Tables) -> None:
        """After the last sweep: a base is only as sure as it is jointly with each of the other strong neighbours."""
        clusters = self.clusters

        def keep_doubts(members: np.ndarray, chunk: Chunk) -> None:
            codes = clusters.words[members].view(np.uint8)
            clusters.words[members] = np.minimum(
                codes, np.minimum(chunk.words[: len(members)].view(np.uint8), 255 - _SECOND_OPINION) + _SECOND_OPINION
            ).view(np.int32)

        for pairs in self.matchings[1:]:
            list(self.run(clusters.lead_with_mates(pairs), Sweep(tables, PAIRED, is_last=True), keep_doubts))

    def pair_off(self) -> None:
        """Called in turn, two close clusters can swap a base and then vouch for each other. So they go together."""
        if self.clusters.neighbours is not None:
            indices, distances = self.clusters.neighbours
            self.matchings = matchings(
                indices, distances, distances < self.parameters.population.reach_of(_STRONG_BLEED)
            )

    def learn_distant(self) -> None:
        clusters = self.clusters
        sample = spread_sample(clusters.count, distant.clusters_wanted(clusters.cycles))
        if len(sample) < 20 * clusters.cycles:
            return

        def moments(members: np.ndarray, chunk: Chunk) -> np.ndarray:
            white = chunk.white.reshape(4 * clusters.cycles, -1)[:, : len(members)]
            return (white @ white.T).astype(float)

        total = reduce(np.add, self.run(sample, Sweep(self.tables(), wants_white=True), moments))
        self.parameters.distant = distant.predictors(total, len(sample))

    def find_mixtures(self, members: np.ndarray, tables: Tables, rewrites_odds: bool = False) -> None:
        """Call suspects among the members again as two templates, and weigh that by how much better it predicts."""
        clusters = self.clusters
        population = self.parameters.population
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
                alone, mixed = (
                    odds.decode(as_codes(words)) for words in (clusters.words[members], chunk.words[:count])
                )
                clusters.words[members] = as_words(odds.encode(alone + share[:, None, None] * (mixed - alone)))
                for row in (layout.ENTROPY, layout.EXPECTED_ERRORS):
                    clusters.summary[row, members] += share * (
                        chunk.summary[row, :count] - clusters.summary[row, members]
                    )

        list(self.run(suspects, Sweep(tables, is_last=True, rounds=2), note_evidence))
        list(self.run(suspects, Sweep(tables, MIXED, is_last=True, rounds=5), weigh))
        if not rewrites_odds:
            found = np.count_nonzero(clusters.partner_light[members])
            population.mixed_share = min(0.5, 0.02 + (found + 1) / (len(members) + 20))

    def learn(self, sample: np.ndarray, seed: int, is_first: bool = False) -> None:
        clusters = self.clusters
        results = list(self.run(sample, Sweep(self.tables(), is_first=is_first, seed=seed), lambda *done: done))
        members = np.concatenate([part for part, _ in results])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(chunk, name)[..., : len(part)] for part, chunk in results], axis=-1)

        effects, noise, summary = joined("effects"), joined("noise"), joined("summary")
        _, distances, light = clusters.surroundings(members)
        for done in results:
            clusters.keep(*done)
        clusters.announce(members, with_calls=True)
        self.parameters.learn(
            joined("trace"), joined("drawn_effects"), (clusters.partner_light[members] == 0).astype(np.float32)
        )
        # Take the prior back out of each posterior.
        mean, variance = joined("prior_mean"), joined("effect_variance").astype(float)
        information = np.maximum(1 / variance - joined("prior_precision"), 1e-4 / variance)
        estimates, errors = mean + (effects - mean) / (variance * information), 1 / information
        population = self.parameters.population
        population.learn(estimates, errors, effects[BRIGHTNESS], noise)
        own_noise = summary[layout.NOISE_RATIO] * joined("noise_prior")[0]
        population.learn_noise(
            effects[BRIGHTNESS], own_noise, summary[layout.NOISE_COUNT] * (clusters.partner_light[members] == 0)
        )
        light = light * (joined("agreement")[1:] < layout.SAME_TEMPLATE)
        population.learn_bleed(estimates[FIRST_OTHER:], errors[FIRST_OTHER:], distances, light)
