"""Fills a home with what a newcomer needs: a model, a long history, more patients, users and a validation."""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from uuid import UUID

from django.conf import settings

from ccqa_site import demo_start
from ccqa_site.demo_start import HISTORY_SOURCE, SOURCE
from ccqa_site.home import write_private
from patients import access, synthetic
from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.models import DEFAULT_UNIT, Patient, User
from patients.roles import Role
from patients.synthetic import SyntheticPatient, metastatic
from qa.answers.calibrators import in_use_for
from qa.answers.language_models import registry
from qa.answers.models import Job, LanguageModel
from qa.answers.sets import current_version
from qa.cohorts import database
from qa.cohorts.demo.export import write_folder
from qa.engine.errors import ModelUnavailable
from qa.engine.sources import DEFAULT_MODEL
from qa.evaluation import computations
from qa.evaluation.models import Run
from qa.evaluation.runs import RunOptions, start_run
from qa.facts import set_jobs
from qa.facts.course.proposals import request_course
from qa.pipeline import submission
from qa.review.labels import import_labels
from qa.review.models import GoldLabel, Project
from qa.review.projects import ProjectPlan, create_project
from qa.validation import validations
from qa.validation.models import Validation
from qa.validation.standing import Standing, State
from qa.validation.steps import LookStep

TRIAL_MODEL = "smollm2-360m"
PATIENTS = 48
# So few could certify nothing, so the validation draws from others. Its second sample is left to the curator.
VALIDATION_SOURCE, VALIDATION_SEED = "demo-validation", 1
VALIDATION_PATIENTS, SAMPLE, SAMPLES = 240, 150, 2
# The last of the demo's own then measure the calibration, and give the reviewer answers to judge.
MEASURED_PATIENTS = 12
CALIBRATION_KEYS = ("CQ3", "CQ5", "CQ7", "CQ8", "CQ10")
# In a unit with no patients, to try emergency access with.
OUTSIDER, OTHER_UNIT = "on_call", "Emergency department"
USERS = {
    "clinician": [Role.CLINICIAN],
    OUTSIDER: [Role.CLINICIAN],
    "reviewer": [Role.REVIEWER],
    "annotator": [Role.ANNOTATOR],
    "annotator2": [Role.ANNOTATOR],
    "curator": [Role.CURATOR],
    "analyst": [Role.ANALYST],
    "researcher": [Role.ANALYST, Role.CLINICIAN],
    "privacy_officer": [Role.PRIVACY_OFFICER],
    "administrator": [Role.ADMINISTRATOR],
}
ANNOTATION_KEYS = ("CQ3", "CQ6", "CQ8", "CQ13")
# Asked about the second English patient, so that real answers wait for the reviewer.
REVIEW_KEYS = ("CQ2", "CQ9", "CQ18")
# Asked about everyone, so that triple-negative patients with neoadjuvant therapy can be counted.
COHORT_KEYS = ("CQ6", "CQ17")

Say = Callable[[str], None]


def ensure_model(wanted: str | None, say: Say) -> LanguageModel:
    add = partial(registry.add_model, SYSTEM, say=say, apart=True)
    if wanted:
        known = LanguageModel.objects.filter(name=wanted).first()
        return registry.use_model(SYSTEM, (known or add(wanted)).name)
    if model := LanguageModel.objects.filter(in_use=True).first():
        return model
    say(f"Fetching the model {DEFAULT_MODEL} (4.3 GB).")
    try:
        return add(DEFAULT_MODEL)
    except ModelUnavailable as error:
        say(f"{error}\nThe demo uses the small trial model {TRIAL_MODEL} instead.")
        return add(TRIAL_MODEL)


def ensure_history() -> UUID | None:
    """The long history, queued ahead of all the demo's other work, also of what an earlier start has left."""
    if not access.visible_patients(SYSTEM).filter(source=HISTORY_SOURCE).exists():
        _import(metastatic.records_csv(metastatic.demo_rows()), HISTORY_SOURCE)
    if patient_id := demo_start.first_patient(SYSTEM, HISTORY_SOURCE):
        request_course(SYSTEM, patient_id, Job.Priority.SUMMARY)
    return patient_id


def model_said(model: LanguageModel) -> list[str]:
    lines = ["A trial model: it shows how CCQA works, and its answers are often wrong."] if model.trial else []
    if not model.judges_passages:
        lines.append("It cannot judge a passage, so an overview shows what is mentioned, and not what happened.")
    if lines:
        lines.append(f"For real answers: ccqa models add {DEFAULT_MODEL} && ccqa models use {DEFAULT_MODEL}")
    return lines


def ensure_patients() -> list[Patient]:
    patients = synthetic.generate(PATIENTS)
    if access.visible_patients(SYSTEM).filter(source=SOURCE).count() < PATIENTS or not Run.objects.exists():
        _load(patients, SOURCE)
    return list(access.visible_patients(SYSTEM).filter(source=SOURCE).order_by("pk")[:PATIENTS])


def ensure_users() -> dict[str, str]:
    """Names and passwords. They are kept in the home, so that every start can print them."""
    passwords = demo_start.passwords()
    for name, roles in USERS.items():
        if not User.objects.filter(username=name).exists():
            passwords[name] = accounts.add_user(SYSTEM, name, roles, [OTHER_UNIT if name == OUTSIDER else DEFAULT_UNIT])
            write_private(demo_start.passwords_file(), json.dumps(passwords))
    return passwords


def ensure_waiting_work(patients: list[Patient]) -> None:
    """Questions for the model and tasks for people. No answer or label is made up."""
    if Project.objects.exists():
        return
    annotators = list(User.objects.filter(groups__name=Role.ANNOTATOR, username__in=USERS))
    if len(annotators) > 1:
        chosen = [patient.public_id for patient in patients[:3]]
        create_project(SYSTEM, ProjectPlan("Demonstration", chosen, annotators, keys=ANNOTATION_KEYS))
        submission.ask_standard(SYSTEM, patients[2].public_id, REVIEW_KEYS, priority=Job.Priority.BATCH)


def ensure_validation(model: LanguageModel, patients: list[Patient], say: Say) -> bool:
    """Whether it was queued now. It is made at the site's own limit, whatever comes of that."""
    if _validation_of(model):
        return False
    say("Loading more synthetic patients, to validate the model on.")
    others = synthetic.generate(VALIDATION_PATIENTS, VALIDATION_SEED)
    # A long history takes as long to read as ten others.
    _load([each for each in others if each.case != "long_history"], VALIDATION_SOURCE)
    plan = validations.Plan(keys=CALIBRATION_KEYS, batch=SAMPLE, looks=SAMPLES, source=VALIDATION_SOURCE)
    look = validations.start(SYSTEM, plan).latest_look
    if validations.step_of(look):
        computations.waited_for(LookStep(look.pk, look.stage))
    measured = [patient.public_id for patient in patients[-MEASURED_PATIENTS:]]
    start_run(SYSTEM, RunOptions(keys=CALIBRATION_KEYS, patients=measured, adjudicate_when_done=True))
    return True


def certificates_said(model: LanguageModel) -> list[str]:
    """What is true of them at this start."""
    limit = f"{settings.CCQA_MAX_ERROR * 100:g} % error, {settings.CCQA_ERROR_CONFIDENCE * 100:g} % confidence"
    in_use = in_use_for(model.sha256)
    newest = {key: calibrator for calibrator in reversed(in_use) if calibrator.synthetic for key in calibrator.covers}
    certified = [
        key or "free questions"
        for key, calibrator in newest.items()
        if key in calibrator.certified_keys and calibrator.max_error <= settings.CCQA_MAX_ERROR
    ]
    lines = [f"Certified on synthetic patients ({limit}): {', '.join(certified) or 'no question'}."]
    if (validation := _validation_of(model)) and Standing(SYSTEM, validation).state == State.TESTING:
        lines.append("A validation runs in the background. The curator follows it under Validation.")
    return lines


def _validation_of(model: LanguageModel) -> Validation | None:
    return Validation.objects.filter(model=model, source=VALIDATION_SOURCE).order_by("pk").last()


def ensure_omop() -> None:
    """A database that the site has loaded or named is left alone."""
    if not database.is_set_up():
        with tempfile.TemporaryDirectory() as folder:
            write_folder(synthetic.generate(PATIENTS), Path(folder))
            database.load(SYSTEM, Path(folder), SOURCE)


def ensure_abstraction(patients: list[Patient]) -> None:
    for patient in patients:
        set_jobs.ensure_answers(SYSTEM, patient.public_id, current_version(), COHORT_KEYS)


def _load(patients: Sequence[SyntheticPatient], source: str) -> None:
    _import(synthetic.export_csv(patients), source)
    labels = _file("labels.csv", synthetic.labels_csv(patients))
    import_labels(SYSTEM, labels, source=source, origin=GoldLabel.Origin.SYNTHETIC)


def _import(records: str, source: str) -> None:
    import_files(SYSTEM, [_file("records.csv", records)], source, accounts.care_unit(DEFAULT_UNIT))


def _file(name: str, text: str) -> InputFile:
    return InputFile(name, len(text), text.encode)
