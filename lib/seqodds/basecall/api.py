"""`seqodds.call`: from files of intensities to a calls file."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from seqodds.basecall.caller import call_tiles
from seqodds.basecall.options import DEFAULTS, CallOptions
from seqodds.calls.reader import CallsFile
from seqodds.calls.store import write_calls
from seqodds.intensities.read import read_tiles
from seqodds.intensities.spots.channels import TableOptions
from seqodds.outputs import PathLike, atomic_output


def call(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    model: str = DEFAULTS.model,
    reads: str | None = None,
    positions: PathLike | None = None,
    base_frequencies: Sequence[float] | None = DEFAULTS.base_frequencies,
    pool: bool = False,
    cycles: str | None = None,
    library: PathLike | None = None,
    column: str | None = None,
    reference: PathLike | None = None,
    threads: int | None = None,
    **table: str | None,
) -> CallsFile:
    """Call the bases of intensity files, run folders or spot tables, and open the resulting calls file.

    The arguments are the options of `seqodds call`; `base_frequencies=None` estimates them. Those for spot tables,
    such as `channels` and `dyes`, go to `TableOptions`. With no `output`, the file lasts as long as the result.

    >>> import seqodds
    >>> calls = seqodds.call("test-data/tile.cif")
    >>> calls[0].reads[0].probabilities().shape[1:]
    (36, 4)
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    options, layout = (
        CallOptions(model, reads, base_frequencies, cycles, library, column, reference),
        TableOptions(**table),
    )
    tiles, again = (read_tiles(paths, positions=positions, table=layout, threads=threads) for _ in range(2))
    calls = call_tiles(tiles, options, pool=again if pool else None, threads=threads)
    provenance = {"inputs": paths, "positions": positions, "pool": pool, **asdict(options), **asdict(layout)}
    folder = tempfile.TemporaryDirectory() if output is None else None
    path = Path(folder.name, "calls.h5") if folder else Path(output or "")
    with atomic_output(path) as partial:  # opened by this name, as a command publishes its outputs only at its end
        write_calls(partial, calls, provenance)
        result = CallsFile(partial)
    result.path = path
    if folder:
        weakref.finalize(result, folder.cleanup)
    return result
