"""Which targets are compared with which profiles."""

from dataclasses import dataclass

from seqodds.boltzmann.models.profile.hmmer_file import Profile, read_profiles
from seqodds.boltzmann.pairing import Pairing, pair_up
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError
from seqodds.io.sequences import Alphabet, Record, guess_alphabet, read_sequences, usable
from seqodds.outputs import PathLike

_NAMES = {"dna": "DNA", "protein": "protein"}


@dataclass(frozen=True, eq=False)
class Search:
    profiles: list[Profile]
    targets: list[Record]

    def pairs(self, pairing: Pairing = "all") -> list[tuple[Profile, Record]]:
        """Each profile with each target, or the nth with the nth."""
        queries = [profile.consensus for profile in self.profiles]
        places = pair_up(queries, self.targets, Scoring.of(self.profiles[0].alphabet), pairing).pairs
        return [(self.profiles[profile], self.targets[target]) for profile, target in places.tolist()]


def read_search(
    profile_path: PathLike, target_path: PathLike, alphabet: Alphabet | None = None, pairing: Pairing = "all"
) -> Search:
    """The profiles and the usable targets. `alphabet` says what the targets are, if their letters mislead."""
    profiles, records = read_profiles(profile_path), read_sequences(target_path)
    wanted = profiles[0].alphabet
    if other := next((profile for profile in profiles if profile.alphabet != wanted), None):
        raise InputError(f"{profile_path}: {profiles[0].name!r} is for {_NAMES[wanted]} and {other.name!r} is not")
    if (found := alphabet or guess_alphabet(records, wanted)) != wanted:
        raise InputError(f"{target_path} holds {_NAMES[found]}, but the profiles are for {_NAMES[wanted]}")
    if pairing == "zip" and len(profiles) != len(records):
        raise InputError(f"--pairing zip needs as many profiles as targets, not {len(profiles)} and {len(records)}")
    return Search(profiles, usable(records, wanted, target_path))
