"""A tile's parameters, laid out for the kernels."""

import numpy as np

from seqodds.basecall import optics
from seqodds.basecall.linear.layout import TAPS, Tables
from seqodds.basecall.linear.parameters import Parameters
from seqodds.basecall.optics import four_by_four
from seqodds.basecall.tempering import tile_tempering

_NEGLIGIBLE_FAR_CONTRAST = 0.02  # of the contrast: below it, survivors are not worth their time
_NEGLIGIBLE_INVERSE = 2e-3  # entries of the inverse of P below this are left out of its band
_WIDEST_REACH = 24  # cycles to either side, in that band


def tables_of(parameters: Parameters, faulty_cycles: np.ndarray, frequencies: np.ndarray | None = None) -> Tables:
    values, cycles, phasing = parameters.optics.values, len(parameters.frequencies), parameters.optics.phasing()
    inverse = np.linalg.solve(phasing.T @ phasing + 1e-6 * np.eye(cycles), phasing.T)
    rows, columns = np.nonzero(np.abs(inverse) > _NEGLIGIBLE_INVERSE)
    response = parameters.dyes @ parameters.noise.whiten
    axes, gamma, _ = parameters.noise.signal.axes(parameters.noise.whiten[:, 0])
    onto_axes = [four_by_four(matrix) for matrix in (axes, response[:, None, 0] @ axes, response[:, None, 1] @ axes)]
    channels = parameters.optics.channels
    gaps = ((response[:, :, :, None] - response[:, :, None]) ** 2).sum(axis=-1) / 2
    separation = gaps[:, 0].copy()
    for lag in range(1, TAPS):
        separation[:-lag] += gaps[lag:, lag]
    fault_row = np.full(cycles, -1)
    fault_row[faulty_cycles] = np.arange(len(faulty_cycles))
    arrays = {
        "has_image": parameters.has_image,
        "offset": values[:, optics.OFFSET] * parameters.optics.unit,
        "unmix": (np.linalg.inv(parameters.optics.mixing()) / parameters.optics.unit[:, None]).reshape(-1, 4),
        "build_up": values[:, optics.BUILD_UP],
        "carry_over": values[:, optics.CARRY_OVER],
        "phase": _band(phasing, 1),
        "unphase": _band(inverse, int(np.clip(np.abs(rows - columns).max(initial=1), 1, _WIDEST_REACH))),
        "dyes": four_by_four(parameters.dyes),
        "whiten": four_by_four(parameters.noise.whiten).reshape(-1, 4),
        "response": four_by_four(response).reshape(-1, 4),
        "background": four_by_four(parameters.background_axes @ parameters.noise.whiten.sum(axis=1)).reshape(-1, 4),
        "separation": separation.reshape(-1, 4),
        "overlap": (response[:, 0] @ response[:, 1].transpose(0, 2, 1)).reshape(-1, 4),
        "distant": parameters.distant,
        "far_contrast": gaps[:, 2:].sum(axis=(1, 2, 3)) / 12,
        "contrast": gaps[:, :2].sum(axis=(1, 2, 3)) / 12,
        "axes": np.stack(onto_axes, axis=2).reshape(-1, 4),
        "gamma": four_by_four(gamma).reshape(-1, 4),
        "mean_gamma": gamma.mean(axis=(1, 2)),
        "frequencies": np.broadcast_arrays(
            parameters.frequencies, parameters.frequencies if frequencies is None else frequencies
        ),
        "time": parameters.time,
    }
    singles = {name: np.array(array, np.float32, order="C") for name, array in arrays.items()}
    matters = singles["far_contrast"] > _NEGLIGIBLE_FAR_CONTRAST * singles["contrast"]
    first_survivor_cycle = max(2, int(matters.argmax())) if matters.any() else cycles + 2
    return Tables(
        **singles,
        first_survivor_cycle=first_survivor_cycle,
        skew=parameters.noise.signal.skew,
        tempering=tile_tempering(parameters.noise.freedom, cycles, parameters.clusters),
        fault_row=fault_row,
        student_power=parameters.noise.student_power,
        channels=channels,
    )


def _band(matrix: np.ndarray, reach: int) -> np.ndarray:
    rows = np.arange(len(matrix))[:, None]
    return np.pad(matrix, [(0, 0), (reach, reach)])[rows, rows + np.arange(2 * reach + 1)]
