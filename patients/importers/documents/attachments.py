"""A document's bytes as entries, whether it is a file of its own or came inside a message."""

import base64
import hashlib
import re
from dataclasses import replace
from functools import partial
from typing import cast

from ccqa_core.messages import Message, joined
from patients.importers.archives import Allowance, gunzip
from patients.importers.documents import ocr, pdf, word
from patients.importers.documents.pages import pictures
from patients.importers.documents.pages.pieces import Reading
from patients.importers.formats import Format, recognise
from patients.importers.limits import MAX_CONTAINER_DEPTH, MAX_DOCUMENT_CHARACTERS
from patients.importers.rows import Entry, Original, UnreadableFile

_ADVICE = {Format.DOC: "Save it as .docx or PDF.", Format.LOCKED: "Save it without one."}
_MEDIA_TYPES = {
    Format.PDF: "application/pdf",
    Format.DOCX: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    Format.DOC: "application/msword",
    Format.ODT: "application/vnd.oasis.opendocument.text",
    Format.RTF: "application/rtf",
    Format.HTML: "text/html",
    Format.CDA: "application/xml",
    Format.XML: "application/xml",
    Format.TEXT: "text/plain",
}
_UNKNOWN_TYPE = "application/octet-stream"
_NOT_TEXT = ("image/", "audio/", "video/", "application/pdf")
_MOST_EMBEDDED = 50


def read_document(data: bytes, about: Entry, media_type: str = "", depth: int = 0) -> list[Entry]:
    """`about` gives all but the text. Whatever cannot be read leaves an entry that says so."""
    reading, original = _reading(data, media_type.lower(), depth)
    about = replace(about, original=original)
    text = "\n".join(map(str.rstrip, reading.text.split("\n")))
    read = [replace(about, text=text, ocr=reading.ocr)] if text.strip() else []
    return [*read, unread(reading.problem, original.data, about)] if reading.problem else read


def read_base64(encoded: str, about: Entry, media_type: str = "", depth: int = 0) -> list[Entry]:
    letters = re.sub(r"\s+", "", encoded).rstrip("=")
    if not letters:
        return []
    try:
        data = base64.b64decode(letters + "=" * (-len(letters) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return [unread("The attachment is not valid base64.", encoded.encode(errors="replace"), about)]
    return read_document(data, about, media_type, depth)


def link(address: str, about: Entry) -> Entry:
    return unread(
        "The document is only linked to, and links are not followed.", address.encode(errors="replace"), about
    )


def unread(problem: str, content: bytes, about: Entry) -> Entry:
    # The fingerprint keeps two scans of one day from being taken for one.
    fingerprint = hashlib.sha256(content).hexdigest()[:8]
    return replace(
        about,
        text=Message("Not read. {problem} ({fingerprint})", problem=problem, fingerprint=fingerprint),
        unread=True,
    )


def problem_of(entry: Entry) -> str:
    """Of one that `unread` made."""
    return str(cast(Message, entry.text).parameters["problem"])


def _reading(data: bytes, declared: str, depth: int) -> tuple[Reading, Original]:
    """The original is unpacked, and has the media type under which it reads the same again."""
    charset = named[1] if (named := re.search(r"""charset=["']?([\w-]+)""", declared)) else None
    media_type = _UNKNOWN_TYPE
    try:
        if depth > MAX_CONTAINER_DEPTH:
            raise UnreadableFile(f"Attachments are nested past the limit of {MAX_CONTAINER_DEPTH} levels.")
        found, text = recognise(data, charset)
        if found is Format.GZIP:
            return _reading(gunzip(data, Allowance.of(data)), declared, depth + 1)
        if found in (Format.XML, Format.TEXT) and "html" in declared:
            found = Format.HTML
        elif found in (Format.XML, Format.HL7) and declared.startswith("text/plain"):
            found = Format.TEXT
        media_type = pictures.media_type(data) if found is Format.IMAGE else _MEDIA_TYPES.get(found, _UNKNOWN_TYPE)
        if found is Format.TEXT and declared.startswith(_NOT_TEXT):
            media_type = declared.partition(";")[0].strip()[:100]
            raise UnreadableFile("The attachment is not of the type that it claims.")
        reading = _read(found, data, text, depth)
    except UnreadableFile as error:
        reading = Reading(problem=str(error))
    except Exception:
        # The libraries raise errors of every type on a damaged file.
        reading = Reading(problem="The document is damaged.")
    if not (reading.text.strip() or reading.problem):
        reading = Reading(problem="The document has no text.")
    return reading, Original(data, f"{media_type}; charset={charset}" if charset else media_type, reading.words)


def _read(found: Format, data: bytes, text: str, depth: int) -> Reading:
    match found:
        case Format.PDF:
            return pdf.read(data, partial(_embedded, depth=depth + 1))
        case Format.IMAGE:
            return pictures.read(data)
        case Format.DOCX:
            return _with_pictures(Reading(*word.read_docx(data)), data)
        case Format.ODT:
            return _with_pictures(Reading(*word.read_odt(data)), data)
        case Format.RTF:
            return _with_pictures(Reading(*word.read_rtf(text)), data)
        case Format.CDA:
            # A CDA document may be an attachment, and may hold one.
            from patients.importers.standards.cda import attached_text

            return attached_text(text, depth + 1)
        case Format.HTML:
            return _with_pictures(Reading(*word.read_html(text)), data)
        case Format.TEXT:
            return Reading(text)
        case _:
            problem = Message("No text can be taken from the document, which is {kind}.", kind=found)
            return Reading(problem=joined(problem, _ADVICE.get(found, "")))


def _with_pictures(own: Reading, data: bytes) -> Reading:
    parts = [own]
    for done, picture in enumerate(dict.fromkeys(word.pictures(data))):
        reading = Reading(problem=obstacle) if (obstacle := ocr.obstacle(done)) else pictures.read(picture)
        parts.append(reading.enclosed("A picture in the document was not read, or only in part."))
    return Reading.together(parts)


def _embedded(files: list[bytes], depth: int) -> Reading:
    files = list(dict.fromkeys(files))
    parts: list[Reading] = []
    for data in files:
        if len(parts) == _MOST_EMBEDDED or sum(len(part.text) for part in parts) > MAX_DOCUMENT_CHARACTERS:
            parts.append(Reading(problem="The PDF embeds more files than can be read. Import them on their own."))
            break
        parts.append(_reading(data, "", depth)[0].enclosed("A file embedded in the PDF was not read, or only in part."))
    return Reading.together(parts)
