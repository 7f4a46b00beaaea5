"""Resolves references among the resources at hand. None is ever fetched."""

import re
from collections.abc import Container
from itertools import islice
from urllib.parse import unquote

from patients.importers.people import Person
from patients.importers.rows import FHIR_ID
from patients.importers.standards.fhir.parsing import Json, Located, at, string
from patients.importers.standards.fhir.statuses import KEYS

# What a resource in one file needs of another file.
_SHARED = frozenset({"Patient", "Medication", "Binary", "Specimen", "BodyStructure", "Substance", "Device"})
_NAMED = frozenset({"Condition", "Procedure"})
_KEPT_OF_NAMED = ("resourceType", "id", "code", "bodySite", *KEYS)
_KEPT_OF_WHOLE = (*_KEPT_OF_NAMED, "category", "subject", "specimen", "effectiveDateTime", "effectivePeriod")
_PANEL_DEPTH = 4
_ADDRESS = re.compile(r"(?P<base>https?://.*/)?(?P<address>(?P<type>[A-Z]\w+)/(?P<id>[^/]+))")
_SEARCH = re.compile(r"Patient\?identifier=(?:(?P<system>[^|&]*)\|)?(?P<value>[^&]+)")
_TWO_PATIENTS = "Its subject could be either of two patients with one id. Import each system's files on their own."


class Directory:
    """Resources by each address that they answer to. None stands where two different ones do."""

    def __init__(self) -> None:
        self.found: dict[str, Located | None] = {}
        # The reports and panels that list a result, by the reference that they use.
        self.wholes: dict[str, list[Json]] = {}

    def add_members(self, located: Located, without: Container[str] = ()) -> None:
        resource = located.resource
        related = [each for each in at(resource, "related") if string(each, "type") == "has-member"]
        if members := at(resource, "result") + at(resource, "hasMember") + at(related, "target"):
            kept = {key: resource[key] for key in _KEPT_OF_WHOLE if key in resource}
            kept["contained"] = [each for each in at(resource, "contained") if string(each, "resourceType") in _SHARED]
            kept["url"] = [located.address, located.full_url]
            for member in members:
                reference = _plain(string(member, "reference"))
                address = _ADDRESS.fullmatch(reference)
                if (key := address["address"] if address else reference) not in without:
                    self.wholes.setdefault(key, []).append(kept)

    def add(self, located: Located) -> None:
        addresses = [located.address, located.full_url, f"urn:uuid:{string(located.resource, 'id')}"]
        if located.type == "Patient":
            identifiers = at(located.resource, "identifier")
            addresses += [f"{string(each, 'system')}|{string(each, 'value')}" for each in identifiers]
        for address in filter(None, addresses):
            other = self.found.setdefault(address, located)
            if other is not None and other is not located and not _same(other, located):
                self.found[address] = None

    def add_shared(self, scope: list[Located]) -> None:
        # A result that stands beside its report is not some other file's result of the same id.
        at_hand = {address for located in scope for address in (located.address, located.full_url)}
        for located in scope:
            self.add_members(located, at_hand)
            if located.type in _SHARED:
                self.add(located)
            elif located.type in _NAMED:
                kept = {key: located.resource.get(key) for key in _KEPT_OF_NAMED}
                self.add(Located("", kept, located.full_url))


class References:
    def __init__(self, scope: list[Located], shared: Directory) -> None:
        local = Directory()
        for located in scope:
            local.add(located)
            local.add_members(located)
        self._wholes = (local.wholes, shared.wholes)
        self._directories = (local.found, shared.found)
        self._people: dict[int, Person] = {}
        # In a document, a resource that names no subject is about the document's.
        compositions = [each for each in scope if each.type == "Composition"]
        self._document_subject = at(compositions[0].resource, "subject") if len(compositions) == 1 else []
        # The titles of the sections that list a resource, by the resource's `id()`.
        self.sections: dict[int, list[str]] = {}
        for composition in compositions:
            self._add_sections(composition.resource, [])

    def _add_sections(self, parent: Json, above: list[str]) -> None:
        for section in at(parent, "section"):
            titles = [*above, string(section, "title") or string(section, "code", "text")]
            for entry in at(section, "entry"):
                if listed := self.resolve(string(entry, "reference"), {}):
                    self.sections.setdefault(id(listed), []).extend(titles)
            self._add_sections(section, titles)

    def resolve(self, reference: str, within: Json) -> Json | None:
        if reference.startswith("#"):
            return next((each for each in at(within, "contained") if string(each, "id") == reference[1:]), None)
        located = self._find(_plain(reference))[1]
        return located.resource if located else None

    def wholes_of(self, located: Located, patient: Person) -> list[Json]:
        """The panels and reports that a result is part of, the nearest first."""
        found: list[Json] = []
        addresses = [located.address, located.full_url, f"urn:uuid:{string(located.resource, 'id')}"]
        for _ in range(_PANEL_DEPTH):
            listed = (whole for known in self._wholes for each in addresses if each for whole in known.get(each, ()))
            # Another server's report may list a result of the same id.
            own = (each for each in listed if self.patient_of(Located("", each)) == patient)
            nearest = [each for each in islice(own, _PANEL_DEPTH) if each not in found]
            found += nearest
            addresses = [address for each in nearest for address in each["url"]]
        return found

    def patient_of(self, located: Located) -> Person | str:
        """The patient, or the reason why there is none."""
        if located.type == "Patient":
            return self._person(located)
        resource = located.resource
        subjects = at(resource, "subject") or at(resource, "patient") or at(resource, "for") or self._document_subject
        if len(subjects) != 1:
            return "The resource does not name one patient as its subject."
        reference = _plain(string(subjects, "reference"))
        if reference.startswith("#"):
            inside = self.resolve(reference, resource) or {}
            # The id of a contained patient means nothing outside its container.
            return _person(Located("", inside | {"id": ""}))

        pair = string(subjects, "identifier", "system"), string(subjects, "identifier", "value")
        if search := _SEARCH.fullmatch(unquote(reference)):
            reference, pair = "", (search["system"] or "", search["value"])
        known, target = self._find(reference) if reference else (False, None)
        if not known and pair[1]:
            known, target = self._find("|".join(pair))
        if known and target is None:
            return _TWO_PATIENTS
        address = _ADDRESS.fullmatch(reference)
        subject_type = target.type if target else address["type"] if address else string(subjects, "type")
        if subject_type not in ("Patient", ""):
            return "The resource's subject is not a patient."
        if target:
            return self._person(target)
        if address:
            return Person.of([pair, (address["base"] or FHIR_ID, address["id"])])
        return Person.of([pair, (FHIR_ID, reference.removeprefix("urn:uuid:"))])

    def _find(self, reference: str) -> tuple[bool, Located | None]:
        address = _ADDRESS.fullmatch(reference)
        for directory in self._directories:
            if reference in directory:
                return True, directory[reference]
            if address and address["address"] in directory:
                found = directory[address["address"]]
                # The same id on another server is another resource.
                if not (found and found.full_url.startswith("http")):
                    return True, found
        return False, None

    def _person(self, patient: Located) -> Person:
        if id(patient) not in self._people:
            self._people[id(patient)] = _person(patient)
        return self._people[id(patient)]


def _person(patient: Located) -> Person:
    resource = patient.resource
    identifiers = sorted(
        at(resource, "identifier"),
        key=lambda each: (string(each, "use") == "old", "MR" not in at(each, "type", "coding", "code")),
    )
    pairs = [(string(each, "system"), string(each, "value")) for each in identifiers]
    pairs.append((FHIR_ID, string(resource, "id")))
    if patient.full_url.startswith("urn:uuid:"):
        pairs.append((FHIR_ID, patient.full_url.removeprefix("urn:uuid:")))
    elif (address := _ADDRESS.fullmatch(patient.full_url)) and address["base"]:
        pairs.append((address["base"], address["id"]))
    names = sorted(at(resource, "name"), key=lambda each: string(each, "use") not in ("official", ""))[:1]
    parts = [part for part in [*at(names, "given"), *at(names, "family")] if isinstance(part, str)]
    name = " ".join(parts) or string(names, "text")
    return Person.of(pairs, name, string(resource, "birthDate"))


def _same(first: Located, second: Located) -> bool:
    if first.type == second.type == "Patient":
        one, other = _person(first), _person(second)
        return (one.identifiers[:1], one.birth_date) == (other.identifiers[:1], other.birth_date)
    return first.resource == second.resource


def _plain(reference: str) -> str:
    return reference.partition("/_history/")[0]
