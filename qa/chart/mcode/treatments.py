"""Drugs, operations and radiotherapy. What was not given is a request, never an administration or a procedure."""

from qa.catalog.partial_dates import is_after
from qa.chart.fhir import Json, extension
from qa.chart.mcode.elements import ANY_CANCER, ATC, SNOMED, UNKNOWN, Subject, concept, profile, term_concept
from qa.inference.course.events import NO_DRUGS, Event, Status

_INTENTS = {"neoadjuvant": "373847000", "adjuvant": "373846009", "palliative": "363676003"}
_REQUESTS = {Status.PRESCRIBED: "order", Status.PLANNED: "plan", Status.REFUSED: "proposal"}
_INTERRUPTED = {Status.HELD: "on-hold", Status.STOPPED: "stopped"}
_REFUSED = {"text": "refused"}


def treatment(subject: Subject, event: Event) -> Json:
    if event.group not in NO_DRUGS:
        return _drug(subject, event)
    return _procedure_request(subject, event) if event.status in _REQUESTS else _procedure(subject, event)


def _drug(subject: Subject, event: Event) -> Json:
    line = next((each for each in subject.course.lines if any(d.number == event.number for d in each.drugs)), None)
    extensions = [
        _intent(event.intent or (line.intent if line else "")),
        extension("line-of-therapy", "Integer", line.number if line and line.number else None),
    ]
    # The profiles demand a reason.
    reason = subject.only_tumour
    shared = {
        "medicationCodeableConcept": term_concept(ATC, event.name),
        "reasonReference": [reason],
        "reasonCode": [] if reason else [concept(SNOMED, ANY_CANCER, "cancer")],
    }
    if event.status not in _REQUESTS:
        given = subject.resource(
            "MedicationAdministration", event, "cancer-related-medication-administration", *extensions
        )
        return given | shared | {"status": _progress(subject, event), "effectivePeriod": _period(event)}
    is_refused = event.status == Status.REFUSED
    return {
        **subject.resource("MedicationRequest", event, "cancer-related-medication-request", *extensions),
        **shared,
        # Nothing tells whether a plan or a prescription still stands.
        "status": "cancelled" if is_refused else "unknown",
        "statusReason": _REFUSED if is_refused else None,
        "intent": _REQUESTS[event.status],
        "reportedBoolean": True,
        "authoredOn": event.start if event.status == Status.PRESCRIBED else event.planned_on,
        "requester": UNKNOWN,
    }


def _procedure(subject: Subject, event: Event) -> Json:
    code, intent = term_concept(SNOMED, event.name), _intent(event.intent)
    if event.group == "radiotherapy":
        return subject.resource("Procedure", event, "radiotherapy-course-summary", intent) | {
            "status": _progress(subject, event),
            "category": concept(SNOMED, "108290001"),
            "code": concept(SNOMED, "1217123003", event.name),
            "performedPeriod": _period(event),
        }
    follows = "cancer-related-surgical-procedure" if event.group == "operation" else ""
    when = {"performedDateTime": event.start} if event.start else {"performedPeriod": _period(event)}
    fields = {"status": _progress(subject, event), "code": code}
    return subject.resource("Procedure", event, follows, intent) | fields | when


def _procedure_request(subject: Subject, event: Event) -> Json:
    is_refused = event.status == Status.REFUSED
    request = subject.resource("ServiceRequest", event)
    return request | {
        "status": "revoked" if is_refused else "unknown",
        "intent": _REQUESTS[event.status],
        "code": term_concept(SNOMED, event.name),
        "occurrenceDateTime": event.start,
        "authoredOn": event.planned_on,
        "note": [is_refused and _REFUSED, *request["note"]],
    }


def _progress(subject: Subject, event: Event) -> str:
    """It is in progress only where the overview would call it the current therapy without a doubt."""
    if event.status in _INTERRUPTED:
        return _INTERRUPTED[event.status]
    if not event.ongoing:
        return "completed"
    therapy = subject.course.therapy
    return "in-progress" if therapy.sure and event in therapy.events else "unknown"


def _period(event: Event) -> Json:
    """In FHIR, a period with no end goes on."""
    start = {"start": event.start} if event.start else {"_start": UNKNOWN}
    if event.end and not is_after(event.start, event.end):
        return start | {"end": event.end}
    return start if event.ongoing else start | {"_end": UNKNOWN}


def _intent(intent: str) -> Json | None:
    if not intent:
        return None
    return {"url": profile("procedure-intent"), "valueCodeableConcept": concept(SNOMED, _INTENTS.get(intent), intent)}
