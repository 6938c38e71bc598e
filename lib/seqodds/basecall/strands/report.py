"""The strand model's calls as they are stored, and its fit in terms that a person can read."""

from dataclasses import replace

import numpy as np

from seqodds.basecall.bases import called_bases
from seqodds.basecall.strands.calling import Calling
from seqodds.basecall.strands.layout import BRIGHTNESS, DIM, NOISE_SCALE, STEADY, VARIANCE, WEIGHT, WORST_SCALE
from seqodds.basecall.strands.model import StrandModel
from seqodds.basecall.strands.phasing import choose_window
from seqodds.basecall.tempering import (
    CONFOUNDED_POWERS,
    LEAST_DROPOUTS,
    NOISE_ALONE,
    SPREAD_POWERS,
    UNSEEN_DROPOUTS,
    temper,
    tile_tempering,
)
from seqodds.calls.odds import encode
from seqodds.calls.records import Fault, ReadCalls
from seqodds.io.letters import BASES

_NOTABLE_SHARE = 0.02  # of the bases or spots; a fault that touches fewer is allowed for, but not listed
_GUESS = 0.5  # where no base is as likely as this, the tile's frequencies choose the letter, though not its odds
_MISFIT = 3.0  # times the usual noise variance


def stored_calls(
    calling: Calling, folds: list[tuple[StrandModel, np.ndarray]], prior: np.ndarray | None, learned_from: int
) -> ReadCalls:
    """Each fold is a model, and a mask of the clusters that it calls."""
    first = folds[0][0]
    prior = first.frequencies.mean(axis=0) if prior is None else prior
    odds, letters = np.empty((2, calling.count, first.cycles, 4), np.uint8)
    values = {name: np.empty(calling.count, np.float32) for name in ("snr", "brightness", "noise_sd", "junk", "misfit")}
    for model, is_called in folds:
        steady, following = (np.einsum("tcc->", noise) / noise[..., 0].size for noise in (model.sigma, model.gamma))
        following += model.amplitudes[0, STEADY, VARIANCE] / model.channels
        for some, found, junk in replace(calling, model=model).calls(np.flatnonzero(is_called), prior):
            likeliest, is_measured = found.posterior.transpose(2, 0, 1), found.is_measured.T[..., None]
            posterior = np.where(is_measured, _tempered(model, likeliest, learned_from), np.float32(0.25))
            odds[some] = encode(posterior + junk[:, None, None].astype(np.float32) * (0.25 - posterior))
            # Junk has even odds, and its letters are only the best guess that it is a template after all.
            is_guess = (likeliest.max(axis=2, keepdims=True) < _GUESS) & (junk < 0.5)[:, None, None]
            letters[some] = (
                encode(likeliest * np.where(is_guess, (model.frequencies / prior).astype(np.float32), 1)) * is_measured
            )
            level = found.summary[BRIGHTNESS]
            variance = found.summary[NOISE_SCALE] * (steady + following * level**2)
            values["snr"][some], values["brightness"][some] = level**2 / variance, level / model.typical
            values["noise_sd"][some], values["junk"][some] = np.sqrt(variance) / model.typical, junk
            values["misfit"][some] = found.summary[WORST_SCALE] / found.summary[NOISE_SCALE]
    values["slip"] = slipped_share(calling)
    bases = called_bases(letters, calling.rows, calling.threads)
    return ReadCalls(bases, odds, values, _tile_parameters(first) | {"base_frequencies": prior})


def _tempered(model: StrandModel, posterior: np.ndarray, learned_from: int) -> np.ndarray:
    powers = model.powers
    if powers is None:
        purity = choose_window(model.optics.rates()[..., None], np.ones(model.cycles), 0).purity
        powers = np.interp(purity, *(CONFOUNDED_POWERS if model.is_confounded else SPREAD_POWERS))
    contrasts = model.dyes - model.dyes.mean(axis=0)
    precision = np.linalg.inv(model.sigma / model.typical**2 + model.gamma)
    clarity = np.sqrt(np.einsum("bc,tcd,bd->t", contrasts, precision, contrasts) / 3)
    powers = np.interp(clarity, NOISE_ALONE, [0, 1]) * powers
    if powers.min() < 1:
        posterior = posterior ** powers[:, None].astype(np.float32)
    odds = temper(posterior, tile_tempering(model.freedom, model.cycles, learned_from))
    if model.is_dark.any():  # any base that fails to light looks just like the dark one
        dropouts = LEAST_DROPOUTS + UNSEEN_DROPOUTS * model.amplitudes[:, DIM, WEIGHT, None].astype(np.float32)
        odds = np.maximum(odds, odds[..., model.is_dark] * dropouts)
    return odds / odds.sum(axis=2, keepdims=True)


def slipped_share(calling: Calling) -> np.ndarray:
    """Each cluster's slips per strand beyond the steady rates, by the end of the read."""
    total = np.zeros(calling.count, np.float32)
    for strike in calling.strikes:
        total += strike.likeliest.total(calling.model.cycles)
    return total


def _tile_parameters(model: StrandModel) -> dict[str, np.ndarray]:
    parameters = model.optics.described(model.typical) | {
        "noise_sd": np.sqrt(np.einsum("tcc->tc", model.sigma)) / model.typical,
        "brightness_jitter": np.sqrt(model.jitter),
        "dropouts": model.dropouts,
        "noise_freedom": model.freedom,
        "base_frequencies_by_cycle": model.frequencies,
    }
    return {name: np.asarray(value) for name, value in parameters.items()}


def tile_faults(model: StrandModel, values: dict[str, np.ndarray], bases: np.ndarray) -> list[Fault]:
    is_template = values["junk"] < 0.5
    is_misfit = is_template & (values["misfit"] > _MISFIT)
    junk, dropouts = 1 - float(is_template.mean()), float(model.dropouts.mean())
    faults = [
        Fault(
            "unused_dye", float((bases[is_template] == base).sum() / max(bases[is_template].size, 1)), bases=BASES[base]
        )
        for base in np.flatnonzero(model.is_unused)
    ]
    if junk > _NOTABLE_SHARE:
        faults.append(Fault("junk", junk, junk))
    if dropouts > _NOTABLE_SHARE:
        faults.append(Fault("dropouts", dropouts))
    if is_misfit.mean() > _NOTABLE_SHARE:
        faults.append(Fault("misfit_clusters", float(np.median(values["misfit"][is_misfit])), float(is_misfit.mean())))
    return faults
