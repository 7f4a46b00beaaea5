"""Text is normalised once, at import, so that offsets into a record stay true."""

import re
import unicodedata

from patients.importers.limits import MAX_IDENTIFIER

_SURROGATE = re.compile(r"[\ud800-\udfff]")
# NFC takes quadratic time over a run of combining marks, so runs that no language has are taken in parts.
_MARK_RUN = re.compile(r"([^\w\s\x00-\u02ff]{64})")
_R_CHARACTER = re.compile(r"<U\+([0-9A-Fa-f]{4}|[0-9A-Fa-f]{8})>")
_R_BYTES = re.compile(r"(?:<[89a-f][0-9a-f]>)+")


def normalise(text: str) -> str:
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    parts = _MARK_RUN.split(_SURROGATE.sub("\ufffd", text))
    return "".join(unicodedata.normalize("NFC", part) for part in parts)


def loose_key(identifier: str) -> str:
    """What is left of an identifier without case, punctuation and leading zeros, which people and spreadsheets drop."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", identifier).casefold()))
    return (re.sub(r"(?<!\d)0+(?=\d)", "", letters) or identifier)[:MAX_IDENTIFIER]


def words_in(listing: str) -> tuple[str, ...]:
    """For long lists of names, which would take a line each as literals."""
    return tuple(listing.split())


def undo_r_escapes(text: str) -> str:
    """R writes a character that its locale lacks as `<e4>`, `<c3><a4>` or `<U+00E4>`."""
    if "<" not in text:
        return text
    return normalise(_R_BYTES.sub(_from_bytes, _R_CHARACTER.sub(_from_code_point, text)))


def _from_code_point(escape: re.Match[str]) -> str:
    code = int(escape[1], 16)
    return chr(code) if 0x7F < code <= 0x10FFFF and chr(code).isprintable() else escape[0]


def _from_bytes(run: re.Match[str]) -> str:
    codes = run[0][1:-1].split("><")
    try:
        return bytes.fromhex("".join(codes)).decode()
    except UnicodeDecodeError:
        pass
    before, after = run.string[max(run.start() - 1, 0) : run.start()], run.string[run.end() : run.end() + 1]
    return "".join(_from_byte(code, in_word=before.isalpha() or after.isalpha()) for code in codes)


def _from_byte(code: str, in_word: bool) -> str:
    letter = bytes.fromhex(code).decode("cp1252", "replace")
    # `<dd>` is also an HTML tag, and `<ca>` on its own may be an abbreviation.
    doubtful = code == "dd" or (code.isalpha() and not in_word)
    return letter if letter.isalpha() and not doubtful and not code.isdigit() else f"<{code}>"
