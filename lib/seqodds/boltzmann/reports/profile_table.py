"""The rows of `seqodds pvalue`'s table for profiles."""

from dataclasses import dataclass
from typing import ClassVar

from seqodds.boltzmann.profiles.hits import ProfileHit
from seqodds.boltzmann.profiles.pvalues import Answer
from seqodds.boltzmann.reports.pairwise_table import MASK_COLUMNS, ScorePValue, from_one, region_cell
from seqodds.boltzmann.reports.pvalue_table import Columns
from seqodds.boltzmann.significance.estimate import LN10, format_probability

_HIT_COLUMNS: Columns = {
    "strand": str,
    **dict.fromkeys(("query_start", "query_end", "target_start", "target_end"), int),
    **MASK_COLUMNS,
}


@dataclass(eq=False, repr=False)
class ProfilePValue(ScorePValue):
    """The p-value of a bit score. `answer` also has HMMER's p-value and the profile's sensitivity."""

    TRAILING: ClassVar[Columns] = {
        **ScorePValue.TRAILING,
        **{"query_record": int, "target_record": int, "statistic": str},
        **dict.fromkeys(
            ("hmmer_p_value", "hmmer_log10_p", "sensitivity", "sensitivity_low", "sensitivity_high"), float
        ),
        "sensitivity_status": str,
        **_HIT_COLUMNS,
    }

    statistic: str
    answer: Answer

    @classmethod
    def of(cls, answer: Answer, null: str, statistic: str) -> "ProfilePValue":
        asked = answer.question
        length = len(asked.target.letters) if asked.target else asked.length
        return cls(*asked.names, asked.score, answer.p, null, len(asked.profile), length, statistic, answer)

    def leading_cells(self) -> tuple[object, ...]:
        return self.query, self.target, f"{self.score:z.4f}"

    def trailing_cells(self) -> tuple[object, ...]:
        question, formula, share = self.answer.question, self.answer.hmmer_log_p, self.answer.sensitivity
        return (
            *super().trailing_cells(),
            *(question.profile.number, question.target and question.target.number, self.statistic),
            *((None, None) if formula is None else (format_probability(formula), f"{formula / LN10:z.4f}")),
            *map(format_probability, (share.log_p, share.log_low, share.log_high)),
            share.status,
            *(_hit_cells(question.hit) if question.hit else [None] * len(_HIT_COLUMNS)),
        )


def _hit_cells(hit: ProfileHit) -> tuple[object, ...]:
    plain, tested = hit.plain, hit.tested
    return (
        plain.reading.strand,
        *(place for span in plain.spans for place in from_one(span)),
        *(plain.reading.frame, hit.masking, f"{tested.score:z.4f}", region_cell(tested.reading.strand, *tested.spans)),
    )
