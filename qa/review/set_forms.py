"""The forms by which a curator edits a question set. Fields that they do not show are kept as they were."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from qa.answers.models import SetVersion
from qa.catalog.definitions import MAX_DECIMALS, MAX_TEXT
from qa.catalog.questions import UNKNOWN, YES_NO, Question
from qa.facts.tumours import site_choices
from qa.review.set_edits import Change, Verdict

_TYPES = [
    ("choice", _("One of the options")),
    ("yes_no", _("Yes or no")),
    ("code", _("A staging code")),
    ("number", _("A number")),
    ("ratio", _("A ratio, n/m")),
    ("date", _("A date, month or year")),
    ("text", _("A short text")),
    ("list", _("A list")),
]
# Made for a question of one type and meaning, and misleading on another.
_TYPE_BOUND = ("mentions", "mention", "measures", "bands", "finding", "all_clear", "classes")


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea(attrs={"rows": rows})


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _nonblank_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _condition(key: str, value: str) -> str:
    return f"{key} {value}" if re.match("([<>]=?|!=) ", value) else f"{key} = {value}"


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
    sites = forms.MultipleChoiceField(
        choices=site_choices,
        required=False,
        label=_("Sites of the tumours that it is about"),
        help_text=_("With none, each of a patient's tumours is asked about."),
    )
    contradictions = forms.CharField(
        label=_("Answers that cannot all be true"),
        widget=forms.Textarea(attrs={"rows": 6, "wrap": "off"}),
        required=False,
        help_text=_("One a line, such as: T1, but over 20 mm when CQ8 = T1* and CQ9 > 20"),
    )

    @classmethod
    def initial_of(cls, version: SetVersion) -> dict[str, Any]:
        questions, rules = version.question_set, version.definition.get("contradictions", [])
        return {
            "based_on": version.number,
            "title": questions.title,
            "offered": questions.offered,
            "sites": questions.summary.sites,
            "contradictions": "\n".join(f"{rule['message']} when {rule['when']}" for rule in rules if "when" in rule),
        }

    def applied_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Contradictions that a file gave as patterns stay."""
        data = self.cleaned_data
        lines = (line.rpartition(" when ") for line in _nonblank_lines(data["contradictions"]))
        rules = [{"message": message, "when": when} for message, _word, when in lines]
        layout = {name: value for name, value in stored.get("summary", {}).items() if name != "cancer"}
        return stored | {
            "title": data["title"],
            "offered": data["offered"],
            "summary": layout | {"sites": data["sites"]},
            "contradictions": [*(rule for rule in stored.get("contradictions", []) if "when" not in rule), *rules],
        }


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
    decimals = forms.IntegerField(required=False, min_value=0, max_value=MAX_DECIMALS, label=_("Decimals"))
    options = forms.CharField(
        label=_("Options"),
        widget=_lines(6),
        required=False,
        help_text=_("One a line. Unknown means not documented. Only a choice or a code needs them."),
    )
    guidance = forms.CharField(
        label=_("Guidance"),
        widget=_lines(6),
        max_length=MAX_TEXT,
        required=False,
        help_text=_("Annotators and reviewers see it, and a recipe may give it to the model."),
    )
    not_when = forms.CharField(
        label=_("Does not apply when"),
        widget=_lines(6),
        required=False,
        help_text=_("One a line, such as: CQ4 = DCIS, or CQ9 > 50"),
    )
    derived = forms.CharField(
        label=_("Computed from other answers"),
        widget=_lines(6),
        required=False,
        help_text=_("One rule a line, such as: No when CQ13 >= 1. The first that holds gives the answer."),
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
            **{name: getattr(question, name) for name in ("key", "title", "unit", "guidance", "changing")},
            "type": "yes_no" if (question.type, question.options) == ("choice", YES_NO) else question.type,
            "decimals": question.decimals or None,
            "derived": "\n".join(question.derived),
            "first": question.wordings[0],
            "second": question.wordings[1],
            "finnish": question.translations.get("fi", ""),
            "least": least,
            "most": most,
            "options": "\n".join(question.options),
            "not_when": "\n".join(
                _condition(key, value) for key, values in question.not_when.items() for value in values
            ),
        }

    def clean_key(self) -> str:
        return self.cleaned_data["key"].upper()

    def clean_not_when(self) -> dict[str, list[str]]:
        rules: dict[str, list[str]] = {}
        for line in filter(str.strip, self.cleaned_data["not_when"].splitlines()):
            if not (found := re.fullmatch(r"\s*(\w+)\s*(?:=\s*(\S.*)|([<>!].+))", line)):
                raise forms.ValidationError(_("Write each line as a key, a sign and an answer."))
            rules.setdefault(found[1].upper(), []).append((found[2] or found[3]).strip())
        return rules

    def applied_to(self, stored: dict[str, Any]) -> dict[str, Any]:
        data, numeric = self.cleaned_data, self.cleaned_data["type"] in ("number", "ratio")
        wordings = [_one_line(data["first"]), _one_line(data["second"])]
        kind, stored_kind = (each.replace("yes_no", "choice") for each in (data["type"], stored.get("type", "choice")))
        options, retyped = _nonblank_lines(data["options"]), kind != stored_kind
        if data["type"] == "yes_no" and (not options or "options" not in self.changed_data):
            options = YES_NO
        elif kind not in ("choice", "code") and options in ([], YES_NO):
            options = [UNKNOWN]
        question = {name: value for name, value in stored.items() if not (retyped and name in _TYPE_BOUND)}
        if retyped or wordings != stored.get("wordings"):
            question["family"] = ""  # a recipe's stems were written for the old wordings
        translations = stored.get("translations", {}) | {"fi": _one_line(data["finnish"])}
        question |= {
            "title": data["title"],
            "wordings": wordings,
            "guidance": data["guidance"].replace("\r\n", "\n"),
            "options": options,
        }
        optional = {
            "type": kind if kind != "choice" else "",
            "translations": {language: text for language, text in translations.items() if text},
            "range": [end for end in (data["least"], data["most"]) if end is not None] if numeric else [],
            "unit": data["unit"] if numeric else "",
            "decimals": data["decimals"] if kind == "number" else 0,
            "not_when": data["not_when"],
            "derived": _nonblank_lines(data["derived"]),
            "changing": data["changing"],
        }
        return {name: value for name, value in (question | optional).items() if value or name not in optional}


class MeaningForm(forms.Form):
    """For each changed question, whether it means the same, and what its options are now called."""

    def __init__(self, changes: Sequence[Change], *args: Any) -> None:
        super().__init__(*args)
        self._changes = changes
        for change in (each for each in changes if each.may_be_same):
            self.fields[change.key] = forms.ChoiceField(
                label=_("Does it still ask the same thing?"),
                widget=forms.RadioSelect,
                choices=[
                    ("same", _("Yes: keep its verifications, disputes and labels")),
                    ("new", _("No: they were about another question, and no longer count")),
                ],
            )
            new, in_place = change.new_options, len(change.gone_options) == len(change.new_options)
            for index, option in enumerate(change.gone_options if new else ()):
                self.fields[f"{change.key}-{index}"] = forms.ChoiceField(
                    label=_("If so, “%(option)s” is now") % {"option": option},
                    choices=[("", _("No longer an option")), *((each, each) for each in new)],
                    initial=new[index] if in_place else "",
                    required=False,
                )

    def sections(self) -> list[tuple[Change, list[forms.BoundField]]]:
        return [(each, [field for field in self if field.name.partition("-")[0] == each.key]) for each in self._changes]

    def verdicts(self) -> dict[str, Verdict]:
        data = self.cleaned_data
        return {
            change.key: Verdict(
                data.get(change.key) == "same",
                {old: new for n, old in enumerate(change.gone_options) if (new := data.get(f"{change.key}-{n}"))},
            )
            for change in self._changes
        }
