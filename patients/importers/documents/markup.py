"""XML and HTML. No entity is expanded, and no DTD, stylesheet or link is fetched."""

import re
from collections.abc import Iterator

from lxml import etree

from ccqa_core.messages import Message, joined
from patients.importers.limits import MAX_NESTING
from patients.importers.rows import UnreadableFile
from patients.importers.text import words_in

Element = etree._Element

TOO_DEEP = Message("It is nested past the limit of {most} levels.", most=MAX_NESTING)

_DECLARATION = re.compile(r"\A\s*+<\?xml\s[^>]*+>")
# HTML's, and those of CDA's narrative and of OpenDocument.
_BLOCKS = frozenset(
    words_in(
        "p div h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table pre blockquote section article header footer hr br "
        "paragraph list item caption footnote h line-break"
    )
)
_UNSEEN = frozenset({"head", "script", "style", "template", "tracked-changes"})
_STRUCK = frozenset({"del", "s", "strike"})
_SPACES = re.compile(r"[ \t\r\n\xa0]+")


def parse_xml(text: str) -> Element:
    if "<!ENTITY" in text:
        raise UnreadableFile("The XML declares entities, which are never expanded. Export it without them.")
    # `huge_tree` admits an embedded PDF of over 10 MB.
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(_DECLARATION.sub("", text).encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        # The parser's own message may quote the text.
        cause = TOO_DEEP if "depth" in str(error) else "It is damaged or cut short."
        raise UnreadableFile(
            joined(Message("The XML cannot be read at line {line}.", line=error.lineno), cause)
        ) from None
    return _within_depth(root)


def parse_html(text: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(_DECLARATION.sub("", text).encode(errors="replace") or b" ", parser)
    return etree.Element("html") if root is None else _within_depth(root)


def tag(element: Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def own_text(element: Element) -> str:
    """What stands between the element's children."""
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def text_of(element: Element | None) -> str:
    """As a reader sees it: a line for each paragraph, item or table row, and `|` between cells."""
    if element is None:
        return ""
    lines = (_SPACES.sub(" ", line).strip() for line in "".join(_pieces(element)).split("\n"))
    return "\n".join(filter(None, lines))


def _pieces(element: Element, verbatim: bool = False) -> Iterator[str]:
    name = tag(element)
    if name in _UNSEEN or not name:
        return
    if name in ("tr", "table-row"):
        cells = ["; ".join(text_of(cell).split("\n")) for cell in element]
        yield f"\n{' | '.join(cells).rstrip(' |')}\n"
        return
    opening, closing = _marks(element, name)
    verbatim = verbatim or name == "pre"
    yield opening + _flow(element.text, verbatim)
    for child in element:
        yield from _pieces(child, verbatim)
        yield _flow(child.tail, verbatim)
    yield closing


def _marks(element: Element, name: str) -> tuple[str, str]:
    """What keeps the meaning of an element once its looks are gone."""
    if name in _BLOCKS:
        return "\n", "\n"
    if (name in _STRUCK or element.get("revised") == "delete") and (element.text or len(element)):
        return "[struck out: ", "]"
    if name == "sup" and (element.text or "").lstrip("-").isdigit():
        return "^", ""
    if name == "input" and element.get("type") in ("checkbox", "radio"):
        return "[ ] " if element.get("checked") is None else "[x] ", ""
    return " " if name in ("s", "tab") else "", ""


def _flow(text: str | None, verbatim: bool) -> str:
    return (text or "") if verbatim else _SPACES.sub(" ", text or "")


def _within_depth(root: Element) -> Element:
    if root.xpath(f"boolean({'/'.join('*' * MAX_NESTING)})"):
        raise UnreadableFile(joined("The markup cannot be read.", TOO_DEEP))
    return root
