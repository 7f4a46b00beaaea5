"""From bytes to text, whichever program saved the file."""

import codecs
import re

from ccqa_core.messages import Message
from patients.importers.limits import MAX_FILE_BYTES
from patients.importers.rows import UnreadableFile

_SAMPLE = 4096
# XML's declaration, HTML's meta element, and HL7 v2's MSH-18.
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)|<meta[^>]*charset=["']?([\w-]+)|\|(8859/\d+)[|\r\n]""")
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_UNDECODED = re.compile(r"[\udc80-\udcff]")


def decode(data: bytes, charset: str | None = None) -> str:
    """The file's text, with LF line ends and no NULs. A declared character set counts only if it is not UTF-8."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(
            Message("The file is larger than {size} MB. Split it into parts.", size=MAX_FILE_BYTES // 2**20)
        )

    encoding = _wide_encoding(data)
    text = _decode_wide(data, encoding) if encoding else _decode_narrow(data, charset)
    # Ctrl-Z is the end-of-file mark of DOS tools.
    text = text.replace("\0", "").lstrip("\ufeff").removesuffix("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")

    sample = text[:_SAMPLE]
    if not text or text.isspace():
        raise UnreadableFile("The file is empty.")
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 50:
        raise UnreadableFile("The file holds binary data, not text.")
    return text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, Latin text in UTF-16 shows as a NUL in every other byte.
    even, odd = data[0:_SAMPLE:2], data[1:_SAMPLE:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return None


def _decode_wide(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding, "surrogatepass")
    except UnicodeDecodeError:
        raise UnreadableFile(
            Message(
                "The file starts as {encoding} text but is damaged or cut short. Export it again.",
                encoding=encoding.upper(),
            )
        ) from None


def _decode_narrow(data: bytes, charset: str | None) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    # Line by line, because extracts in two encodings get joined into one file.
    legacy = _declared_letters(data, charset) or _legacy_letters(data)
    return "".join(_decode_line(line, legacy) for line in data.splitlines(keepends=True))


def _declared_letters(data: bytes, charset: str | None) -> str | None:
    if not charset and (declared := _DECLARED.search(data[:_SAMPLE])):
        charset = declared[declared.lastindex or 0].decode().replace("8859/", "iso-8859-")
    try:
        name = codecs.lookup(charset or "").name
    except (LookupError, ValueError):
        return None
    # What claims to be Latin-1 is in practice Windows-1252.
    if name == "iso8859-1" or not name.startswith(("iso8859", "cp125")):
        return None
    return bytes(range(256)).decode(name, "replace")


def _legacy_letters(data: bytes) -> str:
    """The 256 characters of the file's code page. Excel's Windows, Mac and DOS formats differ on ä."""

    def uses(encoding: str) -> int:
        return len(re.findall(b"[a-z]" + "ä".encode(encoding), data[: 2**20]))

    encoding = max(("cp1252", "mac_roman", "cp850"), key=uses)
    return bytes(range(256)).decode(encoding, "replace")


def _decode_line(line: bytes, legacy: str) -> str:
    text = line.decode("utf-8", "surrogateescape")
    patched, invalid = _UNDECODED.subn(lambda byte: legacy[ord(byte[0]) - 0xDC00], text)
    # A few legacy letters form valid UTF-8 by chance, so the majority decides.
    if invalid > len(line) - len(text):
        return line.decode("latin-1").translate(legacy)
    return patched
