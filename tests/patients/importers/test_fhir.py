import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.options import Options
from patients.importers.reading import read_files
from patients.importers.rows import LabResult
from patients.importers.text import words_in
from tests.patients.samples import (
    b64,
    bundle,
    cda,
    entries,
    fhir_patient,
    file,
    note,
    pdf,
    read,
    resource,
    texts,
    typed,
)

ER = resource("Observation", code={"text": "ER"}, valueQuantity={"value": 90, "unit": "%"}, status="final")
BOTH = [fhir_patient(), ER]
XML = """<Bundle xmlns="http://hl7.org/fhir"><entry><resource><Patient><id value="1"/>
  <identifier><system value="urn:oid:1.5"/><value value="P1"/></identifier></Patient></resource></entry>
  <entry><resource><Observation><code><text value="ER"/></code><subject><reference value="Patient/1"/></subject>
  <valueQuantity><value value="90"/><unit value="%"/></valueQuantity></Observation></resource></entry></Bundle>"""


def owners(rows):
    return [(row.identifier, entry.text) for row in rows for entry in row.entries]


@pytest.mark.parametrize(
    "data",
    [
        bundle(*BOTH),
        bundle(json.loads(bundle(*BOTH))),
        bundle(*BOTH).replace('{"resource"', '\n{"resource"'),
        json.dumps(BOTH, indent=2),
        "\r\n".join(map(json.dumps, reversed(BOTH))),
        "\n".join(json.dumps(each, indent=1) for each in BOTH),
        gzip.compress(bundle(*BOTH).encode("utf-8-sig")),
        XML,
    ],
)
def test_every_container_reads_the_same(data):
    assert owners(read(data)) == [("P1", "ER: 90 %")]


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "https://ehr.invalid/fhir/Patient/1/_history/3"},
        {"reference": "Patient?identifier=urn:oid:1.5|P1"},
        {"identifier": {"system": "urn:oid:1.5", "value": "P1"}},
    ],
)
def test_ways_to_name_the_subject(subject):
    assert owners(read(bundle(fhir_patient(), ER | {"subject": subject}))) == [("P1", "ER: 90 %")]


def test_references_reach_other_files_but_a_bundle_comes_first():
    drug = {"resourceType": "Medication", "id": "m", "code": {"text": "letrozole"}}
    order = resource("MedicationRequest", subject="Patient/2", medicationReference={"reference": "Medication/m"})
    parts = [order, drug, fhir_patient("2", "P2"), bundle(*BOTH), bundle(fhir_patient("1", "P3"), note("Hers")), ER]
    files = [file("f", each if isinstance(each, str) else json.dumps(each)) for each in parts]
    *rows, unsure = read_files(files, Options())
    assert owners(rows) == [("P2", "Prescription: letrozole"), ("P1", "ER: 90 %"), ("P3", "Hers")]
    assert "either of two patients" in unsure.reason


def test_a_birth_date_against_the_standard_is_read_or_refused_but_not_dropped():
    assert str(read(bundle(fhir_patient(born="2.3.1960")))[0].birth_date) == "1960-03-02"
    assert "ambiguous" in read(bundle(fhir_patient(born="02/03/1960")))[0].reason


def coded(text):
    return {"coding": [{"display": text}]}


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        (
            resource("Condition", code=coded("Cancer"), verificationStatus={"coding": [{"code": "refuted"}]}),
            "Diagnosis (refuted): Cancer",
        ),
        (
            resource("Procedure", code=coded("Mastectomy"), status="not-done", bodySite=[coded("Left breast")]),
            "Procedure (not-done): Mastectomy; body site: Left breast",
        ),
        (
            resource("MedicationRequest", medicationCodeableConcept=coded("Tamoxifen"), doNotPerform=True),
            "Prescription: Tamoxifen; do not perform: yes",
        ),
        (
            resource("FamilyMemberHistory", relationship=coded("Mother"), condition=[{"code": coded("Cancer")}]),
            "Family history, of a relative; relationship: Mother; condition: code: Cancer",
        ),
        (
            resource("Observation", code=coded("Panel"), component=[{"code": coded("PR"), "valueInteger": 0}]),
            "Panel\nPR: 0",
        ),
        (
            resource(
                "Condition",
                code=coded("Cancer"),
                verificationStatus={"coding": [{"system": "http://snomed.info/sct", "code": "1"}, {"code": "refuted"}]},
            ),
            "Diagnosis (refuted): Cancer",
        ),
        (resource("Observation", code=coded("ER"), valueRange={"low": {"value": 90, "unit": "%"}}), "ER: ≥90 %"),
        (resource("Observation", code=coded("ER"), valueRange={"high": {"value": 1, "unit": "%"}}), "ER: ≤1 %"),
        (
            resource(
                "Observation", code=coded("Nodes"), valueRatio={"numerator": {"value": 3}, "denominator": {"value": 3}}
            ),
            "Nodes: 3 / 3",
        ),
        (
            resource(
                "Condition",
                code=coded("Cancer"),
                bodySite=[coded("Breast") | {"extension": [{"url": "x/side", "valueCodeableConcept": coded("Left")}]}],
            ),
            "Diagnosis: Cancer; body site: Breast (side: Left)",
        ),
        (
            resource(
                "Observation",
                code=coded("PR"),
                _valueString={"extension": [{"url": "x/data-absent-reason", "valueCode": "masked"}]},
            ),
            "PR; value: data absent reason: masked",
        ),
        (ER | {"focus": [{"reference": "RelatedPerson/m"}]}, "ER: 90 %; about another person"),
        (
            resource(
                "DiagnosticReport",
                code=coded("Biopsy"),
                specimen=[{"display": "Left"}],
                text={"div": "<div>DCIS</div>"},
            ),
            "Biopsy; specimen: Left\nDCIS",
        ),
        (resource("BodyStructure", location=coded("Left breast")), "Body structure; location: Left breast"),
        (
            resource(
                "MedicationAdministration",
                medicationReference={"reference": "#m"},
                contained=[
                    {"resourceType": "Medication", "id": "m", "ingredient": [{"itemCodeableConcept": coded("FEC")}]}
                ],
            ),
            "Medication administered: item: FEC",
        ),
        (ER | {"valueQuantity": {"value": 1, "comparator": "<", "unit": "%"}}, "ER: <1 %"),
        (ER | {"modifierExtension": [{"url": "x/notAssessed", "valueBoolean": True}]}, "ER: 90 %; not assessed: yes"),
        (resource("Condition", code=coded("Cancer"), onsetDateTime="2009"), "Diagnosis: Cancer; onset: 2009"),
        (
            resource("DiagnosticReport", code=coded("Biopsy"), contained=[ER], conclusion="Ductal"),
            "Biopsy; conclusion: Ductal\nER: 90 %",
        ),
        (
            resource("DiagnosticReport", code=coded("Biopsy"), text={"div": "<div><p>Ductal &amp; invasive</p></div>"}),
            "Biopsy\nDuctal & invasive",
        ),
        (
            resource(
                "QuestionnaireResponse", item=[{"linkId": "1", "text": "Smoker", "answer": [{"valueBoolean": False}]}]
            ),
            "Questionnaire response\nSmoker: no",
        ),
    ],
)
def test_coded_facts_keep_what_qualifies_them(fact, text):
    assert texts(json.dumps(fact)) == [text]


def test_a_result_names_its_report_from_any_file_and_takes_its_date():
    report = resource("DiagnosticReport", "d", code=coded("Left breast histology"), effectiveDateTime="2021-03-04")
    panel = resource("Observation", "p", code=coded("Receptors"), hasMember=[{"reference": "Observation/r"}])
    foreign = report | {"code": coded("Right"), "subject": {"reference": "Patient/2"}, "result": panel["hasMember"]}
    parts = [ER, panel, foreign, report | {"result": [{"reference": "Observation/p"}]}]
    (entry,) = next(read_files([file("f", json.dumps(each)) for each in parts], Options())).entries
    assert (entry.text, entry.kind) == ("ER: 90 %; part of: Receptors, Left breast histology", "pathology")
    assert (str(entry.date), entry.original) == ("2021-03-04", None)


def test_a_reason_that_was_refuted_says_so():
    refuted = resource("Condition", "c", code=coded("Metastasis"), verificationStatus="refuted")
    scan = resource("Procedure", code=coded("Scan"), reasonReference=[{"reference": "Condition/c"}])
    assert texts(bundle(scan, refuted))[0] == "Procedure: Scan; reason: Metastasis (refuted)"


def test_a_document_is_dated_by_its_visit_and_not_by_its_filing():
    (entry,) = entries(bundle(note("Well", context={"period": {"start": "2016-05-09"}})))
    assert (entry.text, str(entry.date)) == ("Well", "2016-05-09")


def measured(name, unit, category="", **fields):
    system = "http://terminology.hl7.org/CodeSystem/observation-category"
    categories = [{"coding": [{"system": system, "code": category}]}] if category else []
    quantity = {"value": 4, "comparator": "<", "unit": unit}
    return json.dumps(resource("Observation", code=coded(name), category=categories, valueQuantity=quantity, **fields))


def test_a_laboratory_result():
    flagged = {"interpretation": [{"coding": [{"code": "L"}]}], "referenceRange": [{"low": {"value": 5}}]}
    (entry,) = entries(measured("Lymphocytes", "%", "laboratory", **flagged))
    assert (entry.kind, entry.results) == ("laboratory", (LabResult("Lymphocytes", "<4", "%", "≥5", "low"),))


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (measured("Glucose", "mmol/L"), "laboratory"),
        (measured("Glucose", "mmol/L", "vital-signs"), "codes"),
        (measured("Weight", "kg"), "codes"),
        (measured("Estrogen receptor", "%", "laboratory"), "pathology"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_is_the_laboratorys(data, kind):
    assert [(entry.kind, len(entry.results)) for entry in entries(data)] == [(kind, kind == "laboratory")]


@pytest.mark.parametrize(
    "attachment",
    [
        {"contentType": "text/plain; charset=iso-8859-15", "data": b64("Šy ä".encode("iso8859-15"))},
        {"contentType": "text/plain; charset=utf-16le", "data": b64("Šy ä".encode("utf-16le"))},
        {"contentType": "text/html", "data": b64("<span>Šy &auml;</span><script>x</script>")},
        {"contentType": "text/rtf", "data": b64(r"{\rtf1\ansi\ansicpg1252 \'8ay \'e4}")},
        {"contentType": "application/pdf", "data": b64(pdf(typed("Šy ä")))},
        {"contentType": "application/xml", "data": b64(cda("Šy ä"))},
        {"url": "https://ehr.invalid/Binary/b"},
        {"url": f"data:text/plain;base64,{b64('Šy ä')}"},
    ],
    ids=lambda attachment: attachment.get("contentType", "url"),
)
def test_attachments(attachment):
    binary = {"resourceType": "Binary", "id": "b", "contentType": "text/plain", "data": b64("Šy ä")}
    assert texts(bundle(note("", content=[{"attachment": attachment}]), binary)) == ["Šy ä"]


@pytest.mark.parametrize("attachment", [{"url": "https://ehr.invalid/x"}, {"data": "!?"}, {"data": b64(b"\x89PNG")}])
def test_an_attachment_with_no_text_is_noted(attachment):
    assert [entry.unread for entry in entries(bundle(note("", content=[{"attachment": attachment}])))] == [True]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"resourceType": "Observation", "secret', "not valid JSON"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested past"),
        ('{"a":' * 50_000, "nested past"),
        ('{"resourceType": "Observation"}', "one patient"),
        (json.dumps(ER | {"subject": {"reference": "Group/1"}}), "not a patient"),
        ('{"text": "secret"}', "no resourceType"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_rejected_alone(line, cause):
    rows = read("\n".join([json.dumps(ER), line, json.dumps(ER)]))
    (rejected,) = [row for row in rows if not hasattr(row, "entries")]
    assert (len(rows), rejected.where, cause in rejected.reason) == (3, "f line 2", True)
    assert "secret" not in rejected.reason


KEYS = st.sampled_from(
    words_in(
        "code coding text value reference identifier name extension url contained resourceType section div data status "
        "component item content relatesTo meta id result category subject hasMember low valueRange focus"
    )
)
SHAPES = st.recursive(
    st.sampled_from([None, True, 1, "", "#", "Patient/1", "Observation/r", "Patient"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["Patient", "Observation", "DiagnosticReport"]), st.dictionaries(KEYS, SHAPES, max_size=3))
def test_a_resource_of_any_shape_is_read_or_rejected(kind, fields):
    assert len(read(json.dumps(resource(kind) | fields | {"resourceType": kind}))) == 1


def test_a_condition_says_that_its_section_rules_it_out():
    section = {"title": "Ruled out", "entry": [{"reference": "Condition/c"}]}
    letter = resource("Composition", "d", title="Letter", section=[section])
    condition = resource("Condition", "c", code={"text": "Bone metastasis"})
    read = texts(bundle(letter, fhir_patient(), condition))
    assert [text for text in read if "Bone metastasis" in text and "Ruled out" not in text] == []
    assert len(read) == 2
