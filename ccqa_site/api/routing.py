"""How a route is declared, and how a request's token becomes the actor."""

import datetime as dt
from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone
from ninja import Router, Status
from ninja.security import HttpBearer

from ccqa_site.api import rate_limit, scopes
from ccqa_site.api.errors import ApiError
from ccqa_site.api.models import Token, digest_of
from ccqa_site.api.scopes import TokenScope
from ccqa_site.api.shapes import Error
from patients import audit
from patients.audit import Actor, Channel
from patients.models import Patient

View = Callable[..., Any]

# So that a poll is not a write each time.
_LAST_USE_PRECISION = dt.timedelta(minutes=1)
_WHY_NOT = {
    Token.State.UNAPPROVED: "The token awaits a privacy officer's approval of its account's roles and units.",
    Token.State.EXPIRED: "The token has expired.",
    Token.State.REVOKED: "The token has been revoked, or its user is disabled.",
    Token.State.PASSWORD_CHANGED: "The token ended when its user's password was changed.",
    Token.State.AWAITS_SIGN_IN: "The token works again once its user has signed in to CCQA by single sign-on.",
}


class Bearer(HttpBearer):
    """A browser's session never counts here, so no other site can make a signed-in user call the API."""

    def __init__(self, needed: TokenScope | None, is_poll: bool) -> None:
        super().__init__()
        self.needed, self.is_poll = needed, is_poll

    def __call__(self, request: HttpRequest) -> Token:
        if token := super().__call__(request):
            return cast(Token, token)
        # `patients.audit.middleware` logs it, and lets no stranger fill the log.
        raise ApiError(401, "Send a valid token, in the header Authorization: Bearer TOKEN.")

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = Token.objects.select_related("user__service_account").filter(digest=digest_of(token.strip())).first()
        if found is None:
            return None
        actor, patient_id = _actor(request, found), _patient_named(request)
        if (state := found.state) != Token.State.ACTIVE:
            # Whoever finds an old token must not be able to fill the log, with made-up patients or otherwise.
            real = patient_id if patient_id and Patient.objects.filter(public_id=patient_id).exists() else None
            audit.record_repeated(actor, "use_token", real, subject=state.value, allowed=False)
            raise ApiError(401, _WHY_NOT[state])
        rate_limit.take_turn(actor, self.is_poll)
        if self.needed and not scopes.cover(found.scopes, self.needed):
            audit.record(actor, "use_token", patient_id, subject=self.needed.value, allowed=False)
            raise ApiError(403, f"The token lacks the scope {self.needed.value}.")
        now = timezone.now()
        if found.last_used_at is None or now - found.last_used_at > _LAST_USE_PRECISION:
            Token.objects.filter(pk=found.pk).update(last_used_at=now)
        return found


def token_of(request: HttpRequest) -> Token:
    return cast(Any, request).auth


def actor_of(request: HttpRequest) -> Actor:
    return _actor(request, token_of(request))


def _actor(request: HttpRequest, token: Token) -> Actor:
    return Actor(token.user, request.META.get("REMOTE_ADDR", ""), Channel.API, token.public_id)


def _patient_named(request: HttpRequest) -> UUID | None:
    return request.resolver_match.kwargs.get("patient_id") if request.resolver_match else None


class Routes(Router):
    def route(
        self, line: str, summary: str, scope: TokenScope | None, shape: Any, status: int = 200
    ) -> Callable[[View], View]:
        """`line` is the method and the path. The view's name is the operation's id, so it is part of the API."""
        method, path = line.split()
        failures = {401, 403, 404, 422, 429, 503} | (set() if method == "GET" else {400, 409, 413})

        def declare(view: View) -> View:
            @wraps(view)
            def with_status(request: HttpRequest, **arguments: Any) -> Status[Any]:
                return Status(status, view(request, **arguments))

            self.add_api_operation(
                path,
                [method],
                with_status,
                auth=Bearer(scope, view.__name__ in rate_limit.POLLS),
                response={status: shape} | dict.fromkeys(sorted(failures), Error),
                operation_id=view.__name__,
                summary=summary,
                openapi_extra={"x-scope": scope.value} if scope else None,
            )
            return view

        return declare
