"""A document's bytes as entries, whether it is a file of its own or came inside a message."""

import base64
import hashlib
import re
from dataclasses import replace
from typing import cast

from ccqa_core.messages import Message, joined
from patients.importers.archives import Allowance, gunzip
from patients.importers.documents import markup, pdf, word
from patients.importers.formats import Format, recognise
from patients.importers.limits import MAX_CONTAINER_DEPTH
from patients.importers.rows import Entry, Original, UnreadableFile

_ADVICE = {Format.DOC: "Save it as .docx or PDF.", Format.LOCKED: "Save it without one."}


def read_document(data: bytes, about: Entry, media_type: str = "", depth: int = 0) -> list[Entry]:
    """`about` gives all but the text. Whatever cannot be read leaves an entry that says so."""
    try:
        text, problem = _read(data, media_type.lower(), depth)
    except UnreadableFile as error:
        text, problem = "", str(error)
    except Exception:
        # The libraries raise errors of every type on a damaged file.
        text, problem = "", "The document is damaged."
    if not (text.strip() or problem):
        problem = "The document has no text."
    kind = "application/pdf" if data.startswith(b"%PDF") else "image/png" if data.startswith(b"\x89PNG") else ""
    words = pdf.words(data) if text and kind == "application/pdf" else ()
    about = replace(about, original=Original(data, kind or media_type or "text/plain", words))
    read = [replace(about, text="\n".join(map(str.rstrip, text.split("\n"))))] if text.strip() else []
    return [*read, unread(problem, data, about)] if problem else read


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


def _read(data: bytes, media_type: str, depth: int) -> tuple[str, str]:
    if depth > MAX_CONTAINER_DEPTH:
        raise UnreadableFile(f"Attachments are nested past the limit of {MAX_CONTAINER_DEPTH} levels.")
    charset = re.search(r"""charset=["']?([\w-]+)""", media_type)
    found, text = recognise(data, charset[1] if charset else None)
    match found:
        case Format.PDF:
            return pdf.read(data)
        case Format.DOCX:
            return word.read_docx(data)
        case Format.ODT:
            return word.read_odt(data)
        case Format.RTF:
            return word.read_rtf(text)
        case Format.GZIP:
            return _read(gunzip(data, Allowance.of(data)), media_type, depth + 1)
        case Format.CDA:
            # A CDA document may be an attachment, and may hold one.
            from patients.importers.standards.cda import attached_text

            return attached_text(text, depth + 1)
        case Format.HTML | Format.XML | Format.TEXT if found is Format.HTML or "html" in media_type:
            return markup.text_of(markup.parse_html(text)), ""
        case Format.TEXT if not media_type.startswith(("image/", "audio/", "video/", "application/pdf")):
            return text, ""
        case Format.TEXT:
            return "", "The attachment is not of the type that it claims."
        case Format.XML | Format.HL7 if media_type.startswith("text/plain"):
            return text, ""
        case Format.IMAGE:
            return "", "The document is an image with no text to read, such as a scan."
        case _:
            problem = Message("No text can be taken from the document, which is {kind}.", kind=found)
            return "", joined(problem, _ADVICE.get(found, ""))
