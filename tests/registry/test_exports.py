import io
import json

import openpyxl
import pytest
from fhir.resources.R4B.bundle import Bundle

from patients.audit import SYSTEM
from patients.models import Document, Patient
from qa.answers.models import Answer
from qa.registry import exports
from qa.registry.exports import contents
from qa.review.highlights import passage_id
from qa.review.models import Notice
from tests import factories
from tests.registry.helpers import (
    calibrate_and_accept,
    csv_rows,
    decide,
    dispute,
    exported,
    line_of,
    logged,
    many,
    run_table,
    sign,
    start,
)

SIDE = "Resection of the left breast."


def sheet(data, name):
    header, *rows = openpyxl.load_workbook(io.BytesIO(data))[name].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def resources(table):
    data = exported(table, "fhir")
    Bundle.model_validate_json(data)
    return [entry["resource"] for entry in json.loads(data)["entry"]]


def extensions(element):
    return {each["url"].rpartition("/")[2]: list(each.values())[1] for each in element["extension"]}


def side_in_every_format(table):
    """The answer, its status, its confidence, its evidence and who verified it, which every format must agree on."""
    names = ("status", "confidence", "evidence", "verified_by")
    wide = csv_rows(exported(table, "csv"))[0]
    found = [[wide["CQ3"], *(wide[f"CQ3_{name}"] for name in names)]]
    for row in (csv_rows(exported(table, "csv-long"))[0], sheet(exported(table, "xlsx"), "Answers")[0]):
        found.append([row[name] for name in ("answer", *names)])
    item = resources(table)[1]["item"][0]
    facts = extensions(item)
    quote = facts["evidence"][0]["valueString"] if "evidence" in facts else ""
    code = item["answer"][0]["valueCoding"]["code"]
    found.append([code, facts["status"], facts.get("confidence"), quote, facts.get("verified-by")])
    (agreed,) = {tuple(str(value or "") for value in each) for each in found}
    return agreed


def test_a_raw_score_is_never_exported_as_a_confidence(table):
    assert Answer.objects.get(job__key="CQ3").confidence > 0
    assert side_in_every_format(table) == ("Left", "needs_review", "", SIDE, "")
    calibrate_and_accept(0.99996)
    assert side_in_every_format(table) == ("Left", "accepted", "0.999", SIDE, "")
    Answer.objects.update(review_reasons=[{"code": "unlike_the_labels", "message": "Too few cases."}])
    assert side_in_every_format(table) == ("Left", "needs_review", "", SIDE, "")


def test_a_correction_takes_neither_the_models_confidence_nor_its_passage(table, clinician, reviewer, patient):
    calibrate_and_accept()
    dispute(clinician, table, patient)
    assert csv_rows(exported(table, "csv"))[0]["CQ3_notes"] == "Disputed by clinician: Wrong side."
    decide(reviewer, table, patient, "Right")
    assert side_in_every_format(table) == ("Right", "corrected", "", "", "reviewer")
    dispute(clinician, table, patient)
    decide(reviewer, table, patient, "Right", passage=passage_id(line_of(table, patient).cells[1].quotes[0]))
    assert side_in_every_format(table)[3] == "Invasive ductal carcinoma, 18 mm."


def test_whoever_exported_a_wrong_answer_is_told_of_its_correction(table, colleague, reviewer, patient):
    exported(table, "csv", colleague)
    decide(reviewer, table, patient, "Right")
    assert [(each.user, each.seen_value) for each in Notice.objects.all()] == [(colleague.user, "Left")]


def test_a_lapsed_sign_off_names_no_signer(verified_table, clinician, patient):
    def signing():
        row, response = csv_rows(exported(verified_table, "csv"))[0], resources(verified_table)[1]
        signed_only = csv_rows(exported(verified_table, "csv", signed_only=True))
        return row["sign_off"], row["signed_by"], response["status"], response.get("author"), len(signed_only)

    assert signing() == ("unsigned", "", "in-progress", None, 0)
    sign(clinician, verified_table, patient)
    assert signing() == ("signed", "clinician", "completed", {"display": "clinician"}, 1)
    factories.patient(text="A later note.")
    assert signing() == ("lapsed", "", "in-progress", None, 0)
    row = sheet(exported(verified_table, "xlsx"), "Table")[0]
    assert (row["record_changed"], row["lapsed_because"]) == (True, "record_changed")


def test_reading_in_parts_and_unread_scans_are_shown_and_exported(table, clinician, patient, browse):
    Answer.objects.update(parts=3, unread=2)
    for row in (csv_rows(exported(table, "csv"))[0], sheet(exported(table, "xlsx"), "Table")[0]):
        assert (int(row["parts"]), int(row["unread_documents"])) == (3, 2)
    facts = extensions(resources(table)[1])
    assert (facts["parts"], facts["unread-documents"]) == (3, 2)
    grid = browse(clinician).get(table.get_absolute_url()).text
    assert "Read in 3 parts" in grid
    assert "2 unreadable" in grid
    row = browse(clinician).get(f"{table.get_absolute_url()}patients/{patient.public_id}/").text
    assert "Read in 3 parts" in row
    assert "2 documents in this record could not be read" in row


@pytest.mark.parametrize(
    ("issuer", "system", "assigner"),
    [
        ("1.2.246.21", "urn:oid:1.2.246.21", None),
        ("https://ehr.invalid/mrn", "https://ehr.invalid/mrn", None),
        ("City Lab", "https://ccqa.invalid/fhir/source/hospital", {"display": "City Lab"}),
        ("fhir-id", "https://ccqa.invalid/fhir/source/hospital", None),
    ],
)
def test_fhir_names_the_issuer_of_the_patients_identifier(table, issuer, system, assigner):
    Patient.objects.update(issuer=issuer, source="hospital")
    identifier = resources(table)[1]["subject"]["identifier"]
    assert (identifier["system"], identifier.get("assigner")) == (system, assigner)


def test_a_withdrawn_documents_words_do_not_leave(table):
    Document.objects.update(until_version=2)
    assert side_in_every_format(table)[3] == ""
    assert "withdrawn" in csv_rows(exported(table, "csv"))[0]["CQ3_notes"]


@pytest.mark.parametrize("format_name", exports.FORMATS)
def test_only_ones_own_patients_are_exported_and_each_is_logged(clinician, format_name, monkeypatch):
    monkeypatch.setattr(contents, "CHUNK", 2)
    *own, annotated = many(4)
    table = start(SYSTEM, [*many(1, "FOREIGN", unit="Elsewhere"), annotated, *own])
    clinician.user.grants.create(patient=annotated, task="annotation 1")
    data = exported(table, format_name, clinician)
    text = str(sheet(data, "Table") + sheet(data, "Answers")) if format_name == "xlsx" else data.decode()
    assert [name for name in ("M0", "M1", "M2", "M3", "FOREIGN0") if name in text] == ["M0", "M1", "M2"]
    assert logged("export_table", patient_id__isnull=False) == [each.public_id for each in own]


def test_text_stays_text_and_numbers_are_numbers(clinician, reader):
    reader.favours = ["Left", "18", "2/14"]
    odd = factories.patient("=007", "=HYPERLINK(A1) left breast, tumour size 18 mm, 2/14 nodes")
    table = run_table(clinician, [odd], ["CQ3", "CQ9", "CQ11"])
    row = csv_rows(exported(table, "csv"))[0]
    assert (row["patient_id"], row["CQ3_evidence"][:3]) == ("'=007", "'=H")
    data = exported(table, "xlsx")
    values = list(sheet(data, "Table")[0].values())
    assert [values[0], *values[-3:]] == ["=007", "Left", 18, "2/14"]
    book = openpyxl.load_workbook(io.BytesIO(data))
    assert "f" not in {cell.data_type for each in book for row in each for cell in row}


def test_the_responses_fit_their_questionnaire(clinician, patient, reader):
    reader.favours = ["Left", "18", "Unknown"]
    table = run_table(clinician, [patient], [])
    questionnaire, response = resources(table)
    assert response["questionnaire"] == questionnaire["url"]
    assert response["subject"]["identifier"]["value"] == "P1"
    assert len(response["item"]) == 27
    for asked, item in zip(questionnaire["item"], response["item"], strict=True):
        assert (item["linkId"], item["text"]) == (asked["linkId"], asked["text"])
        (answer,) = item["answer"]
        assert answer in asked.get("answerOption", []) or (asked["type"] == "open-choice" and answer["valueString"])


def test_an_unanswered_question_is_blank_and_says_why(clinician, patient):
    table = start(clinician, [patient])
    row, item = csv_rows(exported(table, "csv"))[0], resources(table)[1]["item"][0]
    assert (row["CQ3"], row["CQ3_status"]) == ("", "waiting")
    assert ("answer" in item, extensions(item)) == (False, {"status": "waiting"})


def test_the_rows_of_a_patient_with_two_cancers_say_so(clinician, patient, browse):
    factories.patient("TWO", "Left breast: invasive ductal carcinoma.", "2012-01-01", type="pathology")
    twice = factories.patient("TWO", "Right breast: invasive lobular carcinoma.", "2021-01-01", type="pathology")
    table = run_table(clinician, [patient, twice])
    assert [row["several_cancers"] for row in csv_rows(exported(table, "csv"))] == ["false", "true", "true"]
    page = browse(clinician).get(table.get_absolute_url()).text
    assert "Left breast, 2012" in page and "Right breast, 2021" in page
