import re

import pytest

from patients.models import AuditEvent, Document, Patient
from patients.records.text import RecordEntry
from qa.answers.models import Job
from qa.chart.folding import repeated_spans
from tests import factories
from tests.factories import drain

BACKGROUND = (
    "She has had hypertension since 2010 and takes losartan. She has never smoked. "
    "Her mother had a hip fracture at eighty. She lives with her husband."
)


@pytest.fixture
def patient(db):
    notes = [
        ("2019-02-01", "pathology", "Left breast: invasive ductal carcinoma, grade 2."),
        ("2019-03-01", "note", f"{BACKGROUND} Vasemmassa rinnassa on arpi."),
        ("2023-05-01", "pathology", "Right breast: invasive lobular carcinoma, grade 3."),
        ("2023-06-01", "note", f"{BACKGROUND} Feels well <b>today</b>."),
    ]
    factories.load([{"patient_id": "P1", "date": day, "kind": kind, "text": text} for day, kind, text in notes])
    return Patient.objects.get()


@pytest.fixture
def post(browse, clinician, patient):
    return lambda end, **form: browse(clinician).post(f"/patients/{patient.public_id}/{end}", form)


def entry(text):
    return RecordEntry(1, None, None, "note", (), text)


def test_a_search_shows_the_entries_with_hits_and_marks_them(post):
    text = post("record/", search="rinta").text
    assert re.findall("<mark>(.*?)</mark>", text) == ["rinnassa"]
    assert "Showing 1 of 4 entries" in text
    assert "rinta" not in str(list(AuditEvent.objects.filter(action="search_record").values()).pop())


def test_filters_by_kind_and_period(post):
    text = post("record/", kind="pathology", since="2020-01-01").text
    assert ("lobular" in text, "ductal" in text, "Feels well" in text) == (True, False, False)
    assert text.count('class="dimmed"') == 3


@pytest.mark.parametrize(
    ("form", "cause"),
    [({"since": "2024-01-01", "until": "2020-01-01"}, "ends before it starts"), ({"search": "x" * 300}, "at most")],
)
def test_a_bad_filter_says_why_and_hides_nothing(post, form, cause):
    text = post("record/", **form).text
    assert cause in text
    assert text.count("<article") == 4


def test_a_hit_from_the_search_page_opens_the_chart_at_its_entry(browse, clinician, patient):
    document = Document.objects.get(text__contains="lobular")
    client = browse(clinician)
    ((_, chart),) = client.post("/search/", {"search": "carcinoma"}).context["charts"]
    text = client.get(f"{chart}&document={document.pk}").text
    assert f'id="entry-{document.pk}" class="entry target"' in text
    assert 'value="carcinoma"' in text


def test_an_outsider_cannot_search_a_record(browse, stranger, patient):
    assert browse(stranger).post(f"/patients/{patient.public_id}/record/", {"search": "a"}).status_code == 404


def test_copied_text_is_folded_in_the_later_note_unless_it_has_a_hit(post):
    text = post("record/").text
    assert re.findall('<span class="folded" hidden>(.*?)</span> Feels well &lt;b', text) == [BACKGROUND]
    assert text.count('class="fold"') == 1
    assert 'class="fold"' not in post("record/", search="losartan").text


def test_many_coded_entries_in_a_row_are_folded_but_not_a_hit_among_them(post):
    factories.load([{"patient_id": "P1", "date": "2020-01-01", "text": f"Hb {n}"} for n in range(120, 130)])
    Document.objects.filter(text__startswith="Hb").update(kind="codes")
    assert "<summary>10 coded entries</summary>" in post("record/").text
    assert "<details" not in post("record/", search="Hb").text


def test_a_changed_sentence_in_copied_text_is_not_folded():
    changed = f"{BACKGROUND} She has a new cough. {BACKGROUND}"
    _, folds = repeated_spans([entry(f"{BACKGROUND} She has no new cough."), entry(changed)])
    assert [changed[start:end] for start, end in folds] == [BACKGROUND, BACKGROUND]


def test_neither_a_new_report_nor_old_sentences_in_a_new_order_are_folded():
    report = RecordEntry(2, None, None, "pathology", (), BACKGROUND)
    shuffled = " ".join(f"{each}." for each in reversed(BACKGROUND[:-1].split(". ")))
    assert list(repeated_spans([entry(BACKGROUND), report, entry(shuffled)])) == [[], [], []]


@pytest.mark.parametrize(
    ("scope", "read", "left_out"),
    [
        ({"until": "2020-01-01"}, "ductal", "lobular"),
        ({"kind": "note"}, "losartan", "carcinoma"),
    ],
)
def test_a_scoped_question_reads_that_part_alone(post, reader, scope, read, left_out):
    post("ask/", key="CQ5", **scope)
    drain()
    assert (read in reader.readings[0].record, left_out in reader.readings[0].record) == (True, False)


def test_a_side_hides_no_entry_from_the_model(post, reader):
    post("ask/", key="CQ5", side="right")
    drain()
    assert "lobular" in reader.readings[0].record and "ductal" in reader.readings[0].record
    assert "right side only" in reader.prompts[0].question


def test_a_scope_with_no_entries_is_refused(post, model):
    response = post("ask/", key="CQ5", since="2030-01-01")
    assert (response.status_code, "no entry of that period" in response.text) == (422, True)


def test_asking_again_keeps_the_scope_and_the_card_shows_it(post, reader):
    post("ask/", key="CQ5", side="left", until="2020-01-01")
    response = post("ask/", key="CQ5", scope_of=Job.objects.get().public_id)
    assert "Left side, until 1 Jan 2020" in response.text
    assert len({job.asked_of for job in Job.objects.all()}) == 1


def test_an_answer_says_that_a_scan_could_not_be_read(post, reader, browse, clinician, patient):
    Document.objects.filter(text__contains="Feels").update(unread=True)
    post("ask/", key="CQ5", kind="pathology")
    drain()
    text = browse(clinician).get(f"/patients/{patient.public_id}/").text
    assert "Part of the record could not be read" in text
    assert "1 could not be read" in text
