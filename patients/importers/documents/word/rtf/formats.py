"""RTF's fonts, colours and styles, and the look that they give a text."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field

from striprtf.striprtf import charset_map

from patients.importers.documents.markup.symbols import as_private
from patients.importers.documents.markup.tree import Look, emphasis
from patients.importers.documents.word.rtf.groups import Group, Word
from patients.importers.documents.word.rtf.story import DEEPEST_TABLE
from patients.importers.text import words_in

_CHARACTER = frozenset(words_in("cs f v deleted mvf strike striked shift up ul cf cb highlight chcbpat"))
_PARAGRAPH = frozenset(words_in("s intbl itap ls cbpat"))
_SHIFTS = {"super": 1, "sub": -1, "nosupersub": 0}
_SYMBOLS = 2


@dataclass
class Settings:
    """The numbers of the control words in force. A group's end undoes what it set."""

    character: dict[str, int] = field(default_factory=dict)
    paragraph: dict[str, int] = field(default_factory=dict)
    # How many characters stand in for each Unicode one, for old readers.
    stand_ins: int = 1

    def copy(self) -> "Settings":
        return Settings(dict(self.character), dict(self.paragraph), self.stand_ins)

    def take(self, word: Word) -> None:
        if word.name == "plain":
            self.character = {}
        elif word.name == "pard":
            self.paragraph = {}
        elif word.name == "uc":
            self.stand_ins = max(word.number, 0)
        elif word.name in _SHIFTS:
            self.character["shift"] = _SHIFTS[word.name] if word.number else 0
        elif word.name == "ulnone":
            self.character["ul"] = 0
        elif word.name in _CHARACTER:
            self.character[word.name] = word.number
        elif word.name in _PARAGRAPH:
            self.paragraph[word.name] = word.number

    @property
    def depth(self) -> int:
        """Of the table that the paragraph is in."""
        return min(max(self.paragraph.get("itap", 0), self.paragraph.get("intbl", 0), 0), DEEPEST_TABLE)


class Formats:
    def __init__(self, document: Group) -> None:
        numbers = document.numbers()
        self._usual_font = numbers.get("deff", 0)
        self._codec = "mac_roman" if "mac" in numbers else "cp850" if "pca" in numbers else "cp1252"
        with suppress(LookupError):
            self._codec = codecs.lookup(f"cp{numbers['ansicpg']}").name
        self._fonts: dict[int, tuple[str, int]] = {}
        self._whites: set[int] = set()
        self._styles: dict[tuple[str, int], dict[str, int]] = {}
        for table in document.groups("fonttbl"):
            self._read_fonts(table)
        for table in document.groups("colortbl"):
            written = "".join(f"{each.number} " if isinstance(each, Word) else str(each) for each in table[1:])
            self._whites = {index for index, each in enumerate(written.split(";")) if each.split()[-3:] == ["255"] * 3}
        for style in (style for table in document.groups("stylesheet") for style in table.groups()):
            settings = Settings()
            for word in style:
                if isinstance(word, Word):
                    settings.take(word)
            key = ("cs", settings.character["cs"]) if "cs" in settings.character else ("s", settings.paragraph.get("s"))
            self._styles[key[0], key[1] or -1] = settings.character

    def look(self, settings: Settings, text: str = "") -> Look:
        found = self._resolved(settings)
        shift = found.get("shift") or (found.get("up", 0) > 0 and text.strip().lstrip("-−").isdigit())
        fills = (found.get("cb"), found.get("highlight"), found.get("chcbpat"), settings.paragraph.get("cbpat"))
        return Look(
            hidden=any(map(found.get, ("v", "deleted", "mvf"))),
            struck=any(map(found.get, ("strike", "striked"))),
            shift={1: "sup", -1: "sub"}.get(shift)
            or emphasis(found.get("ul"), fills[1] and fills[1] not in self._whites),
            font=self._font(found)[0],
            white=found.get("cf") in self._whites,
            backed=settings.depth > 0 or any(fill and fill not in self._whites for fill in fills),
        )

    def decoded(self, text: str | bytes, settings: Settings) -> str:
        name, charset = self._font(self._resolved(settings))
        if charset == _SYMBOLS or re.match(r"(?i)symbol\b|w(ing|eb)dings", name):
            return as_private(text.decode("latin-1") if isinstance(text, bytes) else text)
        return text if isinstance(text, str) else text.decode(charset_map.get(charset, self._codec), "replace")

    def _resolved(self, settings: Settings) -> dict[str, int]:
        paragraph = self._styles.get(("s", settings.paragraph.get("s", -2)), {})
        return paragraph | self._styles.get(("cs", settings.character.get("cs", -2)), {}) | settings.character

    def _font(self, found: dict[str, int]) -> tuple[str, int]:
        return self._fonts.get(found.get("f", self._usual_font), ("", 1))

    def _read_fonts(self, table: Group) -> None:
        """Each font may have a group of its own, or not."""
        key = 0
        for item in table:
            name, charset = self._fonts.get(key, ("", 1))
            if isinstance(item, Group) and "f" in item.numbers():
                self._read_fonts(item)
            elif isinstance(item, Word) and item.name == "f":
                key = item.number
            elif isinstance(item, Word) and item.name == "fcharset":
                self._fonts[key] = name, item.number
            elif isinstance(item, str) and not name:
                self._fonts[key] = item.strip(" ;"), charset
