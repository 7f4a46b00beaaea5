import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from patients.audit import SYSTEM, Actor
from qa.registry.models import Batch
from tests import factories
from tests.registry.helpers import KEYS, line_of, logged, many, run_table, start, work

NEW = {"name": "Audit <b>", "question_set": "breast", "keys": KEYS}


def row_url(table, patient):
    return reverse("table-row", args=[table.public_id, patient.public_id])


def picked():
    return [row.patient for row in Batch.objects.get().rows.order_by("pk")]


def test_ticks_outlast_a_new_search(clinician, browse):
    first, _, third = many(3)
    client = browse(clinician)
    found = client.post(reverse("candidates"), {"way": "tick", "search": "M2", "ticked": [first.public_id]})
    assert f'name="ticked_elsewhere" value="{first.public_id}"' in found.text
    assert logged("search") == [third.public_id]
    ticks = {"way": "tick", "ticked_elsewhere": first.public_id, "ticked": [third.public_id]}
    assert "Audit &lt;b&gt;" in client.post(reverse("new-table"), NEW | ticks, follow=True).text
    assert picked() == [first, third]


def test_filters_take_every_match_and_a_bad_one_takes_nobody(clinician, patient, browse):
    matches, client = many(30), browse(clinician)
    assert "Dated from" in client.post(reverse("new-table"), NEW | {"way": "filter", "since": "x"}).context["message"]
    client.post(reverse("new-table"), NEW | {"way": "filter", "search": "m"})
    assert picked() == matches


def test_an_uploaded_list_with_a_stranger_on_it_is_kept_for_another_try(clinician, patient, browse):
    client = browse(clinician)
    file = SimpleUploadedFile("list.csv", b"patient_id\nP1\nP404\n")
    refused = client.post(reverse("new-table"), NEW | {"way": "list", "file": file})
    assert "has these identifiers: P404" in refused.text
    assert "P1\nP404</textarea>" in refused.text
    assert 'name="without_unknown"' in refused.text
    assert not Batch.objects.exists()
    client.post(reverse("new-table"), NEW | {"way": "list", "identifiers": "P1\nP404", "without_unknown": "on"})
    assert picked() == [patient]


def test_no_questions_and_no_model_are_explained(clinician, patient, model, browse):
    def refusal(**fields):
        return browse(clinician).post(reverse("new-table"), NEW | {"way": "filter"} | fields).context["message"]

    assert "at least one question" in refusal(keys=[])
    assert "no question 'CQ99'" in refusal(keys=["CQ99"])
    model.delete()
    assert "No model has been added" in refusal()


def test_a_table_shows_each_user_their_own_patients(patient, clinician, browse):
    (foreign,) = many(1, "FOREIGN", unit="Elsewhere")
    table, client = run_table(SYSTEM, [patient, foreign]), browse(clinician)
    page = client.get(table.get_absolute_url()).text
    assert "1 patient is left out" in page
    assert "FOREIGN" not in page
    assert logged("view_table") == [patient.public_id]
    assert client.get(row_url(table, foreign)).status_code == 404
    assert logged("view_row", allowed=False) == [foreign.public_id]


@pytest.mark.parametrize(("role", "unit", "status"), [("clinician", "Far", 404), ("administrator", "General", 403)])
def test_an_outsider_gets_nowhere(table, patient, browse, role, unit, status):
    client = browse(Actor(factories.user("outsider", role, unit)))
    here, row = table.get_absolute_url(), row_url(table, patient)
    assert table.name not in client.get(reverse("registry")).text
    assert {client.get(url).status_code for url in (here, here + "export/?format=csv", here + "add/", row)} == {status}
    posts = [here + end for end in ("cancel/", "resume/", "delete/")]
    posts += [row + end for end in ("sign-off/", "withdraw/", "review/", "flag/", "ask/", "remove/")]
    assert {client.post(url).status_code for url in posts} == {status}


def test_a_poll_brings_patients_only_when_something_has_changed(clinician, patient, browse):
    table, client = start(clinician, [patient]), browse(clinician)
    page = client.get(table.get_absolute_url())
    assert "No worker is running" in page.text
    shown = {"X-Shown": page.context["stamp"]}
    assert "0 of 1 patients" in client.get(table.get_absolute_url(), headers=shown).text
    assert len(logged("view_table")) == 1
    work()
    poll = client.get(table.get_absolute_url(), headers=shown)
    assert (poll["HX-Retarget"], "Ductal" in poll.text, "every 2s" in poll.text) == ("#live", True, False)


def test_a_cell_opens_its_passage_in_the_record(table, clinician, patient, browse):
    page = browse(clinician).get(row_url(table, patient) + "?key=CQ5").text
    assert re.findall("<mark.*?>(.*?)</mark>", page) == ["Invasive ductal carcinoma, 18 mm."]
    assert "No calibrated confidence" in page


def test_a_reviewer_goes_through_the_row_and_comes_back_to_sign_it(clinician, reviewer, patient, browse):
    table, client = run_table(clinician, [*many(1), patient]), browse(reviewer)
    here = row_url(table, patient)
    assert client.post(here + "sign-off/").status_code == 422
    url = client.post(here + "review/").url
    for value in ("Left", "Ductal"):
        url = client.post(url, {"value": value, "state": client.get(url).context["state"]}).url
    assert url == here
    signed = client.post(here + "sign-off/", {"fingerprint": line_of(table, patient).fingerprint}, follow=True)
    assert "Signed off by reviewer" in signed.text
    assert client.post(f"/review/next/?patient={patient.public_id}&back=//localhost/").url.startswith("/review/")


def test_a_cell_is_flagged_from_its_row(table, clinician, patient, browse):
    url = row_url(table, patient) + "flag/"
    assert "Say what is wrong" in browse(clinician).post(url, {"key": "CQ3"}).text
    assert "&lt;i&gt;No" in browse(clinician).post(url, {"key": "CQ3", "reason": "<i>No"}, follow=True).text


def test_a_longer_table_takes_no_more_queries(table, clinician, browse):
    longer, client = run_table(clinician, many(6)), browse(clinician)

    def queries(each):
        with CaptureQueriesContext(connection) as made:
            client.get(each.get_absolute_url())
            list(client.get(each.get_absolute_url() + "export/?format=csv").streaming_content)
        return len(made)

    assert queries(longer) == queries(table)
