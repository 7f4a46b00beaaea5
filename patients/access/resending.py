"""A page that shows a new secret cannot redirect, or the secret would have to be stored. So a reload posts again."""

import datetime as dt
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.models import SentForm


@contextmanager
def once(request: HttpRequest) -> Iterator[None]:
    """Refuses a form that has got through this block before. Of two sent together, the second waits for the first."""
    with transaction.atomic():
        sent = _note_sent(request)
        try:
            yield
            return
        except (Refusal, PermissionDenied, Http404) as caught:
            refusal = caught  # raised after the commit, which keeps its row in the log
            if sent:
                sent.delete()
    raise refusal


def _note_sent(request: HttpRequest) -> SentForm | None:
    # Django masks the token anew for each page, and changes it at each sign-in.
    if not (page := request.POST.get("csrfmiddlewaretoken")):
        return None
    no_session_since = timezone.now() - dt.timedelta(seconds=settings.SESSION_COOKIE_AGE)
    SentForm.objects.filter(at__lt=no_session_since).delete()
    digest = hashlib.sha256(f"{request.path} {page}".encode(errors="replace")).hexdigest()
    sent, is_new = SentForm.objects.get_or_create(digest=digest)
    if not is_new:
        raise Refusal(
            _("This form was sent before, so nothing new was made. What it showed the first time still holds.")
        )
    return sent
