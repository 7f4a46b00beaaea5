"""CDA R2, as C-CDA and Finland's Kanta use it. Elements are found by name, whatever their namespace."""

import base64
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace

from lxml import etree

from ccqa_core.messages import Message
from patients.importers.dates import standard_timestamp
from patients.importers.documents import attachments, markup
from patients.importers.documents.markup import Element, text_of
from patients.importers.documents.pages.pieces import Reading
from patients.importers.kinds import kind_of
from patients.importers.limits import MAX_WORD_BYTES
from patients.importers.people import SSN, Person
from patients.importers.rows import Entry, Kind, Lineage, Original, Rejection, Row, UnreadableFile
from patients.importers.standards.cda_entries import coded_facts
from patients.importers.standards.cda_laboratory import laboratory_entries
from patients.importers.standards.cda_values import SIDE, Narrative, day, relative, words

_FINNISH_OIDS = "1.2.246."
_DECLARED_ENCODING = re.compile(r"""\A\s*+(<\?xml\s[^>]*?encoding\s*=\s*["'])[^"']*""")
_STATUSES = {"active": "Not final", "aborted": "Abandoned", "obsolete": "Obsolete: its sender has replaced it"}
_NOT_TEXT = ("image/", "application/pdf")


def read(name: str, text: str) -> Iterator[Row | Rejection]:
    """An envelope may hold several documents."""
    documents = _documents(text)
    for number, document in enumerate(documents, 1):
        where = name if len(documents) == 1 else Message("{file} document {number}", file=name, number=number)
        people = {_person(role) for role in document.iterfind("{*}recordTarget/{*}patientRole")}
        if len(people) != 1:
            yield Rejection(
                where,
                Message("The document names {count} patients in recordTarget. It must name one.", count=len(people)),
            )
        elif not (entries := _entries(document, 0)):
            yield Rejection(where, "The document has no body, or its body has no text.")
        else:
            yield people.pop().row(where, entries, _original(document, text))


def attached_text(text: str, depth: int) -> Reading:
    """Of a document that came as an attachment."""
    entries = [entry for document in _documents(text) for entry in _entries(document, depth) if not entry.results]
    problem = "Part of the attached CDA document has no text to read." if any(e.unread for e in entries) else ""
    read = [entry for entry in entries if not entry.unread]
    return Reading("\n".join(entry.text for entry in read), problem, ocr=any(entry.ocr for entry in read))


def _documents(text: str) -> list[Element]:
    if not (documents := list(markup.parse_xml(text).iter("{*}ClinicalDocument"))):
        raise UnreadableFile("The XML holds no ClinicalDocument.")
    return documents


def _original(document: Element, text: str) -> Original | None:
    """An envelope, or a document within this one, may be about someone else."""
    if document.find(".//{*}ClinicalDocument") is not None:
        return None
    if document.getparent() is not None:
        text = etree.tostring(document, encoding="unicode", with_tail=False)
    return Original(_DECLARED_ENCODING.sub(r"\1UTF-8", text).encode(errors="replace"), "application/cda+xml")


def _person(role: Element) -> Person:
    ids = [(each.get("root", ""), each.get("extension")) for each in role.iterfind("{*}id") if _identifier(each)]
    # A root alone is a whole identifier only as a UUID. An OID alone may be the issuer, and so shared by all.
    pairs = [(root, value) if value else ("uuid", root) for root, value in ids if value or root.count("-") == 4]
    pairs.sort(key=lambda pair: pair[0] == SSN)
    names = sorted(role.iterfind("{*}patient/{*}name"), key=lambda name: name.get("use", "L") != "L")
    born = _attribute(role, "{*}patient/{*}birthTime")
    return Person.of(pairs, _name(names[0]) if names else "", born)


def _name(name: Element) -> str:
    # Kanta repeats the calling name.
    parts = dict.fromkeys(text_of(part) for tag in ("{*}given", "{*}family") for part in name.iterfind(tag))
    return " ".join(filter(None, parts)) or text_of(name)


def _entries(document: Element, depth: int) -> list[Entry]:
    title, kind_name = text_of(document.find("{*}title")), _attribute(document, "{*}code", "displayName")
    stamps = (standard_timestamp(_attribute(document, path)) for path in ("{*}effectiveTime", "{*}author/{*}time"))
    date, time = next((stamp for stamp in stamps if stamp[0]), (None, None))
    source = kind_name or title or "CDA document"
    about = Entry("", source, kind_of(f"{kind_name} {title}"), date, time, lineage=_lineage(document))
    heading = [title] if title.casefold() != source.casefold() else []
    if _related(document, "APND"):
        heading.append("Addendum")
    if status := _STATUSES.get(_attribute(document, "{*}statusCode", "code")):
        heading.append(status)

    entries = []
    if (body := document.find("{*}component/{*}nonXMLBody/{*}text")) is not None:
        entries += [
            entry if entry.unread else replace(entry, text="\n".join([*heading, entry.text]))
            for entry in _embedded(body, about, depth)
        ]
    sections = document.findall("{*}component/{*}structuredBody/{*}component/{*}section")
    narrative = {each.get("ID", ""): each for each in document.iterfind(".//*[@ID]")}
    for note, own in _notes(document, sections, about):
        if lines := [line for section in own for line in _section_lines(section, narrative) if line]:
            text = "\n".join(filter(None, [*heading, *lines]))
            entries.append(replace(note, text="\n".join([text, *_services(document, f"{source} {text}", note)])))
        if note.kind is not Kind.PATHOLOGY:
            entries += laboratory_entries(own, note, narrative)
    for section in sections:
        for value in section.iter("{*}value", "{*}text"):
            if value.get("representation") == "B64" or value.get("mediaType", "").startswith(_NOT_TEXT):
                entries += _embedded(value, about, depth)
    return entries


def _services(document: Element, told: str, note: Entry) -> Iterator[str]:
    """The side or the day of what was done may stand in the header alone."""
    for code in document.iterfind("{*}documentationOf/{*}serviceEvent/{*}code"):
        service = words(code, {})
        times = (code.find(f"../{{*}}effectiveTime{end}") for end in ("", "/{*}low"))
        began = next(filter(None, map(day, times)), "")
        if service and began not in ("", str(note.date)):
            yield f"Service: {service} (from {began})"
        elif any(side not in told.casefold() for side in SIDE.findall(service.casefold())):
            yield f"Service: {service}"


def _notes(document: Element, sections: list[Element], about: Entry) -> list[tuple[Entry, list[Element]]]:
    """A Kanta document gathers a service event's notes: one in each top section, with its own author and time."""
    stamps = [standard_timestamp(_attribute(section, ".//{*}author/{*}time")) for section in sections]
    if not (_attribute(document, "{*}id", "root").startswith(_FINNISH_OIDS) and all(date for date, _ in stamps)):
        return [(about, sections)]
    notes = []
    for section, (date, time) in zip(sections, stamps, strict=True):
        view = _attribute(section, "{*}code", "displayName") or text_of(section.find("{*}title")) or about.source
        notes.append((replace(about, source=view, kind=kind_of(view, about.kind), date=date, time=time), [section]))
    return notes


def _section_lines(section: Element, narrative: Narrative) -> list[str]:
    text = text_of(section.find("{*}text"))
    lines = [text, *coded_facts(section, text, narrative)]
    for inner in section.iterfind("{*}component/{*}section"):
        lines += _section_lines(inner, narrative)
    title = text_of(section.find("{*}title"))
    if not any(lines):
        # Some vendors put the whole finding in a title.
        return [title]
    title = title or _attribute(section, "{*}code", "displayName")
    if other := relative(section):
        title = f"{title.rstrip(':')} (about {other})".strip()
    return [f"{title.rstrip(':')}:" if title else "", *lines]


def _embedded(element: Element, about: Entry, depth: int) -> list[Entry]:
    content = markup.own_text(element)
    media_type = element.get("mediaType", "")
    if inline := [each for each in element if markup.tag(each) not in ("reference", "thumbnail")]:
        return [replace(about, text=" ".join([content.strip(), *map(text_of, inline)]))]
    if not content.strip():
        address = _attribute(element, "{*}reference")
        return [attachments.link(address, about)] if address and not address.startswith("#") else []
    if element.get("representation") != "B64":
        return attachments.read_document(content.encode(), about, media_type, depth)
    if charset := element.get("charset"):
        media_type = f"{media_type or 'text/plain'}; charset={charset}"
    if element.get("compression") not in ("DF", "ZL"):
        return attachments.read_base64(content, about, media_type, depth)
    for window in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
        try:
            inflater = zlib.decompressobj(window)
            data = inflater.decompress(base64.b64decode(content), MAX_WORD_BYTES)
        except (zlib.error, ValueError):
            continue
        if inflater.eof:
            return attachments.read_document(data, about, media_type, depth)
    return [attachments.unread("The compressed attachment is damaged or too large.", content.encode(), about)]


def _lineage(document: Element) -> Lineage:
    version = _attribute(document, "{*}versionNumber")
    in_series = version.isdigit() and not _related(document, "APND")
    names = tuple(filter(None, map(_identifier, document.iterfind("{*}id"))))
    retracted = _attribute(document, "{*}statusCode", "code") in ("nullified", "cancelled")
    return Lineage(
        names=names,
        replaces=(names if retracted else ()) + _related(document, "RPLC"),
        retracted=retracted,
        series=tuple(filter(None, map(_identifier, document.iterfind("{*}setId")))) if in_series else (),
        revision=version.zfill(12),
    )


def _related(document: Element, relation: str) -> tuple[str, ...]:
    parents = document.iterfind(f"{{*}}relatedDocument[@typeCode='{relation}']/{{*}}parentDocument/{{*}}id")
    return tuple(filter(None, map(_identifier, parents)))


def _identifier(element: Element) -> str:
    root, extension = element.get("root", ""), element.get("extension", "")
    return f"cda {root} {extension}" if (root or extension) and not element.get("nullFlavor") else ""


def _attribute(element: Element, path: str, name: str = "value") -> str:
    found = element.find(path)
    return "" if found is None else found.get(name, "").strip()
