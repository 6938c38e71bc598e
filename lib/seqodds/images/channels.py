"""What each channel of an image shows: a base, the nuclei, or nothing of use."""

import logging
import re
from collections.abc import Sequence

from seqodds.errors import InputError, UsageError, option
from seqodds.io.letters import BASES

log = logging.getLogger("seqodds")

NUCLEI, UNUSED = "DAPI", "-"

_NUCLEAR = re.compile(r"dapi|hoechst|nucle|^dna$", re.I)


class Channels:
    """From the user's text, such as DAPI,G,T,A,C or Y5=A,TXR=C,Y3=G,FAM=T, or else from the channels' own names."""

    def __init__(self, text: str | Sequence[str] | None) -> None:
        entries = [] if text is None else re.split("[,;]", text) if isinstance(text, str) else text
        pairs = [entry.rpartition("=") for entry in entries]
        self._keys = [_plain(name) for name, _, _ in pairs]
        self._roles = [_role(role.strip()) for _, _, role in pairs]
        self._has_warned = False
        measured = [role for role in self._roles if role not in (NUCLEI, UNUSED)]
        is_colours = 2 <= len(set(measured)) == len(measured) <= len(BASES) and not set(measured) & set(BASES)
        is_keyed_well = not any(self._keys) or (all(self._keys) and len(set(self._keys)) == len(pairs))
        if pairs and not ((is_colours or sorted(measured) == list(BASES)) and is_keyed_well and all(self._roles)):
            raise UsageError(
                f"{option('channels')} must name each base once, with DAPI for a nuclear stain and - for an unused "
                f"channel, as in DAPI,G,T,A,C or Y5=A,TXR=C,Y3=G,FAM=T; not {','.join(entries)!r}"
            )
        self.measured = measured if is_colours else list(BASES)

    @property
    def counts(self) -> set[int]:
        """How many channels a file of one cycle may have, as far as the user has said."""
        return {len(self._roles), len(self._roles) - self._roles.count(NUCLEI)} if self._roles else set()

    def roles(self, names: Sequence[str], *, is_ordered: bool) -> list[str]:
        """For each channel one of `measured`, NUCLEI or UNUSED. A channel without a name is known by its number."""
        own = [_own_role(name) for name in names]
        if any(self._keys):
            given = dict(zip(self._keys, self._roles, strict=True))
            roles = [
                given.get(_plain(name)) or (NUCLEI if role == NUCLEI else UNUSED)
                for name, role in zip(names, own, strict=True)
            ]
        elif self._roles and is_ordered and len(names) in self.counts:
            roles = [role for role in self._roles if role != NUCLEI or len(names) == len(self._roles)]
            if self._is_complete(own) and own != roles and not self._has_warned:
                self._has_warned = True
                log.warning("the channels are named %s, but are read as %s", ",".join(names), ",".join(roles))
        elif self._roles and is_ordered:
            wanted = f"{option('channels')} lists {len(self._roles)} channels"
            raise InputError(f"{wanted}, but it has {len(names)}; list every one, with - for those to leave out")
        else:
            given = {_plain(role): role for role in self.measured}
            roles = [given.get(_plain(name), role) for name, role in zip(names, own, strict=True)]
        if not self._is_complete(roles):
            example = "DAPI,G,T,A,C" if is_ordered and not any(self._keys) else "Y5=A,TXR=C,Y3=G,FAM=T"
            found = ", ".join(names[:12])
            raise InputError(f"say which channel shows which base, as in {option('channels', example)}; it has {found}")
        return roles

    def _is_complete(self, roles: Sequence[str]) -> bool:
        return all(roles.count(role) == 1 for role in self.measured)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+|(?<!\d)0+(?=\d)", "", name.lower())


def _role(text: str) -> str:
    if _NUCLEAR.search(text):
        return NUCLEI
    return text.upper() if text.upper() in tuple(BASES) else text


def _own_role(name: str) -> str:
    """A name such as G, base_G or Cy3-G tells its base."""
    bases = set(re.split(r"[\W_]+", name.upper())) & set(BASES)
    return NUCLEI if _NUCLEAR.search(name) else bases.pop() if len(bases) == 1 else UNUSED
