"""The forms by which a curator edits a question set. Fields that they do not show are kept as they were."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from qa.catalog.definitions import MAX_TEXT
from qa.catalog.questions import Question

_TYPES = [
    ("choice", _("One of the options")),
    ("code", _("A staging code")),
    ("number", _("A whole number")),
    ("ratio", _("A ratio, n/m")),
]
# Made for a question of one type and meaning, and misleading on another.
_TYPE_BOUND = ("mentions", "mention", "measures", "bands", "finding", "all_clear")


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea(attrs={"rows": rows})


def _one_line(text: str) -> str:
    return " ".join(text.split())


class NewSetForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=50,
        help_text=_("Small letters, digits and hyphens. An existing name gets a new version."),
    )
    title = forms.CharField(
        label=_("Title"), max_length=100, required=False, help_text=_("For an empty set. A file has its own.")
    )
    file = forms.FileField(
        label=_("File"), required=False, help_text=_("JSON as exported here, or TOML. With none, the set starts empty.")
    )


class SetForm(forms.Form):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    title = forms.CharField(label=_("Title"), max_length=100)
    offered = forms.BooleanField(required=False, label=_("Suggest its questions to clinicians"))


class QuestionForm(forms.Form):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    key = forms.CharField(
        label=_("Key"), max_length=20, help_text=_("Capitals and digits. Labels and calibrators go by it.")
    )
    title = forms.CharField(label=_("Title"), max_length=100)
    type = forms.ChoiceField(choices=_TYPES, label=_("Answer type"))
    first = forms.CharField(label=_("First wording"), widget=_lines(3), max_length=600)
    second = forms.CharField(
        label=_("Second wording"), widget=_lines(3), max_length=600, help_text=_("The same meaning in other words.")
    )
    finnish = forms.CharField(
        label=_("In Finnish"), widget=_lines(3), max_length=600, required=False, help_text=_("Shown to Finnish askers.")
    )
    least = forms.IntegerField(required=False, min_value=0, label=_("Least number"))
    most = forms.IntegerField(required=False, min_value=0, label=_("Greatest number"))
    unit = forms.CharField(label=_("Unit"), required=False, max_length=20)
    options = forms.CharField(
        label=_("Options"),
        widget=_lines(6),
        help_text=_("One a line. Unknown means not documented; give it for numbers too."),
    )
    guidance = forms.CharField(
        label=_("Guidance"),
        widget=_lines(6),
        max_length=MAX_TEXT,
        required=False,
        help_text=_("Annotators and reviewers see it, and a recipe may give it to the model."),
    )
    not_when = forms.CharField(
        label=_("Does not apply when"), widget=_lines(6), required=False, help_text=_("One a line, such as: CQ4 = DCIS")
    )
    changing = forms.BooleanField(
        required=False,
        label=_("The answer can change with time"),
        help_text=_("As a therapy can. A person's verification then holds only until the record changes."),
    )

    @classmethod
    def initial_of(cls, question: Question) -> dict[str, Any]:
        least, most = question.range or (None, None)
        return {
            **{name: getattr(question, name) for name in ("key", "title", "type", "unit", "guidance", "changing")},
            "first": question.wordings[0],
            "second": question.wordings[1],
            "finnish": question.translations.get("fi", ""),
            "least": least,
            "most": most,
            "options": "\n".join(question.options),
            "not_when": "\n".join(f"{key} = {value}" for key, values in question.not_when.items() for value in values),
        }

    def clean_key(self) -> str:
        return self.cleaned_data["key"].upper()

    def clean_not_when(self) -> dict[str, list[str]]:
        rules: dict[str, list[str]] = {}
        for line in filter(str.strip, self.cleaned_data["not_when"].splitlines()):
            key, _sign, value = (part.strip() for part in line.partition("="))
            if not (key and value):
                raise forms.ValidationError(_("Write each line as a key, an equals sign and an answer."))
            rules.setdefault(key.upper(), []).append(value)
        return rules

    def applied_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        data, numeric = self.cleaned_data, self.cleaned_data["type"] in ("number", "ratio")
        wordings = [_one_line(data["first"]), _one_line(data["second"])]
        retyped = data["type"] != stored.get("type", "choice")
        question = {name: value for name, value in stored.items() if not (retyped and name in _TYPE_BOUND)}
        if retyped or wordings != stored.get("wordings"):
            question["family"] = ""  # a recipe's stems were written for the old wordings
        translations = stored.get("translations", {}) | {"fi": _one_line(data["finnish"])}
        question |= {
            "title": data["title"],
            "wordings": wordings,
            "guidance": data["guidance"].replace("\r\n", "\n"),
            "options": [line.strip() for line in data["options"].splitlines() if line.strip()],
        }
        optional = {
            "type": data["type"] if data["type"] != "choice" else "",
            "translations": {language: text for language, text in translations.items() if text},
            "range": [end for end in (data["least"], data["most"]) if end is not None] if numeric else [],
            "unit": data["unit"] if numeric else "",
            "not_when": data["not_when"],
            "changing": data["changing"],
        }
        return {name: value for name, value in (question | optional).items() if value or name not in optional}
