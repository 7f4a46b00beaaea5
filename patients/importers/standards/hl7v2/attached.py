"""The documents in a run of OBX segments: ED values, RTF sent as text, and links."""

import base64
import re

from patients.importers.documents import attachments
from patients.importers.rows import Entry
from patients.importers.standards.hl7v2.segments import Segment, Value
from patients.importers.standards.hl7v2.values import PROSE

_MARKUP = rb"(?:\xef\xbb\xbf)?\s*+(?:\{\\rtf|<\?xml|(?i:<!doctype|<html))"
_START = re.compile(rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8|\xd0\xcf\x11\xe0|\x1f\x8b|" + _MARKUP)
_MEDIA_TYPES = {"html": "text/html", "pdf": "application/pdf"}


def is_attached(segment: Segment) -> bool:
    return segment[2].code in ("ED", "RP") or (segment[2].code in PROSE and segment[5].text.startswith("{\\rtf"))


def attached(run: list[Segment], about: Entry) -> list[Entry]:
    values = [value for segment in run for value in segment.all(5)]
    if run[0][2].code == "RP":
        return [attachments.link(value.raw, about) for value in values if value.raw]
    if run[0][2].code != "ED":
        sources = re.split(r"(?<=\})\s*(?=\{\\rtf)", "".join(value.text for value in values))
        return [entry for each in sources for entry in attachments.read_document(each.encode(errors="replace"), about)]
    documents: list[tuple[Value, list[str]]] = []
    for value in values:
        if not (content := _content(value)):
            continue
        if documents and _continues(*documents[-1], value, content):
            documents[-1][1].append(content)
        else:
            documents.append((value, [content]))
    return [entry for value, pieces in documents for entry in _read(value, pieces, about)]


def _content(value: Value) -> str:
    parts = value.raw.split(value.encoding.component, 4)
    # Some senders leave out a component, or give the data alone.
    has_data = len(parts) in (1, 5) or (len(parts) == 4 and len(parts[3]) > 10)
    return value.encoding.unescape(parts[-1]) if has_data else ""


def _continues(first: Value, pieces: list[str], value: Value, content: str) -> bool:
    """A long document is cut over several segments, at any place."""
    if value.part(3) not in ("", first.part(3)):
        return False
    try:
        return not _START.match(_bytes(first.part(4), [re.sub(r"\s", "", content[:200])[:48]]))
    except ValueError:
        return True


def _bytes(encoding: str, pieces: list[str]) -> bytes:
    """Raises ValueError."""
    if encoding.upper() == "A":
        joint = "" if re.match(_MARKUP, pieces[0][:100].encode(errors="replace")) else "\n"
        return joint.join(pieces).encode(errors="replace")
    letters = re.sub(r"\s+", "", "".join(pieces))
    if encoding.upper() == "HEX":
        return bytes.fromhex(letters)
    # Each piece may have been encoded on its own, and so end in padding.
    runs = re.split(r"=+", letters)
    return b"".join(base64.b64decode(run + "=" * (-len(run) % 4), altchars=b"-_", validate=True) for run in runs)


def _read(value: Value, pieces: list[str], about: Entry) -> list[Entry]:
    try:
        data = _bytes(value.part(4), pieces)
    except ValueError:
        is_hex = value.part(4).upper() == "HEX"
        problem = "The attachment is not valid hex." if is_hex else "The attachment is not valid base64."
        return [attachments.unread(problem, "".join(pieces).encode(errors="replace"), about)]
    named = f"{value.part(2)} {value.part(3)}".lower() if value.encoding.component in value.raw else ""
    media_type = next((each for name, each in _MEDIA_TYPES.items() if name in named), "")
    if value.encoding.charset and not media_type.endswith("pdf"):
        media_type = f"{media_type or 'text/plain'}; charset={value.encoding.charset}"
    return attachments.read_document(data, about, media_type) if data.strip() else []
