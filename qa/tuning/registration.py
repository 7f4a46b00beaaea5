"""Turns a trained adapter into a model of the site's, with its learning curve and a calibrator of its own."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db import transaction

from ccqa_core.errors import Refusal
from ccqa_core.tasks import Claim
from patients import audit
from patients.audit import SYSTEM
from qa.answers.language_models.adapters import ADAPTERS_FOLDER, taught_prompts
from qa.answers.models import LanguageModel
from qa.catalog.recipes import recipe
from qa.engine.gguf_file import sha256_of, size_and_stamp
from qa.engine.requests import Scores
from qa.evaluation.calibration import MIN_PATIENTS, fit_on
from qa.inference.standard import observe, raw_probabilities
from qa.stats.calibration import Observation
from qa.tuning.dataset import Syllabus
from qa.tuning.held_out import evidence_in
from qa.tuning.learning.course import Course, Scored
from qa.tuning.learning.lessons import Lesson
from qa.tuning.learning.rounds import Round
from qa.tuning.models import Tuning


def finish(
    claim: Claim[Tuning], syllabus: Syllabus, course: Course, adapter: Path, used: Callable[[], dict[str, Any]]
) -> None:
    tuning, place = claim.task, course.place
    observed = [
        (each, _observed(syllabus, each.set_aside, scored))
        for each, scored in zip(course.rounds, place.scored, strict=False)
    ]
    curve = [_point(syllabus, each, seen) for each, seen in observed if each.set_aside == course.rounds[0].set_aside]
    curve.sort(key=lambda point: point["patients"])
    with transaction.atomic():
        own = tuning.taught.filter(tuning__in=claim.held())
        for label, observation in (pair for each, seen in observed if each.kind == "fold" for pair in seen.items()):
            own.filter(label=label).update(scores=asdict(observation))
    model = _model(tuning, syllabus, adapter)
    # Fitted first, so that the model and its calibrator come in one short transaction, or neither does.
    evidence = evidence_in(tuning.taught.all(), model)
    store_calibrator = fit_on(SYSTEM, evidence) if len({each.patient for each in evidence}) >= MIN_PATIENTS else None
    try:
        _place(adapter, model)
        with transaction.atomic():
            if not claim.end(
                Tuning.Status.DONE, seconds_left=None, progress=1, losses=place.losses, epochs=place.epochs, curve=curve
            ):
                return
            if LanguageModel.objects.filter(name=model.name).exists():
                raise Refusal(f"Another model was given the name {model.name} meanwhile.")
            model.save()
            model.learnt_from.set({label.version.patient_id for label in syllabus.labels.values()})
            calibrator = store_calibrator() if store_calibrator else None
            Tuning.objects.filter(pk=tuning.pk).update(model=model, calibrator=calibrator, resources=used())
            audit.record(SYSTEM, "add_model", subject=model.name)
    finally:
        if not LanguageModel.objects.filter(sha256=model.sha256).exists():
            model.path.unlink(missing_ok=True)


def _observed(syllabus: Syllabus, lessons: Sequence[Lesson], scored: Scored) -> dict[int, Observation]:
    found = {}
    for lesson in lessons:
        text = syllabus.context(syllabus.labels[lesson.exercises[0].label]).record.body
        for each in lesson.exercises:
            scores = [Scores(*wording) for wording in scored[each.label]]
            found[each.label] = observe(syllabus.tuning.questions.question(each.key), each.choice, scores, text)
    return found


def _point(syllabus: Syllabus, this: Round, observed: dict[int, Observation]) -> dict[str, Any]:
    questions: dict[str, dict[str, int]] = defaultdict(lambda: {"right": 0, "n": 0})
    for label, observation in observed.items():
        raw, tally = raw_probabilities(observation), questions[observation.question]
        tally["right"] += max(raw, key=raw.__getitem__) == syllabus.labels[label].value
        tally["n"] += 1
    return {"patients": this.patients, "questions": dict(questions)}


def _model(tuning: Tuning, syllabus: Syllabus, adapter: Path) -> LanguageModel:
    """Unsaved."""
    base, digest = tuning.base, sha256_of(adapter)
    keys = dict.fromkeys(label.key for label in syllabus.labels.values())
    return LanguageModel(
        name=tuning.name,
        file=f"{ADAPTERS_FOLDER}/{digest[:16]}.gguf",
        sha256=digest,
        base=base,
        tuned_for={key: taught_prompts(recipe(tuning.recipe), tuning.questions.question(key)) for key in keys},
        recipe=tuning.recipe,
        # What its base has passed says nothing of the adapter.
        trial=True,
        facts={name: found for name, found in base.facts.items() if name not in ("check", "evaluation")},
        **{name: getattr(base, name) for name in ("parameters", "context", "quant")},
    )


def _place(adapter: Path, model: LanguageModel) -> None:
    """The file is patient data, so only its owner may read it."""
    adapter.chmod(0o600)
    shutil.move(adapter, model.path)
    model.size, model.modified_ns = size_and_stamp(model.path)
