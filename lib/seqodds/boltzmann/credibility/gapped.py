"""An alignment as two rows of letters and gaps."""

import numpy as np

from seqodds.boltzmann.credibility.jobs import Job

GAP = -1


def columns_of(positions: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """(columns, 2): each column's position in the query and the target, or GAP, from `start` up to `stop` in each."""
    skipped = np.diff(np.vstack([start - 1, positions, stop]), axis=0) - 1
    # Before each pair come the query's skipped letters and then the target's.
    kinds = np.tile([[True, False], [False, True], [True, True]], (len(skipped), 1))
    filled = kinds.repeat(np.column_stack([skipped, np.ones(len(skipped), int)]).ravel(), axis=0)[:-1]
    return np.where(filled, start + filled.cumsum(axis=0) - 1, GAP)


def rows_of(columns: np.ndarray, query: bytes, target: bytes) -> list[str]:
    return [
        np.where(places == GAP, np.uint8(ord("-")), np.frombuffer(letters, np.uint8)[places]).tobytes().decode()
        for letters, places in zip((query, target), columns.T, strict=True)
    ]


def aligned_fasta(job: Job, positions: np.ndarray, description: str, mode: str) -> str:
    """Two records named `name/start-end`, with the ends that the mode charges for; nothing if either would be empty."""
    whole = np.array([mode != "local", mode == "global"])
    if not len(positions) and not whole.all():
        return ""
    inner = positions if len(positions) else np.zeros((1, 2), int)
    lengths = len(job.query.letters), len(job.target.letters)
    start, stop = np.where(whole, 0, inner[0]), np.where(whole, lengths, inner[-1] + 1)
    rows = rows_of(columns_of(positions, start, stop), job.query_letters, job.target.letters)
    ranges = job.counted_from_one(np.array([start, stop - 1])).T
    return "".join(
        f">{record.name}/{first}-{last} {description}\n{row}\n"
        for record, (first, last), row in zip((job.query, job.target), ranges, rows, strict=True)
    )
