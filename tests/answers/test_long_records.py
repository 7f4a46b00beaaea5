import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from patients.models import Patient
from patients.records.text import Record, RecordEntry
from qa.answers.language_models import engines, registry
from qa.answers.models import Job, LanguageModel
from qa.catalog.recipes import recipe, recipe_names
from qa.inference.context import Context
from qa.inference.parts import Room, in_order
from qa.pipeline import submission
from tests import factories
from tests.factories import answered, drain
from tests.scripted import ScriptedReader

FACT = "Resection: invasive lobular carcinoma of the right breast."


def history(fact_at, notes=12, identifier="P1"):
    texts = [
        f"Visit {n}. Blood pressure was {120 + n}/80. She sleeps well and walks {n} km a day." for n in range(notes)
    ]
    texts[fact_at] += f" {FACT}"
    factories.load([{"patient_id": identifier, "date": f"{1990 + n}-01-01", "text": t} for n, t in enumerate(texts)])
    return Patient.objects.get(identifier=identifier)


def ask(patient, key="CQ3"):
    return submission.ask_standard(SYSTEM, patient.public_id, [key])[0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(1, 30), min_size=1, max_size=25), min_size=1, max_size=8), st.integers(200, 600))
def test_every_sentence_is_in_one_part_that_fits_and_a_document_is_split_only_if_it_must_be(documents, limit):
    texts = [" ".join(f"Word{' word' * words}." for words in sentences) for sentences in documents]
    record = Record(tuple(RecordEntry(n, None, None, "note", ("text",), text) for n, text in enumerate(texts)))
    reader = ScriptedReader()
    reader.limit = limit
    room = Room(Context(record, recipe("stem"), reader), [])
    parts = room.split(in_order(record))
    assert [passage for part in parts for passage in part.passages] == in_order(record)
    assert all(reader.spare(part.reading, []) >= 0 for part in parts)
    for entry in record.entries:
        if room.cost([each for each in in_order(record) if each.entry is entry]) <= room.tokens:
            assert sum(any(each.entry is entry for each in part.passages) for part in parts) == 1


@pytest.mark.parametrize("recipe_name", recipe_names())
@pytest.mark.parametrize("fact_at", [0, 6, 11])
def test_a_fact_is_found_wherever_it_stands(reader, fact_at, recipe_name):
    LanguageModel.objects.update(recipe=recipe_name)
    reader.limit = 200
    reader.favours = lambda record, _: ["Right" if FACT in record else "Unknown"]
    answer = answered(ask(history(fact_at)))
    assert (answer.value, answer.quotes[0]["text"]) == ("Right", FACT)
    assert answer.parts > 2
    assert all(any(f"Visit {n}." in reading.record for reading in reader.readings) for n in range(12))


@pytest.mark.parametrize("recipe_name", recipe_names())
def test_the_model_may_gather_a_passage_that_shares_no_word_with_the_question(reader, recipe_name):
    LanguageModel.objects.update(recipe=recipe_name)
    reader.limit, reader.copies, reader.reply = 200, "invasive lobular carcinoma of the right breast", "Lobular"
    answer = answered(submission.ask_free(SYSTEM, history(0).public_id, "Which histology?"))
    assert FACT in reader.readings[-1].record
    assert (answer.parts > 2, answer.value, answer.quotes[0]["text"]) == (True, "Lobular", FACT)


def test_the_page_says_that_it_was_read_in_parts(reader, browse, clinician):
    reader.limit = 200
    patient = history(3)
    parts = answered(ask(patient)).parts
    assert f"read to its end in {parts} parts" in browse(clinician).get(f"/patients/{patient.public_id}/").text


def test_a_batch_that_gives_way_does_not_read_its_finished_parts_again(reader):
    reader.limit = 200
    batch, short = ask(history(0)), factories.patient("P2", "Left breast.")
    Job.objects.update(priority=Job.Priority.BATCH)
    reader.while_reading = lambda: len(reader.readings) == 3 and ask(short)
    drain()
    assert Job.objects.get(pk=batch.pk).status == "done"
    assert "Left breast." in reader.readings[3].record
    assert reader.readings.count(reader.readings[1]) == 1


@pytest.mark.django_db
def test_a_real_model_finds_the_first_note_and_the_last(model_file, settings):
    settings.CCQA_MAX_CONTEXT = 768
    registry.add_model(SYSTEM, str(model_file), recipe="stem")
    try:
        answers = [answered(ask(history(at, identifier=f"P{at}"), "CQ5")) for at in (0, 11)]
    finally:
        engines.unload()
    assert [(answer.parts > 1, answer.value, answer.quotes[0]["text"]) for answer in answers] == [
        (True, "Lobular", FACT)
    ] * 2
