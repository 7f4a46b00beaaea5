from base64 import b32encode
from textwrap import wrap
from urllib.parse import urlencode

import segno
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_site.signin.forms import CodeForm

ENROLLING = "enrolling_device"


def next_page(request: HttpRequest) -> str:
    """A page of this site, or nothing."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_path = wanted.startswith("/") and wanted.isprintable()
    return wanted if is_path and url_has_allowed_host_and_scheme(wanted, None) else ""


def with_next(route: str, page: str, **more: str) -> str:
    query = urlencode(more | ({"next": page} if page else {}), safe="/")
    return reverse(route) + (f"?{query}" if query else "")


def enrolment_page(request: HttpRequest, device: TOTPDevice, form: CodeForm) -> HttpResponse:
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
