"""The TOML file in which a person writes a hidden Markov model, and everything that can be wrong with it."""

import graphlib
import logging
import math
import numbers
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from seqodds.boltzmann.models.hmm.model import Hmm
from seqodds.boltzmann.models.hmm.shipped import SHIPPED
from seqodds.errors import InputError
from seqodds.io.letters import PLAIN, Alphabet
from seqodds.io.sequences import open_text
from seqodds.outputs import PathLike

log = logging.getLogger("seqodds")

HmmSource: TypeAlias = Hmm | PathLike | Mapping[str, Any]

MAX_STATES, MAX_CHARACTERS = 50_000, 50_000_000
END = "end"
_ROUNDING = 0.011  # a row may miss 1 by this much, as 0.33 three times does
# A list of probabilities follows this order. That of protein is alphabetical, as in HMMER.
_NAMED: dict[str, tuple[str, Alphabet]] = {
    "dna": ("ACGT", "dna"),
    "rna": ("ACGU", "dna"),
    "protein": ("".join(sorted(PLAIN["protein"])), "protein"),
}


def read_hmm(source: HmmSource) -> Hmm:
    """A hidden Markov model from a TOML file, a dict with the same content, or the name of one that is shipped.

    >>> seqodds.read_hmm("cpg-islands")
    <Hmm 'cpg-islands': 8 emitting and 2 silent states, labels sea, island>
    """
    if isinstance(source, Hmm):
        return source
    name, where = ("model", "model") if isinstance(source, Mapping) else (Path(source).stem, str(source))
    if isinstance(source, Mapping):
        content = source
    elif where in SHIPPED and not Path(source).is_file():
        content = SHIPPED[where]()
    else:
        content = _parsed(source)
    try:
        return _checked(content, name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _parsed(path: PathLike) -> dict[str, Any]:
    if not Path(path).exists():
        raise InputError(f"{path}: no such file, and no such model; those shipped are {' and '.join(SHIPPED)}")
    with open_text(path) as handle:
        text = handle.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: longer than the limit of {MAX_CHARACTERS:,} characters")
    if text.startswith("HMMER"):
        raise InputError(f"{path}: this is a HMMER profile, not a model in TOML; give it as a profile")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; write a number such as .5 as 0.5" if re.search(r"[=\[, ]\.\d", text) else ""
        raise InputError(f"{path}: not a model in TOML: {error}{hint}") from None


def _checked(content: Mapping[str, Any], name: str) -> Hmm:
    _check_keys(content, "the model", ("alphabet", "background", "start", "states"), ("name",))
    letters, alphabet = _letters(content["alphabet"])
    states = content["states"]
    if not isinstance(states, Mapping) or not 0 < len(states) <= MAX_STATES:
        raise InputError(f"it needs from 1 to {MAX_STATES:,} states, each under a heading such as [states.first]")
    if END in states:
        raise InputError(f"no state may be named {END!r}, which stands for the end of the sequence")
    for state, given in states.items():
        _check_keys(given, f"state {state!r}", ("transitions",), ("label", "emissions"))
        if "label" in given and "emissions" not in given:
            raise InputError(f"state {state!r} has a label but no emissions; a silent state has neither")
    emitting = [state for state, given in states.items() if "emissions" in given]
    known = {*states, END}
    moves: dict[Any, dict[str, float]] = {None: _row(content["start"], "start", known, "state")}
    for state, given in states.items():
        moves[state] = _row(given["transitions"], f"state {state!r}, transitions", known, "state")
    _check_reached(moves, emitting, name)
    nodes = {state: number for number, state in enumerate([*emitting, None, *_silent_in_order(moves, set(emitting))])}
    edges = sorted((nodes[to], nodes[state], p) for state, row in moves.items() for to, p in row.items() if to != END)
    targets, sources, transitions = map(np.array, zip(*edges, strict=True))
    final = np.array([moves[state].get(END, 0.0) for state in nodes])
    if not final.any():
        final[: len(emitting)] = 1
    labels = [str(states[state].get("label", state)) for state in emitting]
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    emissions = [_over_letters(states[each]["emissions"], f"state {each!r}, emissions", letters) for each in emitting]
    return Hmm(
        *(str(content.get("name", name)), letters, alphabet),
        *(tuple(places), np.array([places[label] for label in labels]), np.array(emissions).T),
        *(sources, targets, transitions, final, _background(content["background"], letters)),
    )


def _check_keys(table: Any, where: str, needed: tuple[str, ...], optional: tuple[str, ...]) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table of {', '.join(needed + optional)}")
    if unknown := [key for key in table if key not in needed + optional]:
        raise InputError(f"{where} has the unknown key {unknown[0]!r}; its keys are {', '.join(needed + optional)}")
    if missing := [key for key in needed if key not in table]:
        raise InputError(f"{where} has no {missing[0]!r}; keys of the whole model go above the first [heading]")


def _letters(given: Any) -> tuple[str, Alphabet | None]:
    letters = "".join(map(str, given)) if isinstance(given, str | list) else ""
    if letters.lower() in _NAMED:
        return _NAMED[letters.lower()]
    if not re.fullmatch("[0-9A-Za-z]+", letters) or len(set(letters.upper())) != len(given):
        raise InputError('the alphabet must be dna, rna, protein, or distinct letters and digits, as in "HT"')
    letters = letters.upper()
    return letters, next((kind for own, kind in _NAMED.values() if set(own) == set(letters)), None)


def _row(given: Any, where: str, known: set[str], kind: str) -> dict[str, float]:
    """The probabilities above zero, scaled to sum to exactly 1."""
    if not isinstance(given, Mapping):
        raise InputError(f"{where}: give each {kind} with its probability, as in {{ a = 0.9, b = 0.1 }}")
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{where}: there is no {kind} {key!r}")
        if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
            raise InputError(f"{where}: {key!r} has {value!r}, which is not a probability")
    if abs((total := math.fsum(given.values())) - 1) > _ROUNDING:
        raise InputError(f"{where}: the probabilities sum to {total:.6g}, not 1")
    return {key: value / total for key, value in given.items() if value}


def _over_letters(given: Any, where: str, letters: str) -> list[float]:
    if isinstance(given, list | tuple | np.ndarray):
        if len(given) != len(letters):
            raise InputError(f"{where}: {len(given)} probabilities for the {len(letters)} letters {letters}")
        given = dict(zip(letters, given, strict=True))
    row = _row(_in_upper_case(given), where, set(letters), "letter")
    return [row.get(letter, 0.0) for letter in letters]


def _in_upper_case(given: Any) -> Any:
    return {str(key).upper(): value for key, value in given.items()} if isinstance(given, Mapping) else given


def _background(given: Any, letters: str) -> np.ndarray:
    if isinstance(given, Mapping) and any(isinstance(row, Mapping | list) for row in given.values()):
        _check_keys(given := _in_upper_case(given), "the background", (), tuple(letters))
        rows = np.array([_over_letters(given.get(each), f"background after {each}", letters) for each in letters])
        # The first letter follows the chain's stationary law.
        equations = np.vstack([rows.T - np.eye(len(rows)), np.ones(len(rows))])
        rows = np.vstack([rows, np.linalg.lstsq(equations, np.eye(len(equations))[-1])[0]])
    else:
        rows = np.tile(_over_letters(given, "background", letters), (len(letters) + 1, 1))
    if (lacking := np.argwhere(rows <= 0)).size:
        raise InputError(f"background: {letters[lacking[0, 1]]!r} needs a probability above 0")
    return rows


def _check_reached(moves: dict[Any, dict[str, float]], emitting: list[str], name: str) -> None:
    reached: set[Any] = {None, END}
    waiting = [None]
    while waiting:
        new: set[Any] = moves[waiting.pop()].keys() - reached
        reached |= new
        waiting += new
    if reached.isdisjoint(emitting):
        raise InputError("no state with emissions can be reached from the start")
    if lost := [state for state in moves if state not in reached]:
        log.warning("%s: %d of its states, such as %r, cannot be reached from the start", name, len(lost), lost[0])


def _silent_in_order(moves: dict[Any, dict[str, float]], emitting: set[str]) -> list[str]:
    silent = {state: row for state, row in moves.items() if state is not None and state not in emitting}
    onward = {state: [to for to in row if to in silent] for state, row in silent.items()}
    try:
        return list(graphlib.TopologicalSorter(onward).static_order())[::-1]
    except graphlib.CycleError as error:
        raise InputError(f"silent states form a loop: {' -> '.join(map(repr, error.args[1][::-1]))}") from None
