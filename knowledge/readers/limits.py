"""How much one file may hold, and what reading it may cost."""

import io

from knowledge.errors import KnowledgeError

MEGABYTE = 2**20
FILE_MEGABYTES = 50
UNPACKED_MEGABYTES = 100  # The markup inside a DOCX or XLSX file; pictures are never unpacked.
CHARACTERS = 10_000_000
PAGES = 3_000
ROWS = 100_000
SECONDS = 120
MEMORY_MEGABYTES = 1_500
AT_ONCE = 2

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def check_size(size: int) -> None:
    if size > FILE_MEGABYTES * MEGABYTE:
        raise KnowledgeError("reading.too_large", megabytes=FILE_MEGABYTES)


def check_length(characters: int) -> None:
    if characters > CHARACTERS:
        raise KnowledgeError("reading.too_long", characters=f"{CHARACTERS:,}")


def office_file(data: bytes) -> io.BytesIO:
    """A DOCX or XLSX file that is safe to unpack. `zipfile` never yields more than a declared size."""
    import zipfile

    if data.startswith(_OLE_SIGNATURE):  # Both a locked file and a renamed .doc or .xls are wrapped so.
        locked = "EncryptedPackage".encode("utf-16-le") in data
        raise KnowledgeError("reading.locked" if locked else "reading.unsupported")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
    if unpacked > UNPACKED_MEGABYTES * MEGABYTE:
        raise KnowledgeError("reading.unpacked", megabytes=UNPACKED_MEGABYTES)
    return io.BytesIO(data)
