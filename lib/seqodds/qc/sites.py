"""Sites where reads disagree with the genome, and whether the sample or the sequencer is the cause.

A real variant shows in whichever cycle reads it. An artefact shows in some cycles only (the paper's Figure 2).
"""

from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqodds.io.letters import BASES, NO_CALL
from seqodds.qc.records import Site, SiteKind, SiteList, Sites

if TYPE_CHECKING:
    from seqodds.calls.mapper import Genome, Placement

_MOST_CELLS = 1 << 21  # sites × groups of cycles
_MOST_GROUPS = 40
_LEAST_SHARE = 0.02
_CLEAR = 3  # a log likelihood ratio
_LISTED = 200  # sites of each kind
_BLOCK = 1 << 14
_AGREEING = 0.8  # of its reads must match the genome, for a site to teach the usual error rates
_RISING, _BASELINE = 1.5, 0.9  # times the least error: where a trend counts, and what it is measured from


class _Finding(NamedTuple):
    evidence: float
    site: int
    base: int
    window: tuple[int, int] | None


class Pileup:
    """Calls counted by site, strand, cycle and forward-strand base. Long reads and genomes have cycles grouped."""

    def __init__(self, genome: "Genome", longest_read: int) -> None:
        self._genome, self._cycles = genome, longest_read
        most = int(np.clip(_MOST_CELLS // len(genome.bases), 1, _MOST_GROUPS))
        self._step = -(-longest_read // most)
        self._counts = np.zeros((len(genome.bases), 2, -(-longest_read // self._step), 4), np.uint32)

    def add(self, bases: np.ndarray, found: "Placement") -> None:
        assert found.sites is not None and found.is_reverse is not None
        called = bases[found.placed]
        groups = (np.arange(bases.shape[1]) // self._step).astype(np.int32)
        on_forward = called ^ (found.is_reverse[:, None] * np.uint8(3))
        places = (found.sites * 2 + found.is_reverse[:, None]) * self._counts.shape[2] + groups
        np.add.at(self._counts.reshape(-1), (places * 4 + on_forward)[called != NO_CALL], np.uint32(1))

    def sites(self) -> tuple[Sites, np.ndarray]:
        """The numbers for the report, and for each site whether the sample may truly differ from the genome there."""
        reference = self._genome.bases
        covered = np.flatnonzero(self._counts.any(axis=(1, 2, 3)) & (reference < 4))
        blocks = np.split(covered, range(_BLOCK, len(covered), _BLOCK))
        rates = self._usual_rates(blocks)
        proneness = _proneness(1 - np.einsum("btb->t", rates) / 4)
        # exp(-evidence) bounds the p-value, some ten times too high: chance gives a site in a few runs per hundred.
        needed = np.log(3 * max(len(covered), 100)) + 1
        found: dict[SiteKind, list[_Finding]] = {kind: [] for kind in get_args(SiteKind)}
        is_variant = np.zeros(len(reference), bool)
        for block in blocks:
            counts = self._counts[block].sum(axis=1, dtype=float)
            depth = counts.sum(axis=2)
            usual = depth[..., None] * rates[reference[block]]
            seen, total = counts.sum(axis=1), depth.sum(axis=1, keepdims=True)
            evidence = _evidence(seen, total, usual.sum(axis=1))
            evidence[np.arange(len(block)), reference[block]] = 0
            for k, base in np.argwhere((evidence > needed) & (seen >= np.maximum(3, _LEAST_SHARE * total))):
                kind, window, is_real = _explain(counts[k, :, base], depth[k], usual[k, :, base], proneness, needed)
                if kind != "cycle_dependent" and _is_one_sided(self._counts[block[k]].sum(axis=1), base):
                    kind, is_real = "unclear", False
                is_variant[block[k]] |= is_real
                found[kind].append(_Finding(evidence[k, base], block[k], base, window))
        kinds = {}
        for kind, sites in found.items():
            strongest = sorted(sites, key=lambda each: -each.evidence)[:_LISTED]
            kinds[kind] = SiteList(
                len(sites), [self._describe(each.site, each.base, each.window) for each in strongest]
            )
        return Sites(self._step, kinds), is_variant

    def _usual_rates(self, blocks: list[np.ndarray]) -> np.ndarray:
        """(true base, group, called base), from the sites where most reads agree with the genome."""
        sums = np.full((4, *self._counts.shape[2:]), 0.01)
        sums[np.arange(4), :, np.arange(4)] = 1
        for block in blocks:
            counts, reference = self._counts[block].sum(axis=1), self._genome.bases[block]
            seen = counts.sum(axis=1)
            agrees = seen[np.arange(len(block)), reference] >= _AGREEING * seen.sum(axis=1)
            for base in range(4):
                sums[base] += counts[(reference == base) & (agrees | (seen.sum(axis=1) < 20))].sum(axis=0)
        return sums / sums.sum(axis=2, keepdims=True)

    def _describe(self, site: int, base: int, window: tuple[int, int] | None) -> Site:
        counts = self._counts[site].sum(axis=0)
        record, position = self._genome.locate(site)
        return Site(
            record=record,
            position=position,
            reference=BASES[self._genome.bases[site]],
            called=BASES[base],
            depth=int(counts.sum()),
            share=float(counts[:, base].sum() / counts.sum()),
            cycles=[window[0] * self._step + 1, min(window[1] * self._step, self._cycles)] if window else None,
            calls_by_cycle=dict(zip(BASES, counts.T.copy(), strict=True)),
        )


def _proneness(errors: np.ndarray) -> list[np.ndarray]:
    """Ways in which an artefact may be shared among cycles: as the run's excess errors are, or as their trend is."""
    shapes = [np.maximum(errors - np.quantile(errors, 0.25), 0) + 1e-9]
    trend = np.median(sliding_window_view(np.pad(errors, 2, mode="edge"), 5), axis=1)
    if np.median(trend[len(trend) // 2 :]) > _RISING * trend.min():
        shapes.append(trend - _BASELINE * trend.min())
    return shapes


def _explain(
    seen: np.ndarray, depth: np.ndarray, usual: np.ndarray, proneness: list[np.ndarray], needed: float
) -> tuple[SiteKind, tuple[int, int] | None, bool]:
    """From one site's counts by cycle: its kind, an artefact's run of cycles, and whether it is likelier real."""
    first, last = np.triu_indices(len(seen) + 1, 1)
    table = np.cumsum(np.pad([seen, depth, usual], [(0, 0), (1, 0)]), axis=1)
    inside = table[:, last] - table[:, first]
    outside = table[:, -1:] - inside
    share = seen.sum() / depth.sum()
    contrast = _evidence(inside[0], inside[1], share * inside[1])
    contrast += (contrast > 0) * _evidence(outside[1] - outside[0], outside[1], (1 - share) * outside[1])
    best = int(contrast.argmax())
    is_confined = contrast[best] > np.log(len(contrast)) + 3 and _evidence(*outside[:, best]) < needed / 2

    def fit(weights: np.ndarray) -> float:
        """The log likelihood, if the calls beyond the usual are shared among cycles by these weights."""
        expected = usual + (seen.sum() - usual.sum()) * weights / (weights.sum() + 1e-12)
        return float(seen @ np.log(expected + 1e-12))

    # A variant adds the same share to every cycle; an artefact adds most where errors are common anyway.
    for_variant = fit(depth) - max(fit(depth * shape) for shape in proneness)
    if is_confined or for_variant < -_CLEAR:
        return "cycle_dependent", (int(first[best]), int(last[best])), False
    is_spread = depth.max() <= depth.sum() / 2
    return "variant" if is_spread and for_variant > _CLEAR else "unclear", None, for_variant > -1


def _is_one_sided(by_strand: np.ndarray, base: int) -> bool:
    """A real variant shows on both strands. An artefact comes of the bases read before it, which differ by strand."""
    seen, depth = by_strand[:, base].astype(float), by_strand.sum(axis=1).astype(float)
    expected = depth * seen.sum() / depth.sum()
    return bool(_evidence(seen, seen.sum(), expected).max() > 4 and (seen < expected / 2).any())


def _evidence(seen: np.ndarray, depth: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log of the binomial likelihood ratio for more than `expected` of `depth`; 0 if no more were seen."""
    terms = (
        a * np.log((a + 1e-9) / (np.abs(b) + 1e-9)) for a, b in ((seen, expected), (depth - seen, depth - expected))
    )
    return sum(terms) * (seen > expected)
