"""The numbers of a report. Fields have the names and the order of the JSON's members, which docs/qc.md describes."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from seqodds.intensities.tile import TileIdentity
from seqodds.qc.regions import Region

Value = TypeVar("Value", float, np.ndarray)
Symptom = Literal["missing", "dim_channel", "dim", "partly_dim", "noisy", "uncertain"]
SiteKind = Literal["cycle_dependent", "variant", "unclear"]

_INLINE = {"inline": True}  # its members stand among its parent's
_OPTIONAL = {"optional": True}  # left out when it is None


@dataclass(frozen=True, kw_only=True)
class Quality(Generic[Value]):
    """The measures given at every level: single values, or an array with one for each cycle."""

    bases: Value
    expected_error: Value
    percent_q30: Value
    percent_missing: Value
    entropy: Value | None = field(default=None, metadata=_OPTIONAL)  # another caller gives neither of these two
    snr: Value | None = field(default=None, metadata=_OPTIONAL)
    percent_A: Value
    percent_C: Value
    percent_G: Value
    percent_T: Value

    @property
    def composition(self) -> list[Value]:
        return [self.percent_A, self.percent_C, self.percent_G, self.percent_T]


@dataclass(frozen=True, kw_only=True)
class BadCycle:
    cycle: int  # from 1, through all reads
    tile: int | None  # its place in the list of tiles; None if it shows only when they are taken together
    read: str
    cycle_in_read: int
    symptom: Symptom
    expected_error: float
    usual_error: float
    missing: float
    relative_signal: float
    channel: str | None
    region: Region | None


@dataclass(frozen=True, kw_only=True)
class TileFault:
    """A `calls.records.Fault`, placed in the run."""

    kind: str
    tile: int
    read: str
    cycle: int | None  # from 1, through all reads
    size: float
    share: float
    region: Region | None
    bases: str | None


@dataclass(frozen=True, kw_only=True)
class TileRow:
    name: str
    identity: TileIdentity = field(metadata=_INLINE)
    model: str
    has_positions: bool
    clusters: int
    cells: int | None = field(default=None, metadata=_OPTIONAL)  # that hold a spot
    quality: Quality[float] = field(metadata=_INLINE)
    failed_reads: list[str]
    poor_region: Region | None
    flagged_cycles: list[int]
    error_by_cycle: np.ndarray
    mapping_rate: float | None = field(default=None, metadata=_OPTIONAL)
    observed_error: float | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class Group:
    """The whole sample, or one lane or well of it."""

    lane: str | None = field(default=None, metadata=_OPTIONAL)
    well: str | None = field(default=None, metadata=_OPTIONAL)
    tiles: int
    clusters: int
    cells: int | None = field(default=None, metadata=_OPTIONAL)
    quality: Quality[float] = field(metadata=_INLINE)


@dataclass(frozen=True, kw_only=True)
class ReadRow:
    read: str
    first_cycle: int
    cycles: int
    quality: Quality[float] = field(metadata=_INLINE)
    has_failed: bool
    has_low_diversity: bool
    lag: float | None
    lead: float | None
    build_up: np.ndarray | None  # for each dye
    signal_loss: float


@dataclass(frozen=True, kw_only=True)
class CycleTable:
    cycle: np.ndarray
    read: list[str]
    quality: Quality[np.ndarray] = field(metadata=_INLINE)
    flagged: np.ndarray


@dataclass(frozen=True)
class Distribution:
    percentiles: dict[str, float]
    bin_edges: np.ndarray
    reads: np.ndarray


@dataclass(frozen=True)
class FittedModel:
    curves: dict[str, np.ndarray] = field(metadata=_INLINE)  # each with a row for each cycle
    crosstalk: np.ndarray
    crosstalk_tile: str


@dataclass(frozen=True)
class CalibrationBin:
    bases: int
    errors: int
    predicted_errors: float


@dataclass(frozen=True)
class RocCurve:
    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    area: float
    kept_at_10_percent: float


@dataclass(frozen=True)
class ErrorsByCycle:
    observed_error: np.ndarray
    predicted_error: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Site:
    record: str
    position: int
    reference: str
    called: str
    depth: int
    share: float
    cycles: list[int] | None  # the first and last that show an artefact
    calls_by_cycle: dict[str, np.ndarray]

    @property
    def cycle_range(self) -> range:
        return range(self.cycles[0], self.cycles[1] + 1) if self.cycles else range(0)


@dataclass(frozen=True)
class SiteList:
    count: int
    sites: list[Site]  # the clearest


@dataclass(frozen=True)
class Sites:
    cycles_per_group: int
    kinds: dict[SiteKind, SiteList] = field(metadata=_INLINE)


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """One caller's reads against the control."""

    reads: int
    mapped: int
    mapping_rate: float
    chance_rate: float
    exact_rate: float
    exact_chance_rate: float
    chance_reads: int
    reads_by_mismatches: np.ndarray
    compared_bases: int
    errors: int
    observed_error: float
    predicted_error: float
    calibration: list[CalibrationBin]
    substitutions: dict[str, float]
    roc: dict[str, RocCurve]
    cycles: ErrorsByCycle
    sites: Sites | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True)
class Unlisted:
    """A common sequence that the library lacks."""

    sequence: str
    reads: int
    note: str  # what it may be, or empty


@dataclass(frozen=True, kw_only=True)
class Control:
    kind: Literal["reference", "library"]
    name: str
    circular: bool | None = field(default=None, metadata=_OPTIONAL)
    allowed_mismatches: dict[str, int] | None = field(default=None, metadata=_OPTIONAL)  # by read
    barcodes: int | None = field(default=None, metadata=_OPTIONAL)
    unlisted: list[Unlisted] | None = field(default=None, metadata=_OPTIONAL)  # the commonest first
    remedy: str | None = field(default=None, metadata=_OPTIONAL)  # options under which many more reads match
    accuracy: Accuracy = field(metadata=_INLINE)


@dataclass(frozen=True, kw_only=True)
class Vendor:
    reads: int
    quality: Quality[float] = field(metadata=_INLINE)
    cycles: Quality[np.ndarray]
    control: Accuracy | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True, kw_only=True)
class Run:
    """All that was measured."""

    flagged_cycles: list[int]
    bad_cycles: list[BadCycle]
    faults: list[TileFault]
    unit: Literal["cluster", "spot"]  # what the report calls the source of a read
    models: list[str]
    tiles_without_positions: int
    caller_notes: dict[str, int]  # each with its number of tiles
    sample: Group
    lanes: list[Group]
    reads: list[ReadRow]
    tiles: list[TileRow]
    cycles: CycleTable
    read_metrics: dict[str, Distribution]
    model: FittedModel
    control: Control | None = field(default=None, metadata=_OPTIONAL)
    vendor: Vendor | None = field(default=None, metadata=_OPTIONAL)


def members(record: Any) -> dict[str, Any]:
    """A record's fields by name, as the JSON and the tables have them."""
    found: dict[str, Any] = {}
    for each in fields(record):
        value = getattr(record, each.name)
        if each.metadata == _INLINE:
            found |= members(value) if is_dataclass(value) else value
        elif value is not None or each.metadata != _OPTIONAL:
            found[each.name] = value
    return found


def nested(value: Any) -> Any:
    """The same at every depth, for the records of this module."""
    if type(value).__module__ == __name__:
        value = members(value)
    if isinstance(value, dict):
        return {name: nested(item) for name, item in value.items()}
    return [nested(item) for item in value] if isinstance(value, list) else value
