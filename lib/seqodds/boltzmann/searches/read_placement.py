"""Where many reads align best in a longer target, found without tracebacks, with a stretch of it in each lane."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from seqodds.boltzmann.readings import Reading
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.group_scores import UNKNOWN, Packed, group_scores
from seqodds.threads import ordered_map, spans

Choice = tuple[Reading, Reading]  # a strand or frame of a query, and one of a target

_STRETCHES = 32  # as many as there are 16-bit lanes
_OVERLAP = 1.5  # of neighbouring stretches, in read lengths
_LEAST_RATIO = 12  # of the target's length to a read's
_LONGEST_TARGET = 200_000  # the table of scores takes about a kilobyte a letter
_FEWEST_READS, _READS_AT_ONCE = 16, 1024


class ReadPlacement:
    def __init__(self, choices: Iterable[Choice], scoring: Scoring, threads: int | None) -> None:
        reads: dict[Reading, list[Reading]] = defaultdict(list)
        for read, target in choices if scoring.mode in ("local", "semiglobal") else ():
            if _LEAST_RATIO * len(read.codes) <= len(target.codes) <= _LONGEST_TARGET:
                reads[target].append(read)
        batches = [
            (group[span], target)
            for target, unsorted in reads.items()
            if len(group := sorted(unsorted, key=lambda read: len(read.codes))) >= _FEWEST_READS
            for span in spans(len(group), _READS_AT_ONCE)
        ]
        self._found: dict[Choice, tuple[int, int, slice]] = {}
        for found in ordered_map(lambda batch: _place(*batch, scoring), batches, threads):
            self._found |= found

    def best(self, choices: list[Choice]) -> tuple[Choice, slice] | None:
        """The first choice with the top score, and a stretch of its target that holds the optimum; None if unsure."""
        if not all(choice in self._found for choice in choices):
            return None
        choice = max(choices, key=lambda choice: self._found[choice][0])
        score, _, stretch = self._found[choice]
        return (choice, stretch) if max(self._found[other][1] for other in choices) < score < UNKNOWN else None


def _place(reads: list[Reading], target: Reading, scoring: Scoring) -> dict[Choice, tuple[int, int, slice]]:
    """Each read's best score, the most that an alignment too long for any stretch can score, and its stretch."""
    whole, step = scoring.whole, -(-len(target.codes) // _STRETCHES)
    overlap = int(_OVERLAP * len(reads[-1].codes))
    stretches = [slice(max(start - overlap, 0), start + step) for start in range(0, len(target.codes), step)]
    packed = Packed.of([read.codes for read in reads])
    scores = group_scores(packed, [target.codes[stretch] for stretch in stretches], scoring, in_bytes=False)
    perfect = np.add.reduceat(whole.matrix.max(axis=1).clip(0)[packed.letters], packed.starts[:-1])
    too_long = perfect - whole.gap_open - whole.gap_extend * (overlap - np.diff(packed.starts))
    found = zip(reads, scores.max(axis=1).tolist(), too_long.tolist(), scores.argmax(axis=1).tolist(), strict=True)
    return {(read, target): (score, bound, stretches[place]) for read, score, bound, place in found}
