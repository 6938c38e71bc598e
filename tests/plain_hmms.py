"""Random hidden Markov models, and their paths listed one by one, straight from the content of the model file."""

import itertools

import numpy as np


def random_model(seed, letters="ABC"):
    """Odd seeds have an end state, and every third a Markov background. Some emissions are zero."""
    rng = np.random.default_rng(seed)

    def row(keys, spread=1.0):
        return dict(zip(keys, rng.dirichlet(np.full(len(keys), spread)).tolist(), strict=True))

    emitting, end = ["a", "b", "c"], ["end"] * (seed % 2)
    states = {
        name: {"label": label, "emissions": row(letters[name == "c" :]), "transitions": row([*emitting, "s", *end])}
        for name, label in zip(emitting, "xyx", strict=True)
    }
    states |= {"t": {"transitions": row(["a", "c", *end])}, "s": {"transitions": row(["t", "b", "c"])}}
    background = row(letters, 5) if seed % 3 else {letter: row(letters, 5) for letter in letters}
    return {"alphabet": letters, "background": background, "start": row(["a", "s"]), "states": states}


def paths(model, sequence):
    """Each path's probability, and its labels."""
    states = model["states"]
    must_end = any("end" in state["transitions"] for state in states.values())

    def onward(moves, rest):
        if not rest and not must_end:
            yield 1.0, ()
            return
        for name, chance in moves.items():
            if name == "end":
                yield from [(chance, ())] * (not rest)
            elif "emissions" not in (state := states[name]):
                yield from ((chance * p, labels) for p, labels in onward(state["transitions"], rest))
            elif rest and (emitted := state["emissions"].get(rest[0])):
                for p, labels in onward(state["transitions"], rest[1:]):
                    yield chance * emitted * p, (state["label"], *labels)

    return list(onward(model["start"], sequence))


def background_chance(model, sequence):
    background, letters = model["background"], model["alphabet"]
    if not isinstance(background[letters[0]], dict):
        return np.prod([background[letter] for letter in sequence])
    chain = np.array([[background[a][b] for b in letters] for a in letters])
    first = np.linalg.matrix_power(chain, 500)[0, letters.index(sequence[0])]
    return first * np.prod([background[a][b] for a, b in itertools.pairwise(sequence)])
