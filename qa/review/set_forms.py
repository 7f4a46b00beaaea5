"""The forms by which a curator edits a question set. Fields that they do not show are kept as they were."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from qa.answers.models import SetVersion
from qa.catalog import staging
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


def _phrases(text: str) -> list[str]:
    return [_one_line(each) for each in re.split(r"[;\n]", text) if each.strip()]


def _staging_choices() -> list[tuple[str, Any]]:
    return [("", _("None")), *((name, f"{name} ({table.edition})") for name, table in staging.tables().items())]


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
        help_text=_("A tumour of these sites chooses the set, if it is suggested. With none, it is about any tumour."),
    )
    editions = forms.CharField(
        label=_("Editions"),
        max_length=300,
        required=False,
        help_text=_("Those that its classes and codes follow, such as: UICC TNM 8; ICD-O-3.2"),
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
            "editions": "; ".join(questions.editions),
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
            "editions": _phrases(data["editions"]),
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
    synonyms = forms.CharField(
        label=_("Other words for the options"),
        widget=_lines(4),
        required=False,
        help_text=_("One option a line, such as: Lobular = ILC; lobulaari*. A star stands for any ending."),
    )
    terms = forms.CharField(
        label=_("Words for the subject"),
        widget=_lines(4),
        required=False,
        help_text=_("Parted by semicolons. With none, the words that both wordings have."),
    )
    codes = forms.CharField(
        label=_("Codes of the options"),
        widget=_lines(4),
        required=False,
        help_text=_("One a line, such as: Lobular = 8520/3"),
    )
    finding = forms.CharField(
        label=_("Options that report a finding"),
        widget=_lines(4),
        required=False,
        help_text=_("One a line, such as N1. To miss one is a false all-clear."),
    )
    all_clear = forms.CharField(
        label=_("Options that give the all-clear"),
        widget=_lines(4),
        required=False,
        help_text=_("One a line, such as N0."),
    )
    staging = forms.ChoiceField(
        label=_("Staging rule"),
        choices=_staging_choices,
        required=False,
        help_text=_("For a T or N class, which is then also read from the size or the nodes."),
    )
    quantity = forms.ChoiceField(
        label=_("What the number is"),
        choices=[("", _("Other")), ("size", _("The tumour's size in mm")), ("nodes", _("Involved and removed nodes"))],
        required=False,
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
            "staging": question.staging,
            "quantity": question.quantity,
            "terms": "; ".join(question.terms),
            "synonyms": "\n".join(f"{option} = {'; '.join(words)}" for option, words in question.synonyms.items()),
            "codes": "\n".join(f"{option} = {code}" for option, code in question.codes.items()),
            **{
                name: "\n".join(each for each in question.options if pattern and question.matches(pattern, each))
                for name, pattern in (("finding", question.finding), ("all_clear", question.all_clear))
            },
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

    def clean_synonyms(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for option, words in self._by_option("synonyms"):
            found.setdefault(option, []).extend(_phrases(words))
        return found

    def clean_codes(self) -> dict[str, str]:
        return dict(self._by_option("codes"))

    def clean_finding(self) -> str:
        return self._any_of("finding")

    def clean_all_clear(self) -> str:
        return self._any_of("all_clear")

    def _by_option(self, name: str) -> list[tuple[str, str]]:
        lines = [line.rpartition("=") for line in _nonblank_lines(self.cleaned_data[name])]
        if not all(option.strip() and value.strip() for option, _sign, value in lines):
            raise forms.ValidationError(_("Write each line as an option, the sign = and its value."))
        return [(self._option(name, option.strip()), value.strip()) for option, _sign, value in lines]

    def _any_of(self, name: str) -> str:
        return "|".join(re.escape(self._option(name, each)) for each in _nonblank_lines(self.cleaned_data[name]))

    def _option(self, name: str, text: str) -> str:
        """An option that is being renamed may still go by its old name."""
        written = (fields.get("options", "") for fields in (self.cleaned_data, self.initial))
        options = [*_nonblank_lines("\n".join(written)), *YES_NO]
        if text in options or not self._is_edited(name) or (name == "synonyms" and re.fullmatch(r"[0-9/]+", text)):
            return text
        raise forms.ValidationError(_("“%(option)s” is not one of the options.") % {"option": text[:100]})

    def _is_edited(self, name: str) -> bool:
        """A browser sends the lines back with other line ends."""
        return _nonblank_lines(self.data.get(name, "")) != _nonblank_lines(self.initial.get(name, ""))

    def _readings(self, retyped: bool) -> dict[str, Any]:
        """What was not edited stays to the letter: a file's pattern may say more than these fields can."""
        data = self.cleaned_data | {"terms": _phrases(self.cleaned_data["terms"])}
        edited = list(filter(self._is_edited, ("synonyms", "terms", "codes", "finding", "all_clear")))
        if retyped and data["type"] in ("choice", "code", "yes_no"):
            # The form showed them, and without them an all-clear would be accepted as any answer is.
            edited += [name for name in ("finding", "all_clear") if data[name]]
        # A link that was made for another type or unit goes with it, unless it has just been chosen.
        changed = retyped or data["unit"] != self.initial.get("unit", "")
        links = {name: data[name] if self._is_edited(name) or not changed else "" for name in ("staging", "quantity")}
        return {name: data[name] for name in edited} | links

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
            **self._readings(retyped),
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
