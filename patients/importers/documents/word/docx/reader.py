"""Walks Word's XML. An element that it does not know is entered, so that no text is lost inside one."""

import re
from dataclasses import dataclass, field
from functools import cache

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.equations import linear
from patients.importers.documents.markup.symbols import as_private, in_font
from patients.importers.documents.markup.tree import LABEL, MARK, PLAIN, SHIFT, Look, add, attribute, number, write
from patients.importers.documents.package import Package
from patients.importers.documents.word.content import COMPUTED, DAMAGED, EMBEDDED, Content, centimetres, field_text
from patients.importers.documents.word.docx import tables
from patients.importers.documents.word.docx.fields import LITERAL, Field, choice, settle_controls
from patients.importers.documents.word.docx.numbering import Numbering
from patients.importers.documents.word.docx.styles import Styles, find, is_filled, value

_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_EMBEDDED = frozenset({"object", "control", "altChunk", "subDoc", "contentPart", "chart", "relIds"})
_EMU_A_CENTIMETRE = 360_000


@dataclass
class _Story:
    """A text that flows by itself. `joining` is a paragraph whose end is deleted or hidden."""

    part: str
    style: str = ""
    has_stops: bool = False
    joining: Element | None = None
    fields: list[Field] = field(default_factory=list)


class Reader:
    def __init__(self, package: Package, main: str) -> None:
        self.content = Content()
        self.targets = cache(package.targets)
        self._package, self._main, self._story = package, main, _Story(main)
        self._styles = Styles(self.part("styles"))
        self._numbering = Numbering(self.part("numbering"), self._styles)
        kinds = ("footnote", "endnote", "comment")
        self._notes = {(kind, attribute(note, "id")): note for kind in kinds for note in self.part(f"{kind}s")}

    def part(self, kind: str) -> Element:
        return self._package.xml(self._part_name(kind))

    def story(self, part: str, source: Element, out: Element, look: Look) -> None:
        outer, self._story = self._story, _Story(part)
        settle_controls(source)
        self._children(source, out, look)
        if not all(each.shows_text for each in self._story.fields):
            self.content.report(DAMAGED, look)
        self._story = outer

    def _part_name(self, kind: str) -> str:
        return self.targets(self._main).get(kind, f"word/{kind}.xml")

    def _children(self, source: Element, out: Element, look: Look) -> None:
        for child in source:
            if not (name := tag(child)).endswith(("Pr", "PrEx")) or name == "docPr":
                self._element(name, child, out, look)

    def _element(self, name: str, source: Element, out: Element, look: Look) -> None:
        fields = self._story.fields
        match name:
            case "p":
                self._paragraph(source, out, look)
            case "r":
                own = self._styles.look(find(source, "rPr"), self._story.style, look, source.findtext("{*}t") or "")
                self._children(source, out, own)
            case "t":
                self._text(out, source.text or "", look)
            case "tab" if self._story.has_stops and not look.hidden and all(each.shows_text for each in fields):
                add(out, "tab").attrib.update({MARK: look.mark, SHIFT: look.shift})
            case "sym":
                sign = as_private(chr(int(attribute(source, "char"), 16)))
                if fields and not fields[-1].in_result:
                    fields[-1].instruction += in_font(sign, attribute(source, "font"))
                self._text(out, sign, look._replace(font=attribute(source, "font")))
            case "br" | "cr" if not look.hidden:
                add(out, "br")
            case "tbl":
                self._story.joining = None
                for cell, place, own in tables.cells(source, add(out, "table"), look):
                    self._children(cell, place, own)
            case "del" | "moveFrom":
                self._children(source, out, look._replace(hidden=True))
            case "fldChar":
                self._field_mark(source, out, look)
            case "instrText" if fields:
                fields[-1].instruction += source.text or ""
            case "fldSimple" if not len(source):
                self._end_field(Field("", attribute(source, "instr")), out, look)
            case "oMath":
                self._equation(source, out, look)
            case "footnoteReference" | "endnoteReference" | "commentReference" if not look.hidden:
                self._note(name.removesuffix("Reference"), attribute(source, "id"), out)
            case "AlternateContent":
                # Both say the same, so one is read.
                newer, older = find(source, "Choice"), find(source, "Fallback")
                known = newer is not None and next(newer.iter("{*}txbxContent", "{*}blip"), None) is not None
                if (chosen := newer if known or older is None else older) is not None:
                    self._children(chosen, out, look)
            case "txbxContent":
                beside = out if (parent := out.getparent()) is None else parent
                self.story(self._story.part, source, beside, Look(hidden=look.hidden, backed=True))
            case "docPr" if not look.hidden:
                add(out, "img").set("alt", attribute(source, "descr"))
            case "textpath":
                write(add(out, "p"), attribute(source, "string"), Look(hidden=look.hidden))
            case "blip" | "imagedata" if not look.hidden:
                if key := attribute(source, "embed") or attribute(source, "id") or attribute(source, "link"):
                    self.content.picture((self._package, self.targets(self._story.part).get(key, "")), *_size(source))
            case _ if name in _CHARACTERS or name == LITERAL:
                self._text(out, _CHARACTERS.get(name) or source.text or "", look._replace(font=""))
            case _ if name in _EMBEDDED:
                self.content.report(EMBEDDED, look)
            case _:
                self._children(source, out, look._replace(hidden=True) if _is_hidden_shape(source) else look)

    def _text(self, out: Element, text: str, look: Look) -> None:
        fields = self._story.fields
        if all(each.shows_text for each in fields):
            write(out, text, look)
            if fields:
                fields[-1].has_result = True

    def _paragraph(self, source: Element, out: Element, look: Look) -> None:
        story = self._story
        line = story.joining if story.joining is not None and story.joining.getparent() is out else add(out, "p")
        story.style = style = value(source, "pPr/pStyle") or self._styles.usual
        story.has_stops = any(find(each, "pPr/tabs") is not None for each in (source, *self._styles.chain(style)))
        ending = self._styles.look(find(source, "pPr/rPr"), style, look)
        self._children(source, line, look._replace(backed=look.backed or is_filled(source, "pPr/shd")))
        story.joining = line if ending.hidden else None
        if not ending.hidden and (label := self._numbering.label(source, style)):
            line.set(LABEL, f"{label.strip()} ")

    def _field_mark(self, mark: Element, out: Element, look: Look) -> None:
        fields, kind = self._story.fields, attribute(mark, "fldCharType")
        if kind == "begin":
            fields.append(Field(choice(mark)))
        elif kind == "separate" and fields:
            fields[-1].in_result = True
        elif kind == "end" and fields:
            self._end_field(fields.pop(), out, look)

    def _end_field(self, ended: Field, out: Element, look: Look) -> None:
        text = "" if ended.has_result else ended.choice or field_text(ended.instruction)
        if text is None:
            self.content.report(COMPUTED, look)
        self._text(out, text or "", look._replace(font=""))

    def _equation(self, source: Element, out: Element, look: Look) -> None:
        for run in source.iter("{*}r"):
            for own in (self._styles.look(each, "", look) for each in run.iterfind("{*}rPr")):
                look = look._replace(struck=look.struck or own.struck)
                if own.hidden:
                    run.tag = "del"
        self._text(out, linear(source), look)

    def _note(self, kind: str, key: str, out: Element) -> None:
        if (note := self._notes.pop((kind, key), None)) is not None:
            body = (
                self.content.comment(out, attribute(note, "initials")) if kind == "comment" else self.content.note(out)
            )
            self.story(self._part_name(f"{kind}s"), note, body, PLAIN)


def _is_hidden_shape(source: Element) -> bool:
    return attribute(find(source, "docPr"), "hidden") in ("1", "true") or "visibility:hidden" in source.get("style", "")


def _size(picture: Element) -> tuple[float, float]:
    for holder in picture.iterancestors():
        if (extent := find(holder, "extent")) is not None:
            return number(extent.get("cx")) / _EMU_A_CENTIMETRE, number(extent.get("cy")) / _EMU_A_CENTIMETRE
        style = dict(re.findall(r"(?:^|;)\s*(width|height):([^;]*)", holder.get("style", "")))
        if width := centimetres(style.get("width", "")):
            return width, centimetres(style.get("height", ""))
    return 0, 0
