"""While a session lasts, the provider is asked whether it still knows the user, and in which groups."""

import datetime as dt
import logging

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from ccqa_site.signin import encryption, identities, oidc, sessions
from ccqa_site.signin.claims import rights_from
from ccqa_site.signin.failures import Denied, Failure, GroupsUnknown
from ccqa_site.signin.models import Identity, SignIn
from patients.audit import Actor

INTERVAL = dt.timedelta(minutes=5)

logger = logging.getLogger(__name__)


def ask_if_due(request: HttpRequest) -> None:
    """With no clear answer the session goes on, until `SignIn.latest_end`."""
    provider, row, now = settings.CCQA_OIDC, sessions.current(request), timezone.now()
    if not (provider and row and row.refresh_token and row.asked_at and row.asked_at <= now - INTERVAL):
        return
    if row.method == SignIn.Method.HALFWAY:
        return
    stored = SignIn.objects.filter(pk=row.pk)
    identity = Identity.objects.filter(user=row.user, issuer=provider.issuer).first()
    # One request asks, and the others go on: a provider may take a refresh token's second use for theft.
    if identity is None or not stored.filter(asked_at=row.asked_at).update(asked_at=now):
        return
    try:
        reply = oidc.refresh(provider, row.read_refresh_token(), identity.subject)
    except Denied:
        identities.doubt(row.user)
        sessions.lapse_current(request, Denied.reason)
        return
    except (Failure, encryption.Unreadable):
        return
    row.keep_refresh_token(reply.refresh_token)
    stored.update(refresh_token=row.refresh_token)
    try:
        identities.vouch(Actor(row.user, row.address), rights_from(provider, reply.claims))
    except GroupsUnknown as failure:
        logger.warning("The session of %s could not be checked. %s", row.user.username, failure)
    else:
        row.vouched_at = now
        stored.update(vouched_at=now)
