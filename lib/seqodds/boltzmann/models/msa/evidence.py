"""What speaks for and against each two letters of a column, and the small network that makes it a probability."""

from collections.abc import Sequence

import numpy as np

from seqodds.boltzmann.models.msa.group import Group, ratio, window_means

_NEAR, _FAR = 2, 8  # columns on each side that are averaged
_GAP_REACH = 20  # columns, past which a gap says nothing of a pair
_AMBIGUOUS_VOTE = 0.01  # a pair with an N or X says next to nothing about its other letter
_SUREST = 1e-4  # probabilities are kept this far from 0 and 1 before their logit is taken


def evidence(group: Group) -> np.ndarray:
    """(pairs of letters, features), for the places where `group.both` holds. A change here needs a new fit."""
    first, second, both, weights = group.first, group.second, group.both, group.weights
    letters = group.by_letters()
    profiles = group.by_profiles(letters)
    present, pair_weights = both.astype(np.float32), weights[first] * weights[second]
    votes, occupancy = group.members * pair_weights, weights @ group.plain
    support = np.sqrt(letters.consistent * profiles.consistent) * present
    counted = np.where(group.plain[first] & group.plain[second], present, _AMBIGUOUS_VOTE * present)
    letter = ratio(votes @ (support * counted), votes @ counted)
    worse = np.minimum(letter[first], letter[second])

    def around(values: np.ndarray, reach: int) -> np.ndarray:
        return ratio(window_means(values * present, reach), window_means(present, reach))

    chances = [
        letters.direct,
        letters.consistent,
        profiles.direct,
        profiles.consistent,
        ratio(letters.through_others, np.maximum(occupancy, (weights[first] + weights[second])[:, None])),
        _best_chains(group, letters.direct),
        worse,
        np.maximum(letter[first], letter[second]),
        around(support, _NEAR),
        around(support, _FAR),
    ]
    others = [
        np.log(_distances(group.filled[first] != group.filled[second])),
        window_means(occupancy / weights.sum(), _NEAR),
        group.identity[:, None],
        1 / np.maximum(occupancy, 1),
    ]
    chances, others = ([np.broadcast_to(each, both.shape)[both] for each in kind] for kind in (chances, others))
    return np.array([*map(_logit, chances), *others], np.float32).T


def probabilities(features: np.ndarray, network: Sequence[Sequence[float]]) -> np.ndarray:
    """Logistic regression, plus a layer of tanh units. A unit's row is its output weight, its bias and its weights."""
    units = np.array(network, np.float32)
    values = features @ units[:, 2:].T + units[:, 1]
    np.tanh(values[:, 1:], out=values[:, 1:])
    return 1 / (1 + np.exp(-values @ units[:, 0]))


def _best_chains(group: Group, direct: np.ndarray) -> np.ndarray:
    """Homology is transitive: the greatest product of posteriors along letters of the column that link the two."""
    links = np.zeros((len(group.codes), *group.codes.shape), np.float32)
    links[group.first, group.second] = links[group.second, group.first] = direct * (direct > _SUREST)
    for third in range(len(links)):
        np.maximum(links, links[:, None, third] * links[None, third], out=links)
    return links[group.first, group.second]


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = np.minimum(chances, 1)
    return np.log((chances + _SUREST) / (1 - chances + _SUREST))


def _distances(gaps: np.ndarray) -> np.ndarray:
    """The columns to the nearest gap."""
    places = np.arange(gaps.shape[1], dtype=np.float32)
    left, right = (
        places - np.maximum.accumulate(np.where(side, places, -_GAP_REACH), axis=1) for side in (gaps, gaps[:, ::-1])
    )
    return np.clip(np.minimum(left, right[:, ::-1]), 1, _GAP_REACH)
