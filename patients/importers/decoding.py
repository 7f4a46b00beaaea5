"""From bytes to text, whichever program saved the file. chardet names the encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import chardet

from ccqa_core.messages import Message
from patients.importers.rows import UnreadableFile

_SAMPLE = 4096
_PIECE = 2**20
_CLEAR_LEAD = 0.01
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What Excel saves on Windows, a Mac and DOS. Among all code pages, a short note would too often be misread.
_CODE_PAGES = ("cp1252", "mac-roman", "cp850")
# XML's declaration, HTML's meta element, and HL7 v2's MSH-18.
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)|<meta[^>]*charset=["']?([\w-]+)|\|(8859/\d+)[|\r\n]""")
# Their å, ä, ö and ü, which Windows has for rare signs. Asked about any other text, chardet reads 50 µg as 50 Ág.
_MAC_OR_DOS = re.compile(rb"[\x81\x84\x86\x8a\x8c\x9a\x9f]")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_NOT_UTF_8 = re.compile(r"[\udc80-\udcff]+")


def decode(data: bytes, charset: str | None = None) -> str:
    """The file's text, with LF line ends and no NULs."""
    text = "".join(decoded_pieces(io.BytesIO(data), charset))
    sample = text[:_SAMPLE]
    if not text or text.isspace():
        raise UnreadableFile("The file is empty.")
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 50:
        raise UnreadableFile("The file holds binary data, not text.")
    return text


def decoded_pieces(file: IO[bytes], charset: str | None = None) -> Iterator[str]:
    """Each is whole lines."""
    head = file.read(_SAMPLE)
    file.seek(0)
    declared = _declared(head, charset)
    encoding = declared if charset and declared in _WIDE else _named(head, ("utf-8", *_WIDE))
    wide = encoding in _WIDE
    reader = io.TextIOWrapper(file, encoding if wide else "utf-8", "surrogatepass" if wide else "surrogateescape", "\n")
    code_page, mark = "" if declared.startswith("utf") else declared, "\ufeff"
    try:
        while piece := reader.read(_PIECE) + reader.readline():
            # Line by line, because extracts in UTF-8 and in a code page get joined into one file.
            if not wide and _NOT_UTF_8.search(piece):
                lines = piece.encode(errors="surrogateescape").splitlines(keepends=True)
                coded = b"".join(line for line in lines if _is_in_code_page(line))
                code_page = code_page or _named(coded, _CODE_PAGES if _MAC_OR_DOS.search(coded) else _CODE_PAGES[:1])
                piece = "".join(_line(line, code_page) for line in lines)
            # Ctrl-Z is the end-of-file mark of DOS tools.
            piece = piece.replace("\0", "").lstrip(mark).removesuffix("\x1a")
            yield piece.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
            mark = ""
    except UnicodeError:
        raise UnreadableFile(
            Message(
                "The file starts as {encoding} text but is damaged or cut short. Export it again.",
                encoding=encoding.upper(),
            )
        ) from None


def _named(data: bytes, among: tuple[str, ...]) -> str:
    """The first, unless another is clearly likelier: a letter or two fit several encodings about as well."""
    ranked = chardet.detect_all(data, ignore_threshold=True, include_encodings=among, no_match_encoding=among[0])
    odds = {codecs.lookup(each["encoding"] or among[0]).name: each["confidence"] for each in ranked}
    return max(odds, key=lambda name: odds[name] + _CLEAR_LEAD * (name == among[0]))


def _declared(head: bytes, charset: str | None) -> str:
    if not charset and (declared := _DECLARED.search(head)):
        charset = declared[declared.lastindex or 0].decode().replace("8859/", "iso-8859-")
    with suppress(LookupError, ValueError):
        b"\0\0\0\0".decode(name := codecs.lookup(charset or "").name)
        # What claims to be ASCII or Latin-1 is in practice Windows-1252, or says nothing.
        return "" if name in ("ascii", "iso8859-1") else name
    return ""


def _is_in_code_page(line: bytes) -> bool:
    """A few letters of a code page form UTF-8 by chance, so the majority decides."""
    text = line.decode(errors="surrogateescape")
    return sum(map(len, _NOT_UTF_8.findall(text))) > len(line) - len(text)


def _line(line: bytes, code_page: str) -> str:
    if _is_in_code_page(line):
        return line.decode(code_page, "replace")
    text = line.decode(errors="surrogateescape")
    return _NOT_UTF_8.sub(lambda run: run[0].encode(errors="surrogateescape").decode(code_page, "replace"), text)
