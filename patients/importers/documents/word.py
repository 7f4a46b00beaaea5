"""Word, OpenDocument and RTF, as their text stands with tracked changes accepted."""

import io
import re
from zipfile import ZipFile

import mammoth
from striprtf.striprtf import rtf_to_text

from patients.importers.archives import open_package
from patients.importers.documents import markup
from patients.importers.limits import MAX_WORD_BYTES, MEGABYTE
from patients.importers.rows import UnreadableFile

# With less text than this beside it, a picture is probably the document itself.
_CAPTION_CHARACTERS = 100
_PICTURES = "The document is mostly pictures, which cannot be read."


def read_docx(data: bytes) -> tuple[str, str]:
    """The text, and a sentence on what could not be read."""
    package = open_package(data)
    parts = _xml_parts(package)
    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        convert_image=mammoth.images.img_element(lambda _: {}),
        style_map="comment-reference => sup",
        include_embedded_style_map=False,
        external_file_access=False,
    )
    html = markup.parse_html(converted.value)
    # The converter ends each footnote and comment with an arrow, which in a note would mean "raised".
    for link in html.iter("a"):
        if link.text == "↑" and "-ref-" in link.get("href", ""):
            link.text = ""
    body = markup.text_of(html)
    # The patient's identifier often stands only in the page header.
    headers, footers = (_margin_lines(parts, name) for name in ("header", "footer"))
    text = "\n".join(filter(None, [*headers, body, *footers]))
    if any(b":altChunk " in part for part in parts.values()):
        return text, "The document embeds another, which cannot be read. Open it in Word and save it again."
    return text, _PICTURES if len(body) < _CAPTION_CHARACTERS and html.find(".//img") is not None else ""


def read_odt(data: bytes) -> tuple[str, str]:
    body = markup.parse_xml(_xml_parts(open_package(data))["content.xml"].decode()).find("{*}body")
    text = markup.text_of(body)
    has_picture = body is not None and body.find(".//{*}image") is not None
    return text, _PICTURES if len(text) < _CAPTION_CHARACTERS and has_picture else ""


def read_rtf(source: str) -> tuple[str, str]:
    text = rtf_to_text(source, errors="replace").strip()
    return text, _PICTURES if len(text) < _CAPTION_CHARACTERS and "\\pict" in source else ""


def _xml_parts(package: ZipFile) -> dict[str, bytes]:
    members = [member for member in package.infolist() if member.filename.endswith((".xml", ".rels"))]
    if sum(member.file_size for member in members) > MAX_WORD_BYTES:
        raise UnreadableFile(f"The document's text is over the limit of {MAX_WORD_BYTES // MEGABYTE} MB.")
    parts = {member.filename: package.open(member).read(member.file_size + 1) for member in members}
    if any(b"<!ENTITY" in part.replace(b"\0", b"") for part in parts.values()):
        raise UnreadableFile("The document declares XML entities, which are never expanded.")
    return parts


def _margin_lines(parts: dict[str, bytes], margin: str) -> list[str]:
    lines = (
        "".join(piece.text or " " for piece in paragraph.iter("{*}t", "{*}tab")).strip()
        for name in sorted(parts)
        if re.fullmatch(rf"word/{margin}\d*\.xml", name)
        for paragraph in markup.parse_xml(parts[name].decode()).iter("{*}p")
    )
    return list(dict.fromkeys(lines))


def pictures(data: bytes) -> list[bytes]:
    """Those that are shown large enough to hold text."""
    if not data.startswith(b"PK"):
        found = re.findall(rb"\\pict\b([^{}]*?)\s([0-9a-fA-F\s]{16,})\}", data)
        sizes = [[int(each) / 567 for each in re.findall(rb"\\pic[wh]goal(\d+)", head)] for head, _ in found]
        return [bytes.fromhex(b.decode()) for (_, b), s in zip(found, sizes, strict=True) if not s or s[0] * s[-1] > 40]
    package = open_package(data)
    parts = _xml_parts(package)
    extents = re.findall(rb'<wp:extent cx="(\d+)" cy="(\d+)"', parts.get("word/document.xml", b""))
    if extents and all(int(x) * int(y) < 40 * 360_000**2 for x, y in extents):
        return []
    return [package.read(name) for name in package.namelist() if name.startswith(("word/media/", "Pictures/"))]
