"""A long record is shown a page at a time, and all of it is in reach from every page that shows it."""

import html
import re

import pytest
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.urls import reverse

from patients.audit import SYSTEM, Actor
from patients.models import AuditEvent, Document
from patients.records import documents, forms
from qa.chart import record_pane
from qa.evaluation import adjudication
from qa.facts.models import Case
from qa.pipeline import submission
from qa.registry import batches
from qa.review import claims, flags, review_queue
from qa.review.highlights import passage_id
from qa.review.models import Task
from tests import factories
from tests.chart.long_record import FILLER, OLDEST, day, long_patient
from tests.review.test_annotation import project_of

PANE = {"HX-Request": "true", "HX-Target": "entries"}
EVERY_NOTE = list(range(119, -1, -1))


@pytest.fixture
def patient(db):
    return long_patient()


@pytest.fixture
def job(patient, clinician, reader):
    return answered_about(patient, clinician, reader)


def answered_about(patient, clinician, reader):
    reader.favours, reader.limit = ["Left"], 10**7
    (job,) = submission.ask_standard(clinician, patient.public_id, ["CQ3"])
    assert factories.answered(job).quotes[0]["text"] == OLDEST
    return job


def case_on(job, clinician, reviewer):
    flags.flag_answer(clinician, job.version.patient.public_id, job.public_id, "Look again.")
    return reverse(
        "case", args=[review_queue.take_case(reviewer, Case.objects.get(answer__job=job).public_id).public_id]
    )


def notes_in(text):
    return [
        int(number)
        for number in re.findall(r"\bn(\d+)x\b", text.partition('id="entries"')[2].partition("</section>")[0])
    ]


class Pane:
    """Sends what the pane of a page would."""

    def __init__(self, client, address, **query):
        self.client, self.opened = client, client.get(address, query).text
        header = self.opened.partition('id="entries"')[0]
        self.address = html.unescape(re.search('data-entries="(.*?)"', header)[1])
        self.fields = dict(re.findall(r'type="hidden" name="(version|passage|tools)" value="(.*?)"', header))

    def post(self, **values):
        return self.client.post(self.address, self.fields | values, headers=PANE)

    def pages(self, **values):
        count = int(re.search(r'data-count="(\d+)"', self.post(**values).text)[1])
        return [self.post(page=number, **values).text for number in range(1, count + 1)]

    def notes(self, **values):
        return [note for page in self.pages(**values) for note in notes_in(page)]


@pytest.fixture
def chart(browse, clinician, patient):
    return Pane(browse(clinician), reverse("chart", args=[patient.public_id]))


def an_annotator(name):
    return Actor(factories.user(name, "annotator", "Elsewhere"))


@pytest.fixture
def annotator(patient):
    ann, bea = an_annotator("ann"), an_annotator("bea")
    project_of([ann, bea], [patient])
    return ann


@pytest.fixture
def task(browse, annotator):
    return Pane(browse(annotator), reverse("task", args=[Task.objects.get(annotator=annotator.user).public_id]))


@pytest.mark.parametrize("route", ["chart", "summary", "tumours"])
def test_the_pages_hold_every_note_once_and_in_order(browse, clinician, patient, model, route):
    pane = Pane(browse(clinician), reverse(route, args=[patient.public_id]))
    assert notes_in(pane.opened) == EVERY_NOTE[:30]
    assert "120 entries" in pane.opened and "Go on to older entries" in pane.opened
    assert pane.notes() == EVERY_NOTE


def test_every_laboratory_result_is_in_reach(browse, clinician):
    pane = Pane(browse(clinician), reverse("chart", args=[long_patient(5, 250).public_id]))
    pages = pane.pages(kind="laboratory")
    assert len(pages) > 1
    assert sorted(map(int, re.findall(r"<td>(1\d{4})</td>", "".join(pages)))) == list(range(10_000, 10_250))


@pytest.mark.parametrize("read_up_to", [0, 10**9], ids=["in the index", "by reading"])
def test_a_search_covers_every_page_of_this_patient(chart, monkeypatch, read_up_to):
    monkeypatch.setattr(record_pane, "SEARCHED_BY_READING", read_up_to)
    factories.patient("P2", "Visit n999x. A carcinoma.")
    text = chart.post(search="carcinoma").text
    assert (notes_in(text), "<mark>carcinoma</mark>" in text, "Showing 1 of 120" in text) == ([0], True, True)
    assert chart.notes(search="treatment", until=day(99)) == EVERY_NOTE[20:-1]


def test_a_hit_of_the_search_page_opens_the_page_that_holds_it(chart, patient):
    hit = Document.objects.get(text__contains="n5x")
    found = chart.client.post(reverse("search"), {"search": "treatment"})
    text = chart.client.get(f"{found.context['charts'][0][1]}&document={hit.pk}").text
    assert f'id="entry-{hit.pk}" class="entry target"' in text


def test_every_mark_of_the_timeline_leads_to_its_entry(chart):
    marks = re.findall(r'data-shows-entry="(\d+)"', chart.opened)
    assert len(marks) == 50
    assert all(f'id="entry-{mark}"' in chart.post(around=mark).text for mark in marks[::13])


def test_text_is_folded_against_the_page_before(chart):
    page = chart.post(page=1).text
    assert page.count(f'<span class="folded" hidden>{FILLER}</span>') == len(notes_in(page))


def test_a_quote_opens_its_page_and_stays_marked(browse, clinician, job, patient):
    pane = Pane(browse(clinician), reverse("quote", args=[patient.public_id, job.public_id, 0]))
    assert f"<mark>{OLDEST}</mark>" in pane.opened and 119 not in notes_in(pane.opened)
    assert [f"<mark>{OLDEST}</mark>" in page for page in pane.pages()] == [False, False, False, True]


def test_the_pages_stay_as_they_were_while_the_record_changes(chart, patient):
    factories.patient(text="Visit n500x. A zebrafinch.", date="2024-01-01")
    documents.withdraw(SYSTEM, patient.public_id, Document.objects.get(text__contains="n0x").pk, "Another's.")
    assert chart.notes() == EVERY_NOTE[:-1]
    assert "has since been superseded or withdrawn" in chart.pages()[-1]
    assert "Showing 0 of 120" in chart.post(search="carcinoma").text
    assert "after this version are not searched" in chart.post(search="zebrafinch").text


@pytest.mark.parametrize(
    "sent", [{"page": "x"}, {"page": -1}, {"around": 10**30}, {"passage": "1:9:2"}, {"passage": "\0"}, {"page": 0}]
)
def test_a_place_that_is_none_gives_the_first_page(chart, sent):
    assert notes_in(chart.post(**sent).text) == EVERY_NOTE[:30]


def test_a_page_is_logged_and_closed_to_outsiders(chart, browse, stranger):
    before = AuditEvent.objects.filter(action="view_record").count()
    chart.post(page=2)
    assert AuditEvent.objects.filter(action="view_record").count() == before + 1
    assert [chart.post(version=number).status_code for number in (2, 10**30)] == [404, 404]
    browse(stranger)
    assert chart.post(page=2).status_code == 404


def test_a_very_long_entry_is_cut_between_sentences_and_all_of_it_is_in_reach(browse, clinician, curator):
    text = " ".join(f"There is no sign of n{number}x on this page of the old papers." for number in range(4000))
    patient = factories.patient("P2", text)
    document, start = patient.documents.get().pk, text.index("There is no sign of n3000x")
    pane = Pane(browse(clinician), reverse("passage", args=[patient.public_id, document, start, start + 26]))
    assert "<mark>There is no sign of n3000x</mark>" in pane.opened and "Part 3 of 3" in pane.opened
    assert sum(page.count(" on this page of the old papers.") for page in pane.pages()) == 4000
    assert pane.notes() == list(range(4000))
    (hit,) = pane.pages(search="n2000x")
    assert "There is no sign of <mark>n2000x</mark>" in hit

    item = project_of([an_annotator("ann"), an_annotator("bea")], [patient]).items.get()
    pane = Pane(browse(curator), reverse("project-item", args=[item.project_id, item.pk]))
    assert pane.notes() == list(range(4000))
    for found in (pane.post(seek="n3000x"), pane.post(around=document, offset=start)):
        assert f'data-passage="{document}:{start}:' in found.text


def test_a_document_of_a_long_record_offers_the_nearest_and_the_latest_as_its_correction(chart, patient, monkeypatch):
    monkeypatch.setattr(forms, "CORRECTIONS_OFFERED", 4)
    address = reverse("document", args=[patient.public_id, Document.objects.get(text__contains="n50x").pk])
    offered = re.findall(r"<option[^<]*Visit n(\d+)x", chart.client.get(address).text)
    assert offered == ["119", "118", "117", "116", "52", "51", "49", "48"]


def test_a_row_of_a_table_opens_at_its_quote_and_reaches_the_rest(browse, clinician, job, patient):
    table = batches.start_table(clinician, "Audit", [patient.pk], "breast", ["CQ3"])
    factories.drain()
    pane = Pane(browse(clinician), reverse("table-row", args=[table.public_id, patient.public_id]), key="CQ3")
    assert f"<mark>{OLDEST}</mark>" in pane.opened
    assert (pane.notes(), pane.notes(search="n77x")) == (EVERY_NOTE, [77])


def test_a_review_opens_at_its_passage_and_reaches_the_rest(browse, clinician, reviewer, job):
    pane = Pane(browse(reviewer), case_on(job, clinician, reviewer))
    assert f'data-passage="{passage_id(job.answer.quotes[0])}"' in pane.opened and 119 not in notes_in(pane.opened)
    assert pane.notes() == EVERY_NOTE
    documents.withdraw(SYSTEM, job.version.patient.public_id, job.answer.quotes[0]["document"], "Another's.")
    assert (pane.notes(), pane.post(seek="carcinoma").status_code) == (EVERY_NOTE[:-1], 204)
    assert Case.objects.get(answer__job=job).closed_at is None


def test_an_annotator_finds_and_marks_a_passage_on_any_page(task, annotator):
    assert task.notes() == EVERY_NOTE
    assert [notes_in(task.post(seek="WAS PLANNED", page=start).text)[0] for start in (2, 5)] == [89, 119]
    assert task.post(seek="zebrafinch").status_code == 204
    passage = re.search(f'data-passage="([^"]*)">{OLDEST}', task.post(seek="carcinoma").text)[1]
    task.client.post(task.address, {"value": "Left", "passage": passage})
    assert Task.objects.get(annotator=annotator.user).quote["text"] == OLDEST
    assert OLDEST in task.client.get(task.address).text


def test_an_annotator_keeps_what_was_corrected_and_is_not_shown_what_was_withdrawn(task, patient):
    ids = [Document.objects.get(text__contains=f"n{number}x").pk for number in range(5)]
    documents.withdraw(SYSTEM, patient.public_id, ids[3], "Corrected.", correction_id=ids[4])
    documents.withdraw(SYSTEM, patient.public_id, ids[0], "Corrected.", correction_id=ids[1])
    documents.withdraw(SYSTEM, patient.public_id, ids[1], "Both are another's.")
    assert (task.notes(), task.post(seek="carcinoma").status_code) == (EVERY_NOTE[:-2], 204)


def test_an_annotator_pages_by_their_own_task_alone(task, browse, chart, patient, annotator):
    assert task.post(page=2).status_code == 403
    browse(annotator)
    assert chart.post(page=2).status_code == 404


def test_a_passage_of_another_patient_cannot_be_marked(task):
    other = factories.patient("P2", "Not hers.").documents.get()
    text = task.client.post(task.address, {"value": "Left", "passage": f"{other.pk}:0:9"}).text
    assert "The marked passage is not in this record." in text


def test_a_curator_who_settles_an_item_reaches_all_of_the_record(browse, curator, annotator):
    item = Task.objects.first().item
    assert Pane(browse(curator), reverse("project-item", args=[item.project_id, item.pk])).notes() == EVERY_NOTE


def test_a_judge_reaches_all_of_the_record_and_never_the_name(browse, reviewer, second_reviewer, patient, study):
    study.label({"P1": "Right"})
    adjudication.adjudicate_run(SYSTEM, study.run().pk)
    judgement = claims.claim_first(reviewer, adjudication.queue_for(reviewer))
    pane = Pane(browse(reviewer), reverse("judgement", args=[judgement.public_id]))
    assert pane.notes() == EVERY_NOTE
    text = pane.opened + pane.post(seek="carcinoma").text
    assert OLDEST in text and "Zetterlund" not in text and str(patient.public_id) not in text
    assert "data-version" not in text
    assert pane.post(seek="zetterlund").status_code == 204
    documents.withdraw(SYSTEM, patient.public_id, Document.objects.get(text__contains="n0x").pk, "Another's.")
    assert pane.notes() == EVERY_NOTE[:-1]
    browse(second_reviewer)
    assert pane.post(page=2).status_code == 404


@pytest.mark.slow
def test_five_times_the_record_costs_no_more_queries_and_no_more_than_twice_the_rows_and_bytes(
    browse, clinician, reviewer, reader, monkeypatch
):
    fetched = []

    def fetchmany(cursor, *size):
        rows = cursor.cursor.fetchmany(*size)
        fetched.extend(rows)
        return rows

    def cost(actor, address):
        client, queries = browse(actor), []
        fetched.clear()
        with connection.execute_wrapper(lambda run, *query: queries.append(query) or run(*query)):
            response = client.get(address)
        assert response.status_code == 200
        return len(queries), len(fetched), len(response.content)

    def costs(patient):
        job, own = answered_about(patient, clinician, reader), [patient.public_id]
        addresses = [f"{reverse(route, args=own)}?set=breast" for route in ("chart", "summary", "summary-answers")]
        addresses.append(reverse("quote", args=[*own, job.public_id, 0]))
        return [*(cost(clinician, each) for each in addresses), cost(reviewer, case_on(job, clinician, reviewer))]

    monkeypatch.setattr(CursorWrapper, "fetchmany", fetchmany, raising=False)
    small, large = costs(long_patient(100, 400)), costs(long_patient(500, 2000, "P2"))
    for (queries, rows, size), (more_queries, more_rows, more_size) in zip(small, large, strict=True):
        assert more_queries <= queries
        assert 0 < more_rows <= min(2 * rows, 800)
        assert more_size <= min(2 * size, 500_000)
