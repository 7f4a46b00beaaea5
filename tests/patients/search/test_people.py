import datetime as dt

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.models import Patient
from patients.records.patient_picker import Filters, matching
from patients.search.people import narrowed

pytestmark = pytest.mark.django_db

PEOPLE = {
    "A1": ("Anna-Liisa Äijälä", "1961-03-02"),
    "B2": ("Seán O’Brien", "1961-03-12"),
    "C3": ("Jürgen Weiß", "1961-03-22"),
    "D4": ("Maekinen, Bjørn", "1961-02-03"),
    "020361-123X": ("Łucja Nguyễn", "1975-12-02"),
    "19610322": ("Анна Йылмаз", "1980-01-01"),
}


@pytest.fixture(autouse=True)
def people():
    for identifier, (name, born) in PEOPLE.items():
        Patient.objects.create(source="test", identifier=identifier, name=name, birth_date=dt.date.fromisoformat(born))


def found(search):
    return list(
        narrowed(Patient.objects.filter(merged_into=None).order_by("pk"), search).values_list("identifier", flat=True)
    )


@pytest.mark.parametrize(
    ("searches", "expected"),
    [
        ("2.3.1961|02.03.1961|2.03.1961|1961-03-02|1961-3-2|2/3/1961|02-03-1961|2. 3. 1961|2 3 1961|2.3.61", ["A1"]),
        ("2 March 1961|Mar 2, 1961|2. maaliskuuta 1961|19610302|02031961|2.3.|2.3.196|2.3.1961.|anna 2.3.1961", ["A1"]),
        ("22/3/1961|3/22/1961", ["C3"]),
        ("19610322", ["C3", "19610322"]),
        ("3.1961|03/1961|1961-03", ["A1", "B2", "C3"]),
        ("31.2.1961|2.3.1962|1.3.1961|2.3.19611|sean 2.3.1961|anna weiss|.*|(|\\|[a", []),
        ("äijälä anna|Aijala, Anna Liisa|annaliisa|liisa-anna|AEIJAELAE|a\u0308ija\u0308la\u0308|a1", ["A1"]),
        ("sean o'brien|OBrien Seán|o brien", ["B2"]),
        ("weiss jurgen|Juergen Weiß", ["C3"]),
        ("Björn Mäkinen|bjorn|Bjoern", ["D4"]),
        ("lucja nguyen|020361|020361-123x", ["020361-123X"]),
        ("ЙЫЛМАЗ анна", ["19610322"]),
    ],
)
def test_each_spelling_finds_the_same_people(searches, expected):
    assert {each: found(each) for each in searches.split("|")} == dict.fromkeys(searches.split("|"), expected)


def test_the_picker_finds_patients_alike(clinician):
    for patient in Patient.objects.all():
        patient.units.set(clinician.user.units.all())
    assert [each.identifier for each in matching(clinician, Filters(search="aijala 2/3/1961"))] == ["A1"]


def test_a_merged_patient_is_found_by_either_name():
    Patient.objects.filter(identifier="B2").update(merged_into=Patient.objects.get(identifier="A1"))
    assert found("obrien") == found("12.3.1961") == ["A1"]


@settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(codec="utf-8", min_codepoint=32), max_size=12) | st.text("aäeoøth'-.\u0308 ", max_size=12))
def test_a_name_finds_its_bearer(name):
    patient = Patient.objects.get(identifier="A1")
    patient.name = name
    patient.save()
    assert "A1" in found(name)
