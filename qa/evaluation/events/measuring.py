"""Works out the course of patients whose true events are known, and scores what the model itself found."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.models import Patient
from qa.answers.language_models.registry import model_named
from qa.answers.models import Answer, Job
from qa.chart.course_json import course_json
from qa.chart.searching import work_out_now
from qa.evaluation.barred import barred_patients
from qa.evaluation.events.truth_file import Truth, read_truths
from qa.facts.course import Course, course_of
from qa.facts.models import CourseEvent, Tumour
from qa.stats.events import KINDS, score_course
from qa.stats.intervals import clopper_pearson

Json = dict[str, Any]

STANDINGS = ("current_therapy", "metastases")


def measure(file: InputFile, model_name: str | None, source: str | None, say: Callable[[str], None]) -> Json:
    """For a command. `say` is told how far it is."""
    model = model_named()
    if model_named(model_name) != model:
        raise Refusal(
            f"Events are measured with the model in use, {model.name}, as the patients' pages show what it finds. "
            "Measure another model in an installation of its own."
        )
    truths, rejected = read_truths(file)
    barred, total = barred_patients(model), Counter[str]()
    scored: dict[Patient, Json] = {}
    for done, (where, truth) in enumerate(truths.items()):
        say(f"Patient {done + 1} of {len(truths)}")
        try:
            patient = _patient_of(truth, source)
            if reason := barred.get(patient.pk) or (patient in scored and "an earlier line is about the patient"):
                raise Refusal(f"It is left out, because {reason}.")
            work_out_now(patient, Job.Priority.BATCH)
            counts, errors = score_course(course_json(as_the_model_found(patient)), _as_scored(truth))
        except Refusal as refusal:
            rejected.append({"where": where, "reason": str(refusal)})
            continue
        total.update(counts)
        scored[patient] = {"patient_id": truth.patient_id, "errors": errors}
    return {
        "model": model.name,
        "patients": len(scored),
        "synthetic": any(patient.synthetic for patient in scored),
        "kinds": {kind: _of_kind(total, kind) for kind in KINDS},
        "only_planned": total["only planned"],
        **{name: _of_standing(total, name) for name in STANDINGS},
        "per_patient": list(scored.values()),
        "rejected": rejected,
    }


def as_the_model_found(patient: Patient) -> Course:
    """From its last searches, which no decision has touched."""
    events = [
        CourseEvent(number=number, state=CourseEvent.State.PROPOSED, found=found)
        for number, found in enumerate(_found(patient, Job.Purpose.COURSE), 1)
    ]
    tumours = [
        Tumour(
            number=number,
            state=Tumour.State.PROPOSED,
            **{name: found[name] for name in ("site", "side", "diagnosed", "quotes")},
        )
        for number, found in enumerate(_found(patient, Job.Purpose.TUMOURS), 1)
        if found["sure"]
    ]
    course = course_of(patient)
    return replace(course, rows=events, tumours=replace(course.tumours, rows=tumours))


def _found(patient: Patient, purpose: Job.Purpose) -> list[Json]:
    searches = Answer.objects.filter(job__version__patient=patient, job__purpose=purpose)
    return searches.latest("job__version__number", "job").items


def _patient_of(truth: Truth, source: str | None) -> Patient:
    patient = access.open_patient(SYSTEM, access.identify(SYSTEM, truth.patient_id, truth.source or source), "evaluate")
    if truth.record_version not in (None, patient.current_version().number):
        raise Refusal("The record has changed since these events were decided on.")
    return patient


def _as_scored(truth: Truth) -> Json:
    events = [each.model_dump(mode="json") for each in truth.events]
    return truth.model_dump(mode="json", exclude_none=True) | {"events": events, "kinds": sorted(set(truth.kinds))}


def _of_kind(counts: Counter[str], kind: str) -> Json:
    return {
        "found": _share(counts[f"{kind} found"], counts[f"{kind} true"]),
        "shown_true": _share(counts[f"{kind} shown true"], counts[f"{kind} shown"]),
        "right_month": _share(counts[f"{kind} in the month"], counts[f"{kind} dated"]),
    }


def _of_standing(counts: Counter[str], name: str) -> Json:
    right, unsure, wrong = (counts[f"{name} {verdict}"] for verdict in ("right", "unsure", "wrong"))
    return {
        "right": right,
        "right_but_unsure": counts[f"{name} right, but marked unsure"],
        "unsure": unsure,
        "wrong": wrong,
        "right_or_unsure": _share(right + unsure, right + unsure + wrong),
    }


def _share(n: int, of: int) -> Json:
    return {"n": n, "of": of, "share": n / of if of else None, "ci": clopper_pearson(n, of)}
