"""Call one read of a tile.

The strand model is always fitted to the first cycles. If they look like a flow cell's, the linear model calls the
tile, with its neighbours and correlated noise, except where strands have slipped too far for it. Otherwise, or if it
contradicts the strand model, the strand model calls everything.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from seqodds.basecall import checks
from seqodds.basecall.bases import called_bases
from seqodds.basecall.known import Teacher
from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.linear import model as linear
from seqodds.basecall.linear import scattered
from seqodds.basecall.linear.parameters import Parameters
from seqodds.basecall.strands import report
from seqodds.basecall.strands.calling import Calling
from seqodds.basecall.strands.fit import Fitting, StrandFit
from seqodds.basecall.strands.layout import STEADY, VARIANCE
from seqodds.basecall.strands.model import TEMPLATE, StrandModel
from seqodds.basecall.strands.slips import Jump
from seqodds.calls.records import Fault, ReadCalls
from seqodds.threads import spans

# What the linear model can take: an SD of brightness between cycles, and a share of junk.
_MOST_JITTER, _MOST_JUNK = 0.085, 0.4
_MOST_SLIPS = 1.5  # per strand, by the steady rates; from there on its inverse of P is mostly noise
_CROWDED = 0.3  # neighbours' light, over a cluster's own
_SPLICED_BASES = 2_000_000  # at a time
_LEAD_IN = 2  # cycles before a slip, whose calls lean on those after it
_CHECKED = 200  # clusters on which the two models are compared
_CROSS_FITTED = 4000  # clusters; among more, no read has any say in the parameters that call it
_LONGEST_INDEX, _LONGEST_IN_SITU = 12, 30  # cycles

Neighbours = tuple[np.ndarray, np.ndarray] | None  # as `linear.neighbour_shares` gives them


class JoinedReadsError(Exception):
    """Phasing starts afresh within what was taken for one read."""

    def __init__(self, starts: list[int], cycles: int) -> None:
        lengths = [stop - start for start, stop in pairwise([0, *starts, cycles])]
        longest = min(_LONGEST_INDEX, lengths[0] / 2)
        super().__init__()
        self.cycle = starts[0] + 1
        if len(lengths) == 3 and lengths[1] % 2 == 0 and _LONGEST_INDEX < lengths[1] <= 2 * longest:
            lengths[1:2] = [lengths[1] // 2] * 2  # two indexes, between which too little phasing builds up to be seen
        self.reads = ",".join("I" * (k > 0 and length <= longest) + str(length) for k, length in enumerate(lengths))


@dataclass(frozen=True)
class Job:
    rows: np.ndarray  # from `lanes.by_cluster`
    positions: np.ndarray | None
    dyes: np.ndarray | None
    prior: np.ndarray | None  # of A, C, G, T; None estimates it
    threads: int | None
    teacher: Teacher | None = None

    @property
    def is_flow_cell(self) -> bool:
        """Only CIF files hold int16, and only flow cells give long reads."""
        return self.rows.dtype == np.int16 or self.rows.shape[1] > _LONGEST_IN_SITU

    @property
    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Masks of the clusters that are called by one fit, and of those that may teach it."""
        everyone = np.ones(len(self.rows), bool)
        if not self.teacher or len(self.rows) > _CROSS_FITTED:
            return [(everyone, everyone)]
        is_odd = np.arange(len(self.rows)) % 2 == 1
        return [(~is_odd, is_odd), (is_odd, ~is_odd)][: len(self.rows)]


@dataclass(frozen=True)
class PooledFit:
    strands: StrandFit
    linear: Parameters | None
    clusters: int


def fit_pooled(job: Job) -> PooledFit:
    fitting = Fitting(job.rows, job.positions, job.dyes, job.teacher)
    fit, everyone = fitting.finish(), np.ones(len(job.rows), bool)
    parameters = None
    if _suits_linear(job, fit.model) and not fit.slips:
        fitted = linear.fit_tile(job.rows, job.positions, job.threads)
        if job.teacher:
            linear.teach(fitted, job.teacher, everyone)
        parameters = fitted.parameters
    elif job.teacher:
        fit = fitting.taught(everyone)
    # A region of the pooled tile is none of any real one.
    slips = [replace(s, suspect=s.suspect._replace(centres=None)) if isinstance(s, Jump) else s for s in fit.slips]
    return PooledFit(replace(fit, slips=slips), parameters, len(job.rows))


def call_read(job: Job, pooled: PooledFit | None = None, may_be_joined: bool = False) -> ReadCalls:
    if pooled is None:
        fitting = Fitting(job.rows, job.positions, job.dyes, job.teacher)
        may_be_joined &= job.is_flow_cell  # under a microscope, a change of exposure looks too much like a restart
        if may_be_joined and fitting.fit.model.has_many_templates and (starts := fitting.screen.restarts()):
            raise JoinedReadsError(starts, job.rows.shape[1])
        read, camera = _fit_and_call(job, fitting), fitting.fit.camera
    elif pooled.linear:
        read, _, slips = _linear_calls(job, job.rows, pooled.linear)
        read, camera = slips.apply(read) if slips else read, pooled.strands.camera
    else:
        calling, faults = _with_slips(job, pooled.strands)
        read, camera = _strand_calls(job, calling, [calling.model], faults, pooled.clusters), pooled.strands.camera
    read.faults += checks.read_faults(read, job.rows, camera)
    return read


def _fit_and_call(job: Job, fitting: Fitting) -> ReadCalls:
    count, cycles, _ = job.rows.shape
    is_finished = fitting.has_suspects or not _suits_linear(job, fitting.fit.model)
    calling, faults = _with_slips(job, fitting.finish() if is_finished else fitting.fit)
    read = neighbours = slips = None
    if _suits_linear(job, calling.model):
        rows = _before_slips(job.rows, calling.first_struck(cycles, only_sudden=True)) if faults else job.rows
        if rows.shape[1] == cycles or rows.shape[1] > _LEAD_IN:
            read, neighbours, slips = _linear_calls(job, rows)
    if read and not _agrees(read, calling):
        read = None
    if read:
        handover = _handover(read, calling, cycles)
        if handover.min() == cycles:
            read.faults = faults
            return slips.apply(read) if slips else read
    if not is_finished:
        calling, faults = _with_slips(job, fitting.finish())
    models = [fitting.taught(teaches).model if job.teacher else calling.model for _, teaches in job.folds]
    if read:
        read = _spliced(job, read, neighbours, calling, models, faults, handover)
        return slips.apply(read) if slips else read
    return _strand_calls(job, calling, models, faults, count)


def _handover(read: ReadCalls, calling: Calling, cycles: int) -> np.ndarray:
    """The cycle of each cluster from which the strand model calls it."""
    # A neighbour's light can pass for a cluster's own steady lag.
    is_crowded = read.cluster_values.get("neighbour_light", 0) > _CROWDED
    struck = np.where(is_crowded, calling.first_struck(cycles, only_sudden=True), calling.first_struck(cycles))
    slips = np.arange(1, read.cycles + 1) * (read.parameters["lag_by_cycle"] + read.parameters["lead_by_cycle"])
    struck = np.minimum(struck, np.argmax([*(slips >= _MOST_SLIPS), True]))
    return np.where(struck < cycles, struck - _LEAD_IN, cycles).clip(0)


def _suits_linear(job: Job, model: StrandModel) -> bool:
    """On a flow cell, neighbours matter more than dropouts do, however unsteady the light."""
    return bool(
        np.array_equal(model.dyes, np.eye(4))
        and not model.is_unused.any()
        and (job.is_flow_cell or model.amplitudes[0, STEADY, VARIANCE] < _MOST_JITTER**2)
        and model.is_in_step
        and model.shares[TEMPLATE] > 1 - _MOST_JUNK
    )


def _with_slips(job: Job, fit: StrandFit) -> tuple[Calling, list[Fault]]:
    calling = Calling(fit.model, fit.camera, job.rows, job.positions, job.threads)
    return calling, [fault for slip in fit.slips if (fault := slip.apply(calling)).share]


def _before_slips(rows: np.ndarray, struck: np.ndarray) -> np.ndarray:
    """The read up to where half the clusters have been struck, with each one's cycles after its slip missing."""
    rows = rows[:, : int(np.median(struck))].copy()
    rows[np.arange(rows.shape[1]) >= struck[:, None]] = 0
    return rows


def _agrees(read: ReadCalls, calling: Calling) -> bool:
    sample = spread_sample(calling.count, _CHECKED)
    cycles = min(read.cycles, calling.model.cycles)
    is_called = read.odds[sample, :cycles].any(axis=2)
    probabilities = calling.posterior(sample).transpose(2, 0, 1)[:, :cycles]
    return checks.contradicted(read.bases[sample, :cycles][is_called], probabilities[is_called]) < checks.CONTRADICTED


def _linear_calls(
    job: Job, rows: np.ndarray, pooled: Parameters | None = None
) -> tuple[ReadCalls, Neighbours, scattered.ScatteredSlips | None]:
    fit = linear.fit_tile(rows, job.positions, job.threads, pooled)
    if job.teacher and not pooled:
        odds, values, parameters = linear.call_taught(fit, job.prior, job.teacher, job.folds)
    else:
        odds, values, parameters = linear.call(fit, job.prior)
    read = ReadCalls(called_bases(odds, rows, job.threads), odds, values, parameters)
    return read, linear.neighbour_shares(fit), scattered.find(fit)


def _strand_calls(
    job: Job, calling: Calling, models: list[StrandModel], faults: list[Fault], learned_from: int
) -> ReadCalls:
    folds = [is_called for is_called, _ in job.folds] if len(models) > 1 else [np.ones(calling.count, bool)]
    read = report.stored_calls(calling, list(zip(models, folds, strict=True)), job.prior, learned_from)
    read.faults = faults + report.tile_faults(models[0], read.cluster_values, read.bases)
    return read


def _spliced(
    job: Job,
    read: ReadCalls,
    neighbours: Neighbours,
    calling: Calling,
    models: list[StrandModel],
    faults: list[Fault],
    handover: np.ndarray,
) -> ReadCalls:
    """The linear model's calls, and the strand model's from each cluster's `handover` on."""
    cycles = calling.model.cycles
    lacking = [(0, 0), (0, cycles - read.cycles)]
    bases, odds = np.pad(read.bases, lacking), np.pad(read.odds, [*lacking, (0, 0)])
    values, wanted = read.cluster_values | {"slip": report.slipped_share(calling)}, np.flatnonzero(handover < cycles)
    for span in spans(len(wanted), _SPLICED_BASES // cycles):
        members = wanted[span]
        some = calling.subset(members)
        if neighbours:
            some.rows = _without_neighbours(job.rows, members, *neighbours, calling.model.optics.offsets())
        folds = [(model, is_called[members]) for model, (is_called, _) in zip(models, job.folds, strict=True)]
        late = report.stored_calls(some, folds, job.prior, calling.count)
        is_late = np.arange(cycles) >= handover[members, None]
        bases[members] = np.where(is_late, late.bases, bases[members])
        odds[members] = np.where(is_late[..., None], late.odds, odds[members])
        is_unseen = handover[members] < cycles / 2  # by the linear model
        for name in ("snr", "brightness", "noise_sd"):
            values[name][members[is_unseen]] = late.cluster_values[name][is_unseen]
    parameters = read.parameters if read.cycles == cycles else read.parameters | late.parameters
    return ReadCalls(bases, odds, values, parameters, faults=faults)


def _without_neighbours(
    rows: np.ndarray, members: np.ndarray, indices: np.ndarray, shares: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    own = rows[members].astype(np.float32)
    is_measured = own.any(axis=2, keepdims=True)
    for index, share in zip(indices[:, members], shares[:, members], strict=True):
        near = np.flatnonzero(share)
        light = np.nan_to_num(rows[index[near]].astype(np.float32), posinf=0, neginf=0)
        own[near] -= share[near, None, None] * (light - offsets.astype(np.float32)) * light.any(axis=2, keepdims=True)
    return own * is_measured
