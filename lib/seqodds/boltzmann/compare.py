"""`pvalue` and `pvalues`: what `seqodds pvalue` does, with the same defaults."""

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic
from seqodds.boltzmann.pairing import Pairing
from seqodds.boltzmann.pvalue_run import PValueRun
from seqodds.boltzmann.reports.pvalue_table import PValue, PValues
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.batch import NullName, chosen_null
from seqodds.boltzmann.significance.tails import Effort
from seqodds.errors import UsageError, option
from seqodds.io.sequences import Sequences
from seqodds.io.translation import STANDARD_CODE
from seqodds.outputs import PathLike

Queries: TypeAlias = "Sequences | Profile | Sequence[Profile]"


def pvalue(query: "Queries | None" = None, target: "Sequences | None" = None, **options: Any) -> PValue:
    """The p-value of one comparison. It takes the arguments of `pvalues`.

    >>> result = pvalue("MKVLAAGIVGLLLAQWERTY", "MKVLSAGIVALLLAQWDRTY")
    >>> result.score, result.hit.cigar, result.log10_p < -10
    (88.0, '20M', True)
    """
    results = pvalues(query, target, **options)
    if len(results) != 1:
        raise UsageError(f"pvalue takes one comparison, not {len(results):,}; use pvalues for any other number")
    row: PValue = results[0]
    return row


def pvalues(
    query: "Queries | None" = None,
    target: "Sequences | None" = None,
    *,
    scoring: Scoring | None = None,
    pairing: Pairing = "all",
    hits: PathLike | None = None,
    database_size: int | None = None,
    max_e_value: float | None = None,
    both_strands: bool | None = None,
    mask: Mask = "repeats",
    genetic_code: int = STANDARD_CODE,
    statistic: Statistic | None = None,
    lengths: Sequence[int] | None = None,
    score: float | None = None,
    null: NullName | None = None,
    frequencies: PathLike | None = None,
    precision: float | None = None,
    budget: float | None = None,
    seed: int = 1,
    threads: int | None = None,
    **scheme: Any,
) -> PValues[Any]:
    """Compare each query with each target, or each two queries, and say how often chance would score as well.

    Sequences are strings, Biopython records, lists of those, or paths of FASTA or FASTQ files. The query may also be
    profiles from `read_profiles`. In place of sequences, give their `lengths` and a `score`. Give a `scoring`, or the
    keywords of `Scoring.of`, such as `matrix` and `mode`. `hits` is the path of a table from BLAST, DIAMOND, MMseqs2
    or HMMER, whose pairs are then the only ones compared. The other keywords are the options of `seqodds pvalue`.

    >>> results = pvalues(["ACGTTGCAAGGCTTAACCGT", "ACGTTGCAAGGCTTAACGGT", "TTGACCATGACTAGCATCAG"], mode="global")
    >>> [row.q_value < 0.01 for row in results]
    [True, False, False]
    >>> results.to_arrow().column("score").to_pylist()[0]
    91.0
    """
    if (lengths is None) != (score is None):
        raise UsageError(f"{option('lengths')} and {option('score')} go together")
    profiles = _profiles_in(query)
    if lengths is not None and (target is not None or (query is not None and not profiles)):
        raise UsageError(f"give either sequences, or {option('lengths')} and {option('score')}")
    if hits is not None and (lengths is not None or pairing != "all"):
        clash = option("lengths") if lengths is not None else option("pairing", pairing)
        raise UsageError(f"{option('hits')} lists the pairs to compare, so {clash} does not go with it")
    run = PValueRun(
        chosen_null(null, lengths is not None or frequencies is not None),
        frequencies,
        lambda comparisons: Effort.for_run(comparisons, precision, budget, seed, threads),
        *(both_strands, mask, genetic_code, pairing, hits, database_size, max_e_value),
    )
    if profiles:
        alphabet = scheme.pop("alphabet", None)
        if unwanted := [*scheme, *["scoring"] * bool(scoring)]:
            raise UsageError(f"{option(unwanted[0])} does not go with profiles")
        if lengths is not None and score is not None:
            return run.of_profile_score(profiles, lengths, score, statistic or "forward")
        if target is None:
            raise UsageError("give targets for the profile")
        return run.of_profiles(profiles, target, alphabet, statistic or "forward")
    if statistic:
        raise UsageError(f"{option('statistic')} needs a profile")
    if scoring and scheme:
        raise UsageError(f"give either {option('scoring')} or {option(next(iter(scheme)))}")
    if lengths is not None and score is not None:
        return run.of_score(lengths, score, scoring or Scoring.of(**scheme))
    if query is None:
        raise UsageError(f"give sequences, or {option('lengths')} and {option('score')}")
    return run.of_sequences(cast("Sequences", query), target, scoring, scheme)


def _profiles_in(query: "Queries | None") -> list[Profile]:
    items = query if isinstance(query, list | tuple) else [query]
    return [item for item in items if isinstance(item, Profile)]
