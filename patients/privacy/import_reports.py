"""Import reports are about many patients, and name some by their files."""

import re

from patients.imports.models import ImportNote
from patients.models import Document, ImportRun, Patient
from patients.privacy.mentions import ERASED, Mentions

# What follows a file's name in a place. Its numbers are not identifiers.
_POSITION = re.compile(r"( (line|row|item|entry|document) \d+)+$")


def strike_from_reports(patient: Patient) -> None:
    """An entry is blanked rather than dropped, so that a report's counts still add up."""
    mentions, origins = Mentions.of(patient), set(patient.documents.values_list("run", "origin"))
    own_runs, theirs_alone = {run for run, _ in origins}, set()
    for pk, files in ImportRun.objects.values_list("pk", "files").iterator():
        alone = _files_of_no_one_else(patient, pk, files) if pk in own_runs else set()
        theirs_alone |= {(pk, file) for file in alone}
        if (struck := [ERASED if each in alone or mentions.found_in_path(each) else each for each in files]) != files:
            ImportRun.objects.filter(pk=pk).update(files=struck)
    telling = [
        pk
        for pk, run, where, reason in ImportNote.objects.values_list("pk", "run", "where", "reason").iterator()
        if (run, where) in origins
        or (run, file := _POSITION.sub("", where)) in theirs_alone
        or mentions.found_in_path(file)
        or mentions.found_in(reason)
    ]
    for start in range(0, len(telling), 500):
        ImportNote.objects.filter(pk__in=telling[start : start + 500]).update(where=ERASED, reason=ERASED, cause="")


def strike_file_names(run: ImportRun, mentions: Mentions) -> None:
    """From the report of an import that met an erased patient."""
    files = ImportRun.objects.values_list("files", flat=True).get(pk=run.pk)
    if (struck := [ERASED if mentions.found_in_path(each) else each for each in files]) != files:
        ImportRun.objects.filter(pk=run.pk).update(files=struck)
    places = run.notes.exclude(where=ERASED).values_list("pk", "where")
    telling = [pk for pk, where in places.iterator() if mentions.found_in_path(_POSITION.sub("", where))]
    for start in range(0, len(telling), 500):
        ImportNote.objects.filter(pk__in=telling[start : start + 500]).update(where=ERASED)


def _files_of_no_one_else(patient: Patient, run_id: int, files: list[str]) -> set[str]:
    """Such a file's name may tell of the patient in any words."""
    documents = Document.objects.filter(run=run_id)
    own = set(documents.filter(patient=patient).values_list("origin", flat=True))
    return {
        name
        for name in files
        if any(origin.startswith(name) for origin in own)
        and not documents.filter(origin__startswith=name).exclude(patient=patient).exists()
    }
