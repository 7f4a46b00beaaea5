"""One of everything that a URL can name, all of it about one patient."""

import datetime as dt

from django.utils import timezone

from ccqa_site.api import launch_links, tokens
from patients.access import accounts, emergencies
from patients.audit import SYSTEM, Actor
from patients.duplicates.models import Merge
from patients.importers.rows import Original
from patients.models import EmergencyAccess, Patient, User
from patients.privacy.erasure import erase_patient
from patients.records import originals
from qa.answers.sets import current_version
from qa.cohorts.models import Example, Inquiry
from qa.evaluation import adjudication, calibration, question_runs
from qa.facts.models import Case
from qa.pipeline import submission
from qa.promotion import contests
from qa.promotion.model_comparison import compare_models
from qa.promotion.models import Switch
from qa.registry import batches
from qa.registry.columns import editing
from qa.registry.screening import screens
from qa.registry.screening.drafts import Draft
from qa.review import claims, flags, review_queue
from qa.review.models import Task
from qa.review.projects import ProjectPlan, create_project
from qa.review.verifications import Decision
from qa.tuning.models import Tuning
from qa.validation import validations
from tests import factories
from tests.patients import samples
from tests.routes.people import HERE, SIGNED_IN

IDENTIFIER, NAME = "X-4711", "Aino Zetterlund"
# A response with any of these shows something of the patient.
MARKS = (IDENTIFIER, "Zetterlund", "Invasive ductal carcinoma, 18 mm")


def make_users():
    for person in SIGNED_IN:
        accounts.add_user(SYSTEM, person.name, person.roles, [person.unit])
    return {user.username: Actor(user) for user in User.objects.all()}


def make_arguments(actors, study, model):
    """The value of each URL argument, by its name."""
    imported = factories.load([{"patient_id": IDENTIFIER, "name": NAME, "text": factories.NOTE}], actors["clinician"])
    patient = Patient.objects.get()
    document = patient.documents.get()
    patient.documents.update(original=originals.keep(patient, Original(samples.pdf(f"% {NAME}"), "application/pdf")))
    study.label({IDENTIFIER: "Right"})
    return {
        "patient_id": patient.public_id,
        "other_id": _parted_from(patient).public_id,
        "rest": "nothing",
        "page": 1,
        "import_id": imported.public_id,
        **{"document_id": document.pk, "document": document.pk, "start": 0, "end": 5, "number": 0, "seen": 1},
        **{"name": "breast", "key": "CQ3", "set_number": current_version().number, "action": "regrade", "kind": "csv"},
        **_answers(actors, patient),
        **_evaluation(actors, patient, study, model),
        **_annotation(actors, patient),
        **_cohorts(actors, patient),
        **_administration(actors),
        # Last, so that their questions stay in the queue, which is quicker.
        **_table_and_screen(actors["clinician"], patient),
        "clinic_id": batches.start_clinic(actors["clinician"], "Monday", [patient.pk], timezone.localdate()).public_id,
    }


def _table_and_screen(clinician, patient):
    column = editing.new_column("Does she smoke?")
    table = batches.start_table(clinician, "Audit", [patient.pk], "breast", ["CQ3"], columns=[column])
    screen = screens.start(clinician, screens.Plan("Trial", [Draft("Breast cancer")]), [patient.pk])
    return {"batch_id": table.public_id, "column_number": column.number, "screen_id": screen.public_id}


def _parted_from(patient):
    other = factories.patient("twin", "A note.")
    Merge.objects.create(kept=patient, other=other, reason="One person.", version=1, undone_at=timezone.now())
    return other


def _answers(actors, patient):
    """A verified answer, flagged again."""
    clinician, reviewer = actors["clinician"], actors["reviewer"]
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    factories.drain()
    case = review_queue.take_case(reviewer, Case.objects.get().public_id)
    review_queue.decide(reviewer, case.public_id, Decision("Left"))
    flags.flag_answer(clinician, patient.public_id, job.public_id, "Look again.")
    return {
        "job_id": job.public_id,
        "question_id": job.public_id,
        "case_id": Case.objects.get(closed_at=None).public_id,
    }


def _evaluation(actors, patient, study, model):
    calibrator = calibration.calibrate_run(SYSTEM, study.run(study.patients("C", calibration.MIN_PATIENTS)).pk)
    run = study.run([patient.public_id])
    adjudication.adjudicate_run(SYSTEM, run.pk)
    judgement = claims.claim_first(actors["reviewer"], adjudication.queue_for(actors["reviewer"]))
    line = {"patient_id": patient.identifier, "question": "How large is the carcinoma?", "answer": "18 mm"}
    question_run = question_runs.start(SYSTEM, factories.jsonl([line]))
    candidate = factories.model("candidate")
    contests.start_missing(SYSTEM, contests.open_contest(SYSTEM, candidate.name))
    factories.drain()
    comparison = compare_models(contests.open_contest(SYSTEM, candidate.name))
    switch = Switch.objects.create(kind=Switch.Kind.PROMOTED, model=model, previous=candidate, comparison=comparison)
    questions = {"question_set": "breast", "set_digest": current_version().digest}
    tuning = Tuning.objects.create(name="tuned", base=model, recipe="stem", max_epochs=1, **questions)
    tuning.taught.create(label=run.items.get().label)
    return {
        "run_id": run.pk,
        "run_item_id": run.items.get().pk,
        "question_run_id": question_run.pk,
        "question_item_id": question_run.items.get().pk,
        "judgement_id": judgement.public_id,
        "calibrator_id": calibrator.pk,
        "validation_id": validations.start(SYSTEM, validations.Plan(keys=["CQ3"], labelled_first=True)).pk,
        "model_id": candidate.pk,
        "switch_id": switch.pk,
        "tuning_id": tuning.pk,
    }


def _annotation(actors, patient):
    annotators = [actors["annotator"].user, factories.user("annotator2", "annotator")]
    project = create_project(SYSTEM, ProjectPlan("Sides", [patient.public_id], annotators, keys=["CQ3"]))
    task = Task.objects.get(annotator=annotators[0])
    return {"project_id": project.pk, "item_id": task.item_id, "task_id": task.public_id}


def _cohorts(actors, patient):
    """A count that is flagged, and so open to every analyst."""
    analyst = actors["analyst"].user
    result = {"status": Inquiry.Status.DONE, "columns": ["patients"], "rows": [[12]], "traced": True}
    working = {"unlinked": [{"term": "asthma"}]}
    inquiry = Inquiry.objects.create(asked_by=analyst, sql="SELECT count(*) FROM person", working=working, **result)
    inquiry.patients.add(patient)
    return {
        "inquiry_id": inquiry.public_id,
        "doubt_id": inquiry.doubts.create(raised_by=analyst, reason="Too few.").pk,
        "example_id": Example.objects.create(inquiry=inquiry, question="How many?", saved_by=analyst).pk,
    }


def _administration(actors):
    administrator, erased = actors["administrator"], factories.patient("gone", "A note.")
    erase_patient(SYSTEM, erased.public_id, "Request 12")
    emergencies.open_in_emergency(actors["on_call"], IDENTIFIER, "Unconscious on arrival.")
    service = tokens.add_service_account(administrator, "record_system", ["clinician"], [HERE])
    link, path = launch_links.create(None, IDENTIFIER)
    link.expires_at += dt.timedelta(hours=1)  # the walk may be slow
    link.save()
    return {
        "erased_id": erased.public_id,
        "emergency_id": EmergencyAccess.objects.get().pk,
        "user_id": actors["clinician"].user.pk,
        "unit_id": accounts.care_unit(HERE).pk,
        "service_id": service.pk,
        "token_id": tokens.issue(administrator, service, "Records", ["patients:read"], 1)[0].public_id,
        "secret": path.split("/")[-2],
    }
