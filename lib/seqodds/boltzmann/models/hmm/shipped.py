"""Two small models, as the content of a model file. They are built from a few known figures, and are not trained."""

from typing import Any

import numpy as np

from seqodds.io.letters import BASES, PLAIN, background

# How much commoner each pair of neighbours is in human DNA than its bases suggest; rows are the first base.
_PAIR_ODDS = [[1.12, 0.83, 1.17, 0.88], [1.2, 1.25, 0.25, 1.17], [0.99, 1.0, 1.25, 0.83], [0.74, 0.99, 1.2, 1.12]]
_GC = {"sea": 0.43, "island": 0.66}
_ISLAND_CG_ODDS = 0.8  # an island keeps its CG, and so lacks the CA and TG that they mutate into
_MEAN_LENGTH = {"sea": 50_000, "island": 800}
_STARTS_IN_ISLAND = 0.1  # more than a genome's share, since people choose what they look at

# The cost of moving each amino acid into a membrane, in kcal/mol, after Hessa and others (2005).
_INSERTION = {
    "I": -0.6, "L": -0.55, "F": -0.32, "V": -0.31, "C": -0.13, "M": -0.1, "A": 0.11, "W": 0.3, "T": 0.52, "Y": 0.68,
    "G": 0.74, "S": 0.84, "N": 2.05, "H": 2.06, "P": 2.23, "Q": 2.36, "R": 2.58, "E": 2.68, "K": 2.71, "D": 3.49,
}  # fmt: skip
_INSERTION_SCALE = 1.2  # kcal/mol for each factor of e, which leaves a helix about one charged residue in thirty
_HELIX_LENGTHS = range(17, 26)  # all as likely
_ENTER_HELIX = {"loop": 0.002, "turn": 0.05}  # one helix makes another likely soon
_TURN_TO_LOOP = 0.02


def _cpg_islands() -> dict[str, Any]:
    """Two Markov chains. A state for each base in each lets a base depend on the one before."""
    states: dict[str, Any] = {}
    chains = {}
    for label, other in (("sea", "island"), ("island", "sea")):
        shares, odds = np.array([1 - _GC[label], _GC[label], _GC[label], 1 - _GC[label]]) / 2, np.array(_PAIR_ODDS)
        if label == "island":
            odds[1, 2], odds[1, 0], odds[3, 2] = _ISLAND_CG_ODDS, 1, 1
        chains[label] = odds * shares / (odds @ shares)[:, None]
        names, leave = [f"{label}_{base}" for base in BASES], 1 / _MEAN_LENGTH[label]
        states[f"to_{label}"] = {"transitions": dict(zip(names, shares, strict=True))}
        for name, base, row in zip(names, BASES, chains[label], strict=True):
            onward = dict(zip(names, (1 - leave) * row, strict=True)) | {f"to_{other}": leave}
            states[name] = {"label": label, "emissions": {base: 1}, "transitions": onward}
    return {
        "alphabet": "dna",
        "background": dict(zip(BASES, chains["sea"].tolist(), strict=True)),
        "start": {"to_sea": 1 - _STARTS_IN_ISLAND, "to_island": _STARTS_IN_ISLAND},
        "states": states,
    }


def _membrane_helices() -> dict[str, Any]:
    """A chain of states sets a helix's length: it is entered at the point that leaves so many to go."""
    usual = dict(zip(PLAIN["protein"], background("protein").tolist(), strict=False))
    weights = {letter: usual[letter] * np.exp(-cost / _INSERTION_SCALE) for letter, cost in _INSERTION.items()}
    buried = {letter: weight / sum(weights.values()) for letter, weight in weights.items()}
    loop, turn = _ENTER_HELIX.values()
    outside = {"label": "loop", "emissions": usual}
    states: dict[str, Any] = {
        "loop": outside | {"transitions": {"loop": 1 - loop, "enter": loop}},
        "turn": outside | {"transitions": {"turn": 1 - turn - _TURN_TO_LOOP, "enter": turn, "loop": _TURN_TO_LOOP}},
        "enter": {"transitions": {f"helix_{left}": 1 / len(_HELIX_LENGTHS) for left in _HELIX_LENGTHS}},
    }
    for left in range(1, max(_HELIX_LENGTHS) + 1):
        onward = f"helix_{left - 1}" if left > 1 else "turn"
        states[f"helix_{left}"] = {"label": "helix", "emissions": buried, "transitions": {onward: 1}}
    return {"alphabet": "protein", "background": usual, "start": {"loop": 1}, "states": states}


SHIPPED = {"cpg-islands": _cpg_islands, "membrane-helices": _membrane_helices}
