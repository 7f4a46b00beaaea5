import io
import json
import re

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_core.errors import Refusal
from patients import access
from patients.access import accounts, emergencies, units
from patients.audit import SYSTEM, Actor
from patients.models import CareUnit, EmergencyAccess, Grant, User
from tests import factories
from tests.auditing import new_rows


@pytest.fixture
def administrator(db):
    return Actor(factories.user("administrator"))


@pytest.fixture
def pages(browse, administrator):
    return browse(administrator)


def command(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(output := io.StringIO()))
    return json.loads(output.getvalue())


def fresh(name):
    return User.objects.get(username=name)


def shown_password(response):
    return re.search(r'class="handed-over">(.+?)<', response.text)[1]


def test_a_user_is_added_changed_and_disabled_and_an_officer_sees_it(pages, browse):
    accounts.care_unit("Ward 2")
    added = pages.post("/administration/users/new/", {"username": "ann", "roles": "clinician", "units": "General"})
    assert fresh("ann").check_password(shown_password(added))
    address = f"/administration/users/{fresh('ann').pk}/"
    assert "is saved" in pages.post(address, {"do": "save", "roles": "reviewer", "units": "Ward 2"}, follow=True).text
    password = shown_password(pages.post(address, {"do": "reset-password"}))
    pages.post(address, {"do": "disable"})
    assert fresh("ann").check_password(password)
    assert {"name": "ann", "roles": ["reviewer"], "units": ["Ward 2"], "enabled": False} in command("users", "list")
    assert "Reviewer" in pages.get("/administration/users/?name=AN").text
    changes = [(r["action"], r["subject"]) for r in command("audit_log", "--changes") if r["username"] != "system"]
    assert changes == [
        ("add_user", "ann"),
        ("give_role", "ann: clinician"),
        ("join_unit", "ann: General"),
        ("take_role", "ann: clinician"),
        ("give_role", "ann: reviewer"),
        ("leave_unit", "ann: General"),
        ("join_unit", "ann: Ward 2"),
        ("reset_password", "ann"),
        ("disable_user", "ann"),
    ]
    officer = Actor(factories.user("privacy_officer"))
    assert "ann: reviewer" in browse(officer).get("/oversight/log/changes/").text


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("administrator", "already exists"),
        ("ADMINISTRATOR", "other capitals"),
        ("System", "commands"),
        ("a b", "valid"),
    ],
)
def test_a_name_that_would_confuse_the_log_is_refused(pages, name, said):
    assert said in pages.post("/administration/users/new/", {"username": name}).text
    assert User.objects.count() == 1


def test_a_second_factor_is_reset(pages, clinician):
    TOTPDevice.objects.create(user=clinician.user, confirmed=True)
    address = f"/administration/users/{clinician.user.pk}/"
    assert "Reset the second factor" in pages.get(address).text
    assert "Reset the second factor" not in pages.post(address, {"do": "reset-second-factor"}, follow=True).text
    assert not TOTPDevice.objects.exists()


def test_an_account_with_no_password_is_not_given_one(administrator, clinician):
    clinician.user.set_unusable_password()
    clinician.user.save()
    with pytest.raises(Refusal, match="single sign-on"):
        accounts.reset_password(administrator, "clinician")


def test_an_administrator_cannot_change_their_own_access(pages, administrator):
    ward, own = accounts.care_unit("Ward 2"), f"/administration/users/{administrator.user.pk}/"
    before = command("users", "list")
    with new_rows() as rows:
        responses = [
            pages.post(own, {"do": "save", "roles": ["administrator", "clinician"], "units": "General"}),
            *(pages.post(own, {"do": do}) for do in ("disable", "reset-password", "reset-second-factor")),
            pages.post(f"/administration/units/{ward.pk}/", {"do": "add-member", "member": "administrator"}),
            pages.post("/administration/grants/", {"name": "administrator", "task": "project 1"}),
        ]
    assert all('role="alert">You cannot change your own account' in response.text for response in responses)
    assert [row.allowed for row in rows] == [False] * 6
    assert command("users", "list") == before


def test_an_administrator_who_reads_records_cannot_bring_patients_to_their_unit(administrator, patient):
    accounts.set_roles(SYSTEM, "administrator", ["administrator", "clinician"])
    accounts.set_units(SYSTEM, "administrator", ["Ward 2"])
    with pytest.raises(Refusal, match="another administrator"):
        units.place_patients(Actor(fresh("administrator")), units.named("Ward 2"), ["P1"])


def test_the_last_administrator_stays(administrator):
    for arguments in (["disable", "administrator"], ["set", "administrator", "--role", "clinician"]):
        with pytest.raises(CommandError, match="last administrator"):
            command("users", *arguments)
    second = Actor(factories.user("second", "administrator"))
    assert second.user.roles  # signed in before the first disables them
    accounts.set_enabled(administrator, "second", False)
    with pytest.raises(Refusal, match="last administrator"):
        accounts.set_enabled(second, "administrator", False)


def test_only_administrators_change_access(curator, clinician):
    for change in (
        lambda: accounts.add_user(curator, "ann", ["clinician"], []),
        lambda: accounts.set_roles(curator, "clinician", []),
        lambda: accounts.reset_password(curator, "clinician"),
        lambda: units.place_patients(curator, units.named("General"), ["P1"]),
    ):
        with pytest.raises(PermissionDenied):
            change()


def test_a_unit_is_added_renamed_and_staffed(pages, clinician):
    address = pages.post("/administration/units/", {"name": " Ward <2> "}).url
    assert "named General already" in pages.post("/administration/units/", {"name": "General"}).text
    assert "named General already" in pages.post(address, {"do": "rename", "name": "General"}).text
    pages.post(address, {"do": "add-member", "member": "clinician"})
    assert "Ward &lt;2&gt;" in pages.get("/administration/units/").text
    pages.post(address, {"do": "rename", "name": "Ward 3"})
    assert {"name": "Ward 3", "members": ["clinician"], "patients": 0} in command("units", "list")
    pages.post(address, {"do": "remove-member", "member": "clinician"})
    assert not CareUnit.objects.get(name="Ward 3").members.exists()


def test_patients_are_moved_by_identifier_and_none_is_shown(pages, stranger):
    patient = factories.patient(name="Aino Äijälä")
    for source in ("hospital", "south"):
        factories.load([{"patient_id": "P2", "text": "A note."}], source=source)
    elsewhere, general = (f"/administration/units/{units.named(name).pk}/" for name in ("Elsewhere", "General"))
    with new_rows() as rows:
        page = pages.post(elsewhere, {"do": "add-patients", "identifiers": " P1\r\n\r\nP1\nP2\nP9"}).text
    assert all(text in page for text in ("Added: 1.", "these identifiers: P9", "give the source: P2"))
    assert not any(text in page for text in ("Äijälä", "penicillin", str(patient.public_id)))
    assert [(row.action, row.patient_id, row.basis) for row in rows] == [
        ("add_to_unit", patient.public_id, "administration"),
        ("add_to_unit", None, ""),
    ]
    assert access.may_read(stranger, patient)
    pages.post(elsewhere, {"do": "remove-patients", "identifiers": "P1"})
    assert not access.may_read(stranger, patient)
    with new_rows() as rows:
        pages.post(elsewhere, {"do": "remove-patients", "identifiers": "P1"})
    assert [(row.action, row.patient_id) for row in rows] == [("find_patient", patient.public_id)]
    assert "1 patient is in no care unit" in pages.post(general, {"do": "remove-patients", "identifiers": "P1"}).text
    too_many = "\n".join(map(str, range(units.MOST_IDENTIFIERS + 1)))
    assert "Give 1 to 2,000" in pages.post(general, {"do": "add-patients", "identifiers": too_many}).text


def test_grants_are_listed_without_their_patients_and_revoked(pages, stranger):
    patient = factories.patient("X-4711")
    emergencies.open_in_emergency(stranger, "X-4711", "Unconscious on arrival.")
    Grant.objects.create(user=stranger.user, patient=patient, task="project 1")
    page = pages.get("/administration/grants/").text
    assert page.count(">stranger<") == 2
    assert not any(text in page for text in ("X-4711", "Unconscious", str(patient.public_id)))
    pages.post("/administration/grants/", {"emergency": EmergencyAccess.objects.get().pk})
    pages.post("/administration/grants/", {"name": "stranger", "task": "project 1"})
    assert command("grants", "list") == {"tasks": [], "emergencies": []}
    assert not access.charted_patients(stranger).exists()


def test_the_commands_do_the_same(stranger, patient, tmp_path):
    (file := tmp_path / "ward.csv").write_text("patient_id\nP1\n")
    emergencies.open_in_emergency(stranger, "P1", "Unconscious on arrival.")
    assert command("grants", "revoke", "stranger", "--emergencies") == {"name": "stranger", "revoked": 1}
    command("units", "add", "Ward 2")
    command("units", "rename", "Ward 2", "--to", "Ward 3")
    assert command("units", "add-patients", "Ward 3", "--patients", file)["changed"] == 1
    assert command("users", "set", "stranger", "--unit", "Ward 3")["roles"] == ["clinician"]
    assert access.may_read(stranger, patient)
    with pytest.raises(CommandError, match="no care unit named Wrad 3"):
        command("users", "set", "stranger", "--role", "reviewer", "--unit", "Wrad 3")
    assert command("users", "set", "stranger", "--no-units") == {
        "name": "stranger",
        "roles": ["clinician"],
        "units": [],
        "enabled": True,
    }
