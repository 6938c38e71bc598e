"""The trellis for slips in single clusters, against a sum over every sequence and cycle."""

from itertools import product

import numpy as np
import pytest

from seqodds.basecall.linear import slip_trellis
from seqodds.basecall.linear.slip_trellis import Kinds, OwnLight, decode

CYCLES, SIZE = 4, 0.3


@pytest.mark.parametrize("is_lead", [False, True])
def test_evidence_and_posterior_match_enumeration(is_lead, monkeypatch):
    monkeypatch.setattr(slip_trellis, "_ROUNDS", 1)  # so that the light and noise stay as given
    rng = np.random.default_rng(1)
    dyes, root = rng.uniform(0, 0.7, (CYCLES, 4)), rng.normal(size=(CYCLES, 4, 4))
    precision = root @ root.transpose(0, 2, 1) + 4 * np.eye(4)
    light = OwnLight(dyes[..., None].astype("f4"), np.ones((CYCLES, 1), "f4"), np.ones((CYCLES, 1), bool))
    found = decode(light, precision.astype("f4"), Kinds(np.array([SIZE]), np.array([is_lead]), np.array([True])))

    bases, cycles = np.array(list(product(range(4), repeat=CYCLES + 1))), np.arange(CYCLES)
    own, other = np.eye(4)[bases[:, cycles]], np.eye(4)[bases[:, cycles + (1 if is_lead else -1)]]
    total, slipped = 0, np.zeros((CYCLES, 4))
    for first in range(1, CYCLES):
        has_slipped = (cycles >= first)[:, None]
        gap = dyes - own - SIZE * has_slipped * (other - own)
        density = ((1 + np.einsum("ntc,tcd,ntd->nt", gap, precision, gap) / 8) ** -6).prod(axis=1)
        total += density.sum()
        slipped += np.einsum("n,ntb->tb", density, own) * has_slipped
    # The trellis leaves out the bases' prior, which is the same for every kind.
    assert found.evidence[0, 0] == pytest.approx(np.log(total / 4 / (CYCLES - 1)), abs=1e-4)
    assert found.slipped[:, :, 0, 0] == pytest.approx(slipped / total, abs=1e-5)
