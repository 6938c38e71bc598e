"""The strand model's parameters, and calling spots under them."""

import math
from dataclasses import dataclass, field

import numpy as np

from seqodds.basecall.lanes import padded
from seqodds.basecall.optics import Optics, four_by_four
from seqodds.basecall.strands import layout
from seqodds.basecall.strands.layout import (
    BACKGROUND,
    BRIGHTNESS,
    DIM,
    DROPOUT,
    EFFECTS,
    EVIDENCE,
    MEAN,
    VARIANCE,
    WEIGHT,
)
from seqodds.basecall.strands.phasing import Window, choose_window
from seqodds.basecall.strands.spots import Spots
from seqodds.basecall.strands.trellis_kernels import decode
from seqodds.basecall.tempering import LEAST_DROPOUTS

TEMPLATE, EMPTY, DEBRIS = range(3)  # what a spot can be; debris shines alike in every cycle
FITTING_MEMORY, CALLING_MEMORY = 2, 3  # the most bases in a state; each one more costs four times as much
DIMMEST = 0.02  # of a typical cluster
_GUESS_SD = 0.6  # relative error of the rough λ
_DARK_GUESS_SD = 0.4  # and its error in typical clusters, where a dark base hides the brightness
_LEGIBLE = 1.5  # signal over noise below which a template is a pattern seen in noise
_STARTING_AMPLITUDES = ((0.87, 1.0, 0.08), (0.07, 1.3, 0.5), (0.04, 0.25, 0.02), (0.02, 0, 0))
_MILD_PHASING = 0.05  # lag plus lead
_BACKGROUND_JITTER = 0.5  # relative SD of a spot's own background between cycles
_WIDENING = 1.5  # of the noise variance in cycles not yet learned
_STARTING_SD = 0.15  # of the noise, and of the background
_DIMMEST_CYCLE = 0.05  # of the earlier cycles' light: the least at which a later one starts


@dataclass
class Decoded:
    """Of n spots, taken as templates."""

    summary: np.ndarray  # (SUMMARY_ROWS, n); its evidence is the log density of the intensities
    posterior: np.ndarray  # (T, 4, n)
    bases: np.ndarray  # (T, n), drawn
    trace: np.ndarray  # (T, TRACE_ROWS, n)
    is_measured: np.ndarray  # (T, n)

    @property
    def evidence(self) -> np.ndarray:
        return self.summary[EVIDENCE]


@dataclass
class StrandModel:
    optics: Optics
    dyes: np.ndarray  # D, (4 bases, channels)
    sigma: np.ndarray  # Σ, (T, channels, channels) in dye amounts
    gamma: np.ndarray  # Γ, likewise
    background: np.ndarray  # (channels, channels) the covariance of b, in `optics.unit`
    background_gain: np.ndarray  # (T, channels) how each cycle scales it
    frequencies: np.ndarray  # (T, 4) of the bases
    amplitudes: np.ndarray  # as in `layout.Tables`; cycles differ only in the weights
    is_unused: np.ndarray = field(default_factory=lambda: np.zeros(4, bool))  # dyes that no spot clearly shows
    has_many_templates: bool = False
    powers: np.ndarray | None = None  # (T,) to which the probabilities are raised, if known bases have shown the need
    trusted: int | None = None  # if later cycles cannot be relied on to tell templates from junk
    student_power: int = 5
    noise_strength: float = 8.0
    log_brightness: tuple[float, float] = (0.0, 0.7)  # mean and SD among templates
    shares: np.ndarray = field(default_factory=lambda: np.array([0.9, 0.09, 0.01]))  # of TEMPLATE, EMPTY, DEBRIS

    @classmethod
    def start(cls, optics: Optics, dyes: np.ndarray | None) -> "StrandModel":
        cycles, identity = len(optics.values), np.eye(optics.channels) * _STARTING_SD**2
        noise = np.tile(identity / 2, (cycles, 1, 1))
        background = identity / 2 + _STARTING_SD**2 / 2
        frequencies, amplitudes = np.full((cycles, 4), 0.25), np.tile(_STARTING_AMPLITUDES, (cycles, 1, 1))
        if dyes is not None and not dyes.any(axis=1).all():
            amplitudes[:, DROPOUT, WEIGHT] = LEAST_DROPOUTS
        return cls(
            optics,
            np.eye(4) if dyes is None else dyes,
            noise,
            noise.copy(),
            background,
            np.ones((cycles, optics.channels)),
            frequencies,
            amplitudes,
        )

    @property
    def cycles(self) -> int:
        return len(self.sigma)

    @property
    def channels(self) -> int:
        return self.optics.channels

    @property
    def freedom(self) -> int:
        return 2 * self.student_power - self.channels

    @property
    def typical(self) -> float:
        """The median λ of a template."""
        return math.exp(self.log_brightness[0])

    @property
    def jitter(self) -> np.ndarray:
        """(T,) the variance of the amplitude."""
        weights, means, variances = self.amplitudes.T[[WEIGHT, MEAN, VARIANCE]]
        return (weights * (variances + (means - 1) ** 2)).sum(axis=0).astype(np.float32)

    @property
    def dropouts(self) -> np.ndarray:
        """(T,) the share of templates that show little or no light."""
        return self.amplitudes[:, DIM:, WEIGHT].sum(axis=1)

    @property
    def is_in_step(self) -> bool:
        return bool(self.optics.rates().mean(axis=0).sum() < _MILD_PHASING)

    @property
    def is_confounded(self) -> bool:
        """Whether phasing is heavy and templates are few, so that either can be taken for the other."""
        return not (self.is_in_step or self.has_many_templates)

    @property
    def is_dark(self) -> np.ndarray:
        return np.count_nonzero(self.dyes, axis=1) == 0

    def extend(self, spots: Spots) -> None:
        """Cover these spots' further cycles, taking them to be like the last but for their brightness."""
        more, channels = spots.cycles - self.cycles, self.channels
        unmix = np.linalg.inv(np.median(self.optics.mixing(), axis=0) * self.optics.unit)[:channels, :channels]
        values = spots.intensities[:, :channels] - self.optics.offsets()[:, :channels].mean(axis=0)[:, None]
        # Phasing moves light between dyes, and leaves its sum.
        light = (unmix.sum(axis=1) @ values).clip(0, 10 * self.typical) * spots.measured
        light = (light.sum(axis=1) + 1e-3) / (spots.measured.sum(axis=1) + 1e-3)
        self.optics = self.optics.extended(light.clip(_DIMMEST_CYCLE * light[: self.cycles].mean()))
        self.sigma, self.gamma, self.amplitudes, self.background_gain = (
            np.concatenate([old, np.repeat(old[-3:].mean(axis=0)[None] * widening, more, axis=0)])
            for old, widening in (
                (self.sigma, _WIDENING),
                (self.gamma, _WIDENING),
                (self.amplitudes, 1),
                (self.background_gain, 1),
            )
        )
        self.frequencies = np.concatenate([self.frequencies, np.full((more, 4), 0.25)])

    def restore(self, early: "StrandModel") -> None:
        """Put back what was learned from the first cycles alone."""
        self.optics.restore(early.optics)
        for name in ("sigma", "gamma", "frequencies", "background_gain"):
            getattr(self, name)[: early.cycles] = getattr(early, name)
        self.amplitudes[:] = early.amplitudes[-1]
        self.amplitudes[: early.cycles] = early.amplitudes
        self.background, self.log_brightness, self.shares = early.background, early.log_brightness, early.shares
        self.has_many_templates, self.is_unused = early.has_many_templates, early.is_unused

    def noise_variance(self) -> np.ndarray:
        """(T, channels), relative to the light of a typical template."""
        return np.einsum("tcc->tc", self.sigma / self.typical**2 + self.gamma)

    def background_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows along which both b and the noise are independent, and the variance of b on each."""
        mixing = self.optics.mixing()[:, : self.channels, : self.channels]
        noise = (mixing.transpose(0, 2, 1) @ (self.sigma + self.gamma * self.typical**2) @ mixing).mean(axis=0)
        root = np.linalg.cholesky(noise + 1e-9 * np.trace(noise) * np.eye(self.channels))
        inverse = np.linalg.inv(root)
        variances, vectors = np.linalg.eigh(inverse @ self.background @ inverse.T)
        return (root @ vectors).T, variances.clip(1e-4)


class Decoder:
    """Calls spots under the model as it stands when this is made."""

    def __init__(self, model: StrandModel, spots: Spots) -> None:
        self.model, self.count, self.state = model, spots.count, spots.state
        self.light = model.optics.unmix(spots.intensities, spots.measured)
        self.axes, self._axis_variances = model.background_axes()
        self.rates = model.optics.rates().astype(np.float32)[..., None]
        self._noise = model.noise_variance().mean(axis=1)
        self._steady_window = choose_window(self.rates, self._noise, FITTING_MEMORY)
        self.purity = self._steady_window.purity
        self.trusted = model.trusted or model.cycles
        self.guess = self._rough_brightness(self.purity, spots.measured)
        channels, freedom, mixing = model.channels, model.freedom, model.optics.mixing()
        constant = (
            math.lgamma(model.student_power) - math.lgamma(freedom / 2) - channels / 2 * math.log(freedom * math.pi)
        )
        log_volume = np.linalg.slogdet((mixing * model.optics.unit)[:, :channels, :channels])[1]
        self._constant = ((constant - log_volume)[: self.trusted] @ spots.measured[: self.trusted]).astype(np.float32)
        dyes = model.dyes - model.dyes.mean(axis=0)
        unmix = np.linalg.inv(mixing[:, :channels, :channels])
        matrices = {
            "dyes": model.dyes,
            "unknown_base": dyes.T @ dyes / 4,
            "sigma": model.sigma,
            "gamma": model.gamma,
            "background_axes": (self.axes * model.background_gain[:, None]) @ unmix,
            "saturation": (spots.saturated_sd / model.optics.unit)[:channels, None] * unmix,
        }
        self._matrices = {name: four_by_four(each).reshape(-1, 4).astype(np.float32) for name, each in matrices.items()}

    def templates(
        self,
        members: np.ndarray | None = None,
        *,
        slips: np.ndarray | None = None,
        prior: np.ndarray | None = None,
        calls: bool = False,
        seed: int | None = None,
        window: Window | None = None,
    ) -> Decoded:
        """`slips` (T, 2, n or 1) adds to the rates of lag and lead. `prior` (T, 4, n or 1) replaces the frequencies.

        The posterior is found only for `calls`, and a trace is drawn only with a `seed`.
        """
        members = np.arange(self.count) if members is None else members
        model, guess = self.model, self.guess[members]
        rates, window = (
            self._rates_with(slips),
            window or self.window(slips, CALLING_MEMORY if calls else FITTING_MEMORY),
        )
        variance = (_GUESS_SD * guess) ** 2 + (_DARK_GUESS_SD * model.typical) ** 2 * model.is_dark.any()
        prior = model.frequencies[..., None] if prior is None else prior
        found = self._run(members, window, rates, prior, guess, variance, 0, calls=calls, seed=seed)
        # The rough λ stood in for the prior, which is log-normal and shuns what could not be read.
        level = found.summary[BRIGHTNESS].clip(DIMMEST * model.typical, out=found.summary[BRIGHTNESS])
        mean, sd = model.log_brightness
        clarity = np.einsum("tb,bc,tcd,bd->t", model.frequencies, model.dyes, np.linalg.inv(model.sigma), model.dyes)
        faintest = _LEGIBLE / math.sqrt(np.sort(clarity)[-(len(clarity) + 3) // 4])
        found.evidence[:] += (level - guess) ** 2 / (2 * variance) + np.log(variance) / 2 - np.log(level * sd)
        found.evidence[:] -= ((np.log(level) - mean) / sd) ** 2 / 2 + np.log1p((faintest / level).clip(max=10) ** 16)
        return found

    def window(self, slips: np.ndarray | None, longest_memory: int = FITTING_MEMORY) -> Window:
        if slips is None and longest_memory == FITTING_MEMORY:
            return self._steady_window
        return choose_window(self._rates_with(slips), self._noise, longest_memory)

    def _rates_with(self, slips: np.ndarray | None) -> np.ndarray:
        return self.rates if slips is None else self.rates * (1 - slips.sum(axis=1, keepdims=True).clip(0)) + slips

    def junk(self, kind: int, seed: int | None = None) -> Decoded:
        level = self.guess if kind == DEBRIS else np.zeros_like(self.guess)
        cycles = self.model.cycles
        window = Window(np.arange(cycles), 0, 1, 1, np.ones(cycles))
        uniform = np.full((cycles, 4, 1), 0.25)
        return self._run(
            np.arange(self.count), window, self.rates, uniform, level, 1e-6, level**2, seed=seed, presence=0
        )

    def classes(self, evidence: np.ndarray, empty: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """From the spots' evidence as templates: the (3, n) chance of each class, and each spot's log likelihood."""
        empty = self.junk(EMPTY).evidence if empty is None else empty
        kinds = np.broadcast_arrays(evidence, empty, self.junk(DEBRIS).evidence)
        joint = np.stack([kind + math.log(share) for kind, share in zip(kinds, self.model.shares, strict=True)])
        total = np.logaddexp.reduce(joint)
        return np.exp(joint - total), total

    def _rough_brightness(self, purity: np.ndarray, measured: np.ndarray) -> np.ndarray:
        light, dyes = self.light, self.model.dyes
        if self.model.channels == 4 and not self.model.is_dark.any():  # a glow in all channels is no signal
            light, dyes = light - light.mean(axis=1, keepdims=True), dyes - dyes.mean(axis=1, keepdims=True)
        weights = (purity / (self._noise + self.model.jitter)).astype(np.float32)
        seen = weights @ np.sqrt(np.einsum("tcn,tcn->tn", light, light))
        expected = (weights * np.sqrt(purity)) @ measured * np.linalg.norm(dyes, axis=1).mean()
        return (seen / (expected + 1e-9)).clip(DIMMEST * self.model.typical).astype(np.float32)

    def _run(
        self,
        members: np.ndarray,
        window: Window,
        rates: np.ndarray,
        prior: np.ndarray,
        guess: np.ndarray,
        guess_variance: np.ndarray | float,
        glow: np.ndarray | float,
        *,
        calls: bool = False,
        seed: int | None = None,
        presence: float = 1,
    ) -> Decoded:
        model, count = self.model, len(members)
        cycles, places = model.cycles, padded(np.arange(count))
        lanes = len(places)

        def in_lanes(values: np.ndarray) -> np.ndarray:
            values = np.asarray(values, np.float32)
            return values.repeat(lanes, axis=-1) if values.shape[-1] == 1 else values.take(places, axis=-1)

        tables = layout.Tables(
            **self._matrices,
            amplitudes=np.array(model.amplitudes if presence else [[[1, 0, 0]]] * cycles, np.float32),
            jitter=model.jitter,
            newest=window.newest,
            trusted=self.trusted,
            memory=window.memory,
            behind=window.behind,
            ahead=window.ahead,
            student_power=model.student_power,
            channels=model.channels,
            noise_strength=model.noise_strength,
            background_jitter=_BACKGROUND_JITTER**2,
        )
        variances = np.ones((EFFECTS, count), np.float32)
        variances[BRIGHTNESS] = guess_variance
        variances[BACKGROUND : BACKGROUND + model.channels] = (
            self._axis_variances[:, None] + glow / (self.axes**2).sum(axis=1)[:, None]
        )
        steps, random = layout.steps_of(tables), np.zeros((0, lanes), np.float32)
        if seed is not None:
            rng = np.random.default_rng(seed)
            random = np.vstack(
                [rng.standard_normal((EFFECTS + cycles, lanes), np.float32), rng.random((steps + 1, lanes), np.float32)]
            )
        chunk = layout.Chunk(
            light=self.light.take(members[places], axis=2),
            state=self.state.take(members[places], axis=1),
            rates=in_lanes(rates),
            prior=in_lanes(np.concatenate([prior, np.full_like(prior[:1], 0.25)])),
            guess=in_lanes(guess),
            effect_variance=in_lanes(variances),
            random=random,
            summary=np.empty((layout.SUMMARY_ROWS, lanes), np.float32),
            posterior=np.empty((cycles * calls, 4, lanes), np.float32),
            drawn_bases=np.zeros((steps, lanes), np.int32),
            trace=np.empty((0 if seed is None else cycles, layout.TRACE_ROWS, lanes), np.float32),
        )
        decode(tables, chunk, layout.new_scratch(tables), 2 if calls else 1, float(presence))
        results = (
            chunk.summary,
            chunk.posterior,
            chunk.drawn_bases[:cycles],
            chunk.trace,
            chunk.state >= 0,
        )
        found = Decoded(*(array[..., :count] for array in results))
        found.evidence[:] += self._constant[members]
        return found
