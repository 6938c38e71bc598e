"""An alignment as aligned FASTA."""

import numpy as np

from seqodds.boltzmann.models.pairwise.gapped import ends_of
from seqodds.boltzmann.models.pairwise.jobs import Job


def aligned_fasta(job: Job, positions: np.ndarray, description: str, mode: str) -> str:
    """Two records named `name/start-end`, with the ends that the mode charges for; nothing if either would be empty."""
    if not len(positions) and mode != "global":
        return ""
    start, stop = ends_of(positions, (len(job.query.letters), len(job.target.letters)), mode)
    ranges = job.counted_from_one(np.array([start, np.subtract(stop, 1)])).T
    rows = job.rows(positions, start, stop)
    return "".join(
        f">{record.name}/{first}-{last} {description}\n{row}\n"
        for record, (first, last), row in zip((job.query, job.target), ranges, rows, strict=True)
    )
