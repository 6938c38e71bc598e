"""A target's best strand or frame for a profile, and the best without its masked letters."""

from dataclasses import dataclass

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.profile.best_hit import locate_best_hit
from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import Statistic, hmmer_background
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.readings import Masking, Reader, Reading, Span, masking_of
from seqodds.io.letters import Alphabet


@dataclass(frozen=True, slots=True)
class ProfilePlacement:
    """The bit score of a whole reading, and where the best of its hits lies."""

    score: float
    reading: Reading
    columns: Span
    stretch: Span  # along the reading's codes

    @property
    def spans(self) -> tuple[Span, Span]:
        """On the profile, and on the target as it was given."""
        return self.columns, self.reading.on_record(self.stretch)


@dataclass(frozen=True, slots=True)
class ProfileHit:
    plain: ProfilePlacement  # which ignores masks
    tested: ProfilePlacement  # whose score gets the p-value

    @property
    def masking(self) -> Masking:
        return masking_of([(self.plain.reading, self.plain.stretch)], [self.tested.reading])


def target_readers(mask: Mask) -> dict[Alphabet, Reader]:
    return {
        "dna": Reader("dna", hmmer_background("dna"), mask),
        "protein": Reader("protein", hmmer_background("protein"), mask),
    }


def profile_hit(profile: Profile, readings: list[Reading], statistic: Statistic) -> ProfileHit:
    scores = {reading: bit_score(profile, reading.codes, statistic) for reading in readings}
    best = max(scores, key=scores.__getitem__)
    plain = ProfilePlacement(scores[best], best, *locate_best_hit(profile, best.codes))
    cut_scores = {
        reading: score if reading.masked is None else bit_score(profile, reading.tested, statistic)
        for reading, score in scores.items()
        if len(reading.tested)
    }
    if not cut_scores:
        return ProfileHit(plain, ProfilePlacement(0.0, best, (0, 0), (0, 0)))
    tested = max(cut_scores, key=cut_scores.__getitem__)
    if tested is best and best.masked is None:
        return ProfileHit(plain, plain)
    columns, stretch = locate_best_hit(profile, tested.tested)
    return ProfileHit(plain, ProfilePlacement(cut_scores[tested], tested, columns, tested.with_masked(stretch)))
