"""The rows of `seqodds pvalue`'s table for profiles."""

from collections.abc import Iterator, Sequence

from seqodds.boltzmann.profiles.pvalues import Answer
from seqodds.boltzmann.reports.pairwise_table import SCORE_COLUMNS
from seqodds.boltzmann.reports.pvalue_columns import corrected_cells
from seqodds.boltzmann.significance.estimate import LN10, format_probability

COLUMNS = (
    *SCORE_COLUMNS,
    *("query_record", "target_record", "statistic", "hmmer_p_value", "hmmer_log10_p"),
    *("sensitivity", "sensitivity_low", "sensitivity_high", "sensitivity_status"),
)


def profile_rows(answers: Sequence[Answer], statistic: str, null: str) -> Iterator[tuple[object, ...]]:
    yield COLUMNS
    for answer, cells in zip(answers, corrected_cells([answer.p for answer in answers]), strict=True):
        question, formula, share = answer.question, answer.hmmer_log_p, answer.sensitivity
        profile, target = question.profile, question.target
        yield (
            *(profile.name, target.name if target else f"random_{question.length}", f"{question.score:z.4f}", *cells),
            *(null, len(profile), question.length, profile.number, target and target.number, statistic),
            *((None, None) if formula is None else (format_probability(formula), f"{formula / LN10:z.4f}")),
            *map(format_probability, (share.log_p, share.log_low, share.log_high)),
            share.status,
        )
