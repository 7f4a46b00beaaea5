"""A request that is sent again with the same key makes nothing twice."""

import datetime as dt
from collections.abc import Callable
from typing import Annotated
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from ninja.params.functions import Header
from pydantic import BaseModel

from ccqa_core.errors import Refusal
from ccqa_site.api.errors import ApiError
from ccqa_site.api.models import Receipt
from ccqa_site.api.routing import actor_of
from patients import access

KEPT_FOR = dt.timedelta(hours=24)

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=200,
        description="Any unique text. For 24 hours, the same request with the same key gives what the first made.",
    ),
]


def once(
    request: HttpRequest,
    key: str | None,
    body: BaseModel,
    make: Callable[[], list[int]],
    patient_id: UUID | None = None,
) -> list[int]:
    """The primary keys of what `make` made, now or before. The caller checks access to them again."""
    if key is None:
        return make()
    actor, asked = actor_of(request), _digest(f"{request.path} {body.model_dump_json()}")
    Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    # One transaction, so that a crash leaves both or neither, and a second request waits for the first.
    with transaction.atomic():
        receipt, is_new = Receipt.objects.get_or_create(user=actor.user, key=_digest(key), defaults={"request": asked})
        if not is_new:
            if receipt.request != asked:
                raise ApiError(409, "This Idempotency-Key has been used for another request.")
            return receipt.made
        try:
            receipt.made = make()
        except (Refusal, PermissionDenied, Http404) as error:
            # Raised here, it would take its audit row back with the transaction.
            receipt.delete()
            refusal = error
        else:
            receipt.patient = (
                access.visible_patients(actor).filter(public_id=patient_id).first() if patient_id else None
            )
            receipt.save()
            return receipt.made
    raise refusal


def _digest(text: str) -> str:
    return salted_hmac("idempotency", text, algorithm="sha256").hexdigest()
