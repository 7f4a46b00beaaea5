from typing import Any

from django import forms
from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from ccqa_core.errors import Refusal
from ccqa_site.api import tokens
from ccqa_site.api.models import MAX_NAME, Token, rights_of
from ccqa_site.api.scopes import scopes_for
from ccqa_site.signin import identities
from patients import access
from patients.access.resending import once
from patients.audit import Actor
from patients.models import CareUnit, User
from patients.roles import ADMINISTERS, OVERSEES

PAGE_SIZE = 50


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME, help_text=_("What it is for, such as the program."))
    scopes = forms.MultipleChoiceField(
        label=_("It may"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one scope.")},
    )
    days = forms.IntegerField(label=_("Days until it expires"), min_value=1, initial=tokens.default_days)

    def __init__(self, holder: User, *args: Any) -> None:
        super().__init__(*args)
        scopes: Any = self.fields["scopes"]
        scopes.choices = [(scope.value, f"{scope.label} ({scope.value})") for scope in scopes_for(holder)]
        self.fields["days"].widget.attrs["max"] = settings.CCQA_TOKEN_MAX_DAYS


class ServiceAccountForm(forms.Form):
    name = forms.CharField(label=_("Username"), max_length=150, help_text=_("The access log shows it."))
    roles = forms.MultipleChoiceField(
        label=_("Roles"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=[(role.value, role.label) for role in tokens.SERVICE_ROLES],
        help_text=_("A system that only opens charts needs no role and no unit."),
    )
    units = forms.MultipleChoiceField(
        label=_("Care units"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=lambda: CareUnit.objects.order_by("name").values_list("name", "name"),
    )


@require_GET
def token_list(request: HttpRequest) -> HttpResponse:
    return _list_page(request)


@require_http_methods(["GET", "POST"])
def new_token(request: HttpRequest, user_id: int | None = None) -> HttpResponse:
    actor = Actor.of(request)
    holder = actor.person
    if user_id is not None:
        access.require_role(actor, ADMINISTERS, "create_token")
        holder = get_object_or_404(tokens.service_accounts(), pk=user_id)
    form = TokenForm(holder, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with once(request):
                token, secret = tokens.issue(actor, holder, **form.cleaned_data)
            # Not by a redirect, for which the secret would have to be stored.
            days = identities.is_bound(holder) and settings.CCQA_OIDC_TOKEN_DAYS
            return render(request, "api/token_made.html", {"token": token, "secret": secret, "sign_in_days": days})
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "api/new_token.html", {"form": form, "holder": holder})


@require_http_methods(["GET", "POST"])
def new_service_account(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, ADMINISTERS, "add_service_account")
    form = ServiceAccountForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect("new-service-token", tokens.add_service_account(actor, **form.cleaned_data).pk)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
    return render(request, "api/new_service_account.html", {"form": form})


@require_POST
def approve(request: HttpRequest, token_id: str) -> HttpResponse:
    try:
        tokens.approve(Actor.of(request), token_id, request.POST.getlist("rights"))
    except Refusal as refusal:
        return _list_page(request, str(refusal))
    return redirect("tokens")


@require_POST
def revoke(request: HttpRequest, token_id: str) -> HttpResponse:
    tokens.revoke(Actor.of(request), token_id)
    return redirect("tokens")


def _list_page(request: HttpRequest, message: str = "") -> HttpResponse:
    actor = Actor.of(request)
    visible, oversees = tokens.visible_tokens(actor), tokens.oversees(actor)
    live = visible.filter(revoked_at=None, expires_at__gt=timezone.now())
    services = live.filter(user__service_account__isnull=False)
    context = {
        "page": Paginator(visible if "all" in request.GET else live, PAGE_SIZE).get_page(request.GET.get("page")),
        "unapproved": [(each, rights_of(each.user)) for each in services if each.state == Token.State.UNAPPROVED],
        "accounts": tokens.service_accounts().prefetch_related("units") if oversees else (),
        "oversees": oversees,
        "approves": actor.person.has_role(OVERSEES),
        "administers": actor.person.has_role(ADMINISTERS),
        "message": message,
    }
    return render(request, "api/tokens.html", context)
