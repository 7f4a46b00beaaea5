"""The course as mCODE, by command, download and API."""

import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from fhir.resources.R4B.bundle import Bundle

from patients.models import Patient
from qa.chart import mcode
from qa.chart.course_json import course_json
from qa.facts.course import Course, course_of
from qa.facts.models import CourseEvent, Tumour
from qa.facts.tumours import TumourList
from tests import factories
from tests.api.helpers import Caller, failure, logged
from tests.course.deciding import decided
from tests.course.helpers import work_out

TREATMENTS = ("given", "held", "stopped", "prescribed", "planned", "refused")
FINDINGS = ("present", "suspected", "absent")


def valid(bundle):
    """The resources. The library lets empty elements and loose references pass."""
    text = json.dumps(bundle, allow_nan=False)
    Bundle.model_validate_json(text)
    assert not re.search(r'[:,\[] ?(null|""|\[\]|\{\}|false)', text)
    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert set(re.findall(r'"reference": "([^"]+)"', text)) <= set(urls) and len(set(urls)) == len(urls)
    return [entry["resource"] for entry in bundle["entry"]]


def exported(*events, tumours=(), state="proposed"):
    """Each event is its kind, name, group and status, and any other fields."""
    rows = []
    for number, (kind, name, group, status, *more) in enumerate(events, 1):
        quotes = [{"document": 1, "text": "As\x0c told.", "date": None}]
        found = {"kind": kind, "name": name, "group": group, "status": status, "chance": 0.9, "quotes": quotes}
        found |= {"start": "", "end": "", "ongoing": False} | (more[0] if more else {})
        rows.append(CourseEvent(number=number, state=state, found=found, found_then=found))
    course = Course(rows, TumourList(tumours), frozenset(), "2024-06-01")
    return valid(mcode.bundle(Patient(identifier="P1", source="hospital"), course))[1:]


def follows(resource):
    return resource["meta"].get("profile", [""])[0].rpartition("/mcode-")[2]


def review(resource):
    return resource["meta"]["tag"][0]["code"]


def code(concept):
    return concept["coding"][0]["code"]


def test_a_history_becomes_a_bundle_with_peoples_decisions(history, clinician, tmp_path):
    work_out(history)
    decided(clinician, history, "reject", "bone metastasis")
    decided(clinician, history, "correct", "tamoxifen", start="2019")
    file = tmp_path / "bundle.json"
    call_command("course", "P1", "--fhir", str(file), stdout=io.StringIO(), stderr=io.StringIO())
    resources = valid(json.loads(file.read_text()))
    assert file.stat().st_mode & 0o777 == 0o600 and ("export_course", history.public_id) in logged()
    drugs = {each["medicationCodeableConcept"]["text"]: each for each in resources if "effectivePeriod" in each}
    assert (drugs["tamoxifen"]["effectivePeriod"]["start"], review(drugs["tamoxifen"])) == ("2019", "confirmed")
    olaparib = drugs["olaparib"]
    assert (olaparib["status"], review(olaparib)) == ("on-hold", "unconfirmed")
    assert code(olaparib["medicationCodeableConcept"]) == "L01XK01" and "not confirmed" in olaparib["note"][0]["text"]
    assert [each["valueInteger"] for each in olaparib["extension"] if "line-of-therapy" in each["url"]] == [2]
    spread = [each for each in resources if follows(each) == "secondary-cancer-condition"]
    assert [(code(each["code"]), code(each["verificationStatus"])) for each in spread] == [("94381002", "unconfirmed")]
    assert {each["status"] for each in resources if each["resourceType"] == "Observation"} == {"preliminary"}
    assert {
        *("cancer-patient", "cancer-disease-status", "genomic-variant", "tumor-marker-test"),
        *("ecog-performance-status", "cancer-related-surgical-procedure"),
    } <= set(map(follows, resources))


@pytest.mark.parametrize(
    ("name", "group"), [("letrozole", "endocrine"), ("mastectomy", "operation"), ("radiotherapy", "radiotherapy")]
)
def test_only_what_was_given_is_an_administration_or_a_procedure(name, group):
    resources = exported(*(("treatment", name, group, status) for status in (*TREATMENTS, "unclear")))
    assert [(each["resourceType"].endswith("Request"), each["status"], each.get("intent")) for each in resources] == [
        (False, "completed", None),
        (False, "on-hold", None),
        (False, "stopped", None),
        (True, "unknown", "order"),
        (True, "unknown", "plan"),
        (True, "cancelled" if group == "endocrine" else "revoked", "proposal"),
    ]


@pytest.mark.parametrize(
    ("fields", "period", "status"),
    [
        ({}, {"_start", "_end"}, "completed"),
        ({"start": "2019", "end": "2022-06"}, {"start", "end"}, "completed"),
        ({"start": "2024-02", "ongoing": True, "last_seen": "2024-05-20"}, {"start"}, "in-progress"),
        ({"start": "2015-02", "ongoing": True, "last_seen": "2015-05-20"}, {"start"}, "unknown"),
    ],
)
def test_dates_stay_partial_and_only_a_current_drug_is_in_progress(fields, period, status):
    (drug,) = exported(("treatment", "letrozole", "endocrine", "given", fields))
    assert (drug["effectivePeriod"].keys(), drug["status"]) == (period, status)
    assert all(drug["effectivePeriod"].get(name) == fields.get(name) for name in ("start", "end"))


def test_what_is_suspected_or_denied_has_no_profile_even_when_confirmed():
    names = [("liver metastasis", "site"), ("progression", "status")]
    resources = exported(*(("disease", *each, status) for each in names for status in FINDINGS), state="confirmed")
    assert list(map(follows, resources)) == ["secondary-cancer-condition", "", "", "cancer-disease-status", "", ""]
    assert [code(each["verificationStatus"]) for each in resources[:3]] == ["confirmed", "provisional", "refuted"]
    assert ["coding" in each["valueCodeableConcept"] for each in resources[3:]] == [True, False, False]


def test_no_known_allergies_gives_way_to_an_allergy():
    none = ("toxicity", "allergy", "allergy", "absent")
    penicillin = ("toxicity", "allergy: penicillin", "allergy", "present", {"chance": 0.55})
    assert [code(each["code"]) for each in exported(none)] == ["716186003"]
    assert [(each["code"], review(each)) for each in exported(none, penicillin)] == [({"text": "penicillin"}, "unsure")]


@pytest.mark.parametrize(
    ("name", "group", "value", "expected"),
    [
        ("PSA", "marker", "<0.1", {"valueQuantity": {"value": 0.1, "comparator": "<"}}),
        ("Ki-67", "score", "35", {"valueQuantity": {"value": 35, "unit": "%"}}),
        ("ECOG", "performance", "0", {"valueInteger": 0}),
        ("ECOG", "performance", "1-2", {"valueCodeableConcept": {"text": "1-2"}}),
        ("HER2", "receptor", "low", {"valueCodeableConcept": {"text": "low"}}),
        ("XY-12", "", "1e999", {"valueCodeableConcept": {"text": "1e999"}}),
    ],
)
def test_a_result_keeps_its_value_and_gains_no_unit_of_a_laboratory(name, group, value, expected):
    (result,) = exported(("result", name, group, "present", {"value": value}))
    assert {key: each for key, each in result.items() if key.startswith("value")} == expected


def test_an_event_points_to_a_tumour_only_if_there_is_one():
    drug = ("treatment", "letrozole", "endocrine", "given")
    left = Tumour(number=1, site="breast", side="left", diagnosed="2018-03", state="confirmed")
    given, primary = exported(drug, tumours=[left])
    assert given["reasonReference"] == [{"reference": f"urn:uuid:{primary['id']}"}]
    assert (follows(primary), primary["onsetDateTime"]) == ("primary-cancer-condition", "2018-03")
    assert code(primary["bodySite"][0]["extension"][0]["valueCodeableConcept"]) == "7771000"
    both = exported(drug, tumours=[left, Tumour(number=2, site="other", state="confirmed")])
    (given,) = [each for each in both if each["resourceType"] == "MedicationAdministration"]
    assert "reasonReference" not in given and "reasonCode" in given


def test_the_api_works_it_out_and_exports_only_todays_record(history, clinician, stranger, browse):
    caller, path = Caller(clinician), f"/patients/{history.public_id}/course"
    download = reverse("export-course", args=[history.public_id])
    assert caller.get(path).json()["search"] is None
    assert "not been worked out" in failure(caller.get(f"{path}/mcode"), 422)
    asked = caller.post(f"{path}/search")
    assert (asked.status_code, asked.json()["search"]) == (202, "queued")
    factories.drain()
    assert caller.get(path).json() == {"search": "done"} | course_json(course_of(history))
    file = browse(clinician).get(download)
    assert file["Content-Type"] == "application/fhir+json" and "P1" not in file["Content-Disposition"]
    assert valid(json.loads(file.content)) == valid(caller.get(f"{path}/mcode").json())
    assert all(failure(Caller(stranger).get(each), 404) for each in (path, f"{path}/mcode"))

    factories.patient("P1", "ECOG 2.", "2024-10-01")
    refused = browse(clinician).get(download)
    assert (refused.status_code, "not been worked out" in refused.text) == (409, True)
    assert caller.get(path).json()["search"] is None


def test_a_file_that_cannot_be_written_is_refused_before_the_model_works(history, reader, tmp_path):
    with pytest.raises(CommandError, match="cannot be written"):
        call_command("course", "P1", "--fhir", str(tmp_path / "missing" / "bundle.json"))
    assert not reader.checks
