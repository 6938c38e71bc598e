"""Fine registration: an affine transform for every plane, fitted at once to the peaks that the planes share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.images.correlation import coarse_transforms
from seqodds.images.neighbours import pairs_within
from seqodds.images.peaks import Peaks

# Prior standard deviations in pixels: of a shift, and of what rotation and scale add at the field's edge.
_CHANNEL_PRIOR = (3.0, 1.5)  # filters and chromatic aberration, the same in every cycle
_PLANE_PRIOR = (0.5, 0.1)  # vibration between the exposures of one cycle
_FIRST_WIDTH = 4.0  # pixels within which peaks attract each other at first; channels may be twice as far apart
_LAST_WIDTH = 0.4  # and at last, in blurs
_ANNEALING_STEPS = 14
_MATCH_RADIUS = 0.8  # blurs
_MIN_MATCHES = 3  # peaks that two cycles must share beyond chance
_MATCH_DEVIATIONS = 5.0
_MIN_SHARE = 0.08  # of its best link. Planes of a random library share a quarter of their spots
_CHANCE_SHARE = 0.003  # of all matches; fewer chance ones do not move the fit
_MIN_SUPPORT = 0.15  # of the typical cycle's matches. With fewer, only a corner of the image is in place


@dataclass(frozen=True)
class Registration:
    transforms: np.ndarray  # (cycles, channels, 3, 3): from (x, y, 1) in the common frame to each plane's pixels
    is_registered: np.ndarray  # (cycles,)
    frame: int  # the cycle, from 0, whose frame is the common one: the first, unless it matches no other
    matched: list[Peaks]  # for each plane, its peaks that another cycle shares


def register(
    peaks: Sequence[Peaks], thumbnails: Sequence[np.ndarray], factor: int, shape: tuple[int, ...], blur: float
) -> Registration:
    """`peaks` has an entry for each channel of each cycle in turn. `factor` is the thumbnails' binning."""
    cycles, attempts = len(thumbnails), []
    for reference in dict.fromkeys([0, cycles // 2, cycles - 1]):  # any one cycle may be the bad one
        coarse, is_sure = coarse_transforms(thumbnails, reference, factor)
        attempts.append(_refine(peaks, coarse, reference, bool(is_sure[0]), shape, max(_FIRST_WIDTH, factor), blur))
        if attempts[-1].is_registered.sum() > cycles / 2:
            break
    return max(attempts, key=lambda attempt: attempt.is_registered.sum())


def _refine(
    peaks: Sequence[Peaks],
    coarse: np.ndarray,
    reference: int,
    is_first_placed: bool,
    shape: tuple[int, ...],
    first_width: float,
    blur: float,
) -> Registration:
    cycles, channels = len(coarse), len(peaks) // len(coarse)
    plane = np.repeat(np.arange(len(peaks)), [len(each.z) for each in peaks])
    own = np.column_stack([np.concatenate([each.positions for each in peaks]), np.ones(len(plane))])
    points = np.einsum("nij,nj->ni", np.linalg.inv(coarse)[plane // channels], own)
    to_unit = np.array([[0, 0, 1], [2 / shape[1], 0, -1], [0, 2 / shape[0], -1]])  # 1, and x and y from -1 to 1
    basis = points @ to_unit.T
    pairs = np.column_stack(pairs_within(points[:, :2], points[:, :2], 3 * first_width)[:2])
    pairs = pairs[plane[pairs[:, 0]] < plane[pairs[:, 1]]]

    precision = np.linalg.inv(_prior_covariance(cycles, channels, first_width))
    widths = np.geomspace(first_width, min(_LAST_WIDTH * blur, first_width), _ANNEALING_STEPS)
    errors, placed = _anneal(points[:, :2], basis, plane, pairs, widths, precision)
    # Channels or planes that share no spots have been pulled about by chance. The prior places them better.
    channel, (first, second) = plane % channels, pairs.T
    of_channels = _Matches.count(placed, channel, pairs, channels, blur).links() | np.eye(channels, dtype=bool)
    of_planes = _Matches.count(placed, plane, pairs, len(peaks), blur)
    best = of_planes.excess.max(axis=1)
    is_real = np.tile(of_channels, (cycles, cycles)) & (of_planes.excess >= _MIN_SHARE * np.minimum.outer(best, best))
    if not of_channels.all() or of_planes.excess[~is_real].sum() > _CHANCE_SHARE * of_planes.excess.sum():
        real_pairs = pairs[is_real[plane[first], plane[second]]]
        errors, placed = _anneal(points[:, :2], basis, plane, real_pairs, widths, precision)

    of_cycles = _Matches.count(placed, plane // channels, pairs, cycles, blur)
    is_linked = of_cycles.links()
    is_registered = is_linked[reference]
    for _ in range(cycles):
        is_registered = is_registered | is_linked[is_registered].any(axis=0)
    is_matched = is_registered[plane // channels] & of_cycles.has_partner[:, is_registered].any(axis=1)
    corrections = np.tile(np.eye(3), (len(peaks), 1, 1))
    corrections[:, :2] -= errors.transpose(0, 2, 1) @ to_unit
    transforms = coarse[:, None] @ np.linalg.inv(corrections).reshape(cycles, channels, 3, 3)
    frame = 0 if is_first_placed else int(is_registered.argmax())
    kept = [is_matched[plane == number] for number in range(len(peaks))]
    matched = [Peaks(p.positions[keep], p.z[keep], p.variances[keep]) for p, keep in zip(peaks, kept, strict=True)]
    return Registration(transforms @ np.linalg.inv(transforms[frame].mean(axis=0)), is_registered, frame, matched)


def _prior_covariance(cycles: int, channels: int, coarse_error: float) -> np.ndarray:
    """A plane's error is its cycle's, plus its channel's, plus a little of its own."""
    same_cycle = np.kron(np.eye(cycles), np.ones((channels, channels)))
    same_channel = np.kron(np.ones((cycles, cycles)), np.eye(channels))
    parts = [
        (same_cycle, (coarse_error, coarse_error / 2)),
        (same_channel, _CHANNEL_PRIOR),
        (np.eye(cycles * channels), _PLANE_PRIOR),
    ]
    return np.sum([np.kron(shared, np.diag([shift, edge, edge]) ** 2) for shared, (shift, edge) in parts], axis=0)


def _anneal(
    points: np.ndarray,
    basis: np.ndarray,
    plane: np.ndarray,
    pairs: np.ndarray,
    widths: np.ndarray,
    precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each plane's error, and the points without it. Pairs are weighted by a Gaussian that narrows step by step."""
    placed = points
    for width in widths:
        squared = np.add(*((axis[pairs[:, 0]] - axis[pairs[:, 1]]) ** 2 for axis in placed.T))
        is_near = squared < (3.5 * width) ** 2
        pairs, weights = pairs[is_near], np.exp(-0.5 * squared[is_near] / width**2) / width**2
        errors = _fit_errors(points, basis, plane, pairs, weights, precision)
        placed = points - np.einsum("ni,nij->nj", basis, errors[plane])
    return errors, placed


def _fit_errors(
    points: np.ndarray,
    basis: np.ndarray,
    plane: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    precision: np.ndarray,
) -> np.ndarray:
    """(planes, 3, 2): the affine error of each plane that best explains the gaps within the pairs."""
    planes, (first, second) = len(precision) // 3, pairs.T
    terms = np.column_stack([basis[first], points[first] - points[second]]).T.copy()
    link = plane[first] * planes + plane[second]
    sums = np.array([[np.bincount(link, a * b, planes**2) for b in terms] for a in terms[:3] * weights])
    sums = sums.transpose(2, 0, 1).reshape(planes, planes, 3, 5)
    moments, gaps = sums[..., :3] + sums[..., :3].swapaxes(0, 1), sums[..., 3:] - sums[..., 3:].swapaxes(0, 1)
    normal = -moments
    normal[np.diag_indices(planes)] += moments.sum(axis=1)
    system = normal.transpose(0, 2, 1, 3).reshape(precision.shape) + precision
    return np.linalg.solve(system, gaps.sum(axis=1).reshape(-1, 2)).reshape(planes, 3, 2)


@dataclass(frozen=True)
class _Matches:
    """The peaks that coincide between groups of planes."""

    has_partner: np.ndarray  # (peaks, groups)
    excess: np.ndarray  # (groups, groups): the peaks of one with a partner in the other, less `chance`
    chance: np.ndarray  # the same count with one group moved aside

    @classmethod
    def count(cls, points: np.ndarray, group: np.ndarray, pairs: np.ndarray, groups: int, blur: float) -> "_Matches":
        pairs = pairs[group[pairs[:, 0]] != group[pairs[:, 1]]]
        dx, dy = (axis[pairs[:, 0]] - axis[pairs[:, 1]] for axis in points.T)
        radius, members = _MATCH_RADIUS * blur, (group == np.arange(groups)[:, None]).astype(np.float32)

        def partners(x: float, y: float) -> np.ndarray:
            first, second = pairs[(dx - x * radius) ** 2 + (dy - y * radius) ** 2 < radius**2].T
            found = np.zeros((len(points), groups), np.float32)
            found[first, group[second]] = found[second, group[first]] = 1
            return found

        has_partner = partners(0, 0)
        chance = members @ (partners(3, 0) + partners(-3, 0) + partners(0, 3) + partners(0, -3)) / 4
        return cls(has_partner > 0, members @ has_partner - chance, chance)

    def links(self) -> np.ndarray:
        """(groups, groups): whether two share more than chance explains."""
        is_linked = self.excess >= _MIN_MATCHES + _MATCH_DEVIATIONS * np.sqrt(self.chance)
        support = (self.excess * is_linked).max(axis=1)
        is_linked &= self.excess >= _MIN_SUPPORT * np.median(support)
        return is_linked & is_linked.T
