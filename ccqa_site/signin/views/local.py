"""Signing in with a password, and then a code."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from ccqa_site.signin import second_factor, sessions, throttle
from ccqa_site.signin.actors import claiming
from ccqa_site.signin.forms import CodeForm, SignInForm
from ccqa_site.signin.sessions import Method
from ccqa_site.signin.views.shared import (
    ENROLLING,
    ask_for_code,
    enrolment_page,
    next_page,
    recovery_codes_page,
    with_next,
)
from patients.models import User


@login_not_required
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request, request.POST if request.method == "POST" else None)
    onward = next_page(request)
    if form.is_valid():
        return _after_password(request, form.get_user())
    fallback = bool(settings.CCQA_FALLBACK_ACCOUNTS)
    context = {
        "form": form,
        "next": onward,
        "provider": settings.CCQA_OIDC,
        "sso_url": with_next("sso", onward),
        "asks_password": settings.CCQA_PASSWORD_SIGN_IN or (fallback and (form.is_bound or "local" in request.GET)),
        "local_url": fallback and with_next("sign-in", onward, local="1"),
        "ended": "ended" in request.GET and not form.is_bound,
    }
    return render(request, "signin/sign_in.html", context, status=form.status)


def _after_password(request: HttpRequest, user: User) -> HttpResponse:
    if settings.CCQA_REQUIRE_SECOND_FACTOR or second_factor.is_enrolled(user):
        return ask_for_code(request, user, next_page(request))
    sessions.begin(request, user, Method.PASSWORD)
    return _onward(request, user)


@login_not_required
@sensitive_post_parameters()
def code(request: HttpRequest) -> HttpResponse:
    if (user := sessions.halfway_user(request)) is None:
        return _start_again(request)
    form = CodeForm(request, lambda typed: second_factor.verify(claiming(request, user), typed))
    if form.is_valid():
        sessions.complete(request, user)
        return _onward(request, user)
    context = {"form": form, "next": next_page(request), "key_is_lost": second_factor.key_is_lost(user)}
    return render(request, "signin/code.html", context, status=form.status)


@login_not_required
@sensitive_post_parameters()
def enrol(request: HttpRequest) -> HttpResponse:
    """For a first app only: a password alone must not replace one."""
    user = sessions.halfway_user(request)
    if user is None or second_factor.is_enrolled(user):
        return _start_again(request)
    if (device := second_factor.unconfirmed_device(user, request.session.get(ENROLLING))) is None:
        return _start_again(request)
    form = CodeForm(request, lambda typed: second_factor.confirm(claiming(request, user), device.pk, typed))
    if not form.is_valid():
        return enrolment_page(request, device, form)
    sessions.complete(request, user)
    response = recovery_codes_page(request, form.cleaned_data["code"], next_page(request) or "/")
    throttle.remember(request, response, user)
    return response


def _onward(request: HttpRequest, user: User) -> HttpResponse:
    response = redirect(next_page(request) or settings.LOGIN_REDIRECT_URL)
    throttle.remember(request, response, user)
    return response


def _start_again(request: HttpRequest) -> HttpResponse:
    return redirect(with_next("sign-in", next_page(request)))
