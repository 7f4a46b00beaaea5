from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods

from ccqa_core.errors import Refusal
from patients import access
from patients.access import accounts
from patients.access.forms import NewUserForm, RightsForm
from patients.access.resending import once
from patients.audit import Actor
from patients.models import User
from patients.roles import ADMINISTERS

PAGE_SIZE = 50


@require_GET
def users(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("name", "").replace("\0", "").strip()[:150]
    found = accounts.all_users(Actor.of(request)).filter(username__icontains=search)
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "search": search, "second_factors": accounts.with_second_factor()}
    return render(request, "administration/users.html", context)


@require_http_methods(["GET", "POST"])
def new_user(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, ADMINISTERS, "add_user")
    form = NewUserForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            with once(request):
                password = accounts.add_user(actor, **form.cleaned_data)
                account = _handed_over(User.normalize_username(form.cleaned_data["username"]))
        except Refusal as refusal:
            form.add_error("username", str(refusal))
        else:
            return _password(request, account, password)
    return render(request, "administration/new_user.html", {"form": form})


@require_http_methods(["GET", "POST"])
def user(request: HttpRequest, user_id: int) -> HttpResponse:
    actor = Actor.of(request)
    account = get_object_or_404(accounts.all_users(actor), pk=user_id)
    rights = {"roles": account.roles, "units": [unit.name for unit in account.units.all()]}
    wanted = request.POST.get("do")
    form = RightsForm(request.POST if wanted == "save" else None, initial=rights)
    context: dict[str, Any] = {"account": account, "form": form, "own": account == actor.user}
    try:
        if wanted == "reset-password":
            with once(request):
                password = accounts.reset_password(actor, account.username)
                _handed_over(account.username)
            return _password(request, account, password)
        if _change(actor, account.username, wanted, form):
            return redirect(reverse("user", args=[user_id]) + "?saved")
    except Refusal as refusal:
        context["message"] = str(refusal)
    context["second_factors"] = accounts.with_second_factor()
    return render(request, "administration/user.html", context)


def _change(actor: Actor, username: str, wanted: str | None, form: RightsForm) -> bool:
    if wanted in ("enable", "disable"):
        accounts.set_enabled(actor, username, wanted == "enable")
    elif wanted == "reset-second-factor":
        accounts.reset_second_factor(actor, username)
    elif form.is_valid():
        with transaction.atomic():
            accounts.set_roles(actor, username, form.cleaned_data["roles"])
            accounts.set_units(actor, username, form.cleaned_data["units"])
    else:
        return False
    return True


def _handed_over(username: str) -> User:
    User.objects.filter(username=username).update(must_change_password=True)
    return accounts.named(username)


def _password(request: HttpRequest, account: User, password: str) -> HttpResponse:
    return render(request, "administration/password.html", {"account": account, "password": password})
