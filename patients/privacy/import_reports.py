"""Import reports are about many patients, and name some by their files."""

import re

from patients.models import Document, ImportRun, Patient
from patients.privacy.mentions import ERASED, Mentions

_LISTS = ("rejected", "unread", "kept_apart")
# What follows a file's name in a place. Its numbers are not identifiers.
_POSITION = re.compile(r"( (line|row|item|entry|document) \d+)+$")


def strike_from_reports(patient: Patient) -> None:
    """An entry is blanked rather than dropped, so that a report's counts still add up."""
    mentions, origins = Mentions.of(patient), set(patient.documents.values_list("run", "origin"))
    own_runs = {run for run, _ in origins}
    for run in ImportRun.objects.values("pk", "files", *_LISTS).iterator():
        pk = run.pop("pk")
        theirs_alone = _files_of_no_one_else(patient, pk, run["files"]) if pk in own_runs else set()
        struck = {
            "files": [ERASED if each in theirs_alone or mentions.found_in_path(each) else each for each in run["files"]]
        }
        for name in _LISTS:
            struck[name] = [
                {"where": ERASED, "reason": ERASED}
                if (pk, note["where"]) in origins
                or (file := _POSITION.sub("", note["where"])) in theirs_alone
                or mentions.found_in_path(file)
                or mentions.found_in(note["reason"])
                else note
                for note in run[name]
            ]
        if struck != run:
            ImportRun.objects.filter(pk=pk).update(**struck)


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
