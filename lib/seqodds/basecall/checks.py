"""What the finished calls of either model say of themselves."""

import numpy as np

from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.strands.spots import Camera
from seqodds.calls.odds import decode
from seqodds.calls.quality import error_probabilities
from seqodds.calls.records import Fault, ReadCalls
from seqodds.io.letters import NO_CALL

_SAMPLE = 1000
_GUESSWORK = 0.3  # mean chance of error
_MISFIT = 2.5  # times the noise of the cycles around
_NOTABLE_SATURATION = 0.01  # of the bases
_SURE = 0.99
CONTRADICTED = 0.1  # share of sure calls; neighbours and phasing alone make two sound models differ by less


def contradicted(bases: np.ndarray, probabilities: np.ndarray) -> float:
    """The share of the sure calls among the (..., 4) probabilities that these bases differ from."""
    is_sure = probabilities.max(axis=-1) > _SURE
    return np.count_nonzero(is_sure & (probabilities.argmax(axis=-1) != bases)) / (np.count_nonzero(is_sure) + 20)


def read_faults(read: ReadCalls, rows: np.ndarray, camera: Camera) -> list[Fault]:
    sample = spread_sample(len(rows), _SAMPLE)
    faults = []
    if camera.depth.any() and (share := float((camera.spots(rows[sample]).state > 0).mean())) > _NOTABLE_SATURATION:
        faults.append(Fault("saturation", share))
    if "junk" in read.cluster_values:
        sample = sample[read.cluster_values["junk"][sample] < 0.5]
    is_called = read.bases[sample] != NO_CALL
    errors = (error_probabilities(read.bases[sample], read.odds[sample]) * is_called).sum(axis=0)
    is_legible = errors < _GUESSWORK * is_called.sum(axis=0)
    legible = int(np.flatnonzero(is_legible).max(initial=-1)) + 1
    if is_called[:, legible:].any():
        faults.append(
            Fault("illegible", float(errors[legible:].sum() / is_called[:, legible:].sum()), cycle=legible + 1)
        )
    noise = np.sqrt((read.parameters["noise_sd"] ** 2).mean(axis=1))[:legible]
    for t in np.flatnonzero(is_called.any(axis=0)[: len(noise)]):
        if len(noise) > 2 and (ratio := noise[t] / np.median(noise[max(t - 3, 0) : t + 4])) > _MISFIT:
            faults.append(Fault("misfit", float(ratio), cycle=int(t) + 1))
    return faults


def published_model_faults(bases: np.ndarray, odds: np.ndarray) -> list[Fault]:
    """From the published model's bases, and the full model's odds."""
    sample = spread_sample(len(bases), _SAMPLE)
    share = contradicted(bases[sample], decode(odds[sample]))
    return [Fault("published_model", share)] if share > CONTRADICTED else []
