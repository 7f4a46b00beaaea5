"""What signed-in users can do about their own account and session."""

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from ccqa_site.signin import identities, second_factor, sessions
from ccqa_site.signin.forms import CodeForm, ConfirmationForm, NewPasswordForm
from ccqa_site.signin.sessions import Method
from ccqa_site.signin.views.shared import ENROLLING, enrolment_page, recovery_codes_page
from patients import audit
from patients.access.resending import once
from patients.audit import Actor


@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    if request.POST.get("action") == "end-others":
        sessions.end_all(actor, actor.person)
        request.session.cycle_key()  # someone may have a copy of this one's cookie
        sessions.carry_on(request)
        return redirect("account")
    single_sign_on = identities.is_bound(actor.person)
    # They have no password here to confirm a change with.
    by_code = CodeForm(request, lambda typed: second_factor.verify(actor, typed))
    by_code.fields["code"].widget.attrs["autofocus"] = False
    form = by_code if single_sign_on else ConfirmationForm(request)
    if form.is_valid():
        try:
            return _change_second_factor(request, actor)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    context = {
        "form": form,
        "units": actor.person.units.order_by("name"),
        "single_sign_on": single_sign_on,
        "sessions": sessions.of_user(actor.person),
        "this_session": sessions.current(request),
        "key_is_lost": second_factor.key_is_lost(actor.person),
        "enrolled": second_factor.is_enrolled(actor.person),
        "codes_left": second_factor.recovery_codes_left(actor.person),
        "required": settings.CCQA_REQUIRE_SECOND_FACTOR,
        "idle_minutes": settings.CCQA_IDLE_SECONDS // 60,
        "changed": "changed" in request.GET and not form.is_bound,
    }
    return render(request, "signin/account.html", context, status=form.status)


def _change_second_factor(request: HttpRequest, actor: Actor) -> HttpResponse:
    match request.POST.get("action"):
        case "enrol":
            request.session[ENROLLING] = second_factor.start_enrolment(actor.person).pk
            return redirect("second-factor")
        case "renew":
            with once(request):
                codes = second_factor.renew_recovery_codes(actor)
            return recovery_codes_page(request, codes, reverse("account"))
        case "remove":
            second_factor.remove_own(actor)
            sessions.carry_on(request, Method.PASSWORD)
            return redirect("account")
    raise Refusal(_("Choose what to do."))


@sensitive_post_parameters()
def enrol(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    if (device := second_factor.unconfirmed_device(actor.person, request.session.get(ENROLLING))) is None:
        return redirect("account")
    form = CodeForm(request, lambda typed: second_factor.confirm(actor, device.pk, typed))
    if not form.is_valid():
        return enrolment_page(request, device, form)
    sessions.carry_on(request, Method.SECOND_FACTOR)
    return recovery_codes_page(request, form.cleaned_data["code"], reverse("account"))


@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    if identities.is_bound(actor.person):
        return redirect("account")
    form = NewPasswordForm(request, actor.person)
    if not form.is_valid():
        return render(request, "signin/password.html", {"form": form}, status=form.status)
    with transaction.atomic():
        actor.person.must_change_password = False
        # Those fields alone: saving the whole row would undo a disabling that came meanwhile.
        form.save(commit=False).save(update_fields=["password", "must_change_password"])
        audit.record(actor, "change_password")
    update_session_auth_hash(request, actor.person)
    sessions.carry_on(request)
    return redirect(reverse("account") + "?changed=1")


@login_not_required
@require_http_methods(["GET", "POST"])
def session(request: HttpRequest) -> HttpResponse:
    """Asking leaves the time as it is. A POST says that someone is at the screen."""
    if request.method == "POST" and request.user.is_authenticated:
        sessions.extend(request, at_once=True)
    return JsonResponse(sessions.state(request))
