"""The clusters of a tile while they are being called, and how a chunk of them is gathered for the kernels."""

import numpy as np

from seqodds.basecall.lanes import padded, to_lanes
from seqodds.basecall.linear import layout
from seqodds.basecall.linear.faults import GainField
from seqodds.basecall.linear.layout import (
    BRIGHTNESS,
    EFFECTS,
    FIRST_OTHER,
    MIXED,
    NEIGHBOURS,
    PAIRED,
    SLOPE,
    Chunk,
    Sweep,
)
from seqodds.basecall.linear.population import Population
from seqodds.basecall.neighbours import nearest_neighbours
from seqodds.basecall.quads import LANES
from seqodds.threads import ordered_map, spans

_NEGLIGIBLE = 0.02  # of a cluster's noise variance: a neighbour that adds less is left out
_STEEPEST = 1.5  # slope over brightness; at 2 the light would end below zero


class Clusters:
    def __init__(self, rows: np.ndarray, positions: np.ndarray | None, threads: int | None) -> None:
        self.rows = rows
        self.count, self.cycles, _ = rows.shape
        self.effects = np.zeros((EFFECTS, self.count), np.float32)
        self.noise = np.ones(self.count, np.float32)
        self.net_variance_share = np.ones(self.count, np.float32)
        self._published = np.zeros(
            (2, self.count), np.float32
        )  # brightness and relative slope, as neighbours know them
        self.summary = np.zeros((layout.SUMMARY_ROWS, self.count), np.float32)
        self.partner_light = np.zeros(self.count, np.float32)
        self.messages = np.empty((self.count, self.cycles), np.int32)  # what neighbours are told of each base
        self.words = np.empty_like(self.messages)  # the next messages, or at last the coded odds
        # Fresh memory is slow to touch, and the first sample would touch all of it on one thread.
        pieces = [array[span] for array in (self.messages, self.words) for span in spans(self.count, 32768)]
        list(ordered_map(lambda piece: piece.fill(0), pieces, threads))
        self.field = None if positions is None else GainField(positions, self.cycles)
        self.neighbours = None if positions is None else nearest_neighbours(positions, NEIGHBOURS, threads)
        self.all_have_calls = False

    def surroundings(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Index, distance and brightness of the neighbours, each (NEIGHBOURS, n). An absent one has no light."""
        if self.neighbours is None or not self.all_have_calls:
            zeros = np.zeros((NEIGHBOURS, len(members)), np.float32)
            return np.broadcast_to(members, zeros.shape), zeros, zeros
        indices, distances = (array.take(members, axis=1) for array in self.neighbours)
        return indices, distances, self._published[BRIGHTNESS].take(indices) * np.isfinite(distances)

    def keep(self, members: np.ndarray, chunk: Chunk) -> None:
        count = len(members)
        kept = zip(
            (*self.effects, *self.summary, self.noise, self.net_variance_share),
            (*chunk.effects, *chunk.summary, chunk.noise, chunk.net_variance_share),
            strict=True,
        )
        for everyone, values in kept:
            everyone[members] = values[:count]
        self.words[members] = chunk.words[:count]

    def publish(self, members: np.ndarray, with_calls: bool) -> None:
        """Let the members' neighbours see what was kept."""
        brightness, slope = self.effects[:2].take(members, axis=1)
        self._published[:, members] = (
            brightness.clip(0),
            (slope / brightness.clip(layout.DIMMEST)).clip(-_STEEPEST, _STEEPEST),
        )
        if with_calls:
            self.messages[members] = self.words.take(members, axis=0)

    def lead_with_mates(self, pairs: np.ndarray) -> np.ndarray:
        """Move each cluster's mate to the head of its neighbours, and return the pairs side by side."""
        members = pairs.ravel()
        if self.neighbours is not None:
            slots = (self.neighbours[0].take(members, axis=1) == pairs[:, ::-1].ravel()).argmax(axis=0)
            moved, slots = members[slots > 0], slots[slots > 0]
            for array in (*self.neighbours, self.effects[FIRST_OTHER:]):
                array[0, moved], array[slots, moved] = array[slots, moved], array[0, moved]
        return members

    def gather(self, members: np.ndarray, population: Population, how: Sweep) -> tuple[np.ndarray, Chunk]:
        """Reorder the members so that a block's clusters need about as many neighbours, and gather their arrays.

        With a seed, the chunk is for learning from: it has every neighbour, and room for a trace.
        """
        tables, mode, seed = how.tables, how.mode, how.seed
        indices, distances, light = self.surroundings(members)
        effects, noise = self.effects.take(members, axis=1), self.noise[members]
        mean, variance = population.priors(effects[BRIGHTNESS], noise, distances, light)
        matters = light > 0
        if seed is None:
            power = (mean[FIRST_OTHER:] ** 2 + variance[FIRST_OTHER:]) * float(tables.contrast.mean())
            matters &= power > _NEGLIGIBLE * tables.channels * noise
        needed = (matters * np.arange(1, NEIGHBOURS + 1, dtype=np.int8)[:, None]).max(axis=0)
        if mode == PAIRED:
            needed = np.maximum(needed[::2], needed[1::2]).clip(1).repeat(2)
        is_unused = np.arange(NEIGHBOURS)[:, None] >= needed
        np.putmask(mean[FIRST_OTHER:], is_unused, 0)
        np.putmask(variance[FIRST_OTHER:], is_unused, 1e-10)
        np.putmask(effects[FIRST_OTHER:], is_unused | (effects[FIRST_OTHER:] == 0), mean[FIRST_OTHER:])

        order = padded(np.argsort(needed, kind="stable"), 2 if mode == PAIRED else 1)
        arrays = (
            np.vstack([members, indices]),
            effects,
            mean,
            variance,
            noise,
            population.bleed_by_distance(distances[0]),
        )
        sources, effects, mean, variance, noise, mate_share = (array.take(order, axis=-1) for array in arrays)
        members, count, others = sources[0], len(order), needed[order[LANES - 1 :: LANES]]
        typical = population.noise_by_brightness(effects[BRIGHTNESS])
        if mode == MIXED:
            sources, others = np.insert(sources, 1, members, axis=0), others + 1
            effects, mean = (np.insert(array, FIRST_OTHER, 0, axis=0) for array in (effects, mean))
            variance = np.insert(variance, FIRST_OTHER, variance[BRIGHTNESS], axis=0)
            variance[layout.BACKGROUND : FIRST_OTHER] *= np.minimum(1, typical / noise)  # the partner swelled `noise`
        random = np.zeros_like(effects)
        if seed is not None or how.wants_white:
            rng = np.random.default_rng([seed or 0, members[0]])
            uniform = rng.random((0 if seed is None else self.cycles, count), np.float32)
            random = np.vstack([rng.standard_normal(random.shape, np.float32), uniform])
        known = np.zeros((0, 4, count))
        if how.known:
            known = how.known.ratios[..., np.searchsorted(how.known.members, members)]
        return members, Chunk(
            raw=to_lanes(self.rows, members),
            sources=sources,
            drift=self._published[SLOPE].take(sources),
            others=others.astype(np.int64),
            faults=np.zeros((0, 2, count), np.float32) if self.field is None else self.field.at(members),
            prior_mean=mean,
            prior_precision=1 / variance,
            mate_share=mate_share,
            noise_prior=np.stack([typical, np.full_like(typical, population.noise_strength)]),
            known=np.ascontiguousarray(known, np.float32),
            random=random,
            effects=effects,
            noise=noise,
            net_variance_share=self.net_variance_share[members],
            effect_variance=variance,
            agreement=np.zeros(sources.shape, np.float32),
            drawn_effects=np.zeros_like(effects),
            summary=np.empty((layout.SUMMARY_ROWS, count), np.float32),
            words=np.empty((count, self.cycles), np.int32),
            gain_evidence=np.empty((count // LANES * how.finds_faults, self.cycles, 2, LANES), np.float32),
            white=np.empty((self.cycles if how.wants_white else 0, 4, count), np.float32),
            trace=np.empty((0 if seed is None else self.cycles, layout.TRACE_ROWS, count), np.float32),
        )
