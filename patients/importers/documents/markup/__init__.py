"""XML and HTML, and their wording as plain text. Word, RTF and OpenDocument are worded as HTML too."""

from patients.importers.documents.markup.parsing import TOO_DEEP, parse_html, parse_xml
from patients.importers.documents.markup.tree import Element, own_text, tag
from patients.importers.documents.markup.wording import text_of

__all__ = ["TOO_DEEP", "Element", "own_text", "parse_html", "parse_xml", "tag", "text_of"]
