"""A tree as a reader sees it: a line for each paragraph, item or table row, and `|` between cells."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from patients.importers.documents.markup import cells, tree
from patients.importers.documents.markup.columns import STOP, typed_rows
from patients.importers.documents.markup.emphasis import emphasised
from patients.importers.documents.markup.equations import linear
from patients.importers.documents.markup.icons import drawn_box, picture_sign
from patients.importers.documents.markup.labels import item_labels
from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import LABEL, MARK, SHIFT, STRUCK, Element, number, own_text, tag
from patients.importers.limits import MAX_DOCUMENT_CHARACTERS
from patients.importers.rows import UnreadableFile
from patients.importers.text import words_in

# HTML's, and those of CDA's narrative.
_BLOCKS = frozenset(
    words_in(
        "p div h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table tr pre blockquote section article header footer hr br "
        "address aside center details summary fieldset legend figure figcaption main nav "
        "paragraph list item caption"
    )
)
_UNSEEN = frozenset(words_in("head script style template datalist iframe"))
_STRUCK = frozenset({"del", "s", "strike"})
_STRUCK_STYLE = re.compile(r"strike|deleted|line-?through", re.IGNORECASE)
_NO_VALUE = frozenset(words_in("hidden password submit reset button image file"))
_SPACES = re.compile(rf"[ \t\r\n\xa0{STOP}]+")
# These only say where a line may break, and would keep a search from finding the word.
_BREAKS = str.maketrans({"\u2011": "-", "\xad": None, "\u200b": None, "\u2060": None, "\ufeff": None})
# Ordinals, note numbers and signs mean the same on the line.
_LEVEL = re.compile(r"st|nd|rd|th|\[.*|[\W_]*", re.DOTALL)


class Run(NamedTuple):
    text: str
    mark: str = ""
    shift: str = ""


def text_of(element: Element | None, verbatim: bool = False, mark: str = "") -> str:
    """If `verbatim`, spaces and empty lines stay as they are typed, and a `|` ends each cell."""
    return "" if element is None else _Wording(verbatim).text(element, mark)


def mark_of(element: Element) -> str:
    """It holds for all that is inside the element."""
    in_cda = element.get("revised") == "delete" or _STRUCK_STYLE.search(element.get("styleCode", ""))
    return STRUCK if tag(element) in _STRUCK or in_cda else element.get(MARK, "")


def worded(runs: Iterable[Run]) -> str:
    """What keeps the meaning of the runs once their looks are gone."""
    parts = []
    # A check box brings a space, in case none is typed after it.
    spaced = (
        run._replace(text=run.text[:-1]) if run.text in (TICKED, UNTICKED) and after.text[:1].isspace() else run
        for run, after in pairwise([*(run for run in runs if run.text), Run("")])
    )
    for mark, marked in groupby(spaced, lambda run: run.mark):
        text = _shifted(marked)
        # Line by line, so that a quoted line carries its mark.
        parts.append(
            "\n".join(f"[{mark}: {line}]" if line.strip() else line for line in text.split("\n")) if mark else text
        )
    text = "".join(parts)
    return text if text.isascii() else text.translate(_BREAKS)


def _shifted(runs: Iterable[Run]) -> str:
    parts = [(shift, "".join(run.text for run in same)) for shift, same in groupby(runs, lambda run: run.shift)]
    texts = ["", *(text for _, text in parts), ""]
    for index, (shift, text) in enumerate(parts, 1):
        core = text.strip()
        raised = shift == "sup" and not _LEVEL.fullmatch(core)
        if shift in (tree.UNDERLINED, tree.HIGHLIGHTED):
            texts[index] = emphasised(text, shift, texts[index - 1], texts[index + 1])
        elif raised or (shift == "sub" and texts[index - 1][-1:].isdigit() and text[0].isdigit()):
            runs_on = text[-1].isdigit() and texts[index + 1][:1].isdigit()
            texts[index] = text.replace(core, ("^" if raised else "_") + (f"({core})" if runs_on else core))
    return "".join(texts)


class _Wording:
    def __init__(self, verbatim: bool) -> None:
        self.verbatim = verbatim
        self.rows: dict[Element, list[Element | None]] = {}
        self.labels: dict[Element, str] = {}
        self.cells: dict[Element, str] = {}
        self.repeated = 0

    def text(self, element: Element, mark: str) -> str:
        text = worded(self._runs(element, mark, "", self.verbatim))
        if self.verbatim:
            return text.strip()
        lines = text.split("\n")
        rows = typed_rows(lines) if any(gap in text for gap in (STOP, "\t", "   ")) else {}
        return "\n".join(filter(None, (_SPACES.sub(" ", rows.get(n, line)).strip() for n, line in enumerate(lines))))

    def _runs(self, element: Element, mark: str, shift: str, verbatim: bool) -> Iterator[Run]:
        name = tag(element)
        if name in _UNSEEN or not name or element.get("hidden") is not None:
            return
        mark = mark or mark_of(element)
        own = element.get(SHIFT) or (name if name in ("sup", "sub") else _emphasis(element, name))
        shift = own if own in ("sup", "sub") else shift or own
        verbatim = verbatim or name in ("pre", "textarea") or element.get("wrap") == "pre"
        if name == "table":
            self.rows |= cells.layout(element)
        elif name in ("ol", "ul", "list"):
            self.labels |= item_labels(element)

        breaks = name in _BLOCKS and not (self.verbatim and name in ("table", "tr"))
        edge = Run("\n" if breaks else " " if name == "textarea" else element.get(tree.EDGE, ""))
        yield edge
        yield Run(drawn_box(element), mark)
        if name == "tr":
            yield Run(self._row(element, mark))
        elif name == "tab":
            yield Run(" " if self.verbatim else STOP, mark, shift)
        elif name == "img":
            yield Run(picture_sign(element), mark)
        elif name in ("footnote", "footnoteRef"):
            title = f"footnote {element.get('ID') or element.get('IDREF', '')}".strip()
            inside = " ".join(worded(self._inside(element, "", "", verbatim)).split())
            yield Run(f" [{title}: {inside}]" if inside else f" [{title}]", mark)
        elif name in ("input", "select", "math"):
            yield Run(_SPACES.sub(" ", linear(element) if name == "math" else _value(element)), mark)
        elif label := element.get(LABEL) or self.labels.get(element):
            # The label goes on the line of the item's first paragraph.
            inside = worded(self._inside(element, mark, shift, verbatim))
            yield Run(label + inside.lstrip())
        else:
            yield from self._inside(element, mark, shift, verbatim)
        yield edge

    def _inside(self, element: Element, mark: str, shift: str, verbatim: bool) -> Iterator[Run]:
        yield Run(_flow(element.text, verbatim), mark, shift)
        for child in element:
            yield from self._runs(child, mark, shift, verbatim)
            yield Run(_flow(child.tail, verbatim), mark, shift)

    def _row(self, row: Element, mark: str) -> str:
        places = self.rows[row] if row in self.rows else list(cells.cells_of(row))
        # A cell across the whole row is a heading, or the page's frame.
        places = places[:1] if len(set(places)) == 1 else places
        own = [cell for cell in places if cell is not None and cell not in self.cells]
        texts = ["" if cell is None else self._cell(cell, mark, nested=len(places) > 1) for cell in places]
        if any(texts) and not any(self.cells[cell] for cell in own):
            return ""
        if self.verbatim:
            return "|".join(texts) + "|\n"
        return f"{own_text(row)}\n{' | '.join(texts).rstrip(' |')}"

    def _cell(self, cell: Element, mark: str, nested: bool) -> str:
        if cell in self.cells:
            self.repeated += len(self.cells[cell])
            if self.repeated > MAX_DOCUMENT_CHARACTERS:
                raise UnreadableFile(cells.TOO_MERGED)
            return self.cells[cell]
        text = self.text(cell, mark)
        has_table = len(cell) > 0 and cell.find(".//{*}table") is not None
        if nested or not (has_table or self.verbatim):
            text = "; ".join(filter(None, text.split("\n")))
        # The brackets keep an inner table's columns apart from the row's own.
        self.cells[cell] = f"[table; {text}]" if has_table and nested and "|" in text else text
        return self.cells[cell]


def _emphasis(element: Element, name: str) -> str:
    return tree.emphasis(name == "u" or "Underline" in element.get("styleCode", ""), name == "mark")


def _value(field: Element) -> str:
    """What a form's field shows."""
    if tag(field) == "select":
        options = list(field.iter("option"))
        chosen = [option for option in options if option.get("selected") is not None]
        if field.get("multiple") is None:
            chosen = chosen[-1:] or ([] if number(field.get("size")) > 1 else options[:1])
        return f" {', '.join(option.get('label') or own_text(option).strip() for option in chosen)} "
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return UNTICKED if field.get("checked") is None else TICKED
    return "" if kind in _NO_VALUE else f" {field.get('value', '')} "


def _flow(text: str | None, verbatim: bool) -> str:
    return (text or "") if verbatim or not text else _SPACES.sub(" ", text)
