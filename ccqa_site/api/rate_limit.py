"""Each user's share of the API. It is counted in the database, so that all web processes share it."""

import math
import time

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Greatest

from ccqa_site.api.errors import ApiError
from ccqa_site.api.models import Allowance
from patients import audit
from patients.audit import Actor

# The operations that programs are told to poll.
POLLS = frozenset({"get_question", "get_import", "get_run", "list_tumours", "get_course"})
# A request whose turn is this near waits for it. So a program that sends one at a time is slowed, and never refused.
LONGEST_WAIT = 0.2
_MINUTE = 60


def take_turn(actor: Actor, is_poll: bool) -> None:
    """A minute's requests may come at once. After that they come at the limit's pace."""
    if not (limit := settings.CCQA_API_REQUESTS_A_MINUTE):
        return
    if is_poll:  # every waiting question, once a second
        limit += _MINUTE * settings.CCQA_API_MAX_PENDING
    allowance, _new = Allowance.objects.get_or_create(user=actor.person, for_polls=is_poll)
    now, interval = time.time(), _MINUTE / limit
    due_now = now + _MINUTE - interval
    wait = allowance.whole_at - due_now
    # The update checks again, as other requests may have come between. A refusal needs no write.
    in_time = Allowance.objects.filter(pk=allowance.pk, whole_at__lte=due_now + LONGEST_WAIT)
    if wait > LONGEST_WAIT or not in_time.update(whole_at=Greatest(F("whole_at"), now) + interval):
        audit.record_repeated(actor, "use_token", None, subject="rate limit", allowed=False)
        message = f"A user may send {limit:,} {'polls' if is_poll else 'requests'} a minute. Wait as Retry-After says."
        raise ApiError(429, message, retry_after=max(1, math.ceil(wait)))
    time.sleep(max(0, wait))
