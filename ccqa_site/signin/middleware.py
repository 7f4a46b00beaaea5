from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.middleware import AuthenticationMiddleware, LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django_htmx.http import HttpResponseClientRedirect

from ccqa_site.signin import rechecks, sessions
from patients.models import User


class SessionUser(AuthenticationMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        """Lazy, so that a view with a token of its own, or none, never touches the session."""
        request.user = SimpleLazyObject(lambda: _user_of(request))  # type: ignore[assignment]


def _user_of(request: HttpRequest) -> Any:
    rechecks.ask_if_due(request)
    return sessions.user_of(request)


class SignInRequired(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        refusal = super().process_view(request, view_func, view_args, view_kwargs)
        if refusal is not None or not getattr(view_func, "login_required", True):
            return refusal
        if _made_by_a_person(request):
            sessions.extend(request)
        return redirect("password") if _owes_new_password(request) else None

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        """A poll that followed the redirect would put the sign-in page inside an answer."""
        if page := request.headers.get("HX-Current-URL"):
            with suppress(ValueError):
                return HttpResponseClientRedirect(f"{redirect_to_login(urlsplit(page).path).url}&ended=1")
        return super().handle_no_permission(request, view_func)


def _owes_new_password(request: HttpRequest) -> bool:
    user = request.user
    owes = isinstance(user, User) and user.must_change_password and user.has_usable_password()
    return owes and request.path not in (reverse("password"), reverse("sign-out"))


def _made_by_a_person(request: HttpRequest) -> bool:
    """Not a poll, nor the reload that a poll asks for. The page itself reports keys, clicks and scrolling."""
    if request.method not in ("GET", "HEAD"):
        return True
    if "HX-Request" in request.headers:
        return False
    return request.headers.get("Sec-Fetch-Site") != "same-origin" or "Sec-Fetch-User" in request.headers


def session_clock(request: HttpRequest) -> dict[str, Any]:
    """A context processor. A callable, so that a fragment does not pay for it."""
    return {"session_clock": lambda: sessions.state(request) | {"idle_seconds": settings.CCQA_IDLE_SECONDS}}
