"""Tells a file's format from its content."""

import re
from enum import StrEnum
from typing import IO
from zipfile import BadZipFile

from patients.importers.archives import open_zip
from patients.importers.decoding import decode, decoded_pieces
from patients.importers.rows import UnreadableFile


class Format(StrEnum):
    """Each value completes "The file is …"."""

    ZIP = "a zip archive"
    GZIP = "compressed with gzip"
    XLSX = "an Excel workbook"
    XLS = "an Excel 97–2003 workbook"
    DOCX = "a Word document"
    DOC = "a Word 97–2003 document"
    ODT = "an OpenDocument text"
    LOCKED = "an Office file locked with a password"
    PDF = "a PDF"
    RTF = "an RTF document"
    IMAGE = "an image"
    HTML = "HTML"
    CDA = "a CDA document"
    FHIR = "FHIR"
    HL7 = "HL7 v2"
    XML = "XML that is neither CDA nor FHIR"
    TEXT = "text"
    OTHER = "binary data of an unknown kind"


_SAMPLE = 2**16
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|.{128}DICM", re.DOTALL)
_OLE_STREAMS = {"EncryptedPackage": Format.LOCKED, "WordDocument": Format.DOC, "Workbook": Format.XLS}
_MARKUP_START = re.compile(r"\s*+<[?!a-zA-Z]")
_ROOT = r"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+)*+"
_HTML = re.compile(_ROOT + r"<(?:!doctype html|(?:html|head|meta|body|div|p|pre|table|h[1-6])[\s>])", re.I | re.S)
_HL7 = re.compile(r"(?:.*+\n){0,5}?[\s\x0b]*+(?:MSH|FHS|BHS)([^\w\s])[^\w\s]{3,5}\1")


def recognise(data: bytes, charset: str | None = None) -> tuple[Format, str]:
    """The format, and the decoded text where it is a text format."""
    if binary := _binary_format(data):
        return binary, ""
    text = decode(data, charset)
    return _text_format(text), text


def plain_start(file: IO[bytes]) -> str:
    """The first lines of a file of plain text. Of any other format, nothing."""
    head = file.read(_SAMPLE)
    file.seek(0)
    if head.startswith(b"PK") or _binary_format(head):
        return ""
    text = next(decoded_pieces(file), "")
    return text if _text_format(text) is Format.TEXT else ""


def _text_format(text: str) -> Format:
    sample = text[:_SAMPLE]
    if sample.lstrip().startswith("{\\rtf"):
        return Format.RTF
    if _HL7.match(sample):
        return Format.HL7
    if _MARKUP_START.match(sample):
        return _markup_format(sample)
    if re.match(r"\s*+[\[{]", sample) and re.search(r'"resourceType"\s*+:', text):
        return Format.FHIR
    return Format.TEXT


def _binary_format(data: bytes) -> Format | None:
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_format(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        named = (found for name, found in _OLE_STREAMS.items() if f"{name}\0".encode("utf-16-le") in data)
        return next(named, Format.OTHER)
    if data.startswith(b"\x1f\x8b"):
        return Format.GZIP
    if re.match(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-", data):
        return Format.PDF
    if data.startswith((b"SQLite format 3", b"7z\xbc\xaf", b"Rar!\x1a")):
        return Format.OTHER
    return Format.IMAGE if _IMAGE.match(data) else None


def _zip_format(data: bytes) -> Format:
    try:
        with open_zip(data) as archive:
            names = set(archive.namelist())
            if "[Content_Types].xml" in names:
                if any(re.fullmatch(r"word/document\d*\.xml", name) for name in names):
                    return Format.DOCX
                return Format.XLSX if "xl/workbook.xml" in names else Format.OTHER
            if {"mimetype", "content.xml"} <= names:
                with archive.open("mimetype") as mimetype:
                    return Format.ODT if b"opendocument.text" in mimetype.read(100) else Format.OTHER
    except (BadZipFile, RuntimeError):
        raise UnreadableFile("The file starts as a zip archive but is damaged.") from None
    return Format.ZIP


def _markup_format(sample: str) -> Format:
    if _HTML.match(sample):
        return Format.HTML
    if re.search(r"<(?:\w++:)?ClinicalDocument[\s>]", sample):
        return Format.CDA
    if re.search(r"""xmlns(?::\w++)?=["']http://hl7.org/fhir["']""", sample):
        return Format.FHIR
    # A note may well open with "<Dictated>".
    return Format.XML if re.match(r"\s*+<[?!]", sample) or "</" in sample else Format.TEXT
