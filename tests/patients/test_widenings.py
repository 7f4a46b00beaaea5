"""Finding the care units that imports of earlier releases gave a record."""

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError
from django.urls import reverse

from patients import access, audit
from patients.access import accounts, units
from patients.audit import SYSTEM, Actor
from patients.audit.widenings import cases
from patients.models import Patient
from tests import factories
from tests.auditing import new_rows
from tests.patients.duplicates.helpers import command

pytestmark = pytest.mark.django_db


def imported(unit, actor=SYSTEM):
    """As an earlier release did it."""
    patient = Patient.objects.first() or Patient.objects.create(source="hospital", identifier="P1")
    patient.units.add(accounts.care_unit(unit))
    audit.record(actor, "import", patient.public_id, subject="run")
    return patient


def place(unit, remove=False):
    units.place_patients(SYSTEM, accounts.care_unit(unit), ["P1"], remove=remove)


def found():
    return [(row["unit"], row["certain"]) for row in command("widened_access")]


def member(name, *unit_names):
    actor = Actor(factories.user(name, "clinician"))
    accounts.set_units(SYSTEM, name, unit_names)
    return actor


@pytest.fixture
def officer():
    return Actor(factories.user("privacy_officer"))


def test_logged_changes_are_no_cases(browse, officer):
    patient = imported("A")
    place("B")
    imported("B")
    units.share(SYSTEM, patient, accounts.care_unit("C"))
    units.rename_unit(SYSTEM, units.named("B"), "Renamed")
    place("A", remove=True)
    assert found() == []
    assert "No import has given" in browse(officer).get(reverse("widened-access")).text


def test_a_later_unit_is_certain_and_names_the_import_and_who_read():
    first, both, gainer, leaver = (
        member("first", "A"),
        member("both", "A", "B"),
        member("gainer", "B"),
        member("l", "B"),
    )
    patient = imported("A", first)
    for actor, unit in [(first, "A"), (both, "B")]:
        imported(unit, actor)
    for actor in (first, both, gainer, gainer, leaver):
        access.open_record(actor, patient.public_id, "view_record")
    accounts.set_units(SYSTEM, "l", ["A"])
    (case,) = command("widened_access")
    assert (case["unit"], case["certain"], [each["username"] for each in case["imports"]]) == ("B", True, ["both"])
    assert [(each["username"], each["rows"]) for each in case["readers"]] == [("gainer", 2), ("l", 1)]


def test_a_unit_that_came_back_after_its_removal_is_certain():
    imported("A")
    place("B")
    place("A", remove=True)
    imported("A")
    assert found() == [("A", True)]


@pytest.mark.parametrize(("by_command", "expected"), [(True, [("B", False), ("A", False)]), (False, [("B", True)])])
def test_once_a_unit_is_removed_only_the_first_importers_units_tell_the_order(by_command, expected):
    imported("A", SYSTEM if by_command else member("first", "A"))
    imported("B")
    place("B", remove=True)
    assert found() == expected


def test_the_officer_removes_the_unit_or_accepts_it(browse, officer, clinician):
    patient, client, page = [imported(unit) for unit in "ABC"][-1], browse(officer), reverse("widened-access")
    removing = {"patient_id": patient.public_id, "unit_id": units.named("B").pk, "remove": "true"}
    with pytest.raises(PermissionDenied):
        cases.settle(clinician, patient.public_id, units.named("B").pk, remove=True)
    with new_rows() as rows:
        assert [client.post(page, removing).status_code for _ in range(2)] == [302, 302]
    assert [(row.action, row.basis) for row in rows] == [("remove_from_unit", "oversight"), (cases.SETTLE, "oversight")]
    assert "not open" in client.post(page, removing | {"remove": ""}).text
    assert [case.stay.unit.name for case in client.get(page).context["page"]] == ["C"]
    with pytest.raises(CommandError, match="no such case"):
        command("widened_access", "remove", "P1", "--unit", "A")
    command("widened_access", "accept", "P1", "--unit", "C")
    assert [(row["unit"], row["decision"]) for row in command("widened_access")] == [
        ("B", "removed"),
        ("C", "accepted"),
    ]
    assert sorted(patient.units.values_list("name", flat=True)) == ["A", "C"]
    assert "Not justified" in client.get(page + "?decided").text


def test_a_patients_only_unit_is_not_removed():
    imported("A"), imported("B")
    place("A", remove=True)
    with pytest.raises(CommandError, match="only care unit"):
        command("widened_access", "remove", "P1", "--unit", "B")
