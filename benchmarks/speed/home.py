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

from benchmarks.speed import copied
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
from qa.catalog.recipes import Recipe, Variant, recipe
from qa.engine.reader import LlamaReader
from qa.inference import standard
from qa.inference.context import Context
from qa.pipeline import submission, worker

SOURCE = "benchmark"
PATIENT = "BENCH-1"
LONG_CASE = "long_history"
COPIED_SEED = 20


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
    with closing(LlamaReader(model.path, **engines.reader_options())) as reader:
        prompts = recipe(model.recipe)
        _add_patient(long_record(), lambda record: _tokens(reader, prompts, record) >= tokens)
        return _workload(reader, model, prompts, record_of(PATIENT), questions)


def copied_workloads(
    model: LanguageModel, tokens: int, questions: int, number: int
) -> tuple[Workload, Workload, dict[str, Any]]:
    """As we read it, and with every word. Then what is true of it."""
    patient = synthetic.generate(number + 1, seed=COPIED_SEED, language="en")[number]
    add_records(synthetic.export_csv([patient]))
    prompts = recipe(model.recipe)
    whole = replace(prompts, condensed=False)
    with closing(LlamaReader(model.path, **engines.reader_options())) as reader:
        own, notes = record_of(patient.identifier), min(copied.NOTES, tokens // 100)
        record = copied.copied_forward(own, lambda each: _tokens(reader, whole, each) >= tokens, notes)
        ours, theirs = (_workload(reader, model, each, record, questions) for each in (prompts, whole))
    truth = {key: answer for key in ours.choices if (answer := patient.truth.get(key))}
    return ours, theirs, {"truth": truth, "notes": len(record.entries), "share": copied.copied_share(record)}


def _tokens(reader: LlamaReader, prompts: Recipe, record: Record) -> int:
    return len(reader.chat.prefix(Context(record, prompts, reader).reading_of(record)))


def _workload(reader: LlamaReader, model: LanguageModel, prompts: Recipe, record: Record, count: int) -> Workload:
    chat, reading, asks = reader.chat, Context(record, prompts, reader).reading_of(record), []
    questions = dict(list(sets.current_set().questions.items())[:count])
    choices = {key: standard.choice_for(prompts, each, Variant(), record.body) for key, each in questions.items()}
    for choice in choices.values():
        longest = max(len(chat.spell(text)) for texts in choice.spellings.values() for text in texts)
        asks += [Ask(each.question, each.stem, chat.suffix(each), longest + 1) for each in choice.wordings]
    threads, layers = reader.cache.settings_for(0).threads, reader.model.layers_offloaded
    return Workload(Path(model.path), threads, layers, reading, chat.prefix(reading), questions, choices, asks)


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


def _add_patient(source: Record, long_enough: Callable[[Record], bool]) -> None:
    """The entries of `source` from the oldest on, as plain notes."""
    entries = [replace(entry, sources=(), time=None) for entry in source.entries]
    ends = (n for n in range(1, len(entries)) if long_enough(Record(tuple(entries[:n]))))
    table = io.StringIO()
    rows = [(PATIENT, entry.date or "", entry.text) for entry in entries[: next(ends, len(entries))]]
    csv.writer(table).writerows([("patient_id", "date", "text"), *rows])
    add_records(table.getvalue())
