"""The state of the clusters of a tile while they are called, and the sweeps that update it."""

from collections.abc import Iterator

import numpy as np

from seqodds.basecall.full import layout
from seqodds.basecall.full.faults import GainField
from seqodds.basecall.full.layout import BRIGHTNESS, EFFECTS, FIRST_OTHER, NEIGHBOURS, SLOPE, Chunk, Tables
from seqodds.basecall.full.neighbours import nearest_neighbours
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.full.sweep_kernels import sweep
from seqodds.basecall.quads import LANES, padded, to_lanes
from seqodds.threads import ordered_map, spans

_CHUNK_BASES = 80_000
_NEGLIGIBLE = 0.02  # of a cluster's noise variance: a neighbour that adds less is left out


class Fit:
    """The state of a tile's clusters while they are being called."""

    def __init__(
        self, intensities: np.ndarray, positions: np.ndarray | None, parameters: Parameters, threads: int | None
    ) -> None:
        self.intensities, self.parameters, self.threads = intensities, parameters, threads
        self.cycles, _, self.clusters = intensities.shape
        self.effects = np.zeros((EFFECTS, self.clusters), np.float32)
        self.noise = np.ones(self.clusters, np.float32)
        self.summary = np.zeros((layout.SUMMARY_ROWS, self.clusters), np.float32)
        self.messages = np.zeros((self.clusters, self.cycles), np.int32)
        self.spare = np.empty_like(self.messages)
        self.field = None if positions is None else GainField(positions, self.cycles)
        self.neighbours = None if positions is None else nearest_neighbours(positions, NEIGHBOURS, threads)
        self.uses_neighbours = False

    def tables(self, frequencies: np.ndarray | None = None) -> Tables:
        return self.parameters.tables(np.zeros(0, int) if self.field is None else self.field.cycles, frequencies)

    def surroundings(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Index, distance and brightness of the neighbours, each (NEIGHBOURS, n). An absent one has no light."""
        if self.neighbours is None or not self.uses_neighbours:
            zeros = np.zeros((NEIGHBOURS, len(members)), np.float32)
            return np.tile(members, (NEIGHBOURS, 1)), zeros, zeros
        indices, distances = (array.take(members, axis=1) for array in self.neighbours)
        return indices, distances, self.effects[BRIGHTNESS].take(indices).clip(0) * np.isfinite(distances)

    def prepare(
        self, members: np.ndarray, tables: Tables, seed: int | None, is_mixed: bool
    ) -> tuple[np.ndarray, Chunk]:
        """Order the members so that a block's clusters need about as many neighbours, and gather their arrays."""
        population = self.parameters.population
        indices, distances, light = self.surroundings(members)
        effects, noise = self.effects.take(members, axis=1), self.noise[members]
        mean, variance = population.priors(effects[BRIGHTNESS], noise, distances, light)
        matters = light > 0
        if seed is None:
            power = (mean[FIRST_OTHER:] ** 2 + variance[FIRST_OTHER:]) * float(tables.contrast.mean())
            matters &= power > _NEGLIGIBLE * tables.channels * noise
        needed = (matters * np.arange(1, NEIGHBOURS + 1)[:, None]).max(axis=0)
        order = padded(np.argsort(needed, kind="stable"))
        count = len(order)
        sources = np.vstack([members, indices]).take(order, axis=1)
        effects, mean, variance = (array.take(order, axis=1) for array in (effects, mean, variance))
        noise, others = noise[order], needed[order][LANES - 1 :: LANES].copy()
        # Whether a neighbour is used must not depend on which clusters share the block.
        is_unused = np.arange(NEIGHBOURS)[:, None] >= needed[order]
        mean[FIRST_OTHER:][is_unused], variance[FIRST_OTHER:][is_unused] = 0, 1e-10
        effects[FIRST_OTHER:] = np.where(
            is_unused | (effects[FIRST_OTHER:] == 0), mean[FIRST_OTHER:], effects[FIRST_OTHER:]
        )
        typical = population.noise_by_brightness(effects[BRIGHTNESS])
        if is_mixed:
            sources, others = np.insert(sources, 1, sources[0], axis=0), others + 1
            effects, mean = (np.insert(array, FIRST_OTHER, 0, axis=0) for array in (effects, mean))
            variance = np.insert(variance, FIRST_OTHER, variance[BRIGHTNESS], axis=0)
            variance[layout.BACKGROUND : FIRST_OTHER] *= np.minimum(1, typical / noise)
        drift = self.effects[SLOPE].take(sources) / self.effects[BRIGHTNESS].take(sources).clip(0.05)
        random = np.zeros((len(effects), count), np.float32)
        if seed is not None:
            generator = np.random.default_rng([seed, members[0]])
            random = np.vstack(
                [
                    generator.standard_normal(random.shape, np.float32),
                    generator.random((self.cycles, count), np.float32),
                ]
            )
        members = members[order]
        chunk = Chunk(
            raw=to_lanes(self.intensities, members),
            sources=sources,
            drift=drift.clip(-1.5, 1.5),
            others=others,
            faults=np.zeros((0, 2, count), np.float32) if self.field is None else self.field.at(members),
            prior_mean=mean,
            prior_precision=1 / variance,
            noise_prior=np.stack([typical, np.full_like(typical, population.noise_strength)]),
            random=random,
            effects=effects,
            noise=noise,
            effect_variance=variance.copy(),
            drawn_effects=np.zeros_like(effects),
            summary=np.empty((layout.SUMMARY_ROWS, count), np.float32),
            words=np.empty((count, self.cycles), np.int32),
            gain_evidence=np.empty((count // LANES, self.cycles, 2, LANES), np.float32),
            trace=np.empty((0 if seed is None else self.cycles, layout.TRACE_ROWS, count), np.float32),
        )
        return members, chunk

    def run(
        self,
        members: np.ndarray,
        tables: Tables,
        *,
        is_first: bool = False,
        is_last: bool = False,
        is_mixed: bool = False,
        rounds: int = 1,
        seed: int | None = None,
    ) -> Iterator[tuple[np.ndarray, Chunk]]:
        """Sweep the members, a chunk at a time. Nothing is stored, so no chunk sees another's new calls."""

        def work(span: slice) -> tuple[np.ndarray, Chunk]:
            ordered, chunk = self.prepare(members[span], tables, seed, is_mixed)
            scratch = layout.new_scratch(tables, len(chunk.effects))
            sweep(tables, chunk, scratch, self.messages, is_first, is_last, is_mixed, rounds)
            return ordered[: span.stop - span.start], chunk

        size = int(np.clip(_CHUNK_BASES // self.cycles // LANES, 16, 256)) * LANES
        return ordered_map(work, spans(len(members), size), self.threads)

    def sweep_all(
        self,
        tables: Tables,
        *,
        is_first: bool = False,
        is_last: bool = False,
        rounds: int = 1,
        finds_faults: bool = False,
    ) -> None:
        effects, noise = np.empty_like(self.effects), np.empty_like(self.noise)
        if is_first:
            self.effects[:] = 0
        for members, chunk in self.run(
            np.arange(self.clusters), tables, is_first=is_first, is_last=is_last, rounds=rounds
        ):
            count = len(members)
            effects[:, members], noise[members] = chunk.effects[:, :count], chunk.noise[:count]
            self.summary[:, members], self.spare[members] = chunk.summary[:, :count], chunk.words[:count]
            if finds_faults and self.field is not None:
                self.field.add(members, chunk.gain_evidence)
        self.effects, self.noise = effects, noise
        if not is_last:
            self.messages, self.spare = self.spare, self.messages
        if finds_faults and self.field is not None:
            self.field.update()

    def learn(self, sample: np.ndarray, seed: int, is_first: bool = False) -> None:
        if is_first:
            self.effects[:] = 0
        results = list(self.run(sample, self.tables(), is_first=is_first, seed=seed))
        members = np.concatenate([members for members, _ in results])

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(chunk, name)[..., : len(part)] for part, chunk in results], axis=-1)

        effects, noise, summary = joined("effects"), joined("noise"), joined("summary")
        _, distances, light = self.surroundings(members)
        for part, chunk in results:
            self.messages[part] = chunk.words[: len(part)]
        self.effects[:, members], self.noise[members] = effects, noise
        trace = joined("trace")
        kicks = np.random.default_rng(seed).standard_normal((self.cycles, len(members)), np.float32)
        self.parameters.learn(trace, joined("drawn_effects"), kicks)
        # Take the prior back out of each posterior.
        mean, variance = joined("prior_mean"), joined("effect_variance").astype(float)
        information = np.maximum(1 / variance - joined("prior_precision"), 1e-4 / variance)
        estimates, errors = mean + (effects - mean) / (variance * information), 1 / information
        population = self.parameters.population
        population.learn(estimates, errors, effects[BRIGHTNESS], noise)
        own_noise = summary[layout.NOISE_RATIO] * joined("noise_prior")[0]
        population.learn_noise(effects[BRIGHTNESS], own_noise, summary[layout.NOISE_COUNT])
        population.learn_bleed(estimates[FIRST_OTHER:], errors[FIRST_OTHER:], distances, light)
