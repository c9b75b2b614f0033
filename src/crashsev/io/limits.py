"""How large a file may be."""

import zipfile
from pathlib import Path

from crashsev.support.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000
MAX_UNZIPPED_BYTES = 8 * 2**30
MAX_LINE_BYTES, MAX_CELL_BYTES = 2**20, 2**17


def refuse_past(path: Path, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {unit}")


def long_cell(where: object) -> InputError:
    return InputError(f"{where}: a cell is past the limit of {MAX_CELL_BYTES // 1024} kB")


def refuse_large_archive(path: Path, archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    refuse_past(path, size, MAX_UNZIPPED_BYTES, "bytes when unzipped")
