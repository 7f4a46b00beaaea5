"""Words for any FHIR element.

Every element is worded unless it is known to be clerical, so that one which turns a fact round, such as a
status of `refuted` or a modifier extension, cannot go missing for want of a rule.
"""

import re
from typing import Any

from patients.importers.documents import markup
from patients.importers.standards.fhir.parsing import Json, at, many, string
from patients.importers.standards.fhir.references import References
from patients.importers.standards.fhir.statuses import denial
from patients.importers.standards.laboratory import interval
from patients.importers.text import words_in

_CLERICAL = frozenset(
    words_in(
        "resourceType id meta implicitRules language identifier masterIdentifier groupIdentifier "
        "accessionIdentifier subject patient for encounter context author authorReference authorString "
        "authenticator custodian attester performer requester recorder asserter prescriber enterer "
        "informationSource resultsInterpreter participant serviceProvider location managingOrganization careTeam "
        "operator collector sender recipient provider insurance securityLabel confidentiality format relatesTo "
        "issued indexed basedOn partOf instantiatesCanonical instantiatesUri primarySource reportedBoolean "
        "substitution sequence linkId questionnaire uid endpoint numberOfSeries numberOfInstances instance account "
        "hospitalization contained"
    )
)
_TYPE_SUFFIX = re.compile(
    r"(?<=[a-z])(CodeableConcept|CodeableReference|Reference|DateTime|Quantity|Boolean|String|Markdown|Integer"
    r"|Coding|Code|Period|Range|Ratio|Attachment|Annotation|Instant|Decimal|PositiveInt)$"
)
_LABEL = re.compile(r"(?:^|(?<=[,:] ))[a-z ]{1,40}: ")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?")
# Clinicians read these systems' codes as words.
_SPOKEN_CODES = re.compile(r"cancerstaging|icd|whocc\.no/atc", re.IGNORECASE)
# A concept's codings all mean the same, so past a few they add nothing.
_CODINGS = 10
_OF_ATTACHMENT = frozenset({"url", "title", "size", "hash", "creation", "language"})
_WORDED = frozenset(
    f"value{name}" for name in ("String", "Markdown", "Quantity", "Annotation", "Range", "Ratio", "Age")
)
_NAMING = (
    "code",
    "medicationCodeableConcept",
    "medication",
    "medicationReference",
    "vaccineCode",
    "type",
    "ingredient",
)


class Wording:
    """For one resource. The attachments met on the way are left in `attachments`."""

    def __init__(self, resource: Json, references: References) -> None:
        self.resource = resource
        self.references = references
        self.attachments: list[Json] = []
        self._following = False

    def of(self, value: Any) -> str:
        if isinstance(value, list):
            parts = list(dict.fromkeys(filter(None, map(self.of, value))))
            # Unless they are set apart, a "do not perform" or a "deleted" of one could be read as of its neighbour.
            unalike = len(parts) > 1 and len({tuple(_LABEL.findall(part)) for part in parts}) > 1
            return ", ".join(f"({part})" if unalike and _LABEL.search(part) else part for part in parts)
        if isinstance(value, dict):
            return self._complex(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        text = "" if value is None else str(value).strip()
        return text[:10] if _TIMESTAMP.fullmatch(text) else text

    def name_of(self, resource: Json) -> tuple[str, str]:
        """The element that says what a resource is, and its words."""
        return next(((key, words) for key in _NAMING if (words := self.of(resource.get(key)))), ("", ""))

    def fields(self, element: Json, without: frozenset[str] = frozenset()) -> list[str]:
        found = []
        for key, value in element.items():
            # A coded location is in the body, and a referred one in the hospital.
            if key in without or (key in _CLERICAL and not (key == "location" and concept(value))):
                continue
            if key in ("extension", "modifierExtension"):
                found += [self._extension(each, key == "modifierExtension") for each in many(value)]
            elif key in ("component", "item") and at(value, "code" if key == "component" else "linkId"):
                found += [f"\n{words}" for each in many(value) if (words := self._answer(each))]
            elif key.startswith("_"):
                found += [f"{label(key[1:])}: {words}" for words in [self._extensions(value)] if words]
            elif words := self.of(value):
                found.append(words if key == "text" else f"{label(key)}: {words}")
        return [each for each in found if each]

    def value_of(self, element: Json) -> str:
        return self.of([value for key, value in element.items() if key.startswith("value")])

    def modifiers(self, element: Json) -> list[str]:
        return [self._extension(each, True) for each in at(element, "modifierExtension")]

    def _extensions(self, element: Any) -> str:
        return ", ".join(filter(None, (self._extension(each, False) for each in at(element, "extension"))))

    def _complex(self, value: Json) -> str:
        """A site's side, or a number's qualifier, may be an extension of it."""
        if value.keys() & {"coding", "value", "reference"} and (more := self._extensions(value)):
            bare = {key: each for key, each in value.items() if key != "extension"}
            return f"{self._complex(bare)} ({more})".strip()
        if "origin" in value and "data" in value:
            return ", ".join(self.fields(value))
        if (
            "contentType" in value
            or "data" in value
            or (value.keys() <= _OF_ATTACHMENT and value.keys() - {"language"})
        ):
            self.attachments.append(value)
            return string(value, "title")
        if "coding" in value:
            return concept(value)
        if "div" in value:
            return narrative(value)
        if isinstance(value.get("reference"), str):
            return self._referred(value)
        if "value" in value and not isinstance(value["value"], dict | list):
            unit = (string(value, "unit") or string(value, "code")) if value["value"] is not None else ""
            return f"{string(value, 'comparator')}{self.of(value['value'])} {unit}".strip()
        if value.keys() <= {"system", "code", "display", "version", "userSelected"} and not at(value, "code", "coding"):
            return concept({"coding": value}) or self.of(value.get("code"))
        for first, second, joint in (("start", "end", "to"), ("low", "high", "to"), ("numerator", "denominator", "/")):
            if value.keys() == {first, second}:
                if first == "low" and not (self.of(value[first]) and self.of(value[second])):
                    return interval(self.of(value[first]), self.of(value[second]))
                ends = (self.of(value[first]), self.of(value[second]))
                # A ratio of 3 to 3 is not 3.
                return f" {joint} ".join(ends if first == "numerator" else dict.fromkeys(ends))
        if len(value.keys() & {"low", "high"}) == 1:
            bound = interval(self.of(value.get("low")), self.of(value.get("high")))
            return ", ".join([bound, *self.fields(value, frozenset({"low", "high"}))])
        return ", ".join(self.fields(value))

    def _referred(self, reference: Json) -> str:
        target = None if self._following else self.references.resolve(reference["reference"], self.resource)
        if target is None:
            return string(reference, "display")
        if string(target, "resourceType") in ("Patient", "RelatedPerson"):
            return string(reference, "display") or self.of(target.get("relationship"))
        # One step only: references may run in a circle.
        self._following, attachments = True, len(self.attachments)
        naming, name = self.name_of(target)
        words = [name, self.of(at(target, "bodySite") + at(target, "collection", "bodySite"))]
        words += [concept(target.get(key)) for key in ("location", "locationQualifier")]
        if string(target, "resourceType") == "Medication" and naming != "ingredient":
            words += [self.of(at(target, "ingredient", key)) for key in ("strength", "strengthRatio")]
        elif string(target, "resourceType") == "BodyStructure":
            words += [self.of(target.get(key)) for key in ("includedStructure", "description")]
        self._following = False
        del self.attachments[attachments:]
        text = ", ".join(filter(None, words)) or string(reference, "display")
        return f"{text} ({denial(target)})" if text and denial(target) else text

    def _extension(self, extension: Json, modifies: bool) -> str:
        """Most extensions are flags and codes for machines. Those with words, or a quantity, are for people."""
        name = label(re.split(r"[/#]", string(extension, "url"))[-1])
        if inner := [words for each in at(extension, "extension") if (words := self._extension(each, modifies))]:
            return f"{name} ({', '.join(inner)})"
        worded = name in ("data absent reason", "null flavor") or not _WORDED.isdisjoint(extension)
        coded = [*at(extension, "valueCodeableConcept"), {"coding": at(extension, "valueCoding")}]
        if modifies or worded or "laterality" in name or at(coded, "text") or at(coded, "coding", "display"):
            return f"{name}: {self.value_of(extension)}"
        return ""

    def _answer(self, part: Json) -> str:
        """A component of an observation, or an item of a questionnaire."""
        name = self.of(part.get("code")) or string(part, "text") or string(part, "linkId")
        answers = at(part, "answer")
        value = self.value_of(part) or ", ".join(map(self.value_of, answers))
        used = frozenset(key for key in part if key.startswith("value") or key in ("code", "text", "answer"))
        rest = self.fields(part, used) + self.fields({"item": at(answers, "item")})
        return joined([f"{name}: {value}".strip(), *rest])


def concept(value: Any) -> str:
    codings = at(value, "coding")[:_CODINGS]
    names: list[str] = []
    for name in filter(None, [string(value, "text"), *(string(coding, "display") for coding in codings)]):
        if not any(name.casefold() in other.casefold() for other in names):
            names.append(name)
    spoken = [string(each, "code") for each in codings if _SPOKEN_CODES.search(string(each, "system"))]
    names += [code for code in dict.fromkeys(spoken) if code and not any(code in name for name in names)]
    return " / ".join(names) or string(codings, "code")


def narrative(text: Any) -> str:
    return markup.text_of(markup.parse_html(div)) if (div := string(text, "div")) else ""


def label(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", _TYPE_SUFFIX.sub("", key)).lower()


def joined(parts: list[str]) -> str:
    return "; ".join(filter(None, parts)).replace("; \n", "\n")
