"""What every FHIR R4 export is made of."""

import re
from typing import Any
from urllib.parse import quote

from patients.importers.rows import FHIR_ID
from patients.models import Patient

# FHIR wants a URL to name an extension. This one is a name only: .invalid never resolves.
BASE = "https://ccqa.invalid/fhir"
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}

Json = dict[str, Any]

_SYSTEMS = {
    "urn:oid:": re.compile(r"[0-2](?:\.(?:0|[1-9][0-9]*))+"),
    "urn:uuid:": re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE),
    "": re.compile(r"(?:[a-z][a-z0-9+.-]*://|urn:)\S+", re.IGNORECASE),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def entry(resource: Json) -> Json:
    return {"fullUrl": f"urn:uuid:{resource['id']}", "resource": pruned(resource)}


def pruned(value: Any) -> Any:
    """FHIR allows no empty element, and no control character in a string."""
    if isinstance(value, dict):
        return {name: kept for name, each in value.items() if (kept := pruned(each)) not in (None, "", [], {})}
    if isinstance(value, list):
        return [pruned(each) for each in value if each]
    return _CONTROL.sub(" ", value).strip() if isinstance(value, str) else value


def identifier(patient: Patient) -> Json:
    """An issuer's name alone is no system. The patient's source then stands for one."""
    issuer = "" if patient.issuer == FHIR_ID else patient.issuer
    if patient.issuer == "uuid":
        return {"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{patient.identifier.lower()}"}
    if system := next((prefix + issuer for prefix, form in _SYSTEMS.items() if form.fullmatch(issuer)), ""):
        return {"system": system.lower() if system.startswith("urn:uuid:") else system, "value": patient.identifier}
    system = f"{BASE}/source/{quote(patient.source, safe='')}"
    return {"system": system, "value": patient.identifier, "assigner": {"display": issuer}}


def extension(name: str, kind: str, value: object) -> Json | None:
    return None if value in (None, "") else {"url": f"{BASE}/StructureDefinition/{name}", f"value{kind}": value}


def evidence(passage: Json) -> Json:
    date = passage["date"] and {"url": "date", "valueDate": passage["date"]}
    parts = [{"url": "text", "valueString": passage["text"]}, date]
    return {"url": f"{BASE}/StructureDefinition/evidence", "extension": parts}
