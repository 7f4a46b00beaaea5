"""Fonts that draw other signs in the places of letters: in Symbol, `m` is μ."""

import re

from mammoth.docx.dingbats import dingbats

TICKED, UNTICKED = "[x] ", "[ ] "

_BOXES = {
    "wingdings": dict.fromkeys(b"\x6f\x70\xa8", UNTICKED) | dict.fromkeys(b"\x78\xfd\xfe", TICKED),
    "wingdings 2": dict.fromkeys(b"\x2a\xa3", UNTICKED) | dict.fromkeys(b"\x51\x52\x53\x54", TICKED),
}
# Word stores a sign as its byte, or at this distance from it among Unicode's private characters.
_PRIVATE = 0xF000
_UNKNOWN = re.compile(r"[\uf020-\uf0ff\ufffd]")


def _tables() -> dict[str, dict[int, str]]:
    signs: dict[str, dict[int, str]] = {}
    for (font, code), point in dingbats.items():
        signs.setdefault(font.lower(), dict.fromkeys(range(0x21, 0x100), "\ufffd"))[code] = chr(point)
    tables: dict[str, dict[int, str]] = {}
    for font, by_byte in signs.items():
        for code, sign in (by_byte | _BOXES.get(font, {})).items():
            western = ord(bytes([code]).decode("cp1252", "ignore") or chr(code))
            tables.setdefault(font, {}).update(dict.fromkeys((code, western, _PRIVATE + code), sign))
    # In HTML a no-break space is a space in any font.
    return {font: table | {0xA0: " "} for font, table in tables.items()}


_TABLES = _tables()


def in_font(text: str, font: str) -> str:
    table = _TABLES.get(font.strip(" '\"").lower().removesuffix("mt").strip()) if font else None
    return text.translate(table) if table else text


def as_private(text: str) -> str:
    """A symbol font's bytes, so that they are never taken for letters where the font is unknown."""
    return "".join(chr(_PRIVATE + code if 0x20 < code < 0x100 else code) for code in map(ord, text))


def has_unknown(text: str) -> bool:
    return _UNKNOWN.search(text) is not None
