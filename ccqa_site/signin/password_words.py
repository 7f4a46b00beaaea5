"""Refuses a password that is little more than the words anyone at the site would try first."""

import re

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from patients.models import User
from patients.roles import Role

WORDS = ("ccqa", "hospital", "sairaala", "oncology", "onkologia", "password", "salasana")
MIN_OTHER_CHARACTERS = 8


class SiteWordsValidator:
    def validate(self, password: str, user: User | None = None) -> None:
        names = [*WORDS, *Role.values, *settings.ALLOWED_HOSTS]
        if user and user.pk:
            names += [user.username, *user.units.values_list("name", flat=True)]
        words = sorted(re.findall(r"[^\W\d_]{3,}", " ".join(names)), key=len, reverse=True)
        rest, found = re.subn("|".join(words), "", password, flags=re.IGNORECASE)
        if found and len(rest) < MIN_OTHER_CHARACTERS:
            raise ValidationError(self.get_help_text(), code="password_of_site_words")

    def get_help_text(self) -> str:
        return _("Your password cannot consist mostly of your name, your role, your unit or the name of this site.")
