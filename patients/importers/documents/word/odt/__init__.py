"""OpenDocument text. An element that is not known is entered, so that no text is lost inside one."""

import base64
import posixpath

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.equations import linear
from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import LABEL, MARK, PLAIN, SHIFT, Look, add, attribute, number, write
from patients.importers.documents.package import Package
from patients.importers.documents.word.content import EMBEDDED, NOT_FILLED, Content, centimetres
from patients.importers.documents.word.odt.forms import control_text, fieldmark_text
from patients.importers.documents.word.odt.styles import Styles
from patients.importers.text import words_in

# Those with the prefix `svg`, `dc` or `meta` describe a picture or a comment.
_UNSEEN = frozenset(words_in("tracked-changes forms script note-citation number covered-table-cell"))
_DESCRIPTIONS = ("svg-compatible:1.0}", "/dc/elements/1.1/}", ":meta:1.0}")
_EMBEDDED = frozenset({"object-ole", "plugin", "applet", "floating-frame"})
_MOST_REPEATS = 100


def read(package: Package) -> Content:
    document, shared = package.xml("content.xml"), package.xml("styles.xml")
    reader = _Reader(package, document, Styles(shared, document))
    content = reader.content
    for body in document.iterfind("{*}body"):
        reader.inside(body, content.body, PLAIN)

    content.in_margin, reader.styles = True, Styles(shared)
    pages = {attribute(page, "name"): page for page in shared.iterfind("{*}master-styles/{*}master-page")}
    used = reader.pages | {"Standard" if "Standard" in pages else next(iter(pages), "")}
    used |= {attribute(pages.get(name), "next-style-name") for name in used}
    for margin in (margin for name, page in pages.items() if name in used for margin in page):
        if tag(margin).startswith(("header", "footer")) and attribute(margin, "display") != "false":
            out = content.headers if tag(margin).startswith("header") else content.footers
            reader.blocks(margin, out, PLAIN._replace(backed=True))
    return content


class _Reader:
    def __init__(self, package: Package, document: Element, styles: Styles) -> None:
        self.content, self.styles = Content(), styles
        self.pages: set[str] = set()
        self._package = package
        self._controls = {attribute(each, "id"): each for each in document.iterfind(".//{*}forms//*")}
        deletions = document.iterfind(".//{*}changed-region/{*}deletion")
        self._deletions = {attribute(each.getparent(), "id") for each in deletions}
        self._deleting: set[str] = set()
        # The counts of each list, by its id, and of the latest list of each style.
        self._counts: dict[str, list[int]] = {}
        self._list: tuple[str, list[int], int] = ("", [], 0)
        self._outline: list[int] = []
        self._has_stops = False

    def inside(self, source: Element, out: Element, look: Look) -> None:
        self._text(out, source.text, look)
        for child in source:
            self._element(child, out, look)
            self._text(out, child.tail, look)

    def blocks(self, source: Element, out: Element, look: Look) -> None:
        outer, self._list = self._list, ("", [], 0)
        for child in source:
            self._element(child, out, look)
        self._list = outer

    def _text(self, out: Element, text: str | None, look: Look) -> None:
        if text and not self._deleting:
            write(out, text, look)

    def _element(self, source: Element, out: Element, look: Look) -> None:
        name, plain = tag(source), look._replace(font="")
        if name in _UNSEEN or any(each in source.tag for each in _DESCRIPTIONS) or _is_hidden(source):
            return
        shown = not (look.hidden or self._deleting)
        match name:
            case "p" | "h":
                self._paragraph(source, add(out, "p"), look)
            case "span" | "a":
                self.inside(source, out, self.styles.look("text", attribute(source, "style-name"), look))
            case "change-start" if attribute(source, "change-id") in self._deletions:
                self._deleting.add(attribute(source, "change-id"))
            case "change-end":
                self._deleting.discard(attribute(source, "change-id"))
            case "list":
                self._items(source, out, look)
            case "table" | "table-row" | "table-cell":
                self._table_part(source, out, look)
            case "tab" if shown and self._has_stops:
                add(out, "tab").attrib.update({MARK: look.mark, SHIFT: look.shift})
            case "s" | "tab":
                self._text(out, " " * min(number(attribute(source, "c"), 1), 2), plain)
            case "line-break" if shown:
                add(out, "br")
            case "note" | "annotation":
                if shown:
                    self.blocks(source, (self.content.note if name == "note" else self.content.comment)(out), PLAIN)
            case "placeholder" | "content-control" if name == "placeholder" or _says(source, "showing-place-holder"):
                self._text(out, NOT_FILLED, plain)
            case "content-control" if _says(source, "checkbox"):
                self._text(out, TICKED if _says(source, "checked") else UNTICKED, plain)
            case "fieldmark" | "fieldmark-start":
                self._text(out, fieldmark_text(source), plain)
            case "control" if (control := self._controls.pop(attribute(source, "control"), None)) is not None:
                self._text(out, f" {control_text(control)} ", plain)
            case "frame":
                # A frame's later children are other renderings of its first.
                if shown and len(source):
                    self._framed(source[0], source, out, plain)
            case "custom-shape" | "rect" | "ellipse":
                self.blocks(source, out, Look(look.hidden, backed=True))
            case _:
                self.inside(source, out, look)

    def _paragraph(self, source: Element, line: Element, look: Look) -> None:
        style = attribute(source, "style-name")
        self.pages.add(self.styles.properties("paragraph", style).get("master-page-name", ""))
        look = self.styles.look("paragraph", style, look)
        self._has_stops = "tab-stops" in self.styles.properties("paragraph", style)
        self.inside(source, line, look)
        if tag(source) == "h" and not (self._list[2] or look.hidden or _says(source, "is-list-header")):
            _cut(self._outline, min(max(number(attribute(source, "outline-level"), 1), 1), 10))
            _label(line, self.styles.label("", self._outline, attribute(source, "start-value")))

    def _items(self, source: Element, out: Element, look: Look) -> None:
        style, counts, depth = outer = self._list
        style = attribute(source, "style-name") or style or "unnamed"
        if not depth:
            earlier = attribute(source, "continue-list") or (style if _says(source, "continue-numbering") else None)
            counts = self._counts.get(earlier, []) if earlier else []
            self._counts[style] = self._counts[attribute(source, "id")] = counts
        self._list = style, counts, depth + 1
        for item in source:
            first, label = next(iter(item.iterchildren("{*}p", "{*}h", "{*}list")), None), ""
            # An item that only holds a deeper list has no label.
            if tag(item) == "list-item" and first is not None and tag(first) != "list":
                hidden = self.styles.look("paragraph", attribute(first, "style-name"), look).hidden or _is_hidden(first)
                if not hidden:
                    _cut(counts, depth + 1)
                    label = self.styles.label(style, counts, attribute(item, "start-value"))
            _label(holder := add(out, "div"), label)
            self.inside(item, holder, look)
        self._list = outer

    def _table_part(self, source: Element, out: Element, look: Look) -> None:
        name = tag(source)
        part = add(out, {"table": "table", "table-row": "tr", "table-cell": "td"}[name])
        part.set("colspan", attribute(source, "number-columns-spanned", "1"))
        part.set("rowspan", attribute(source, "number-rows-spanned", "1"))
        self.blocks(source, part, self.styles.look(name, attribute(source, "style-name"), look))
        if (times := min(number(attribute(source, "number-columns-repeated"), 1), _MOST_REPEATS)) > 1:
            # Cells that are alike read as one that is merged across them.
            part.set("colspan", str(times))

    def _framed(self, source: Element, frame: Element, out: Element, look: Look) -> None:
        name, path = tag(source), posixpath.normpath(attribute(source, "href"))
        if name == "image":
            held = source.findtext("{*}binary-data")
            size = (centimetres(attribute(frame, side)) for side in ("width", "height"))
            self.content.picture(base64.b64decode(held) if held else (self._package, path), *size)
        elif name == "object" or name in _EMBEDDED:
            inner = source[0] if len(source) else self._package.xml(f"{path}/content.xml")
            if tag(inner) == "math":
                write(out, linear(inner), look)
            else:
                self.content.report(EMBEDDED, look)
        else:
            self.blocks(frame, out, Look(backed=True))


def _says(source: Element, name: str) -> bool:
    return attribute(source, name) == "true"


def _is_hidden(source: Element) -> bool:
    if tag(source) in ("p", "h"):
        return any(_says(each, "is-hidden") for each in source.iterfind("{*}hidden-paragraph"))
    collapsed = attribute(source, "visibility") in ("collapse", "filter")
    return collapsed or _says(source, "is-hidden") or attribute(source, "display") == "none"


def _cut(counts: list[int], depth: int) -> None:
    counts[:] = (counts + [0] * depth)[:depth]


def _label(holder: Element, label: str) -> None:
    if label.strip():
        holder.set(LABEL, f"{label.strip()} ")
