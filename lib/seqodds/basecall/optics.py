"""The tile's linear map from clean signal to intensities: phasing, left-over dye, gain, crosstalk and offset."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from seqodds.basecall.smoothing import CycleSeries

# Columns of the per-cycle parameters.
LOG_GAIN, CROSSTALK, OFFSET, LAG, LEAD = slice(0, 4), slice(4, 16), slice(16, 20), 20, 21
BUILD_UP, CARRY_OVER, LOG_EXPOSURE = slice(22, 26), slice(26, 30), 30  # exposure is gain that all dyes share
_SIZES = [4, 12, 4, 1, 1, 4, 4, 1]
# For each kind of parameter, the prior SD of its level, of its trend along the read, and of one cycle's departure.
_LEVEL_SD = np.repeat([3.0, 0.5, 0.3, 0.02, 0.01, 0.01, 0.03, 1e-3], _SIZES)
_TREND_SD = np.repeat([0.1, 0.02, 0.03, 0.001, 0.001, 0.002, 0.01, 1.0], _SIZES)
_DEPARTURE_SD = np.repeat([0.02, 0.01, 0.01, 0.002, 0.002, 0.002, 0.003, 0.03], _SIZES)
# Tighter ones for a fit that must survive any input, where few templates may leave much of this unknown.
_FIRM_LEVEL_SD = np.repeat([0.7, 0.15, 0.08, 0.02, 0.01, 0.01, 0.03, 1e-3], _SIZES)
_FIRM_TREND_SD = np.repeat([0.1, 0.01, 0.02, 0.001, 0.001, 0.002, 0.01, 0.3], _SIZES)
_HELD = np.repeat([0.003, 0.01, 0.01, 0.003, 0.003, 0.003, 0.003, 0], _SIZES)
_DYE, _CHANNEL = np.nonzero(~np.eye(4, dtype=bool))
# Features that the light in a cycle is regressed on, four dyes each but the last.
_NOW, _BEFORE, _AFTER, _SO_FAR, _ONE, _FEATURES = 0, 4, 8, 12, 16, 17
_FIRST_CYCLES = 40  # learned in the first step; phasing is still mild there
_TELLING_SLIPS = 1.0  # expected slips per strand up to which calls can tell the rates
_GAIN_STEP = (-0.6, 2)  # the relative change that one linearised step may make
# Well beyond any working chemistry.
_MOST_LAG, _MOST_LEAD, _MOST_BUILD_UP, _CARRY_OVER_RANGE = 0.5, 0.2, 0.5, (-0.3, 0.6)
_ROOM = ((CROSSTALK, 0.1), (BUILD_UP, 0.03), (CARRY_OVER, 0.05))  # how far one cycle may stray from the median
_PREVAILING = 0.7  # a cycle in which one base is commoner than this lacks diversity
RARE = 0.15  # of the commonest base
_SAFE_DOWNDATE = 1.002  # leaves the information positive in float32
BRIGHTEST = 100.0  # times a typical cluster; a wilder value would only overflow the sums
_LEAST_DETERMINANT = 0.01  # of the dyes' unit vectors
_MOST_SLIPS = 1.8  # expected slips per strand; past this the read holds no signal, and the inverse only noise


def four_by_four(matrices: np.ndarray) -> np.ndarray:
    """Fill each matrix out with zeros, for the dyes that a tile lacks."""
    filled = np.zeros((*matrices.shape[:-2], 4, 4))
    filled[..., : matrices.shape[-2], : matrices.shape[-1]] = matrices
    return filled


def is_diverse(frequencies: np.ndarray) -> np.ndarray:
    """(T, 4) -> (T,)"""
    return frequencies.max(axis=1) < _PREVAILING


def steps_to_reach(cycles: int) -> int:
    """How many steps of learning pass before the whole read takes part."""
    return ((cycles - 1) // _FIRST_CYCLES).bit_length()


@dataclass
class Optics:
    """In cycle t: intensity / unit = offset + (light + left-over dye) × gain @ crosstalk, light = phasing @ signal."""

    unit: np.ndarray  # (4,) a typical cluster's light in each channel
    channels: int
    series: CycleSeries = field(repr=False)
    reached: int = _FIRST_CYCLES

    @classmethod
    def start(
        cls,
        crosstalk: np.ndarray,
        offset: np.ndarray,
        brightness_by_cycle: np.ndarray,
        lag: float = 0,
        is_firm: bool = False,
    ) -> "Optics":
        channels, cycles = len(crosstalk), len(brightness_by_cycle)
        unit, full = np.ones(4), np.eye(4)
        unit[:channels] = np.diag(crosstalk)
        full[:channels, :channels] = (crosstalk / np.diag(crosstalk)[:, None]).T
        values = np.zeros((cycles, sum(_SIZES)))
        exposure = np.log(brightness_by_cycle)
        values[:, LOG_GAIN], values[:, LOG_EXPOSURE] = exposure.mean(), exposure - exposure.mean()
        values[:, CROSSTALK] = full[_DYE, _CHANNEL]
        values[:, OFFSET.start : OFFSET.start + channels] = offset / np.diag(crosstalk)
        # Rates and build-up act once for every cycle so far, so one cycle can depart from them that much less.
        departure = np.tile(_DEPARTURE_SD, (cycles, 1))
        departure[:, LAG : BUILD_UP.stop] /= np.arange(1, cycles + 1)[:, None]
        centre = np.where(np.arange(values.shape[1]) < OFFSET.stop, values.mean(axis=0), 0)
        values[:, LAG] = centre[LAG] = lag
        groups = np.repeat(np.arange(len(_SIZES)), _SIZES)
        level, trend = (_FIRM_LEVEL_SD, _FIRM_TREND_SD) if is_firm else (_LEVEL_SD, _TREND_SD)
        return cls(unit, channels, CycleSeries(values, centre, level, trend, departure, groups))

    @property
    def values(self) -> np.ndarray:
        return self.series.values

    def crosstalk(self) -> np.ndarray:
        """(T, dye, channel), with a unit diagonal."""
        matrices = np.ones((len(self.values), 4, 4))
        matrices[:, _DYE, _CHANNEL] = self.values[:, CROSSTALK]
        return matrices

    def gain(self) -> np.ndarray:
        return np.exp(self.values[:, LOG_GAIN] + self.values[:, [LOG_EXPOSURE]])

    def mixing(self) -> np.ndarray:
        return self.gain()[:, :, None] * self.crosstalk()

    def unmix(self, intensities: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """(T, 4, n) intensities -> the light of each cycle in dye amounts, without what earlier cycles left."""
        unmix = (np.linalg.inv(self.mixing()) / self.unit[:, None]).transpose(0, 2, 1).astype(np.float32)
        values = self.values.astype(np.float32)[..., None]
        light = unmix @ (intensities - values[:, OFFSET] * self.unit[:, None].astype(np.float32))
        light.clip(-BRIGHTEST, BRIGHTEST, out=light)
        so_far = np.zeros_like(light[0])
        for t in range(len(light)):
            if t:
                so_far += light[t - 1]
                light[t] -= values[t, BUILD_UP] * so_far + values[t, CARRY_OVER] * light[t - 1]
            light[t] *= measured[t]
        return light

    def make_ordinary(self, dyes: np.ndarray) -> None:
        """Give the marked dyes the others' brightness in the input's units, and no crosstalk."""
        log_unit, values = np.log(self.unit), self.values
        ordinary = (values[:, LOG_GAIN] + log_unit)[:, ~dyes].mean(axis=1, keepdims=True) - log_unit
        values[:, LOG_GAIN] = np.where(dyes, ordinary, values[:, LOG_GAIN])
        values[:, CROSSTALK] *= ~dyes[_DYE]

    def offsets(self) -> np.ndarray:
        """(T, 4) in the input's units."""
        return self.values[:, OFFSET] * self.unit

    def described(self, typical: float = 1) -> dict[str, np.ndarray]:
        """The parameters as they are stored, for a cluster of this brightness. docs/calls-format.md defines each."""
        channels, values, steps = self.channels, self.values, np.arange(1, len(self.values) + 1)
        unit, cycle = self.unit[:channels], steps - steps.mean()
        crosstalk = self.crosstalk()[:, :channels, :channels].transpose(0, 2, 1) * unit[:, None] / unit
        gain = self.gain()[:, :channels]
        return {
            "crosstalk": np.median(crosstalk, axis=0),
            "crosstalk_by_cycle": crosstalk,
            "gain": gain * unit * typical,
            "offset": self.offsets()[:, :channels],
            "decay": -cycle @ np.log(gain) / max(cycle @ cycle, 1),
            "lag": np.average(values[:, LAG], weights=steps**2),
            "lead": np.average(values[:, LEAD], weights=steps**2),
            "lag_by_cycle": values[:, LAG],
            "lead_by_cycle": values[:, LEAD],
            "build_up": values[:, BUILD_UP][:, :channels],
            "carry_over": values[:, CARRY_OVER][:, :channels],
        }

    def rates(self) -> np.ndarray:
        """(T, 2): the shares that lag and lead in each cycle by itself, whose running means are the parameters."""
        slips = self.values[:, LAG : LEAD + 1] * np.arange(1, len(self.values) + 1)[:, None]
        return np.diff(slips, axis=0, prepend=0)

    def extended(self, brightness_by_cycle: np.ndarray) -> "Optics":
        """For a longer read. The new cycles are like the last known ones, but for their brightness."""
        known = len(self.values)
        longer = Optics.start(np.eye(self.channels), np.zeros(self.channels), brightness_by_cycle, is_firm=True)
        longer.unit, longer.series.centre = self.unit, self.series.centre
        exposure, recent = np.log(brightness_by_cycle), slice(known // 2, known)
        longer.values[:known], longer.values[known:] = self.values, np.median(self.values[recent], axis=0)
        longer.values[known:, LOG_EXPOSURE] += exposure[known:] - np.median(exposure[recent])
        return longer

    def forget_phasing(self) -> None:
        """Start the rates and the left-over dye again from none."""
        columns = slice(LAG, LOG_EXPOSURE)
        self.values[:, columns] = self.series.centre[columns] = 0
        self.series = replace(self.series)  # and the sizes that it had learned for their departures

    def restore(self, early: "Optics") -> None:
        """Put back these first cycles, and carry on their dyes and rates."""
        known = len(early.values)
        self.values[:known] = early.values
        for columns in (CROSSTALK, slice(LAG, LOG_EXPOSURE)):
            self.values[known:, columns] = early.values[-1, columns]

    def phasing(self) -> np.ndarray:
        """P, as (cycle, base position): the share of strands there, if each slips at the mean rates so far."""
        cycles = len(self.values)
        size, steps = 32, np.arange(1, cycles + 1)[:, None]
        turn = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)
        lag, lead = self.values[:, [LAG]], self.values[:, [LEAD]]
        shares = np.fft.irfft((1 - lag - lead + lag / turn + lead * turn) ** steps, size)
        shift = np.arange(cycles) - np.arange(cycles)[:, None]
        return np.where(np.abs(shift) < size // 2, np.take_along_axis(shares, shift % size, 1), 0)

    def learn(self, signal: np.ndarray, residual: np.ndarray, weights: np.ndarray, is_diverse: np.ndarray) -> None:
        """One Gauss-Newton step. `signal` and `residual` are (T, 4, n) dye amounts by base position."""
        cycles = len(signal)
        phasing = self.phasing().astype(np.float32)
        phasing[np.abs(phasing) < 1e-6] = 0
        light = (phasing @ signal.reshape(cycles, -1)).reshape(signal.shape)
        misfit = (phasing @ residual.reshape(cycles, -1)).reshape(signal.shape)
        moments = np.stack([rows @ rows.T for rows in _weighted_features(light, misfit, weights)]).astype(float)
        seen = np.count_nonzero(weights, axis=1)[:, None, None]
        scatter = moments[:, _FEATURES:, _FEATURES:]
        pooled = np.trace(scatter.sum(axis=0)) / (self.channels * max(seen.sum(), 1)) + 1e-12
        precision = np.linalg.inv((scatter + 10 * pooled * np.eye(4)) / (seen + 10))
        precision[:, self.channels :] = precision[:, :, self.channels :] = 0
        self._advance(*_normal_equations(self._jacobian(), moments, precision), is_diverse)
        rates, steps = self.values[:, LAG : LEAD + 1], np.arange(1, cycles + 1)[:, None]
        rates /= np.maximum(1, steps * rates.sum(axis=1, keepdims=True) / _MOST_SLIPS)

    def learn_with_jitter(
        self,
        light: np.ndarray,
        misfit: np.ndarray,
        weights: np.ndarray,
        precision: np.ndarray,
        jitter: float,
        worth: np.ndarray,
        is_diverse: np.ndarray,
    ) -> None:
        """The same from dye amounts by cycle, whose noise has a known (T, 4, 4) `precision` times the `weights`, and
        a further relative variance `jitter`
        along the light itself. Each cycle's likelihood is raised to its `worth`."""
        rows, jacobian = np.stack([*_weighted_features(light, misfit, weights)]), self._jacobian()
        information, gradient = _normal_equations(jacobian, (rows @ rows.transpose(0, 2, 1)).astype(float), precision)
        # Sherman-Morrison: take off what each point's own amplitude could explain as well.
        along = precision.astype(np.float32) @ rows[:, _NOW:_BEFORE]
        length = np.einsum("tcn,tcn->tn", along, rows[:, _NOW:_BEFORE])
        along /= np.sqrt(length * np.float32(_SAFE_DOWNDATE) + np.float32(1 / jitter))[:, None]
        products = (rows[:, :_FEATURES, None] * along[:, None]).reshape(len(rows), 4 * _FEATURES, -1)
        shared = jacobian.reshape(len(rows), -1, 4 * _FEATURES).astype(np.float32) @ products
        information -= shared @ shared.transpose(0, 2, 1)
        gradient -= shared @ np.einsum("tcn,tcn->tn", along, rows[:, _FEATURES:])[..., None]
        self._advance(information * worth[:, None, None], gradient * worth[:, None, None], is_diverse)

    def _advance(self, information: np.ndarray, gradient: np.ndarray, is_diverse: np.ndarray) -> None:
        cycles = len(self.values)
        # Where all clusters read one base, an offset or a change of phasing can mimic it, and would swallow the signal.
        held = np.where(is_diverse[:, None], 0, _HELD)
        # Late calls follow whatever phasing they are given. So the read is learned from its start, further at each
        # step, and once most strands have slipped the rates are taken to stay as they were.
        slips = np.arange(1, cycles + 1) * self.values[:, LAG : LEAD + 1].sum(axis=1)
        in_phase = min(self.reached, max(_FIRST_CYCLES, int(np.count_nonzero(slips < _TELLING_SLIPS))))
        is_free = np.ones(self.values.shape)
        is_free[self.reached :, :LOG_EXPOSURE] = is_free[in_phase:, LAG:LOG_EXPOSURE] = 0
        proposed = self.series.smooth(
            information * is_free[:, None] * is_free[..., None], gradient[..., 0] * is_free, held
        )
        for known, columns in ((self.reached, slice(LOG_EXPOSURE)), (in_phase, slice(LAG, LOG_EXPOSURE))):
            if known < cycles:
                proposed[known:, columns] = np.median(proposed[known // 2 : known, columns], axis=0)
        self._step(proposed)
        self.reached = min(2 * self.reached, cycles)

    def _jacobian(self) -> np.ndarray:
        """(T, parameter, feature, dye): how each parameter moves the unmixed light."""
        cycles, dye = len(self.values), np.arange(4)
        jacobian = np.zeros((cycles, self.values.shape[1], _FEATURES, 4))
        unmix, gain = np.linalg.inv(self.mixing()), self.gain()
        steps = np.arange(1, cycles + 1)[:, None]
        for feature, share in (
            (_NOW, np.ones((cycles, 4))),
            (_BEFORE, self.values[:, CARRY_OVER]),
            (_SO_FAR, self.values[:, BUILD_UP]),
        ):
            jacobian[:, LOG_GAIN.start + dye, feature + dye, dye] = share
            jacobian[:, np.r_[CROSSTALK], feature + _DYE] = (share * gain)[:, _DYE, None] * unmix[:, _CHANNEL]
        jacobian[:, LOG_EXPOSURE] = jacobian[:, LOG_GAIN].sum(axis=1)
        jacobian[:, OFFSET, _ONE] = unmix
        for rate, feature in ((LAG, _BEFORE), (LEAD, _AFTER)):
            jacobian[:, rate, feature + dye, dye], jacobian[:, rate, _NOW + dye, dye] = steps, -steps
        jacobian[:, BUILD_UP.start + dye, _SO_FAR + dye, dye] = 1
        jacobian[:, CARRY_OVER.start + dye, _BEFORE + dye, dye] = 1
        return jacobian

    def _step(self, proposed: np.ndarray) -> None:
        """Move toward the proposal, as far as the linearisation and the physics allow."""
        old, steps = self.values.copy(), np.arange(1, len(proposed) + 1)[:, None]
        change = (proposed - old)[:, LOG_GAIN] + (proposed - old)[:, [LOG_EXPOSURE]]
        proposed[:, LOG_GAIN] += np.log1p(np.clip(change, *_GAIN_STEP)) - change
        proposed[:, LAG], proposed[:, LEAD] = proposed[:, LAG].clip(0, _MOST_LAG), proposed[:, LEAD].clip(0, _MOST_LEAD)
        proposed[:, BUILD_UP] = proposed[:, BUILD_UP].clip(-1 / steps, _MOST_BUILD_UP)
        proposed[:, CARRY_OVER] = proposed[:, CARRY_OVER].clip(*_CARRY_OVER_RANGE)
        # Dyes do not change much along a read. Left free, one that is rare in a cycle turns to split a common one.
        for columns, room in _ROOM:
            usual = np.median(proposed[:, columns], axis=0)
            slack = room + 0.5 * np.abs(usual)
            proposed[:, columns] = proposed[:, columns].clip(usual - slack, usual + slack)
        self.series.values = proposed
        # Two dyes that look alike would be one class split in two, not two bases.
        directions = self.crosstalk() / np.linalg.norm(self.crosstalk(), axis=2, keepdims=True)
        collapsed = ~(np.linalg.det(directions) > _LEAST_DETERMINANT)
        proposed[collapsed, CROSSTALK] = old[collapsed, CROSSTALK]


def _weighted_features(light: np.ndarray, misfit: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """For each cycle, (features + 4, n): what its light is regressed on, and then the misfit."""
    rows, root = np.zeros((_FEATURES + 4, light.shape[2]), np.float32), np.sqrt(weights)
    rows[_ONE] = 1
    for t in range(len(light)):
        rows[_BEFORE:_AFTER] = rows[_NOW:_BEFORE]
        rows[_SO_FAR:_ONE] += rows[_NOW:_BEFORE]
        rows[_NOW:_BEFORE], rows[_AFTER:_SO_FAR] = light[t], light[t + 1] if t + 1 < len(light) else 0
        rows[_FEATURES:] = misfit[t]
        yield rows * root[t]


def _normal_equations(
    jacobian: np.ndarray, moments: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cycle's Fisher information and gradient."""
    flat = jacobian.reshape(*jacobian.shape[:2], -1)
    weighted = (moments[:, None, :_FEATURES, :_FEATURES] @ jacobian @ precision[:, None]).reshape(flat.shape)
    gradient = flat @ (moments[:, :_FEATURES, _FEATURES:] @ precision).reshape(len(flat), -1, 1)
    return weighted @ flat.transpose(0, 2, 1), gradient
