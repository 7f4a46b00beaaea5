"""Sees to it that a refused request is in the audit log, whatever refused it and whatever was rolled back."""

from collections.abc import Callable
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from patients import access, audit
from patients.audit import Actor, Channel, Trail
from patients.audit.chain import log_writer
from patients.models import AuditEvent, Patient

Handler = Callable[[HttpRequest], HttpResponse]


def log_refusals(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with audit.trail_of(request) as trail:
            response = get_response(request)
        if refusals := [event for event in trail.events if not event.allowed]:
            _write_again_if_lost(refusals)
        elif request.resolver_match:
            _log_if_refused(trail, response, request.resolver_match.view_name)
        return response

    return middleware


def _write_again_if_lost(refusals: list[AuditEvent]) -> None:
    """A refusal is an exception, and takes the row with it if it leaves a transaction."""
    stored = AuditEvent.objects.filter(allowed=False, at__gte=refusals[0].at)
    signatures = set(stored.values_list("signature", flat=True))
    lost = [event for event in refusals if event.signature not in signatures]
    for event in lost:
        event.pk = None
    log_writer.append(lost)


def _log_if_refused(trail: Trail, response: HttpResponse, route: str) -> None:
    request, status = trail.request, response.status_code
    target = response.get("Location") or response.get("HX-Redirect", "")
    to_sign_in = route != "home" and target.startswith(f"{reverse('sign-in')}?")
    if not to_sign_in and status not in (401, 403, 404):
        return
    # Only for a patient who exists, or made-up ids would fill the log.
    patient = Patient.objects.filter(public_id=trail.patient_id).first() if trail.patient_id else None
    patient_id = patient.public_id if patient else None
    # To the API, a browser's session is no one.
    if status == 401 or (actor := _actor(request)) is None:
        if to_sign_in or status == 401 or (patient and not trail.events):
            channel = Channel.API if status == 401 else Channel.PAGE
            audit.record_stranger(request, "not_signed_in", patient_id, subject=route, channel=channel)
    elif (status == 403 and patient) or (status == 404 and not trail.events and _is_closed(actor, request, patient)):
        audit.record(actor, "open_page", patient_id, subject=route, allowed=False)


def _actor(request: HttpRequest) -> Actor | None:
    if token := getattr(request, "auth", None):  # where the API leaves the token that it has accepted
        return Actor(token.user, request.META.get("REMOTE_ADDR", ""), Channel.API, token.public_id)
    return Actor.of(request) if request.user.is_authenticated else None


def _is_closed(actor: Actor, request: HttpRequest, patient: Patient | None) -> bool:
    """What is another's is not found, like what does not exist. Within an open chart it is a wrong address."""
    if patient:
        return not access.charted_patients(actor).filter(pk=patient.pk).exists()
    arguments = request.resolver_match.kwargs.values() if request.resolver_match else ()
    return any(isinstance(each, UUID) for each in arguments)
