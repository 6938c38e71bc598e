"""A problem as the verdict states it."""

from dataclasses import dataclass, field

from seqodds.qc.records import Run
from seqodds.qc.wording import listed


@dataclass(frozen=True)
class Problem:
    kind: str
    title: str
    detail: str  # what was measured, and where
    cause: str | None = None  # the likely one, where the evidence points to one
    is_fatal: bool = False
    cycles: list[int] = field(default_factory=list)
    tiles: list[int] = field(default_factory=list)  # places in the report's list of tiles, from 0
    bases: list[str] = field(default_factory=list)

    @property
    def paragraphs(self) -> list[str]:
        return [self.detail, *([f"Likely cause: {self.cause}"] if self.cause else [])]


def tile_names(run: Run, tiles: list[int]) -> str:
    return listed([run.tiles[tile].name for tile in tiles])


def in_tiles(run: Run, tiles: list[int]) -> str:
    """For a title, where there is more than one tile."""
    return f" in {len(tiles):,} of {len(run.tiles):,} tiles" if tiles and len(run.tiles) > 1 else ""
