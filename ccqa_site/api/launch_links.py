"""Links by which another system opens a patient's chart, with the identifier in no URL.

A link grants nothing. It only tells a signed-in user's browser which chart was meant.
"""

import datetime as dt
import secrets

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_site.api.models import Launch, digest_of
from patients import audit
from patients.audit import Actor

# Anyone who can reach the site can post the form, so those links are counted apart from the API's.
MAX_WAITING = 10_000


class TooManyLaunches(Refusal):
    pass


def create(actor: Actor | None, identifier: str, source: str = "", username: str = "") -> tuple[Launch, str]:
    """Also returns the link's path. With no actor, a browser's form asked. No patient is looked up here."""
    if _waiting().filter(by_form=actor is None).count() >= MAX_WAITING:
        raise TooManyLaunches(_("Too many links to charts are waiting. Try again in a few minutes."))
    secret = secrets.token_urlsafe(32)
    launch = Launch.objects.create(
        digest=digest_of(secret),
        identifier=identifier.strip(),
        source=source.strip(),
        username=username.strip(),
        by_form=actor is None,
        expires_at=timezone.now() + dt.timedelta(minutes=settings.CCQA_LAUNCH_MINUTES),
    )
    if actor:
        audit.record(actor, "create_launch", subject=launch.public_id)
    return launch, reverse("launch", args=[secret])


def take(actor: Actor, secret: str) -> Launch:
    """A link is good once. One that is meant for another user is left for them."""
    launch = _waiting().filter(digest=digest_of(secret)).first()
    if launch and launch.username and launch.username.casefold() != actor.name.casefold():
        audit.record(actor, "launch", subject=launch.public_id, allowed=False)
        raise Refusal(_("This link is for another user. Sign out, and open the patient again from the record system."))
    if not (launch and Launch.objects.filter(pk=launch.pk).delete()[0]):
        audit.record(actor, "launch", allowed=False)
        raise Refusal(_("This link has been used, or has expired. Open the patient again from the record system."))
    return launch


def _waiting() -> QuerySet[Launch]:
    Launch.objects.filter(expires_at__lte=timezone.now()).delete()
    return Launch.objects.all()
