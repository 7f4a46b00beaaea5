from django import forms

from qa.catalog.language import PROMPT_LANGUAGES


class AskForm(forms.Form):
    """A `key` is sent only when a standard question was picked. It is never inferred from the text."""

    key = forms.CharField(required=False, max_length=20)
    set = forms.CharField(required=False, max_length=50)
    text = forms.CharField(required=False)
    follows = forms.UUIDField(required=False)
    standalone = forms.BooleanField(required=False)
    language = forms.ChoiceField(required=False, choices=[(code, code) for code in PROMPT_LANGUAGES])
