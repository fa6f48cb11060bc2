"""Opening an Excel workbook with openpyxl, once its unpacked size is known to be safe."""

import copy
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from supervisor.errors import InputError
from supervisor.files.decoding import regular_file
from supervisor.text import printable

if TYPE_CHECKING:
    from supervisor.files.sheet import Sheet

MAX_UNPACKED_BYTES = 64 << 20
# openpyxl builds a tree for each of these parts, at many times its size.
MAX_TREE_BYTES = 16 << 20
_TREE_PARTS = ("styles.xml", "workbook.xml", "[Content_Types].xml", "core.xml", "custom.xml")


def is_workbook(path: str | Path) -> bool:
    """Whether the file is a zip archive that is named or built like an .xlsx file."""
    with regular_file(path) as path, path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return False
        return path.suffix.lower() in (".xlsx", ".xlsm") or b"xl/" in file.read(1 << 16)


@contextmanager
def open_workbook(path: str | Path, max_bytes: int | None) -> Iterator[list["Sheet"]]:
    """The workbook's sheets. An InputError, from here or from the block, names the file."""
    # Imported here, as openpyxl takes longer to load than most CSV files take to read.
    from openpyxl.reader.excel import ExcelReader

    from supervisor.files.sheet import Sheet, workbook_errors

    with regular_file(path, max_bytes) as path, path.open("rb") as file:
        with workbook_errors(), warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            _check_unpacked_size(reader.archive)
            reader.read()
            parts = {sheet.name: rel.target for sheet, rel in reader.parser.find_sheets()}
        yield [Sheet(cells, reader.archive, parts[cells.title]) for cells in reader.wb.worksheets]


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """Count the bytes as they are unpacked, since an archive may understate its sizes."""
    total = 0
    for stated in archive.infolist():
        if stated.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is compressed in a way that Excel never uses")
        member, size = copy.copy(stated), 0
        member.file_size = 2 * MAX_UNPACKED_BYTES
        with archive.open(member) as part:
            while total + size <= MAX_UNPACKED_BYTES and (block := part.read(1 << 20)):
                size += len(block)
        total += size
        if total > MAX_UNPACKED_BYTES:
            raise _too_large("the workbook", MAX_UNPACKED_BYTES)
        if size > MAX_TREE_BYTES and member.filename.endswith(_TREE_PARTS):
            raise _too_large(f"its part {printable(member.filename)}", MAX_TREE_BYTES)


def _too_large(what: str, limit: int) -> InputError:
    return InputError(f"{what} unpacks to over {limit >> 20} MB; save the sheet as CSV")
