from base64 import b32encode
from textwrap import wrap
from urllib.parse import urlencode

import segno
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from ccqa_site.signin import second_factor, sessions
from ccqa_site.signin.forms import CodeForm
from ccqa_site.signin.models import AuthenticatorApp
from patients.models import User

ENROLLING = "enrolling_device"


def next_page(request: HttpRequest) -> str:
    """A page of this site, or nothing."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_path = wanted.startswith("/") and wanted.isprintable()
    return wanted if is_path and url_has_allowed_host_and_scheme(wanted, None) else ""


def with_next(route: str, page: str, **more: str) -> str:
    query = urlencode(more | ({"next": page} if page else {}), safe="/")
    return reverse(route) + (f"?{query}" if query else "")


def ask_for_code(request: HttpRequest, user: User, onward: str, refresh_token: str | None = None) -> HttpResponse:
    sessions.begin_halfway(request, user, refresh_token)
    if second_factor.is_enrolled(user):
        return redirect(with_next("sign-in-code", onward))
    request.session[ENROLLING] = second_factor.start_enrolment(user).pk
    return redirect(with_next("sign-in-enrol", onward))


def enrolment_page(request: HttpRequest, device: AuthenticatorApp, form: CodeForm) -> HttpResponse:
    # Inline, and coloured by attributes: the content security policy allows neither data: images nor styles.
    picture = segno.make(device.config_url, micro=False).svg_inline(
        omitsize=True, light="#fff", title=_("QR code for your authenticator app")
    )
    context = {
        "form": form,
        "qr_code": mark_safe(picture),
        "key": " ".join(wrap(b32encode(device.bin_key).decode(), 4)),
        "next": next_page(request),
    }
    return render(request, "signin/enrol.html", context, status=form.status)


def recovery_codes_page(request: HttpRequest, codes: list[str], onward: str) -> HttpResponse:
    return render(request, "signin/recovery_codes.html", {"codes": codes, "onward": onward})
