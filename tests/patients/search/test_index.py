import io
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ccqa_core.errors import Refusal
from patients import synthetic
from patients.access import accounts
from patients.audit import SYSTEM
from patients.importers.files import InputFile
from patients.imports.runs import import_files
from patients.models import Document, Patient
from patients.records import documents
from patients.search import indexing
from patients.search.across_patients import matching_documents, search_records
from patients.search.matching import parse_query
from patients.search.models import IndexedDocument, Word
from patients.search.words import WORD
from patients.signals import record_changed
from tests import factories
from tests.patients.search.test_matching import PARADIGMS
from tests.patients.search.test_wordings import NEGATIVE, NEITHER, POSITIVE, SAME

pytestmark = pytest.mark.django_db


def found(text):
    return sorted(matching_documents(parse_query(text)).values_list("text", flat=True))


def scanned(text, texts):
    query = parse_query(text)
    return sorted(each for each in texts if query.spans(each))


def store(*texts):
    patient = Patient.objects.create(source="test", identifier=str(Patient.objects.count()))
    Document.objects.bulk_create(Document(patient=patient, text=text) for text in texts)
    record_changed.send(Patient, patient=patient)
    return patient


def test_it_finds_what_a_scan_of_the_records_finds():
    records = synthetic.export_csv(synthetic.generate(8, seed=3)).encode()
    import_files(SYSTEM, [InputFile("r.csv", len(records), lambda: records)], "hospital", accounts.care_unit("General"))
    store(*PARADIGMS.split())
    texts = list(Document.objects.order_by("pk").values_list("text", flat=True))
    queries = ["rinta", "syöpä", "luu", "ER", "T1", "pN0", "C50", "2021", "Ki-67", "BI-RADS", "mam*", '"left bre*"']
    rng = random.Random(0)
    for text in rng.choices([text for text in texts if " " in text], k=40):
        words = WORD.findall(text)
        start = rng.randrange(len(words))
        queries += [words[start], " ".join(rng.choices(words, k=2)), '"' + " ".join(words[start : start + 3]) + '"']
    hits = {query: found(query) for query in queries}
    assert hits == {query: scanned(query, texts) for query in queries}
    assert sum(map(bool, hits.values())) > 120


@pytest.mark.slow
def test_it_finds_other_wordings_and_results_as_a_scan_does():
    wordings = SAME.strip().replace("\n", "|").split("|")
    texts = [*wordings, *POSITIVE, *NEGATIVE, *NEITHER, "not able", "CA 15, 3 times", "100 ct"]
    store(*texts)
    for query in [
        *wordings[::2],
        "HER2+",
        "HER2-",
        "HER2 3+",
        "ER+/HER2-",
        "HER2+ FISH",
        "notable",
        "tietokonetomografia",
    ]:
        assert found(query) == scanned(query, texts), query
    assert found("HER2+") == sorted(POSITIVE)


_PARTS = ["rinta", "rinnan", "syöpä", "yö", "pT1", "N0", "Ki", "67", "2021", "1,5", "OR", "NEAR", "é", "ß", "한", "²"]
_TEXTS = st.lists(st.sampled_from([*_PARTS, *"     +-.:\"'*%_\\{}^"]) | st.characters(codec="utf-8", min_codepoint=1))
TEXTS = _TEXTS.map("".join)


@settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(TEXTS, max_size=3), TEXTS)
def test_it_agrees_with_a_scan_on_any_text(texts, query):
    texts = [*texts, query, *(query + text for text in texts)]
    try:
        expected = scanned(query, texts)
    except Refusal:
        return
    with transaction.atomic():
        store(*texts)
        assert found(query) == expected
        transaction.set_rollback(True)


def test_a_phrase_is_found_at_the_end_of_a_very_long_entry():
    long = " ".join(f"left {number} breast" for number in range(6000))
    store(long, long + " left breast")
    assert found('"left breast"') == [long + " left breast"]


def test_a_word_too_long_for_an_index_is_found():
    word = "hyvin" * 16 + "rintasyövän"
    hangul = "\u0301".join("".join(chr(0xAC01 + 28 * (n * 30 + i)) for i in range(30)) for n in range(11))
    store(f"on {word}", hangul)
    assert found("syöpä") == found(f'"on {word}"') == [f"on {word}"]
    assert found(hangul[:20] + "*") == [hangul]


def test_a_word_with_many_forms_finds_them_all():
    texts = [f"rinta{first}a{second}us" for first in "hjklmnprstv" for second in "hjklmnprstv"]
    store(*texts)
    assert found("rinta") == sorted(texts)


def test_a_later_import_is_found_and_a_repeated_one_adds_nothing():
    factories.patient(text="Vasen rinta.")
    for _ in range(2):
        factories.patient(text="Kyhmy rinnassa.", date="2022-01-01")
    assert found("rinta") == ["Kyhmy rinnassa.", "Vasen rinta."]
    assert IndexedDocument.objects.count() == 2


def test_a_document_that_has_left_the_record_is_never_found():
    patient = store("Left breast.", "Right breast.")
    patient.documents.filter(text="Left breast.").update(until_version=2)
    assert found("breast") == ["Right breast."]
    record_changed.send(Patient, patient=patient)
    assert IndexedDocument.objects.get().document.text == "Right breast."
    indexing.rebuild()
    assert found("breast") == ["Right breast."]


def test_a_withdrawn_document_is_found_again_once_restored(curator, patient):
    document = patient.documents.get()
    documents.withdraw(curator, patient.public_id, document.pk, "Wrong patient.")
    assert search_records(curator, "penicillin").entries == 0
    restored = documents.restore(curator, patient.public_id, document.pk, "It was the right one.")
    assert [hit.document for hit in search_records(curator, "penicillin").patients[0].latest] == [restored]


def test_a_deleted_patient_leaves_no_word_of_their_own():
    store("Breast cancer.")
    store("Äijälä has breast cancer.").delete()
    assert sorted(Word.objects.values_list("text", flat=True)) == ["breast", "cancer"]
    assert found("breasts") == ["Breast cancer."]


def test_the_command_mends_a_lost_and_a_stale_index():
    store("Left breast.", "Maksassa.")
    IndexedDocument.objects.filter(document__text="Maksassa.").delete()
    Document.objects.filter(text="Left breast.").update(text="Right breast.")
    Word.objects.filter(text="breast").delete()
    assert found("maksa") == found("right") == found("breast") == []
    call_command("rebuild_search", "--json", stdout=(output := io.StringIO()))
    assert json.loads(output.getvalue()) == {"documents": 2, "words": 3}
    assert (found("maksa"), found("right breasts"), found("left")) == (["Maksassa."], ["Right breast."], [])


@pytest.mark.django_db(transaction=True)
def test_a_rebuild_waits_for_an_import_that_is_under_way():
    def rebuild():
        try:
            return indexing.rebuild()
        finally:
            connection.close()

    store("Left breast.")
    with ThreadPoolExecutor() as pool, transaction.atomic():
        assert found("breast") == ["Left breast."]
        rebuilding = pool.submit(rebuild)
        time.sleep(0.5)
        store("Right breast.")
    assert rebuilding.result() == (2, 3)
    assert found("breast") == ["Left breast.", "Right breast."]


def test_patients_and_their_entries_come_newest_first(clinician):
    dates = {"A": ["2020-01-01", ""], "B": [""], "C": ["2019-01-01", "2022-01-01", "", "2018-01-01", "2021-01-01"]}
    factories.load(
        [{"patient_id": who, "date": date, "text": "Rinnassa."} for who in dates for date in dates[who]]
        + [{"patient_id": "A", "date": "2024-01-01", "text": "Something else."}]
    )
    results = search_records(clinician, "rinta")
    shown = [(p.patient.identifier, [str(hit.document.date)[:4] for hit in p.latest], p.more) for p in results.patients]
    assert shown == [("C", ["2022", "2021", "2019"], 2), ("A", ["2020", "None"], 0), ("B", ["None"], 0)]
    assert results.entries == 8
