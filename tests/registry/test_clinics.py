import datetime as dt

import pytest
from django.urls import reverse
from django.utils import timezone

from patients.audit import SYSTEM
from qa.answers.models import Job
from qa.registry import batches
from qa.registry.models import Batch
from tests import factories
from tests.factories import ensure_summary
from tests.registry.helpers import logged, many, work


def list_for(actor, patients, days_ahead=1):
    day = timezone.localdate() + dt.timedelta(days=days_ahead)
    return batches.start_clinic(actor, "Clinic", [each.pk for each in patients], day)


def nothing_left_to_ask(actor, patient):
    return {job.status for job in ensure_summary(actor, patient.public_id)} == {"done"}


def test_a_pasted_list_gets_its_summaries_ahead_and_links_to_them(clinician, browse):
    first, second = many(2)
    client = browse(clinician)
    tomorrow = client.get(reverse("new-clinic")).context["form"]["day"].value()
    assert tomorrow == timezone.localdate() + dt.timedelta(days=1)
    fields = {"name": "Breast clinic", "day": tomorrow, "way": "list", "identifiers": "M1\nM0"}
    page = client.post(reverse("new-clinic"), fields, follow=True)
    assert "0 of 2 patients done" in page.text
    assert set(Job.objects.values_list("priority", flat=True)) == {Job.Priority.BATCH}
    work()
    done = client.get(Batch.objects.get().get_absolute_url(), headers={"X-Shown": page.context["stamp"]}).text
    assert done.count(">Ready<") == 2
    assert done.index(reverse("overview", args=[second.public_id])) < done.index(str(first.public_id))
    assert nothing_left_to_ask(clinician, first)
    assert "2 of 2" in client.get(reverse("clinics")).text


def test_a_summary_is_not_ready_until_each_tumour_has_been_asked_about(clinician, reader):
    patient = factories.with_reports(("2021-01-05", "Left breast: carcinoma."), ("2021-01-09", "Right breast: DCIS."))
    clinic = list_for(clinician, [patient])
    work()
    assert {job.scope.get("tumour") for job in clinic.rows.get(state="done").jobs.all()} == {None, 1, 2}
    assert nothing_left_to_ask(clinician, patient)


@pytest.mark.parametrize(
    ("days_ahead", "cancelled", "renewed"), [(0, False, True), (-1, False, False), (1, True, False)]
)
def test_a_record_that_changes_before_the_clinic_is_read_again(clinician, patient, days_ahead, cancelled, renewed):
    clinic = list_for(clinician, [patient], days_ahead)
    work()
    if cancelled:
        batches.cancel(clinician, clinic)
    factories.patient(text="A note that came overnight.")
    work()
    assert nothing_left_to_ask(clinician, patient) == renewed


def test_a_list_shows_each_user_their_own_patients(clinician, patient, browse):
    clinic = list_for(SYSTEM, [patient, *many(1, "FOREIGN", unit="Elsewhere")])
    page = browse(clinician).get(clinic.get_absolute_url()).text
    assert ("FOREIGN" in page, "1 patient is left out" in page) == (False, True)
    assert logged("view_clinic") == [patient.public_id]
    assert browse(clinician).get(reverse("table", args=[clinic.public_id])).status_code == 404
