"""Rich Text Format."""

import re
from dataclasses import dataclass, replace

from lxml import etree
from striprtf.striprtf import destinations, specialchars

from patients.importers.documents.markup import Element, text_of
from patients.importers.documents.markup.equations import linear
from patients.importers.documents.markup.labels import bullet
from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import Look, add, write
from patients.importers.documents.word.content import COMPUTED, DAMAGED, EMBEDDED, NOT_FILLED, Content, field_text
from patients.importers.documents.word.rtf.formats import Formats, Settings
from patients.importers.documents.word.rtf.groups import Group, Word, parse
from patients.importers.documents.word.rtf.pictures import picture_of
from patients.importers.documents.word.rtf.story import Story

_ENDINGS = {"par": "\n", "\n": "\n", "\r": "\n", "sect": "\n\n", "page": "\n\n"}
_ROW_WORDS = frozenset({"trowd", "trleft", "cellx", "clmrg", "clvmrg"})
# These hold what is shown, though a simple reader passes over them.
_ENTERED = frozenset(
    {"fldrslt", "result", "shp", "shpgrp", "shpinst", "shppict", "do", "nesttableprops", "ud", "mmath"}
)
# Any other group, unless it starts with `\*`, only sets how its text looks.
_DESTINATIONS = destinations | _ENTERED | {"field", "listtext", "shprslt", "nonshppict", "nonesttables", "mmathPict"}
# Some writers put other words before these in their groups.
_LATE = frozenset({"pict", "footnote", "object", "xe", "tc"})
# A form field with this for its result shows its default.
_UNSET = 25


def read(source: str) -> Content:
    document, whole = parse(source)
    reader = _Reader(document)
    reader.story(document, reader.content.body, _Place(Story(reader.content.body), Settings()))
    reader.content.problems |= set() if whole else {DAMAGED}
    return reader.content


@dataclass
class _Place:
    story: Story
    settings: Settings
    boxed: bool = False
    nested_row: bool = False
    shape: Group | None = None


class _Reader:
    def __init__(self, document: Group) -> None:
        self.content = Content(verbatim=True)
        self._formats = Formats(document)
        numbers = document.numbers()
        self._unused = {"f": "titlepg" not in numbers, "l": "facingp" not in numbers}
        self._surrogate = ""

    def story(self, group: Group, out: Element, outer: _Place, boxed: bool = False) -> None:
        place = _Place(Story(out), Settings(stand_ins=outer.settings.stand_ins), boxed)
        self._items(group, place)
        self._end_paragraph(place, 0, "")

    def _look(self, place: _Place, text: str = "") -> Look:
        look = self._formats.look(place.settings, text)
        return look._replace(backed=True) if place.boxed else look

    def _items(self, group: Group, place: _Place) -> None:
        skipping = 0
        for index, item in enumerate(group):
            if isinstance(item, Word) and item.name in _LATE and item.name != group.name:
                return self._group(Group(group[index:]), place)
            if isinstance(item, Group):
                skipping = 0
                self._group(item, replace(place, settings=place.settings.copy()))
            elif isinstance(item, Word):
                skipping = place.settings.stand_ins if item.name == "u" else 0
                self._word(item, place)
            else:
                text = self._formats.decoded(item[skipping:], place.settings)
                skipping = max(skipping - len(item), 0)
                write(place.story.paragraph, text, self._look(place, text))
        return None

    def _word(self, word: Word, place: _Place) -> None:
        name, story, depth = word.name, place.story, place.settings.depth
        if name in _ENDINGS:
            if not self._look(place).hidden:
                self._end_paragraph(place, depth, _ENDINGS[name])
        elif name in ("cell", "nestcell"):
            story.end_cell(1 if name == "cell" else max(depth, 2))
        elif name in ("row", "nestrow"):
            story.end_row(1 if name == "row" else max(depth, 2))
        elif name in _ROW_WORDS:
            story.define_row(max(depth, 2) if place.nested_row else 1, name, word.number)
        elif name == "u":
            text, self._surrogate = self._surrogate + chr(word.number % 0x10000), ""
            if "\ud800" <= text[-1] < "\udc00":
                self._surrogate = text[-1]
            else:
                text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                write(story.paragraph, text, self._look(place))
        elif name in specialchars:
            write(story.paragraph, specialchars[name], self._look(place)._replace(font=""))
        else:
            place.settings.take(word)

    def _end_paragraph(self, place: _Place, depth: int, ending: str) -> None:
        # A writer is to spell out each label for simple readers.
        listed = place.settings.paragraph.get("ls") or place.story.numbered
        if listed and len(place.story.paragraph) and not place.story.labelled:
            self.content.problems.add(COMPUTED)
        place.story.end_paragraph(depth, ending)

    def _group(self, group: Group, place: _Place) -> None:
        name, content, story = group.name, self.content, place.story
        if name not in _DESTINATIONS and group[:1] != [Word("*")]:
            return self._items(group, place)
        look = self._look(place)
        match name:
            case "field":
                self._field(group, place)
            case "listtext":
                story.labelled = True
                self._items(group, place)
            case "pntext":
                label = self._plain(group, place)
                story.label(label if re.search(r"[^\W_]", label) and label != "o" else bullet(label, ""))
            case "pn" if "pnlvlbody" in group.numbers() and not look.hidden:
                story.numbered = True
            case _ if margin := re.fullmatch(r"(header|footer)([lrf]?)", name):
                if not self._unused.get(margin[2]):
                    content.in_margin = True
                    out = add(content.headers if margin[1] == "header" else content.footers, "div")
                    self.story(group, out, place, boxed=True)
                    content.in_margin = False
            case _ if look.hidden and name not in _ENTERED:
                pass
            case "footnote" | "annotation":
                out = (content.note if name == "footnote" else content.comment)(story.paragraph)
                self.story(group, add(out, "pre"), place)
            case "shptxt" | "dptxbxtext":
                story.boxes.append(etree.Element("span"))
                self.story(group, story.boxes[-1], place, boxed=True)
            case "sp":
                self._shape_property(group, place)
            case "pict":
                content.picture(*picture_of(group, place.shape))
            case "object":
                content.report(EMBEDDED, look)
            case "moMath" | "moMathPara":
                write(story.paragraph, linear(self._equation(group, place)), look._replace(font=""))
            case "upr":
                self._items(Group(group.groups("ud")), place)
            case _ if name in _ENTERED:
                shape = group if name == "shpinst" else place.shape
                self._items(group, replace(place, nested_row=name == "nesttableprops", shape=shape))
        return None

    def _plain(self, group: Group, place: _Place) -> str:
        """The text of a group that is not shown where it stands."""
        story = Story(out := etree.Element("span"))
        self._items(group, _Place(story, place.settings.copy(), boxed=True))
        story.end_paragraph(0, "")
        return text_of(out)

    def _field(self, group: Group, place: _Place) -> None:
        for word in group:
            if isinstance(word, Word):
                place.settings.take(word)
        code = next(group.groups("fldinst"), Group())
        form = next(group.groups("formfield"), Group()) if not any(group.groups("field")) else Group()
        numbers = form.numbers() | {key: each for inner in form.groups() for key, each in inner.numbers().items()}
        chosen = numbers.get("ffres", _UNSET)
        chosen = numbers.get("ffdefres", 0) if chosen == _UNSET else chosen
        instruction = self._plain(code, place) if not any(code.groups("field")) else ""
        if numbers.get("fftype") == 1:
            text: str | None = TICKED if chosen else UNTICKED
        elif entries := dict(enumerate(self._plain(entry, place) for entry in form.groups("ffl"))):
            text = entries.get(chosen) or NOT_FILLED
        elif not (text := field_text(instruction)):
            result = next(group.groups("fldrslt"), Group())
            if text is None and not result.has_text:
                self.content.report(COMPUTED, self._look(place))
            return self._group(result, place)
        # A field that is deleted or hidden has its instruction so too.
        if instruction or not code.has_text:
            write(place.story.paragraph, text or "", self._look(place)._replace(font=""))
        return None

    def _shape_property(self, group: Group, place: _Place) -> None:
        name = next(group.groups("sn"), Group()).text.strip()
        # A picture's frame may keep a copy of it as its fill.
        fills = name == "fillBlip" and all(each.text.strip() != "pib" for each in (place.shape or group).groups("sn"))
        for value in group.groups("sv"):
            if name == "gtextUNICODE":
                write(place.story.paragraph, f"\n{self._plain(value, place)}\n")
            for picture in value.groups("pict") if name == "pib" or fills else ():
                self.content.picture(*picture_of(picture, place.shape))

    def _equation(self, group: Group, place: _Place) -> Element:
        """Its groups are named as the elements of Word's XML, after an `m`."""
        element = etree.Element(group.name[1:] if re.fullmatch(r"m[a-zA-Z]+", group.name) else "r")
        if group.name.lower().endswith("chr"):
            element.set("val", self._plain(group, place))
        elif group.name == "mr" or not any(group.groups()):
            element.text = self._plain(group, place)
        else:
            element.extend(self._equation(inner, place) for inner in group.groups())
        return element
