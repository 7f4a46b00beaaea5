"""Answers a job that works out the course of the disease."""

import json
import time
from dataclasses import asdict

from patients.records.text import RecordEntry
from qa.answers.models import Answer, Job
from qa.catalog import data
from qa.engine.requests import Checkpoint
from qa.facts.course import site_vocabulary
from qa.facts.models import EntryReading
from qa.inference.checks import Checker, Verdicts
from qa.inference.context import Context
from qa.inference.course.events import Mention
from qa.inference.course.merging import events_of
from qa.inference.course.reading import read_entry, reading_signature
from qa.pipeline.standard_answers import new_answer


def search(context: Context, job: Job, checkpoint: Checkpoint) -> Answer:
    """Each entry's reading is saved as it is made, so that neither a new note nor an interruption costs the rest."""
    started, answer, vocabulary = time.perf_counter(), new_answer(context, job, "en"), site_vocabulary()
    answer.recipe_signature = reading_signature(vocabulary, context.judges)
    model = job.model.reading_model.sha256

    def signature(entry: RecordEntry) -> str:
        return data.fingerprint([model, answer.recipe_signature, entry.heading])

    stored = {row.document_id: row for row in EntryReading.objects.filter(document__patient=job.version.patient_id)}
    entries = context.record.entries
    held = [row for each in entries if (row := stored.get(each.document_id)) and row.signature == signature(each)]
    readings = {row.document_id: list(map(Mention.from_dict, row.mentions)) for row in held}
    known: Verdicts = {key: verdict for row in held for key, verdict in row.verdicts.items()}
    checker = Checker(context.reader, context.pause, known) if context.judges else None
    new, model_seconds = [entry for entry in entries if entry.document_id not in readings], 0.0
    for done, entry in enumerate(new):
        checkpoint(done, len(new))
        began, count = time.perf_counter(), len(known)
        readings[entry.document_id] = read_entry(entry, vocabulary, checker)
        model_seconds += time.perf_counter() - began
        context.pause()  # the patient may have been erased
        fields = {
            "signature": signature(entry),
            "mentions": list(map(asdict, readings[entry.document_id])),
            "verdicts": dict(list(known.items())[count:]),
        }
        EntryReading.objects.update_or_create(document_id=entry.document_id, defaults=fields)
    # As they will come back from the database, to be compared with those that are there.
    answer.items = json.loads(json.dumps([asdict(each) for each in events_of(context.record, readings, vocabulary)]))
    answer.outcome = Answer.Outcome.STATED if answer.items else Answer.Outcome.NOT_DOCUMENTED
    answer.timings = {"answer_seconds": time.perf_counter() - started - model_seconds, "read_seconds": model_seconds}
    return answer
