"""Which targets are compared with which profiles."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from seqodds.boltzmann.models.profile.hmmer_file import Profile, read_profiles
from seqodds.boltzmann.pairing import Pairing, coded_as, for_translation, pair_up
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, option
from seqodds.io.letters import Alphabet
from seqodds.io.sequences import Record, Sequences, as_records, clear_alphabet, guess_alphabet, source_name, usable
from seqodds.io.translation import STANDARD_CODE
from seqodds.outputs import PathLike

_NAMES = {"dna": "DNA", "protein": "protein"}


@dataclass(frozen=True, eq=False)
class Search:
    profiles: list[Profile]
    targets: list[Record]

    @property
    def has_strands(self) -> bool:
        return coded_as(self.targets, self.profiles[0].alphabet) == "dna"

    def pairs(self, pairing: Pairing = "all") -> list[tuple[Profile, Record]]:
        """Each profile with each target, or the nth with the nth."""
        queries = [profile.consensus for profile in self.profiles]
        places = pair_up(queries, self.targets, Scoring.of(self.profiles[0].alphabet), pairing).pairs
        return [(self.profiles[profile], self.targets[target]) for profile, target in places.tolist()]


def read_search(
    profile: PathLike | Profile | Iterable[Profile],
    target: Sequences,
    alphabet: Alphabet | None = None,
    pairing: Pairing = "all",
    genetic_code: int = STANDARD_CODE,
) -> Search:
    """The profiles and the usable targets. `alphabet` says what the targets are, if their letters mislead."""
    if isinstance(profile, str | os.PathLike):
        profile_source, profiles = str(profile), read_profiles(profile)
    else:
        profile_source, profiles = "profiles", [profile] if isinstance(profile, Profile) else list(profile)
    if not profiles:
        raise InputError("there is no profile to compare with")
    records, target_source = as_records(target, "target"), source_name(target, "target")
    wanted = profiles[0].alphabet
    if other := next((each for each in profiles if each.alphabet != wanted), None):
        raise InputError(f"{profile_source}: {profiles[0].name!r} is for {_NAMES[wanted]} and {other.name!r} is not")
    if wanted == "protein" and "dna" in (alphabet, clear_alphabet(records)):
        records = for_translation(records, target_source, genetic_code, alphabet)
    elif (found := alphabet or guess_alphabet(records, wanted)) != wanted:
        raise InputError(f"{target_source} holds {_NAMES[found]}, but the profiles are for {_NAMES[wanted]}")
    if pairing == "zip" and len(profiles) != len(records):
        counts = f"{len(profiles)} and {len(records)}"
        raise InputError(f"{option('pairing', 'zip')} needs as many profiles as targets, not {counts}")
    return Search(profiles, usable(records, coded_as(records, wanted), target_source))
