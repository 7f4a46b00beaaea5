"""Word's .docx."""

import re

from patients.importers.documents.markup import tag
from patients.importers.documents.markup.tree import PLAIN, attribute
from patients.importers.documents.package import Package
from patients.importers.documents.word.content import Content
from patients.importers.documents.word.docx.reader import Reader
from patients.importers.documents.word.docx.styles import is_on


def read(package: Package) -> Content:
    main = min((name for name in package.names if re.fullmatch(r"word/document\d*\.xml", name)), key=len)
    reader = Reader(package, main)
    content, document = reader.content, package.xml(main)
    tinted = attribute(document.find("{*}background"), "color").lower() not in ("", "ffffff")
    reader.story(main, document, content.body, PLAIN._replace(backed=tinted))

    # A file keeps the header of a first or an even page after it has been turned off.
    in_use = {
        "first": any(is_on(section, "titlePg") for section in document.iter("{*}sectPr")),
        "even": is_on(reader.part("settings"), "evenAndOddHeaders"),
    }
    parts = {name: found[1] for name in package.names if (found := re.fullmatch(r"word/(header|footer)\d*\.xml", name))}
    shown: set[str] = set()
    unused: set[str] = set()
    for reference in document.iter("{*}headerReference", "{*}footerReference"):
        name = reader.targets(main).get(attribute(reference, "id"), "")
        parts[name] = tag(reference).removesuffix("Reference")
        (shown if in_use.get(attribute(reference, "type"), True) else unused).add(name)
    content.in_margin = True
    for name in sorted(parts.keys() - (unused - shown)):
        margin = content.headers if parts[name] == "header" else content.footers
        reader.story(name, package.xml(name), margin, PLAIN._replace(backed=True))
    return content
