from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from qa.inference.criteria.results import FRESH_DAYS
from qa.registry.batches import MAX_NAME_LENGTH, one_line
from qa.registry.models import Criterion
from qa.registry.screening.drafts import MAX_CRITERIA, Draft
from qa.registry.screening.screens import LONGEST_FRESH


class PasteForm(forms.Form):
    name = forms.CharField(label=_("Name of the trial"), max_length=MAX_NAME_LENGTH)
    pasted = forms.CharField(
        label=_("Criteria"),
        help_text=_("As the protocol or a registry gives them, with the headings Inclusion and Exclusion."),
        widget=forms.Textarea({"rows": 18, "autocomplete": "off"}),
        strip=False,
    )


class ScreenForm(forms.Form):
    name = forms.CharField(label=_("Name of the trial"), max_length=MAX_NAME_LENGTH)
    fresh_days = forms.IntegerField(
        label=_("Days for which a result is recent"),
        help_text=_("An older result is shown, and rules nobody out."),
        min_value=1,
        max_value=LONGEST_FRESH,
        initial=FRESH_DAYS,
    )
    watching = forms.BooleanField(
        label=_("Screen again when a record changes"),
        help_text=_("Whoever made the screen is told of new candidates."),
        initial=True,
        required=False,
    )
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**31 - 1, initial=0)


def posted_drafts(posted: QueryDict) -> list[tuple[Draft, str]]:
    """Each with the stamp that it had when it was shown."""
    columns = (posted.getlist(name)[: MAX_CRITERIA + 1] for name in ("text", "kind", "way", "formula", "stamp"))
    return [
        (Draft(one_line(text), kind == "exclusion", _way(way), one_line(formula)), stamp)
        for text, kind, way, formula, stamp in zip(*columns, strict=False)
    ]


def _way(posted: str) -> str:
    return posted if posted in Criterion.Way.values else Criterion.Way.READ
