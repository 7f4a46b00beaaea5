from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.importers.rows import Kind
from patients.records.forms import PlaceForm
from qa.answers.scope import Scope
from qa.catalog.language import PROMPT_LANGUAGES
from qa.catalog.sides import SIDES
from qa.catalog.sites import Primary
from qa.catalog.values import date_in
from qa.review.tumour_decisions import MAX_TUMOURS, Action, TumourDecision


class ScopeForm(forms.Form):
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)
    side = forms.ChoiceField(required=False, choices=[(side, side) for side in SIDES])
    kind = forms.ChoiceField(required=False, choices=[(kind.value, kind.value) for kind in Kind])
    source = forms.CharField(required=False)
    tumour = forms.IntegerField(required=False, min_value=0)

    def scope(self) -> Scope:
        if not self.is_valid():
            if self.errors.keys() & {"since", "until"}:
                raise Refusal(_("A day of the period is not a date."))
            raise Refusal(_("The form could not be read. Reload the page and try again."))
        chosen = self.cleaned_data
        kinds, sources = ((chosen[name],) if chosen[name] else () for name in ("kind", "source"))
        return Scope(chosen["since"], chosen["until"], chosen["side"], kinds, sources, chosen["tumour"] or 0).checked()


class FilterForm(ScopeForm):
    search = forms.CharField(required=False)
    # The entry that a hit of a search leads to.
    document = forms.IntegerField(required=False)


class PaneForm(PlaceForm):
    """What the pane was opened with. It stays on its version, so that no entry slips between two pages."""

    version = forms.IntegerField(required=False)
    passage = forms.CharField(required=False)
    tools = forms.BooleanField(required=False)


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
    # The same in both requests of a double click.
    sending = forms.CharField(required=False, max_length=64)


class TumourForm(forms.Form):
    action = forms.ChoiceField(choices=[(each.value, each.value) for each in Action])
    number = forms.IntegerField(required=False, min_value=0, max_value=MAX_TUMOURS)
    into = forms.IntegerField(required=False)
    site = forms.CharField(required=False)
    side = forms.ChoiceField(required=False, choices=[(side, side) for side in SIDES])
    diagnosed = forms.CharField(required=False, max_length=40)
    quotes = forms.TypedMultipleChoiceField(required=False, coerce=int, choices=[(n, n) for n in range(200)])
    state = forms.CharField()

    def decision(self) -> TumourDecision:
        if not self.is_valid():
            raise Refusal(_("The form could not be read. Reload the page and try again."))
        data = self.cleaned_data
        diagnosed = date_in(data["diagnosed"]) or ""
        if data["diagnosed"] and not "1900" <= diagnosed <= timezone.localdate().isoformat():
            raise Refusal(_("Give the diagnosis as a past year, month or day, such as 2019, 2019-03 or 2019-03-14."))
        primary = Primary(data["site"], data["side"], diagnosed) if data["site"] else None
        number, into = data["number"] or 0, data["into"] or 0
        return TumourDecision(Action(data["action"]), number, primary, into, data["quotes"], data["state"])
