from django import forms
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.importers.rows import Kind
from qa.answers.scope import Scope
from qa.catalog.language import PROMPT_LANGUAGES
from qa.catalog.sides import SIDES


class ScopeForm(forms.Form):
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)
    side = forms.ChoiceField(required=False, choices=[(side, side) for side in SIDES])
    kind = forms.ChoiceField(required=False, choices=[(kind.value, kind.value) for kind in Kind])
    source = forms.CharField(required=False)

    def scope(self) -> Scope:
        if not self.is_valid():
            if self.errors.keys() & {"since", "until"}:
                raise Refusal(_("A day of the period is not a date."))
            raise Refusal(_("The form could not be read. Reload the page and try again."))
        chosen = self.cleaned_data
        kinds, sources = ((chosen[name],) if chosen[name] else () for name in ("kind", "source"))
        return Scope(chosen["since"], chosen["until"], chosen["side"], kinds, sources).checked()


class FilterForm(ScopeForm):
    search = forms.CharField(required=False)
    document = forms.IntegerField(required=False)


class AskForm(ScopeForm):
    """A `key` is sent only when a standard question was picked. It is never inferred from the text."""

    key = forms.CharField(required=False, max_length=20)
    set = forms.CharField(required=False, max_length=50)
    text = forms.CharField(required=False)
    follows = forms.UUIDField(required=False)
    standalone = forms.BooleanField(required=False)
    insist = forms.BooleanField(required=False)
    language = forms.ChoiceField(required=False, choices=[(code, code) for code in PROMPT_LANGUAGES])
    # An earlier question, whose scope this one takes.
    scope_of = forms.UUIDField(required=False)
