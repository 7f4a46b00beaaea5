"""A row's signature covers what it says. Its link covers the signature, its position and the link before it."""

import datetime as dt
import hmac
import json
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings

from ccqa_core.errors import Refusal

# Stored signatures depend on this order, and on the form that `_content` gives it.
_SIGNED = ("username", "user_id", "address", "channel", "token", "action", "allowed", "basis", "patient_id", "subject")


class Head(NamedTuple):
    """The end of the chain as it was at some time."""

    position: int = 0
    link: str = ""

    def __str__(self) -> str:
        return f"{self.position}:{self.link}"

    @classmethod
    def parse(cls, text: str) -> "Head | None":
        position, _, link = text.strip().partition(":")
        is_link = len(link) == 64 and not link.strip("0123456789abcdef")
        return cls(int(position), link) if position.isdecimal() and len(position) < 19 and is_link else None


def require_key() -> None:
    """A row signed with a key that dies with the process would look forged for ever."""
    if settings.SECRET_KEY == settings.THROWAWAY_KEY:
        raise Refusal(
            "This host lacks the site's secret key, which signs the audit log. Set CCQA_SECRET_KEY to it, or put "
            f"{settings.SECRET_KEY_FILE} back. Only a new site gets one from: ccqa init"
        )


def sign(event: Any) -> None:
    event.signature = _digest(settings.SECRET_KEY, _content(event))


def link(events: Iterable[Any], head: Head) -> Head:
    """Puts signed rows after `head`, and gives the new head."""
    for event in events:
        event.position = head.position + 1
        event.link = _digest(settings.SECRET_KEY, _joint(event, head))
        head = Head(event.position, event.link)
    return head


def is_signed(event: Any) -> bool:
    return _by_a_key_of_ours(_content(event), event.signature)


def follows(event: Any, head: Head) -> bool:
    return _by_a_key_of_ours(_joint(event, head), event.link)


def _content(event: Any) -> str:
    # Milliseconds, as that is all that a dump in Django's JSON keeps.
    at = event.at.astimezone(dt.UTC).isoformat(timespec="milliseconds")
    return json.dumps(["row", at, *(getattr(event, name) for name in _SIGNED)], default=str)


def _joint(event: Any, head: Head) -> str:
    return json.dumps(["link", head.link, event.position, event.signature])


def _by_a_key_of_ours(message: str, digest: str) -> bool:
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    return any(hmac.compare_digest(_digest(secret, message).encode(), digest.encode()) for secret in secrets)


def _digest(secret: str, message: str) -> str:
    return hmac.digest(_key(secret), message.encode(), "sha256").hex()


@cache
def _key(secret: str) -> bytes:
    return hmac.digest(secret.encode(), b"ccqa audit log", "sha256")
