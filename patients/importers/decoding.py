"""From bytes to text, whichever program saved the file."""

import codecs
import re

from patients.importers.rows import UnreadableFile

MAX_FILE_BYTES = 512 * 1024 * 1024

_SAMPLE = 4096
_ADVICE = "Save the records as CSV, TSV or JSONL."
_BINARY_FORMATS = {
    b"PK\x03\x04": "a zip archive, or an Excel or Word file",
    b"PK\x05\x06": "an empty zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF document",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"SQLite format 3": "a database",
}
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_UNDECODED = re.compile(r"[\udc80-\udcff]")


def decode(data: bytes) -> str:
    """The file's text, with LF line ends and no NULs."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"The file is larger than {MAX_FILE_BYTES // 2**20} MB. Split it into parts.")
    for signature, description in _BINARY_FORMATS.items():
        if data.startswith(signature):
            raise UnreadableFile(f"The file is {description}, not a text table. {_ADVICE}")

    encoding = _wide_encoding(data)
    text = _decode_wide(data, encoding) if encoding else _decode_narrow(data)
    # Ctrl-Z is the end-of-file mark of DOS tools.
    text = text.replace("\0", "").lstrip("\ufeff").removesuffix("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")

    sample = text[:_SAMPLE]
    if not text or text.isspace():
        raise UnreadableFile("The file is empty.")
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 50:
        raise UnreadableFile(f"The file holds binary data, not text. {_ADVICE}")
    if re.match(r"\s*<(\?xml|!doctype|html|ClinicalDocument)", sample, re.IGNORECASE):
        raise UnreadableFile(f"The file is XML or HTML, not a text table. {_ADVICE}")
    if re.match(r"\s*(MSH|FHS|BHS)\|", sample):
        raise UnreadableFile(f"The file holds HL7 v2 messages, not a text table. {_ADVICE}")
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
            f"The file starts as {encoding.upper()} text but is damaged or cut short. Export it again."
        ) from None


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    # Line by line, because extracts in two encodings get joined into one file.
    legacy = _legacy_letters(data)
    return "".join(_decode_line(line, legacy) for line in data.splitlines(keepends=True))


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
