import html
import re

import pytest
from django.db import DatabaseError, connection
from django.test.utils import CaptureQueriesContext

from patients import audit
from patients.audit import Actor
from patients.models import AuditEvent, Grant
from tests import factories


def logged():
    return list(AuditEvent.objects.filter(action="search_records").order_by("pk").values_list("patient_id", "allowed"))


def test_hits_are_marked_and_each_patient_shown_is_logged(browse, clinician, patient):
    wanted = factories.patient("P2", "Kyhmy <b>oikeassa</b> rinnassa.")
    page = browse(clinician).post("/search/", {"search": "rinta"}).text
    assert "Kyhmy &lt;b&gt;oikeassa&lt;/b&gt; <mark>rinnassa</mark>." in page
    assert "1 patient, 1 entry" in page
    assert logged() == [(None, True), (wanted.public_id, True)]
    assert "rinta" not in str(list(AuditEvent.objects.values()))


def test_a_hit_is_a_link_whose_words_only_this_session_can_read(browse, clinician, patient):
    wanted, client = factories.patient("P2", "Kyhmy oikeassa rinnassa."), browse(clinician)
    page = client.post("/search/", {"search": "rinta"}).text
    address = html.unescape(re.search(r'href="([^"]*document=\d+)"', page)[1])
    assert address.startswith(f"/patients/{wanted.public_id}/?") and "rinta" not in address
    opened = client.get(address).text
    assert (
        "<mark>rinnassa</mark>" in opened and f'id="entry-{wanted.documents.get().pk}" class="entry target"' in opened
    )
    client.logout()
    later = browse(clinician).get(address).text
    assert "rinnassa" in later and "<mark>" not in later and 'value="rinta"' not in later


def test_other_units_are_neither_shown_nor_counted(browse, stranger, patient):
    factories.load([{"patient_id": "E1", "text": "Takes penicillin."}], unit="Elsewhere")
    Grant.objects.create(user=stranger.user, patient=patient, task="annotation")
    page = browse(stranger).post("/search/", {"search": "penicillin"}).text
    assert "1 patient, 1 entry" in page
    assert str(patient.public_id) not in page


@pytest.mark.parametrize("role", ["administrator", "analyst", "annotator"])
def test_a_role_that_reads_no_records_is_refused_and_logged(browse, patient, role):
    assert browse(Actor(factories.user(role))).post("/search/", {"search": "penicillin"}).status_code == 403
    assert logged() == [(None, False)]


def test_nothing_is_shown_if_the_log_cannot_be_written(browse, clinician, patient, monkeypatch):
    def fail(*_, **__):
        raise DatabaseError

    client = browse(clinician)
    client.raise_request_exception = False
    monkeypatch.setattr(audit, "record_each", fail)
    response = client.post("/search/", {"search": "breast"})
    assert response.status_code == 500
    assert "penicillin" not in response.text


def test_a_query_in_the_url_is_not_searched(browse, clinician, patient):
    assert "<mark>" not in browse(clinician).get("/search/?search=breast").text


@pytest.mark.parametrize("search", ["zebrafinch", "?!", "a\0b", "' OR 1=1 --", '"><script>', "NEAR(a b)", "%"])
def test_a_search_without_hits_says_so(browse, clinician, patient, search):
    page = browse(clinician).post("/search/", {"search": search, "page": "x"}).text
    assert "No entry in your care units matches" in page
    assert "<script>" not in page


def test_a_query_past_a_limit_is_refused_with_the_cause(browse, clinician):
    response = browse(clinician).post("/search/", {"search": "breast " * 40})
    assert response.status_code == 422
    assert "at most 200 characters" in response.text


def test_the_pages_hold_every_patient_once(browse, clinician):
    factories.load([{"patient_id": f"P{n}", "date": "2021-01-01", "text": "Left breast."} for n in range(45)])
    pages = [browse(clinician).post("/search/", {"search": "breast", "page": number}).text for number in (1, 2, 3)]
    assert sorted(int(n) for page in pages for n in re.findall(r">P(\d+)</a>", page)) == list(range(45))
    assert "41–45 of 45" in pages[2]


def test_the_list_counts_only_what_is_in_the_record(browse, clinician, patient):
    factories.patient(text="Filed here by mistake.", date="2024-05-06")
    patient.documents.filter(date="2024-05-06").update(until_version=3)
    ((_, entries, latest, _),) = browse(clinician).get("/patients/").context["rows"]
    assert (entries, str(latest)) == (1, "2021-03-04")


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/patients/", None),
        ("/patients/", {"search": "p"}),
        ("/patients/{}/", None),
        ("/search/", {"search": 'breast "ductal carcinoma"'}),
    ],
    ids=["list", "narrowed list", "chart", "search"],
)
def test_the_number_of_queries_does_not_grow_with_the_data(browse, clinician, patient, path, form):
    client, url = browse(clinician), path.format(patient.public_id)

    def visit():
        with CaptureQueriesContext(connection) as queries:
            response = client.post(url, form) if form else client.get(url)
        assert response.status_code == 200
        return len(queries), len(response.content)

    visit()
    few_queries, short_page = visit()
    notes = [(f"P{n}", day) for n in range(60) for day in range(1, 29 if n == 1 else 5)]
    factories.load([{"patient_id": p, "date": f"2022-01-{d:02}", "text": f"{d}. {factories.NOTE}"} for p, d in notes])
    queries, long_page = visit()
    assert long_page > short_page + 3000
    assert queries == few_queries


def test_a_marker_lists_only_those_with_that_result(browse, clinician):
    positive, negative = factories.patient("P1", "ER-, HER2 3+."), factories.patient("P2", "ER+, HER2 negative.")
    page = browse(clinician).post("/search/", {"search": "HER2+"}).text
    assert (str(positive.public_id) in page, str(negative.public_id) in page) == (True, False)
    assert "1 patient, 1 entry" in page
    assert "found only where that result stands beside the name" in page


@pytest.mark.parametrize("text", ["Takes letrozole.", "Takes nothing."])
def test_the_page_says_which_other_names_were_searched(browse, clinician, text):
    factories.patient(text=text)
    page = browse(clinician).post("/search/", {"search": "Femara"}).text
    assert "For <b>Femara</b>, also searched: letrozole, letrotsoli" in page
    assert ("<mark>letrozole</mark>" in page) == ("letrozole" in text)


@pytest.mark.parametrize(("path", "action"), [("/patients/", "search"), ("/search/", "search_records")])
def test_the_address_leads_back_to_the_search_in_this_session_only(browse, clinician, path, action):
    factories.load([{"patient_id": f"P{n}", "name": f"Zebra {n}", "text": "Has a zebra."} for n in range(55)])
    client = browse(clinician)
    first = client.post(path, {"search": "zebra", "page": "2"})
    address = first.context["address"]
    assert f'data-address="{address}"' in first.text
    assert "zebra" not in address + str(dict(client.session))

    logged_before = AuditEvent.objects.filter(action=action).count()
    again = client.get(address)
    assert (again.context["search"], re.search(r"(\d+)–\d+ of 55", again.text)[1] in ("21", "51")) == ("zebra", True)
    assert AuditEvent.objects.filter(action=action).count() == 2 * logged_before

    assert client.get(address[:-9] + "ä").context["search"] == ""
    client.logout()
    client.force_login(clinician.user)
    assert client.get(address).context["search"] == ""
