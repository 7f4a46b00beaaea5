"""Signing in at the identity provider."""

import secrets

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from ccqa_site.signin import identities, oidc, sessions
from ccqa_site.signin.actors import address_of, record_refusal
from ccqa_site.signin.provider_settings import Provider
from ccqa_site.signin.views.shared import next_page, with_next

# While this is set, the provider is told to ask who is there. Else one click would undo a sign-out or a time-out.
USED_COOKIE = "ccqa_sso"
_NEXT_PAGES = "sso_next_pages"
_TABS = 10


@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the content security policy lets no form end up at another site."""
    provider, state, onward = _provider(), secrets.token_urlsafe(32), next_page(request)
    sessions.current(request)  # a lapsed session is emptied now, not with the state in it
    callback = request.build_absolute_uri(reverse("sso-callback"))
    try:
        response = oidc.send_to(provider, request, callback, state=state, again=USED_COOKIE in request.COOKIES)
    except oidc.Failure as failure:
        return _failed(request, str(failure.advice), failure.status, onward)
    request.session[_NEXT_PAGES] = [*request.session.get(_NEXT_PAGES, []), [state, onward]][-_TABS:]
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    onward = dict(request.session.get(_NEXT_PAGES, [])).get(request.GET.get("state"))
    if onward is None:  # not begun here, so not worth a call to the provider or a row in the log
        return _failed(request, str(oidc.Stale.advice), oidc.Stale.status, "")
    try:
        claims = oidc.claims_from(provider, request)
    except oidc.Failure as failure:
        record_refusal(request, None, "sign_in", failure.reason)
        return _failed(request, str(failure.advice), failure.status, onward)
    user = identities.account_for(provider, claims, address_of(request))
    if user.is_active:
        sessions.begin(request, user, sessions.Method.SINGLE_SIGN_ON)
        response: HttpResponse = redirect(onward or settings.LOGIN_REDIRECT_URL)
    else:
        record_refusal(request, user, "sign_in", "disabled")
        response = _failed(request, _("Your account here is disabled. Ask your administrator."), 403, "")
    response.set_cookie(USED_COOKIE, "1", secure=settings.CCQA_HTTPS, httponly=True, samesite="Lax")
    return response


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
