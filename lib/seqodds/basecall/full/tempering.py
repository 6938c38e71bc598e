"""Every constant that tempers the stored probabilities. All were set on simulated tiles."""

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


def tile_tempering(freedom: int, cycles: int, clusters: int) -> float:
    """The c of the manual, before any cluster's own part."""
    return _HEAVY_TAILS / freedom + _SHORT_READS / (cycles + 1) ** 1.5 + _SMALL_TILES / (clusters + _SMALL_TILES)
