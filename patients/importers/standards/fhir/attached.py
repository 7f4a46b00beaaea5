"""The documents that a resource holds or points to."""

from collections import defaultdict
from dataclasses import replace

from patients.importers.documents import attachments
from patients.importers.rows import Entry
from patients.importers.standards.fhir.parsing import string
from patients.importers.standards.fhir.references import References
from patients.importers.standards.fhir.wording import Wording


def attached_entries(wording: Wording, about: Entry, references: References) -> list[Entry]:
    entries: list[Entry] = []
    links: list[tuple[str, Entry]] = []
    titles = set()
    named: dict[str, list[str]] = defaultdict(list)
    for attachment in wording.attachments:
        address, title = string(attachment, "url"), string(attachment, "title")
        holder = attachment if string(attachment, "data") else references.resolve(address, wording.resource) or {}
        data = string(holder, "data") or string(holder, "content")
        media_types = [string(holder, "contentType"), string(attachment, "contentType")]
        if address.startswith("data:") and ";base64," in address and not data:
            media_types[0], _, data = address.removeprefix("data:").partition(";base64,")
        if data:
            media_type = max(media_types, key=lambda each: ("charset" in each.lower(), bool(each)))
            read = attachments.read_base64(data, about, media_type)
            entries += read
            for entry in read:
                named[entry.text] += [title] if title and not entry.unread else []
            titles |= {"", title} if any(not entry.unread for entry in read) else set()
        elif address:
            links.append((title, attachments.link(address, about)))
        else:
            links.append(
                (title, attachments.unread("The attachment has no content.", repr(attachment).encode(), about))
            )
    # A report's attachments are one document in several forms, so a link beside its text adds nothing.
    one_document = string(wording.resource, "resourceType") in ("DocumentReference", "DiagnosticReport")
    entries += [link for title, link in links if not (one_document and title in titles)]
    # Of forms that read alike, the one with pages is the better original.
    entries.sort(key=lambda entry: bool(entry.original and entry.original.words))
    entries = list({entry.text: entry for entry in entries}.values())
    # Of several texts, only its title may tell which side each is of.
    headings = {text: ", ".join(dict.fromkeys(names)) for text, names in named.items() if names}
    if len(set(headings.values())) < 2:
        return entries
    return [
        replace(each, text=f"{headings[each.text]}:\n{each.text}") if each.text in headings else each
        for each in entries
    ]
