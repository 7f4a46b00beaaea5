import re
from collections import defaultdict
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from patients.audit import Actor
from patients.importers.files import InputFile
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE
from patients.importers.options import DATE_ORDERS, Options
from patients.importers.tables.layout import Use
from patients.imports.choices import Choices
from patients.imports.uploads import uploaded
from patients.models import DEFAULT_SOURCE, CareUnit
from patients.records.documents import MAX_REASON


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _SeveralFiles(forms.FileField):
    widget = _SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


USES = {
    Use.PATIENT_ID: _("Patient's identifier"),
    Use.TEXT: _("Text of the note"),
    Use.DATE: _("Date"),
    Use.TIME: _("Time of day"),
    Use.TYPE: _("Type of note"),
    Use.TITLE: _("Title"),
    Use.NAME: _("Patient's name"),
    Use.FIRST_NAME: _("First name"),
    Use.LAST_NAME: _("Last name"),
    Use.BIRTH_DATE: _("Birth date"),
    Use.DOCUMENT_ID: _("Document's number"),
    Use.VERSION: _("Document's version"),
    Use.REPLACES: _("Number of the document that it replaces"),
    Use.SYNTHETIC: _("Marks a made-up patient"),
    Use.ANALYTE: _("Laboratory test"),
    Use.VALUE: _("Laboratory result"),
    Use.UNIT: _("Unit of the result"),
    Use.REFERENCE: _("Reference range"),
    Use.FLAG: _("Marks an abnormal result"),
    Use.ENTRIES: _("A list of dated entries"),
    Use.DETAIL: _("A detail, kept with the text"),
    Use.IGNORE: _("Leave out"),
}


class ReadingForm(forms.Form):
    """The files, and the user's corrections to how they are read. A column's field is `use:SIGNATURE:COLUMN`."""

    # An empty file is taken in, so that it is reported beside the others rather than stopping them all.
    uploads = _SeveralFiles(
        label=_("Files"), allow_empty_file=True, error_messages={"required": _("Choose at least one file.")}
    )
    dates = forms.ChoiceField(
        label=_("A date such as 01/02/2024"),
        required=False,
        choices=[
            ("", _("Is rejected as ambiguous")),
            ("day-first", _("Is 1 February: the day comes first")),
            ("month-first", _("Is 2 January: the month comes first")),
        ],
    )
    patient_from = forms.ChoiceField(
        label=_("A document's patient is named by"),
        required=False,
        choices=[
            ("", _("Its folder, its name or its heading")),
            ("folder", _("Its folder")),
            ("name", _("Its file name")),
        ],
    )
    source = forms.CharField(required=False, max_length=MAX_SOURCE)
    patient = forms.CharField(label=_("Or all belong to the patient"), required=False, max_length=MAX_IDENTIFIER)

    def input_files(self) -> list[InputFile]:
        return [uploaded(file) for file in self.cleaned_data["uploads"]]

    def options(self) -> Options:
        columns: dict[str, dict[str, Use]] = defaultdict(dict)
        for key, use in self.data.items():
            if (named := re.fullmatch(r"use:(\w+):(.+)", key)) and use in USES:
                columns[named[1]][named[2]] = Use(use)
        chosen = self.cleaned_data
        return Options(columns, DATE_ORDERS.get(chosen["dates"]), chosen["patient_from"], chosen["patient"])


class UploadForm(ReadingForm):
    source = forms.CharField(
        label=_("Source"),
        max_length=MAX_SOURCE,
        initial=DEFAULT_SOURCE,
        help_text=_("The system that the identifiers come from. Keep it the same for later extracts."),
    )
    unit = forms.ModelChoiceField(
        CareUnit.objects.none(),
        label=_("Care unit of new patients"),
        empty_label=None,
        help_text=_("Its members can see them. Patients who are stored already keep their care units."),
    )
    share = forms.BooleanField(
        label=_("Also open the stored patients' whole records to this unit"),
        required=False,
        help_text=_("It is logged as a change of access."),
    )

    def __init__(self, actor: Actor, *args: Any) -> None:
        super().__init__(*args)
        field: Any = self.fields["unit"]
        field.queryset = CareUnit.objects.filter(members=actor.user).order_by("name")
        field.label_from_instance = lambda unit: unit.name

    def choices(self) -> Choices:
        return Choices(self.options(), self.cleaned_data["share"], near_matches="ask")


class UndoForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_REASON)
