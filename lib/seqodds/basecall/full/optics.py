"""The tile's linear map from clean signal to intensities: phasing, left-over dye, gain, crosstalk and offset."""

from dataclasses import dataclass, field

import numpy as np

from seqodds.basecall.full.smoothing import CycleSeries

# Columns of the per-cycle parameters.
LOG_GAIN, CROSSTALK, OFFSET, LAG, LEAD = slice(0, 4), slice(4, 16), slice(16, 20), 20, 21
BUILD_UP, CARRY_OVER, LOG_EXPOSURE = slice(22, 26), slice(26, 30), 30  # exposure is gain that all dyes share
_SIZES = [4, 12, 4, 1, 1, 4, 4, 1]
# For each kind of parameter, the prior SD of its level, of its trend along the read, and of one cycle's departure.
_LEVEL_SD = np.repeat([3.0, 0.5, 0.3, 0.02, 0.01, 0.01, 0.03, 1e-3], _SIZES)
_TREND_SD = np.repeat([0.1, 0.02, 0.03, 0.001, 0.001, 0.002, 0.01, 1.0], _SIZES)
_DEPARTURE_SD = np.repeat([0.02, 0.01, 0.01, 0.002, 0.002, 0.002, 0.003, 0.03], _SIZES)
_HELD = np.repeat([0.003, 0.01, 0.01, 0.003, 0.003, 0.003, 0.003, 0], _SIZES)
_DYE, _CHANNEL = np.nonzero(~np.eye(4, dtype=bool))
# Features that the light in a cycle is regressed on, four dyes each but the last.
_NOW, _BEFORE, _AFTER, _SO_FAR, _ONE, _FEATURES = 0, 4, 8, 12, 16, 17
_FIRST_CYCLES = 40  # learned in the first step; phasing is still mild there
_TELLING_SLIPS = 1.0  # expected slips per strand up to which calls can tell the rates
_GAIN_STEP = (-0.6, 2)  # the relative change that one linearised step may make
_FASTEST_SLIP, _MOST_BUILD_UP, _CARRY_OVER_RANGE = 0.15, 0.5, (-0.3, 0.6)  # well beyond any working chemistry
_ROOM = ((CROSSTALK, 0.1), (BUILD_UP, 0.03), (CARRY_OVER, 0.05))  # how far one cycle may stray from the median
_LEAST_DETERMINANT = 0.01  # of the dyes' unit vectors
_MOST_SLIPS = 1.8  # expected slips per strand; past this the read holds no signal, and the inverse only noise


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
    def start(cls, crosstalk: np.ndarray, offset: np.ndarray, brightness_by_cycle: np.ndarray) -> "Optics":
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
        groups = np.repeat(np.arange(len(_SIZES)), _SIZES)
        return cls(unit, channels, CycleSeries(values, centre, _LEVEL_SD, _TREND_SD, departure, groups))

    @property
    def values(self) -> np.ndarray:
        return self.series.values

    def crosstalk(self) -> np.ndarray:
        """(T, dye, channel), with a unit diagonal."""
        matrices = np.tile(np.eye(4), (len(self.values), 1, 1))
        matrices[:, _DYE, _CHANNEL] = self.values[:, CROSSTALK]
        return matrices

    def gain(self) -> np.ndarray:
        return np.exp(self.values[:, LOG_GAIN] + self.values[:, [LOG_EXPOSURE]])

    def mixing(self) -> np.ndarray:
        return self.gain()[:, :, None] * self.crosstalk()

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
        cycles, _, count = signal.shape
        phasing = self.phasing().astype(np.float32)
        phasing[np.abs(phasing) < 1e-6] = 0
        light = (phasing @ signal.reshape(cycles, -1)).reshape(signal.shape)
        misfit = (phasing @ residual.reshape(cycles, -1)).reshape(signal.shape)
        moments = np.empty((cycles, _FEATURES + 4, _FEATURES + 4))
        rows, root = np.zeros((_FEATURES + 4, count), np.float32), np.sqrt(weights)
        rows[_ONE] = 1
        for t in range(cycles):
            rows[_BEFORE:_AFTER] = rows[_NOW:_BEFORE]
            rows[_SO_FAR:_ONE] += rows[_NOW:_BEFORE]
            rows[_NOW:_BEFORE], rows[_AFTER:_SO_FAR] = light[t], light[t + 1] if t + 1 < cycles else 0
            rows[_FEATURES:] = misfit[t]
            weighted = rows * root[t]
            moments[t] = weighted @ weighted.T
        seen = np.count_nonzero(weights, axis=1)[:, None, None]
        scatter = moments[:, _FEATURES:, _FEATURES:]
        pooled = np.trace(scatter.sum(axis=0)) / (self.channels * max(seen.sum(), 1)) + 1e-12
        precision = np.linalg.inv((scatter + 10 * pooled * np.eye(4)) / (seen + 10))
        precision[:, self.channels :] = precision[:, :, self.channels :] = 0
        # Where all clusters read one base, an offset or a change of phasing can mimic it, and would swallow the signal.
        held = np.where(is_diverse[:, None], 0, _HELD)
        jacobian = self._jacobian()
        # Late calls follow whatever phasing they are given. So the read is learned from its start, further at each
        # step, and once most strands have slipped the rates are taken to stay as they were.
        slips = np.arange(1, cycles + 1) * self.values[:, LAG : LEAD + 1].sum(axis=1)
        in_phase = min(self.reached, max(_FIRST_CYCLES, int(np.count_nonzero(slips < _TELLING_SLIPS))))
        jacobian[self.reached :, :LOG_EXPOSURE] = jacobian[in_phase:, LAG:LOG_EXPOSURE] = 0
        flat = jacobian.reshape(cycles, len(jacobian[0]), -1)
        weighted = (moments[:, None, :_FEATURES, :_FEATURES] @ jacobian @ precision[:, None]).reshape(flat.shape)
        gradient = flat @ (moments[:, :_FEATURES, _FEATURES:] @ precision).reshape(cycles, -1, 1)
        proposed = self.series.smooth(weighted @ flat.transpose(0, 2, 1), gradient[..., 0], held)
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
        rates = np.clip(proposed[:, LAG : LEAD + 1], 0, _FASTEST_SLIP)
        proposed[:, LAG : LEAD + 1] = rates / np.maximum(1, steps * rates.sum(axis=1, keepdims=True) / _MOST_SLIPS)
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
