from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import key_files, keys
from patients import access
from patients.audit import Actor
from patients.roles import ADMINISTERS


class CopyForm(forms.Form):
    key = forms.CharField(
        label=_("The key, from your copy"),
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text=_("It is checked, and not stored."),
    )


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
def backup_key(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    access.require_role(actor, ADMINISTERS, "confirm_backup_key")
    form = CopyForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            keys.confirm(actor, key_files.found_in(form.cleaned_data["key"]))
            return redirect("backup-key")
        except Refusal as refusal:
            form.add_error("key", str(refusal))
    return render(request, "site/backup_key.html", {"form": form, "key": keys.current(), "on_key_page": True})
