"""A spreadsheet's workbook, read as the table that its first sheet would be saved as."""

import csv
import io
import logging

from seqodds.io.files import InputFile

log = logging.getLogger("seqodds")

MAX_WORKBOOK_BYTES = 1 << 28  # a full sheet of a million rows takes well under this


def is_workbook(file: InputFile) -> bool:
    return file.head.startswith(b"PK\x03\x04")


def first_sheet(file: InputFile) -> InputFile:
    from python_calamine import CalamineError, load_workbook

    try:
        workbook = load_workbook(io.BytesIO(file.read(MAX_WORKBOOK_BYTES)))
        rows = workbook.get_sheet_by_index(0).to_python()
    except (CalamineError, IndexError) as error:
        raise file.error(f"not a whole .xlsx workbook ({error}); save it again, or as CSV") from None
    if len(names := workbook.sheet_names) > 1:
        log.warning("%s: of its %d sheets, only the first, %r, is read", file.path, len(names), names[0])
    csv.writer(text := io.StringIO(), delimiter="\t").writerows(map(_shown, row) for row in rows)
    content = text.getvalue().encode()
    return InputFile(file.path, len(content), lambda: io.BytesIO(content))


def _shown(value: object) -> str:
    """A sheet holds whole numbers, such as the ids of genes, as floats."""
    return " ".join(str(int(value) if isinstance(value, float) and value.is_integer() else value).split())
