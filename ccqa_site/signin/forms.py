from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from ccqa_site.signin import passwords
from patients.audit import Actor
from patients.models import User

T = TypeVar("T")


class Throttles(forms.Form):
    status = 200

    def unless_throttled(self, check: Callable[[], T]) -> T:
        try:
            return check()
        except passwords.Throttled as error:
            self.status = 429
            raise forms.ValidationError(str(error)) from None


class SignInForm(Throttles, AuthenticationForm):
    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        name, password = self.cleaned_data.get("username"), self.cleaned_data.get("password")
        if name and password:
            self.user_cache = self.unless_throttled(lambda: passwords.check(self.request, name, password, "sign_in"))
            if self.user_cache is None:
                raise self.get_invalid_login_error()
        return self.cleaned_data


class AsksOwnPassword(Throttles):
    """A session left open must not be a way to guess its password at leisure."""

    request: HttpRequest

    def own_password(self, field: str) -> str:
        name, password = Actor.of(self.request).name, self.cleaned_data[field]
        if not self.unless_throttled(lambda: passwords.check(self.request, name, password, "check_password")):
            raise forms.ValidationError(_("That is not your password."))
        return password


class ConfirmationForm(AsksOwnPassword):
    password = forms.CharField(
        label=_("Your password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.request = request

    def clean_password(self) -> str:
        return self.own_password("password")


class NewPasswordForm(AsksOwnPassword, PasswordChangeForm):
    def __init__(self, request: HttpRequest, user: User) -> None:
        PasswordChangeForm.__init__(self, user, request.POST if request.method == "POST" else None)
        self.request = request

    def clean_old_password(self) -> str:
        return self.own_password("old_password")

    def clean_new_password1(self) -> str:
        if (new := self.cleaned_data["new_password1"]) == self.cleaned_data.get("old_password"):
            raise forms.ValidationError(_("Choose another password than the present one."))
        return new


class CodeForm(Throttles):
    code = forms.CharField(
        label=_("Code"),
        max_length=60,
        widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True, "spellcheck": "false"}),
    )

    def __init__(self, request: HttpRequest, check: Callable[[str], Any]) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.check = check

    def clean_code(self) -> Any:
        """Gives what the check gave."""
        if outcome := self.unless_throttled(lambda: self.check(self.cleaned_data["code"])):
            return outcome
        raise forms.ValidationError(_("That code is wrong, or has been used. Wait for the next one."))
