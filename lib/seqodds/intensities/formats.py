"""The one place where formats are told apart, by content alone."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from seqodds.intensities.cif import is_cif
from seqodds.intensities.firecrest import is_firecrest
from seqodds.intensities.ipar import is_ipar
from seqodds.intensities.spots.channels import TableOptions
from seqodds.intensities.spots.layout import is_spot_table
from seqodds.intensities.tilefile import is_tile_file
from seqodds.io.archives import is_archive
from seqodds.io.files import InputFile


class Format(Enum):
    CIF = auto()
    TILE_FILE = auto()
    ARCHIVE = auto()
    IPAR = auto()
    FIRECREST = auto()
    SPOT_TABLE = auto()


# The first test that passes decides. Each format also has a case in `read._read_source`.
_TESTS: dict[Format, Callable[[InputFile], bool]] = {
    Format.CIF: is_cif,
    Format.TILE_FILE: is_tile_file,
    Format.ARCHIVE: is_archive,
    Format.IPAR: is_ipar,
    Format.FIRECREST: is_firecrest,
}


def recognise(file: InputFile, table: TableOptions) -> Format | None:
    tests = _TESTS | {Format.SPOT_TABLE: partial(is_spot_table, options=table)}
    return next((kind for kind, test in tests.items() if test(file)), None)
