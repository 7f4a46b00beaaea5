"""A throwaway installation, with the model and one synthetic patient whose record has the length asked for."""

import csv
import io
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.conf import settings

from benchmarks.speed.workload import Ask, Workload
from ccqa_site import home
from patients import synthetic
from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.models import DEFAULT_UNIT, Patient
from patients.records.text import Record
from patients.records.versions import load_record
from qa.answers import sets
from qa.answers.language_models import engines, registry
from qa.answers.models import Answer, Job, LanguageModel
from qa.catalog.mentions import numbers_stated
from qa.catalog.recipes import Variant, recipe
from qa.engine.reader import LlamaReader
from qa.inference import standard
from qa.pipeline import submission, worker

SOURCE = "benchmark"
PATIENT = "BENCH-1"
LONG_CASE = "long_history"


def create(model: str, recipe_name: str | None) -> LanguageModel:
    home.create_or_upgrade()
    return registry.add_model(SYSTEM, model, recipe=recipe_name)


def add_records(text: str) -> None:
    import_files(SYSTEM, [InputFile("records.csv", len(text), text.encode)], SOURCE, accounts.care_unit(DEFAULT_UNIT))


def long_record() -> Record:
    long = next(each for each in synthetic.generate(24, language="en") if each.case == LONG_CASE)
    add_records(synthetic.export_csv([long]))
    return record_of(long.identifier)


def record_of(identifier: str) -> Record:
    return load_record(Patient.objects.get(identifier=identifier).current_version())


def workload(model: LanguageModel, tokens: int, questions: int) -> Workload:
    prompts, options = recipe(model.recipe), engines.reader_options()
    with closing(LlamaReader(model.path, **options)) as reader:
        chat = reader.chat
        _add_patient(long_record(), lambda text: len(chat.prefix(prompts.reading(text))) >= tokens)
        record = record_of(PATIENT)
        reading, choices, asks = prompts.reading(record.text, record.glossary), {}, []
        for key, question in list(sets.current_set().questions.items())[:questions]:
            choice = prompts.choice(question, Variant())
            if choice.certain is not None:
                choice = replace(choice, certain=(*choice.certain, *numbers_stated(question, record.body)))
            choices[key] = choice
            longest = max(len(chat.spell(text)) for texts in choice.spellings.values() for text in texts)
            asks += [Ask(each.question, each.stem, chat.suffix(each), longest + 1) for each in choice.wordings]
        options["keep_bytes"] = settings.CCQA_KEEP_MB * 2**20
        threads, layers = reader.cache.settings_for(tokens).threads, reader.model.layers_offloaded
        return Workload(Path(model.path), options, threads, layers, reading, chat.prefix(reading), choices, asks)


def quotes(keys: list[str]) -> dict[str, Any]:
    """The questions as a worker answers them, with the time spent choosing passages taken apart."""
    find, times = standard.find_evidence, []

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        found = find(*arguments)
        times.append(time.perf_counter() - started)
        return found

    asked = submission.ask_standard(SYSTEM, Patient.objects.get(identifier=PATIENT).public_id, keys)
    jobs = Job.objects.filter(pk__in=[job.pk for job in asked])
    with patch.object(standard, "find_evidence", timed):
        worker.run_until_done(jobs)
    engines.unload()
    if failed := jobs.exclude(status=Job.Status.DONE).first():
        raise RuntimeError(failed.failure)
    quoted = sum(bool(answer.quotes) for answer in Answer.objects.filter(job__in=jobs))
    return {"seconds": sum(times), "searches": len(times), "answers": len(asked), "quoted": quoted}


def _add_patient(source: Record, long_enough: Callable[[str], bool]) -> None:
    """The entries of `source` from the oldest on, as plain notes."""
    entries = [replace(entry, sources=(), time=None) for entry in source.entries]
    ends = (n for n in range(1, len(entries)) if long_enough(Record(tuple(entries[:n])).text))
    table = io.StringIO()
    rows = [(PATIENT, entry.date or "", entry.text) for entry in entries[: next(ends, len(entries))]]
    csv.writer(table).writerows([("patient_id", "date", "text"), *rows])
    add_records(table.getvalue())
