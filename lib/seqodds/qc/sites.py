"""Sites where reads disagree with the genome, and whether the sample or the sequencer is the cause.

A real variant shows in whichever cycle reads it. An artefact shows in some cycles only (the paper's Figure 2).
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqodds.calls.records import NO_CALL
from seqodds.intensities.tile import BASES
from seqodds.qc.accuracy import Placement
from seqodds.qc.totals import ratio

if TYPE_CHECKING:
    from seqodds.qc.mapper import Genome

KINDS = ("cycle_dependent", "variant", "unclear")
_MOST_CELLS = 1 << 22  # sites × groups of cycles
_MOST_GROUPS = 40
_LEAST_SHARE = 0.02
_LISTED = 200  # sites of each kind
_BLOCK = 1 << 14


class Pileup:
    """Calls counted by site, cycle and base, on the forward strand. Long reads and genomes have cycles grouped."""

    def __init__(self, genome: "Genome", longest_read: int) -> None:
        self._genome, self._cycles = genome, longest_read
        most = int(np.clip(_MOST_CELLS // len(genome.bases), 1, _MOST_GROUPS))
        self._step = -(-longest_read // most)
        self._counts = np.zeros((len(genome.bases), -(-longest_read // self._step), 4), np.uint32)

    def add(self, bases: np.ndarray, found: Placement) -> None:
        assert found.sites is not None and found.is_reverse is not None
        called = bases[found.placed]
        groups = (np.arange(bases.shape[1]) // self._step).astype(np.int32)
        cells = (found.sites * self._counts.shape[1] + groups) * 4 + (
            called ^ (found.is_reverse[:, None] * np.uint8(3))
        )
        np.add.at(self._counts.reshape(-1), cells[called != NO_CALL], np.uint32(1))

    def sites(self) -> tuple[dict[str, Any], np.ndarray]:
        """The numbers for the report, and for each site whether the sample may truly differ from the genome there."""
        reference = self._genome.bases
        covered = np.flatnonzero(self._counts.any(axis=(1, 2)) & (reference < 4))
        blocks = np.split(covered, range(_BLOCK, len(covered), _BLOCK))
        rates = self._usual_rates(blocks)
        # exp(-evidence) bounds the p-value, some ten times too high: chance gives a site in a few runs per hundred.
        needed = np.log(3 * max(len(covered), 100)) + 1
        found: dict[str, list[dict[str, Any]]] = {kind: [] for kind in KINDS}
        is_variant = np.zeros(len(reference), bool)
        for block in blocks:
            counts = self._counts[block].astype(float)
            depth = counts.sum(axis=2)
            usual = depth[..., None] * rates[reference[block]]
            seen, total = counts.sum(axis=1), depth.sum(axis=1, keepdims=True)
            evidence = _evidence(seen, total, usual.sum(axis=1))
            evidence[np.arange(len(block)), reference[block]] = 0
            for k, base in np.argwhere((evidence > needed) & (seen >= np.maximum(3, _LEAST_SHARE * total))):
                kind, window = _explain(counts[k, :, base], depth[k], usual[k, :, base], needed)
                is_variant[block[k]] |= kind != "cycle_dependent"
                found[kind].append({"site": block[k], "base": base, "window": window, "evidence": evidence[k, base]})
        numbers: dict[str, Any] = {"cycles_per_group": self._step}
        for kind, sites in found.items():
            strongest = sorted(sites, key=lambda site: -site["evidence"])[:_LISTED]
            listed = [self._describe(site["site"], site["base"], site["window"]) for site in strongest]
            numbers[kind] = {"count": len(sites), "sites": listed}
        return numbers, is_variant

    def _usual_rates(self, blocks: list[np.ndarray]) -> np.ndarray:
        """(true base, group, called base), from the sites where most reads agree with the genome."""
        sums = np.full((4, *self._counts.shape[1:]), 0.01)
        sums[np.arange(4), :, np.arange(4)] = 1
        for block in blocks:
            counts, reference = self._counts[block], self._genome.bases[block]
            seen = counts.sum(axis=1)
            agrees = seen[np.arange(len(block)), reference] >= 0.8 * seen.sum(axis=1)
            for base in range(4):
                sums[base] += counts[(reference == base) & (agrees | (seen.sum(axis=1) < 20))].sum(axis=0)
        return sums / sums.sum(axis=2, keepdims=True)

    def _describe(self, site: int, base: int, window: tuple[int, int] | None) -> dict[str, Any]:
        counts = self._counts[site]
        record, position = self._genome.locate(site)
        return {
            "record": record,
            "position": position,
            "reference": BASES[self._genome.bases[site]],
            "called": BASES[base],
            "depth": int(counts.sum()),
            "share": float(counts[:, base].sum() / counts.sum()),
            "cycles": window and [window[0] * self._step + 1, min(window[1] * self._step, self._cycles)],
            "calls_by_cycle": dict(zip(BASES, counts.T.copy(), strict=True)),
        }


def _explain(seen: np.ndarray, depth: np.ndarray, usual: np.ndarray, needed: float) -> tuple[str, Any]:
    """The kind of one site, from its counts by cycle, and the run of cycles that an artefact lies in."""
    first, last = np.triu_indices(len(seen) + 1, 1)
    table = np.cumsum(np.pad([seen, depth, usual], [(0, 0), (1, 0)]), axis=1)
    inside = table[:, last] - table[:, first]
    outside = table[:, -1:] - inside
    share = seen.sum() / depth.sum()
    contrast = _evidence(inside[0], inside[1], share * inside[1])
    contrast += (contrast > 0) * _evidence(outside[1] - outside[0], outside[1], (1 - share) * outside[1])
    best = int(contrast.argmax())
    if contrast[best] > np.log(len(contrast)) + 3 and _evidence(*outside[:, best]) < needed / 2:
        return "cycle_dependent", (int(first[best]), int(last[best]))
    # A variant must show in the half of the reads that meets the site in the soundest cycles.
    order = np.argsort(np.nan_to_num(ratio(usual, depth)), kind="stable")
    sound = order[depth[order].cumsum() <= 0.6 * depth.sum()]
    shows = _evidence(seen[sound].sum(), depth[sound].sum(), usual[sound].sum()) > 3
    return "variant" if shows and seen[sound].sum() >= 0.5 * share * depth[sound].sum() else "unclear", None


def _evidence(seen: np.ndarray, depth: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log of the binomial likelihood ratio for more than `expected` of `depth`; 0 if no more were seen."""
    terms = (
        a * np.log((a + 1e-9) / (np.abs(b) + 1e-9)) for a, b in ((seen, expected), (depth - seen, depth - expected))
    )
    return sum(terms) * (seen > expected)
