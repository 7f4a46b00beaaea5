"""The plan's form. It shows only the fields that its measure and each row's kind have a use for."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from qa.answers import sets
from qa.catalog.questions import UNKNOWN, Question
from qa.catalog.sites import sites
from qa.cohorts import plan_labels as labels
from qa.cohorts.concept_changes import MAX_CONCEPTS
from qa.cohorts.generation.composing.lexicon import TRAITS
from qa.cohorts.generation.composing.parts import SPANS
from qa.cohorts.linking.domains import ABSTRACTED_EVENTS, DOMAINS, EVENT_TABLES
from qa.cohorts.linking.units import symbol
from qa.cohorts.linking.wording import normalise
from qa.cohorts.planning.building import has_value
from qa.cohorts.planning.outline import AGE_NOW, ANSWER, BORN, MAX_GROUPS, MAX_ROWS, Outline, Row, letter
from qa.facts.course import site_vocabulary
from qa.inference.course.events import SPREAD

_GROUP_FIELDS = [f"group{number}" for number in range(MAX_GROUPS)]
_GROUPING = (*_GROUP_FIELDS, "bands", "top", "change")
_FOLLOWING = ("since", "until", "follow_up", "washout", "risk_from", "risk_until", "earlier", "cases")
_NARROWING = ("since", "until", "age", "days", "times", "distinct", "only_these", "others")


def _choice(label: Any, options: Any, coerce: Any = str, reshapes: bool = False) -> forms.Field:
    """One that `reshapes` the form decides which other fields it has."""
    widget = forms.Select({"data-reshapes": True} if reshapes else {})
    choices = [*options.items()] if isinstance(options, dict) else options
    return forms.TypedChoiceField(label=label, choices=choices, coerce=coerce, widget=widget, required=False)


def _text(label: Any, example: str) -> forms.Field:
    widget = forms.TextInput({"placeholder": example})
    return forms.CharField(label=label, max_length=300, widget=widget, required=False)


def _whole(label: Any, least: int, most: int) -> forms.Field:
    return forms.IntegerField(label=label, min_value=least, max_value=most, required=False)


def _ticks(label: Any, options: Any) -> forms.Field:
    return forms.MultipleChoiceField(label=label, choices=options, widget=forms.CheckboxSelectMultiple, required=False)


def _dates(since: Any, until: Any) -> dict[str, forms.Field]:
    return {
        name: forms.DateField(label=label, widget=forms.DateInput({"type": "date"}), required=False)
        for name, label in (("since", since), ("until", until))
    }


def event_names(kind: str) -> list[str]:
    """What an abstracted event of the kind can be called, or the groups that it can be in."""
    terms = site_vocabulary().terms
    if kind == "Tumour":
        names = [site.names["en"] for site in sites().values()]
    elif kind == "Finding":
        names = [SPREAD, *(term.name for term in terms if term.table == "findings" and term.group == "status")]
        names += [f"{term.name} metastasis" for term in terms if term.table == "findings" and term.group == "site"]
    elif kind == "Line":
        names = [term.name for term in terms if term.table == "drugs"]
    else:
        tables = ("toxicities",) if kind == "Toxicity" else ("drugs", "procedures")
        names = [name for term in terms if term.table in tables for name in (term.name, term.group)]
    return sorted({name.lower() for name in names if name})


@dataclass(frozen=True)
class RowView:
    letter: str
    row: Row
    form: forms.Form
    names: list[str]

    @property
    def has_concepts(self) -> bool:
        return self.row.kind.split()[0] in DOMAINS

    @property
    def head(self) -> list[forms.BoundField]:
        return [self.form[name] for name in ("role", "logic", "kind")]

    @property
    def body(self) -> list[forms.BoundField]:
        return [field for field in self.form if field.name not in ("role", "logic", "kind", *_NARROWING)]

    @property
    def narrowing(self) -> list[forms.BoundField]:
        return [field for field in self.form if field.name in _NARROWING]

    @property
    def is_narrowed(self) -> bool:
        return any(getattr(self.row, name) for name in _NARROWING)


class PlanForm:
    """`problems` are of what was sent. A field with one has its default in the outline, so that must not be run."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.problems: list[str] = []

    @classmethod
    def sent(cls, data: QueryDict) -> "PlanForm":
        form = cls(Outline())
        form._read(data)
        return form

    @property
    def measure(self) -> forms.Form:
        initial = asdict(self.outline) | dict(zip(_GROUP_FIELDS, self.outline.groups, strict=False))
        initial["days_a_unit"] = f"{self.outline.days_a_unit:g}"
        return _form(self._measure_fields(self.outline), "plan", initial=initial)

    @property
    def sections(self) -> dict[str, list[forms.BoundField]]:
        """The fields of `measure`, as they are laid out."""
        found: dict[str, list[forms.BoundField]] = {"measure": [], "following": [], "grouping": []}
        for field in self.measure:
            name = "following" if field.name in _FOLLOWING else "grouping" if field.name in _GROUPING else "measure"
            found[name].append(field)
        return found

    @property
    def rows(self) -> Iterator[RowView]:
        for index, row in enumerate(self.outline.rows):
            is_named = row.kind in ABSTRACTED_EVENTS
            initial = asdict(row) | {"first": "first" * row.first}
            initial |= {"values": ", ".join(row.values)} if is_named else {}
            form = _form(self._row_fields(row), f"row{index}", initial=initial)
            if is_named:
                form.fields["values"].widget.attrs["list"] = f"names-{form.prefix}"
            yield RowView(letter(index), row, form, event_names(row.kind) if is_named else [])

    @property
    def is_full(self) -> bool:
        return len(self.outline.rows) >= MAX_ROWS

    def _read(self, data: QueryDict) -> None:
        outline = self.outline
        # The measure decides whether there is a quantity, and that whether there is a unit.
        for _pass in range(3):
            self.problems = []
            found = self._cleaned(self._measure_fields(outline, data), "plan", data, "")
            outline.groups = [name for field in _GROUP_FIELDS if (name := found.pop(field, ""))]
            vars(outline).update({name: value for name, value in found.items() if value or value == 0})
        if "statistics" in found and "plan-quantity" in data:
            outline.statistics = found["statistics"]
        for index in range(MAX_ROWS):
            if f"row{index}-kind" in data:
                outline.rows.append(self._read_row(data, f"row{index}", f"{letter(len(outline.rows))}: "))
        for name in (*outline.groups, *(row.question for row in outline.rows)):
            if question := self._question(name):
                outline.questions[name] = [question.title, symbol(normalise(question.unit))]

    def _read_row(self, data: QueryDict, prefix: str, place: str) -> Row:
        """A row whose kind or question was just changed keeps only what still means the same."""
        kind, question = data[f"{prefix}-kind"], data.get(f"{prefix}-question", "")
        row = Row(str(kind) if kind in labels.KINDS else Row.kind, question=str(question))
        # So that a timing is read, and an option that the parser rules out whether or not the question has it.
        row.relation, row.values = "after", [UNKNOWN]
        found = self._cleaned(self._row_fields(row, MAX_ROWS), prefix, data, place, was=data.get(f"{prefix}-was"))
        row = Row(**{name: value for name, value in found.items() if value})
        row.first = bool(row.first)
        if row.kind in ABSTRACTED_EVENTS:
            row.values = [name for each in str(found.get("values", "")).split(",") if (name := normalise(each))]
            if unknown := set(row.values) - set(event_names(row.kind)):
                self.problems.append(place + _("No abstracted event is called “%(name)s”.") % {"name": min(unknown)})
        if row.kind.split()[0] == data.get(f"{prefix}-was", row.kind).split(" ")[0] and row.kind.split()[0] in DOMAINS:
            sent = (each.partition("|") for each in data.getlist(f"{prefix}-concepts"))
            named = {int(key): name[:255] for key, _bar, name in sent if key.isdecimal() and len(key) < 19}
            row.concepts = [[key, name.replace("\0", "")] for key, name in named.items()]
            if len(named) > MAX_CONCEPTS:
                self.problems.append(place + _("Tick from 1 to %(limit)s concepts.") % {"limit": MAX_CONCEPTS})
        return row

    def _cleaned(
        self, fields: dict[str, forms.Field], prefix: str, data: QueryDict, place: str, was: str | None = None
    ) -> dict[str, Any]:
        if was not in (None, data.get(f"{prefix}-kind", "") + data.get(f"{prefix}-question", "")):
            fields = {name: field for name, field in fields.items() if name not in ("values", "value", "unit")}
        form = _form(fields, prefix, data=data)
        self.problems += [f"{place}{form[name].label}: {errors[0]}" for name, errors in form.errors.items()]
        return {name: str(v) if name in ("since", "until") and v else v for name, v in form.cleaned_data.items()}

    def _measure_fields(self, outline: Outline, data: QueryDict | None = None) -> dict[str, forms.Field]:
        measure = outline.measure
        fields = {"measure": _choice(_("Measure"), labels.MEASURES, reshapes=True)}
        if measure == "statistics":
            fields["quantity"] = _choice(_("Of"), labels.QUANTITIES, reshapes=True)
            fields["statistics"] = _ticks(_("Statistics"), [*labels.STATISTICS.items()])
            if outline.quantity in SPANS:
                fields["days_a_unit"] = _choice(_("Unit of time"), labels.TIME_UNITS, float)
        if measure in ("percent", "count and percent", "incidence", "prevalence"):
            # A question may have asked for another.
            given = str(data.get("plan-per", "") if data else outline.per)
            scales = {100, 1000, 10**4, 10**5, *([int(given)] if re.fullmatch(r"[1-9][0-9]{0,8}", given) else [])}
            fields["per"] = _choice(_("Per"), [(n, f"{n:_}".replace("_", " ")) for n in sorted(scales)], int)
        if measure in ("incidence", "prevalence", "survival"):
            since = _("Index events from") if measure == "survival" else _("Study period from")
            fields |= _dates(since, _("Study period until"))
            fields["follow_up"] = _choice(_("Followed until"), labels.FOLLOW_UPS)
            fields["washout"] = _whole(_("Days of prior observation"), 0, 36_500)
        if measure in ("incidence", "survival"):
            fields["risk_from"] = _whole(_("At risk from day, after the index"), 0, 36_500)
            fields["risk_until"] = _whole(_("At risk until day"), 0, 36_500)
            fields["earlier"] = _choice(_("Those who had the outcome before"), labels.EARLIER)
        if measure == "prevalence":
            fields["cases"] = _choice(_("A case has the outcome"), labels.CASES)
        if measure == "survival":
            fields["step"] = _choice(_("Steps of the curve"), labels.STEPS, int)
            fields["horizon"] = _whole(_("Years shown"), 1, 50)
        if measure == "sequences":
            fields["depth"] = _whole(_("Steps shown"), 1, 10)
        if measure != "list":
            named = [str(data.get(f"plan-{name}", "")) for name in _GROUP_FIELDS] if data else outline.groups
            options = [*labels.GROUPS.items(), *self._question_choices(named)]
            for number, name in enumerate(_GROUP_FIELDS[: MAX_GROUPS if data else len(outline.groups) + 1]):
                fields[name] = _choice(_("Then by") if number else _("Grouped by"), options, reshapes=True)
            if {"age", "age now", "year_of_birth"} & set(named):
                fields["bands"] = _text(_("Bands: a width, or limits"), "0-17, 18-64, 65+")
        if measure == "sequences" or (measure in ("patients", "records") and outline.groups):
            fields["top"] = _whole(_("Only the top"), 1, 10_000)
        if measure in ("patients", "records") and "year" in outline.groups:
            fields["change"] = forms.BooleanField(label=_("With the change from the year before"), required=False)
        return fields

    def _row_fields(self, row: Row, anchors: int | None = None) -> dict[str, forms.Field]:
        fields = {
            "role": _choice(_("Role"), labels.ROLES),
            "logic": _choice(_("Logic"), labels.LOGIC),
            "kind": _choice(_("Kind"), labels.KINDS, reshapes=True),
        }
        if row.kind in EVENT_TABLES:
            return fields | _event_fields(row, anchors or len(self.outline.rows))
        if row.kind in (BORN, AGE_NOW):
            return fields | {"value": _text(_("In the range"), "1950-1959" if row.kind == BORN else "> 60")}
        if row.kind != ANSWER:
            traits = [(str(each.values[0]), labels.trait(each)) for each in TRAITS if each.column == row.kind]
            return fields | {"values": _ticks(_("Any of"), traits)}
        options = [("", "–"), *self._question_choices([row.question])]
        fields["question"] = _choice(_("Abstracted question"), options, reshapes=True)
        if question := self._question(row.question):
            listed = dict.fromkeys([*question.options, *row.values])
            fields["values"] = _ticks(_("Any of, or with none ticked any answer"), [(each, each) for each in listed])
            if question.type == "number":
                fields["value"] = _text(" ".join([_("Value"), question.unit]), "> 20")
        return fields

    def _question(self, name: str) -> Question | None:
        """A question that several sets have is named with them all."""
        names, _colon, key = name.partition(":")
        found = [self._sets[each].questions.get(key) if each in self._sets else None for each in names.split(",")]
        return found[0] if all(found) else None

    def _question_choices(self, named: list[str]) -> list[Any]:
        shared = [(name, found.title) for name in named if "," in name and (found := self._question(name))]
        return shared + [
            (
                sets.in_set(each.title, each),
                [(f"{name}:{key}", sets.in_set(question.title, each)) for key, question in each.questions.items()],
            )
            for name, each in self._sets.items()
        ]

    @cached_property
    def _sets(self) -> dict[str, Any]:
        return {name: sets.current_set(name) for name in sets.set_names()}


def _event_fields(row: Row, anchors: int) -> dict[str, forms.Field]:
    fields = {}
    if row.kind in ABSTRACTED_EVENTS:
        fields["values"] = _text(_("Names, with commas between"), _("any"))
    fields["first"] = _choice(_("Which record"), labels.RECORDS)
    if has_value(row.kind):
        fields["value"] = _text(_("Number of the line") if row.kind == "Line" else _("Value"), _("any"))
        fields |= {} if row.kind == "Line" else {"unit": _text(_("Unit of the value"), _("any"))}
    fields["relation"] = _choice(_("Timing"), labels.RELATIONS, reshapes=True)
    if row.relation:
        fields["anchor"] = _choice(_("Which row"), [("", "–"), *((letter(n), letter(n)) for n in range(anchors))])
    if row.relation in ("after", "before", "around"):
        fields["window"] = _text(_("Days between"), "0-30" if row.relation == "around" else ">= 1")
    fields |= _dates(_("Starts on or after"), _("Starts on or before"))
    fields["age"] = _text(_("Age at its start"), _("any"))
    if EVENT_TABLES[row.kind].end:
        fields["days"] = _text(_("Days that it lasts"), _("any"))
    fields["times"] = _text(_("Number of times"), ">= 1")
    fields["distinct"] = _choice(_("Times are"), labels.TIMES)
    if row.kind.split()[0] in DOMAINS:
        fields["only_these"] = forms.BooleanField(label=_("Without narrower concepts"), required=False)
        fields["others"] = forms.BooleanField(label=_("Without the other rows' concepts"), required=False)
    return fields


def _form(fields: dict[str, forms.Field], prefix: str, **given: Any) -> forms.Form:
    form = forms.Form(prefix=prefix, **given)
    form.fields.update(fields)
    return form
