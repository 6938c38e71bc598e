"""The rows of `seqodds pvalue`'s table for profiles."""

from dataclasses import dataclass
from typing import ClassVar

from seqodds.boltzmann.profiles.pvalues import Answer
from seqodds.boltzmann.reports.pairwise_table import ScorePValue
from seqodds.boltzmann.reports.pvalue_table import Columns
from seqodds.boltzmann.significance.estimate import LN10, format_probability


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
    }

    statistic: str
    answer: Answer

    @classmethod
    def of(cls, answer: Answer, null: str, statistic: str) -> "ProfilePValue":
        asked = answer.question
        return cls(*asked.names, asked.score, answer.p, null, len(asked.profile), asked.length, statistic, answer)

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
        )
