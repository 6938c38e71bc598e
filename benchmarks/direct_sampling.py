"""Random cases of a short query and a long target, and their null scores by parasail on fresh random pairs."""

from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.model import Null
from seqodds.boltzmann.scoring import Scoring
from seqodds.io.letters import PLAIN, composition

_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
_DNA_SCHEMES = [(5, -4, 12, 4), (5, -4, 4, 3), (5, -4, 40, 8), (1, -3, 5, 2), (2, -3, 5, 2), (1, -1, 1, 1)]
_PROTEIN_SCHEMES = [("BLOSUM62", 11, 1), ("BLOSUM62", 6, 2), ("PAM30", 9, 1), ("BLOSUM45", 30, 4)]


@dataclass(frozen=True, eq=False)
class Case:
    scoring: Scoring
    lengths: tuple[int, int]
    urns: list[bytes]  # 256 letters for each side, which a random byte picks from
    both_strands: bool

    @classmethod
    def random(cls, seed: int) -> "Case":
        rng = np.random.default_rng(seed)
        alphabet, mode = "protein" if seed % 4 == 3 else "dna", str(rng.choice(["local", "semiglobal"]))
        names, schemes = (["match", "mismatch"], _DNA_SCHEMES) if alphabet == "dna" else (["matrix"], _PROTEIN_SCHEMES)
        scheme = dict(zip([*names, "gap_open", "gap_extend"], schemes[rng.integers(len(schemes))], strict=True))
        lengths = round(8 * 12.5 ** rng.random()), round(2001 * 10 ** rng.random() ** 2)
        letters, urns = np.frombuffer(PLAIN[alphabet].encode(), np.uint8), []
        for evenness in rng.choice([0.5, 2, 20], 2):
            urns.append(letters.repeat(rng.multinomial(256, rng.dirichlet([evenness] * len(letters)))).tobytes())
        return cls(Scoring.of(alphabet, mode=mode, **scheme), lengths, urns, alphabet == "dna" and rng.random() < 0.5)

    @property
    def null(self) -> Null:
        query, target = (composition(self.scoring.encode(urn), self.scoring.alphabet) for urn in self.urns)
        return Null(*self.lengths, query, target, self.both_strands)

    def __str__(self) -> str:
        commonest = " and ".join(f"{np.bincount(list(urn)).max() / 256:.0%}" for urn in self.urns)
        strands = ", both strands" * self.both_strands
        return f"{self.lengths[0]} × {self.lengths[1]}, {self.scoring}{strands}, commonest letters {commonest}"

    def null_scores(self, seconds: float) -> np.ndarray:
        """As many as take roughly so long."""
        import parasail

        scoring, rng, letters = self.scoring, np.random.default_rng(0), PLAIN[self.scoring.alphabet]
        matrix = parasail.matrix_create(letters, 0, 0)
        for row, column in np.ndindex(len(letters), len(letters)):
            matrix[row, column] = int(scoring.matrix[row, column])
        kernel = parasail.sw_striped_16 if scoring.mode == "local" else parasail.sg_dx_scan_16
        costs = int(scoring.gap_open + scoring.gap_extend), int(scoring.gap_extend)

        def score() -> int:
            query, target = (rng.bytes(size).translate(urn) for size, urn in zip(self.lengths, self.urns, strict=True))
            strands = [query, query[::-1].translate(_COMPLEMENT)][: 1 + self.both_strands]
            return max(kernel(strand, target, *costs, matrix).score for strand in strands)

        cost = 2e-5 + (1 + self.both_strands) * self.lengths[1] * (40 + self.lengths[0]) * 2.5e-10
        cost *= 1 if scoring.mode == "local" else 2
        return np.array([score() for _ in range(round(seconds / cost))])
