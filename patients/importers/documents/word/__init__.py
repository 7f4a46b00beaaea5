"""Word, OpenDocument, RTF and HTML documents as a reader sees them, with tracked changes accepted.

Each reader gives the text, and sentences on what could not be read.
"""

import re

from patients.importers.documents.package import Package
from patients.importers.documents.word import docx, html, odt, rtf
from patients.importers.limits import MAX_WORD_BYTES, MEGABYTE
from patients.importers.rows import UnreadableFile


def read_docx(data: bytes) -> tuple[str, str]:
    return docx.read(_package(data)).result()


def read_odt(data: bytes) -> tuple[str, str]:
    return odt.read(_package(data)).result()


def read_rtf(source: str) -> tuple[str, str]:
    return rtf.read(source).result()


def read_html(source: str) -> tuple[str, str]:
    return html.read(source).result()


def pictures(data: bytes) -> list[bytes]:
    """Those of a file in any of these formats that are shown large enough to hold text."""
    if data.startswith(b"PK"):
        package = _package(data)
        return (docx if "[Content_Types].xml" in package.names else odt).read(package).large_pictures()
    if not re.search(rb"\\pict|(?i:data:image)", data):
        return []
    # A picture's own bytes and size read the same in any encoding of the text.
    return (rtf if b"{\\rtf" in data[:100] else html).read(data.decode("latin-1")).large_pictures()


def _package(data: bytes) -> Package:
    package = Package(data)
    if package.xml_size > MAX_WORD_BYTES:
        raise UnreadableFile(f"The document's text is over the limit of {MAX_WORD_BYTES // MEGABYTE} MB.")
    return package
