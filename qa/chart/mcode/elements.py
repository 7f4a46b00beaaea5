"""What the resources of all events have in common."""

import uuid
from dataclasses import dataclass

from patients.models import Patient
from qa.chart.fhir import BASE, TEST_DATA, Json, evidence, extension
from qa.facts.course import Course, site_vocabulary
from qa.inference.course.events import Event

SNOMED, LOINC, ATC = "http://snomed.info/sct", "http://loinc.org", "http://www.whocc.no/atc"
HL7 = "http://terminology.hl7.org/CodeSystem"
# In place of a value that is required, or whose absence would mean something.
UNKNOWN = {"extension": [{"url": "http://hl7.org/fhir/StructureDefinition/data-absent-reason", "valueCode": "unknown"}]}
ANY_CANCER = "363346000"

_REVIEW = {
    "confirmed": "Confirmed by a person",
    "unconfirmed": "Found in the record by software, and not confirmed by a person",
    "unsure": "Found in the record by a model that is unsure of it, and not confirmed by a person",
}


def profile(name: str) -> str:
    return f"http://hl7.org/fhir/us/mcode/StructureDefinition/mcode-{name}"


def concept(system: str, code: str | None, text: str = "") -> Json:
    return {"coding": [code and {"system": system, "code": code}], "text": text}


def term_concept(system: str, name: str) -> Json:
    """A name that has no code in the vocabulary stays text."""
    term = site_vocabulary().named(name)
    return concept(system, term.code if term else None, name)


@dataclass(frozen=True)
class Subject:
    """Whom the resources are about."""

    patient: Patient
    course: Course

    @property
    def reference(self) -> Json:
        return {"reference": self.patient.public_id.urn}

    @property
    def only_tumour(self) -> Json | None:
        """With several, nothing says which of them an event belongs to."""
        listed = self.course.tumours.listed
        if len(listed) != 1 or self.course.tumours.possible:
            return None
        return {"reference": self._id(f"tumour/{listed[0].number}").urn}

    def resource(self, kind: str, event: Event, follows: str = "", *extensions: Json | None) -> Json:
        """`follows` names an mCODE profile. The id is the same in every export."""
        review = "confirmed" if event.confirmed else "unconfirmed" if event.sure else "unsure"
        return {
            "resourceType": kind,
            "id": str(self._id(f"tumour/{event.tumour}" if event.tumour else f"event/{event.number}")),
            "meta": {
                "profile": [follows and profile(follows)],
                "security": [self.patient.synthetic and TEST_DATA],
                "tag": [{"system": f"{BASE}/CodeSystem/review", "code": review, "display": _REVIEW[review]}],
            },
            "extension": [
                *extensions,
                extension("start-inferred", "Boolean", bool(event.start and event.start_inferred) or None),
                extension("last-told", "Date", event.last_seen),
                *map(evidence, event.quotes),
            ],
            "patient" if kind == "AllergyIntolerance" else "subject": self.reference,
            # Many systems show no tags, and a treatment has no status that says this.
            "note": [] if event.confirmed else [{"text": f"{_REVIEW[review]}."}],
        }

    def observation(self, event: Event, code: Json, follows: str = "") -> Json:
        status = "final" if event.confirmed else "preliminary"
        fields = {"status": status, "code": code, "effectiveDateTime": event.start}
        return self.resource("Observation", event, follows) | fields

    def _id(self, name: str) -> uuid.UUID:
        return uuid.uuid5(self.patient.public_id, name)
