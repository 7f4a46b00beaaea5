"""Signing in at the identity provider."""

import datetime as dt
import logging
import secrets
import time

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from ccqa_site.signin import identities, oidc, sessions
from ccqa_site.signin.actors import address_of, record_refusal
from ccqa_site.signin.claims import shows_second_factor
from ccqa_site.signin.failures import Failure, GroupsUnknown, Stale
from ccqa_site.signin.provider_settings import Provider
from ccqa_site.signin.views.shared import ask_for_code, next_page, with_next

# While this is set, the provider is told to ask who is there. Else one click would undo a sign-out or a time-out.
USED_COOKIE = "ccqa_sso"
# The provider's own cookie may outlast the browser's closing, so this one must too.
_USED_FOR = dt.timedelta(days=365)
_BEGUN = "sso_begun"
_TABS = 10


logger = logging.getLogger(__name__)


@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the content security policy lets no form end up at another site."""
    provider, state, onward = _provider(), secrets.token_urlsafe(32), next_page(request)
    sessions.current(request)  # a lapsed session is emptied now, not with the state in it
    callback, again = request.build_absolute_uri(reverse("sso-callback")), USED_COOKIE in request.COOKIES
    try:
        response = oidc.send_to(provider, request, callback, state=state, again=again)
    except Failure as failure:
        return _failed(request, str(failure.advice), failure.status, onward)
    begun = [state, [onward, time.time() if again else None]]
    request.session[_BEGUN] = [*request.session.get(_BEGUN, []), begun][-_TABS:]
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    begun = dict(request.session.get(_BEGUN, [])).get(request.GET.get("state"))
    if begun is None:  # not begun here, so not worth a call to the provider or a row in the log
        return _failed(request, str(Stale.advice), Stale.status, "")
    onward, asked_again_at = begun
    try:
        reply = oidc.reply_to(provider, request, asked_again_at)
    except Failure as failure:
        record_refusal(request, None, "sign_in", failure.reason)
        return _failed(request, str(failure.advice), failure.status, onward)
    response = _admit(request, provider, reply, onward)
    response.set_cookie(USED_COOKIE, "1", _USED_FOR, secure=settings.CCQA_HTTPS, httponly=True, samesite="Lax")
    return response


def _admit(request: HttpRequest, provider: Provider, reply: oidc.Reply, onward: str) -> HttpResponse:
    try:
        user = identities.account_for(provider, reply.claims, address_of(request))
    except GroupsUnknown as failure:
        logger.warning("Single sign-on failed. %s", failure)
        # Their roles stay, since the fault may be the site's. But they may have left every group.
        if known := identities.bound_to(provider, reply.claims["sub"]):
            identities.doubt(known)
            sessions.drop_all(known)
        record_refusal(request, known, "sign_in", failure.reason)
        return _failed(request, str(failure.advice), failure.status, onward)
    if not user.is_active:
        record_refusal(request, user, "sign_in", "disabled")
        return _failed(request, _("Your account here is disabled. Ask your administrator."), 403, "")
    if not reply.refresh_token:
        logger.warning(
            "The provider gave no refresh token, so the session ends in %s minutes. "
            "It may need offline_access in CCQA_OIDC_SCOPES.",
            settings.CCQA_OIDC_SESSION_MINUTES,
        )
    has_second_factor = provider.trust_second_factor or shows_second_factor(provider, reply.claims)
    if settings.CCQA_REQUIRE_SECOND_FACTOR and not has_second_factor:
        return ask_for_code(request, user, onward, reply.refresh_token)
    sessions.begin(request, user, sessions.Method.SINGLE_SIGN_ON, reply.refresh_token)
    return redirect(onward or settings.LOGIN_REDIRECT_URL)


def _provider() -> Provider:
    if settings.CCQA_OIDC is None:
        raise Http404
    return settings.CCQA_OIDC


def _failed(request: HttpRequest, advice: str, status: int, onward: str) -> HttpResponse:
    has_passwords = settings.CCQA_PASSWORD_SIGN_IN or settings.CCQA_FALLBACK_ACCOUNTS
    context = {
        "advice": advice,
        "sso_url": with_next("sso", onward),
        "local_url": has_passwords and with_next("sign-in", onward, local="1"),
    }
    return render(request, "signin/sso_failed.html", context, status=status)
