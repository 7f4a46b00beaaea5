"""No entity is expanded, and no DTD, stylesheet or link is fetched."""

import re

from lxml import etree

from ccqa_core.messages import Message, joined
from patients.importers.documents.markup import css
from patients.importers.documents.markup.tree import Element
from patients.importers.limits import MAX_NESTING
from patients.importers.rows import UnreadableFile

TOO_DEEP = Message("It is nested past the limit of {most} levels.", most=MAX_NESTING)

_DECLARATION = re.compile(r"\A\s*+<\?xml\s[^>]*+>")
# A browser shows what follows these, such as an addendum, but the parser would drop it.
_ENDINGS = re.compile(r"</(?:body|html)\s*+>", re.IGNORECASE)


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
    """With its styles applied."""
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(_ENDINGS.sub("", _DECLARATION.sub("", text)).encode(errors="replace") or b" ", parser)
    if root is None:
        return etree.Element("html")
    etree.strip_elements(root, "title", with_tail=False)
    css.apply(_within_depth(root))
    return root


def _within_depth(root: Element) -> Element:
    if root.xpath(f"boolean({'/'.join('*' * MAX_NESTING)})"):
        raise UnreadableFile(joined("The markup cannot be read.", TOO_DEEP))
    return root
