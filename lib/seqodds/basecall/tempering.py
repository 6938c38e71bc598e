"""Every constant that tempers the stored probabilities. All were set on simulated tiles."""

import numpy as np

# The far tails are the least known part of a noise model, so log odds beyond this (Q15) are divided by 1 + c.
TEMPERED_FROM_NATS = 3.5
_HEAVY_TAILS = 0.5  # over ν: the heavier the tails, the less their shape is known
_SHORT_READS = 3  # over (cycles + 1)^1.5: a cluster's effects rest on its few cycles
_SMALL_TILES = 10  # clusters at which the tile's own parameters add a half to c

# Where neighbours outshine a cluster, three or more can trade bases, which calling them in pairs cannot see.
OUTSHONE_FROM = 0.8  # neighbours' light over the cluster's own
OUTSHONE_TEMPERING = 0.5  # the most that this adds to c

# Two clusters that all but coincide may have been taken for each other.
COINCIDENT_FROM = 0.62  # share of their light
COINCIDENT_SLOPE = 0.12  # probability moved to the other's base, per further share

# A call made jointly with a second or third close neighbour counts a sixth as much as that with the closest.
OTHER_MATE_STEPS = 27  # of the odds code

# A cluster's noise is raised where the cycles around one fit worse than the rest of its read.
LOCAL_FADING = 0.8  # a cycle further off counts this much less
LOCAL_STRENGTH = 10.0  # observations that the rest of the read is worth
LOCAL_SHARE = 0.8  # of the local estimate, which chance alone lifts about that far

# After a slip in a single cluster, probabilities are raised to this power, since a simpler noise model calls it.
SLIPPED_POWER = 0.85

# A spot that fails to light cannot be told from a dark base, so this share of cycles is always allowed to.
LEAST_DROPOUTS = 0.002
UNSEEN_DROPOUTS = 0.1  # and this many more for each cycle that is seen to dim


# Four dyes fitted to a cycle of pure noise reach a signal over noise near 1. Odds are flattened within this range.
NOISE_ALONE = (0.8, 1.5)
# Probabilities are raised to a power that falls with purity, the chance that two strands stand at one position. Each
# is (purities, powers). Widely spread strands reach beyond the bases that the trellis names:
SPREAD_POWERS = ((0.2, 0.45), (0.45, 1))
# And a few templates cannot show which part of a cycle's colour is chemistry and which is sequence:
CONFOUNDED_POWERS = ((0.36, 0.45), (0, 1))
_SHORT_READS_POWER = 1.5  # how fast the part for short reads fades as they grow


def temper(probabilities: np.ndarray, tempering: float) -> np.ndarray:
    """(..., 4) -> odds against the likeliest base, with the long ones shortened. `quads.odds_words` does the same."""
    odds = probabilities / probabilities.max(axis=-1, keepdims=True)
    knee = np.float32(np.exp(-TEMPERED_FROM_NATS))
    return np.maximum(odds, np.minimum(knee * (odds / knee) ** np.float32(1 / (1 + tempering)), knee))


def tile_tempering(freedom: int, cycles: int, clusters: int) -> float:
    """The c of the manual, before any cluster's own part."""
    return (
        _HEAVY_TAILS / freedom
        + _SHORT_READS / (cycles + 1) ** _SHORT_READS_POWER
        + _SMALL_TILES / (clusters + _SMALL_TILES)
    )
