import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.importers.rows import LabResult
from tests.patients.samples import b64, entries, hl7, obr, obx, pdf, read, segment, texts, typed

PLAIN = hl7(obr(), obx("Hyvä arpi"))


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.replace("\r", "\r\n"),
        PLAIN.replace("\r", "\n\n"),
        f"\x0b{PLAIN}\x1c\r",
        f"FHS|^~\\&\rBHS|^~\\&\r{PLAIN}BTS|1\rFTS|1",
        PLAIN.replace("|", "#").replace("^", "$"),
        PLAIN.replace("ä", "\\XE4\\"),
        PLAIN.replace("\rOBX|", " OBX|"),
        PLAIN.replace("\rPID|", " PID|"),
        PLAIN.encode("cp1252"),
        PLAIN.encode("utf-16"),
    ],
)
def test_a_message_reads_the_same_however_it_was_saved(data):
    (row,) = read(data)
    assert (row.identifier, row.issuer, row.name, row.birth_date) == ("P1", "LAB", "Ann Example", dt.date(1960, 3, 2))
    (entry,) = row.entries
    assert (entry.text, entry.kind, entry.date) == ("Diagnosis: Hyvä arpi", "pathology", dt.date(2021, 3, 4))


def test_the_declared_character_set_is_used():
    message = hl7(obr(), obx("Šašlik")).replace("|2.5", "|2.5||||||8859/15")
    assert texts(message.encode("iso8859-15")) == ["Diagnosis: Šašlik"]


@settings(derandomize=True, max_examples=150)
@given(st.text("ab |^~&\\\nFX0.ä", min_size=1).map(lambda text: f"<{text}>"))
def test_escaped_text_comes_back(text):
    escapes = {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\", "\n": "\\.br\\"}
    assert texts(hl7(obr(), obx(text.translate(str.maketrans(escapes))))) == [f"Diagnosis: {text}"]


@pytest.mark.parametrize(
    ("results", "text"),
    [
        ([obx("1\\2 nodes, H&E, 10^9")], "Diagnosis: 1\\2 nodes, H&E, 10^9"),
        ([obx("One"), obx(""), obx("two\nthree~four")], "Diagnosis: One\ntwo\nthree\nfour"),
        ([obx("<^1", "ER^ER", "SN", f6="%")], "ER: <1 %"),
        ([obx("^2^/^14", "N^Nodes", "SN")], "Nodes: 2/14"),
        ([obx("1^Positive^L", "^HER2", "CWE", "P")], "HER2: Positive (preliminary)"),
        ([obx("41", "^CA 15-3", "NM", f6="kU/l", f7="<30", f8="H")], "CA 15-3: 41 kU/l (high; reference <30)"),
        ([obx("Wrong", status="W"), obx("Right"), segment("NTE", f3="Seen twice")], "Diagnosis: Right\nSeen twice"),
        ([obx("{\\E\\rtf1 Ductal \\E\\b carci"), obx("noma}")], "Ductal carcinoma"),
        ([obx("Size ~5 mm ~2. Node~3 blocks")], "Diagnosis: Size ~5 mm \n2. Node\n3 blocks"),
        ([obx("0.4", "^ANC", "NM", f6="10^9/L")], "ANC: 0.4 10^9/L"),
        ([obx("75", "^Dose", "NM", f6="mg/m^2")], "Dose: 75 mg/m^2"),
        ([obx("4", "^WBC", "NM", f6="10*9/L^10^9/L^UCUM", f8="L~A")], "WBC: 4 10*9/L (low, abnormal)"),
        ([obx("^1", "^ER", "NR", f6="%"), obx("90^", "^PR", "NR", f6="%")], "ER: ≤1 %\nPR: ≥90 %"),
        ([obx("n\\XC3\\\\XA4\\yte")], "Diagnosis: näyte"),
        ([obx("DCIS", f17="^IHC", f20="^Left breast")], "Diagnosis: DCIS (site Left breast; method IHC)"),
        ([obx("Ductal"), obx("Amplified", status="P")], "Diagnosis: Ductal\nDiagnosis: Amplified (preliminary)"),
        (
            [obx("Ductal"), obx("3+", "^HER2", status="W"), segment("NTE", f3="Not hers")],
            "Diagnosis: Ductal\nComment on a withdrawn result (HER2): Not hers",
        ),
        (
            [obx("left", "^Site", f4="1"), obx("right", "^Site", f4="2"), obx("DCIS", f4="1.1")],
            "Site (1): left\nSite (2): right\nDiagnosis (1.1): DCIS",
        ),
        (
            [obx("DCIS", f4="2"), "SPM|1|||||||^Left", "SPM|2|||||||^Right"],
            "Diagnosis (2): DCIS\nSpecimen (1): Left\nSpecimen (2): Right",
        ),
        (
            [obx("left", "^Site", f4="1"), obx("right", "^Site", f4="2"), obx("benign", f4="1"), obx("DCIS", f4="2")],
            "Site (1): left\nSite (2): right\nDiagnosis (1): benign\nDiagnosis (2): DCIS",
        ),
    ],
)
def test_results(results, text):
    assert texts(hl7(obr(), *results)) == [text]


def test_a_pdf_cut_over_several_segments():
    data = b64(pdf(typed("Lobular carcinoma")))
    parts = [obx(f"^AP^PDF^Base64^{piece}", kind="ED") for piece in (data[:200], data[200:])]
    assert texts(hl7(obr(), *parts)) == ["Lobular carcinoma"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(8, 60), st.booleans())
def test_an_attachment_may_be_cut_anywhere(cut, encoded_apart):
    rtf = rb"{\rtf1\ansi Nodes show no evidence of metastatic carcinoma, n\'e4yte ok}"
    pieces = (b64(rtf[:cut]), b64(rtf[cut:])) if encoded_apart else (b64(rtf)[:cut], b64(rtf)[cut:])
    parts = [obx(f"^AP^RTF^Base64^{piece}", kind="ED") for piece in pieces]
    assert texts(hl7(obr(), *parts)) == ["Nodes show no evidence of metastatic carcinoma, näyte ok"]


def test_an_attachment_says_that_its_report_is_preliminary():
    attached = obx(f"^TEXT^^Base64^{b64('Benign')}", "^Report", "ED")
    assert texts(hl7(obr("P"), obx("See report"), attached))[1] == "Preliminary report\nBenign"


def test_a_specimen_goes_with_its_own_orders():
    left, right = "SPM|1|||||||^Left", "SPM|2|||||||^Right"
    expected = ["Specimen: Left\nDiagnosis: DCIS", "Specimen: Right\nDiagnosis: Benign"]
    assert texts(hl7(obr(), obx("DCIS"), left, obr(), obx("Benign"), right)) == expected
    assert texts(hl7(left, obr(), "ORC|SC", obx("DCIS"), right, obr(), obx("Benign"), event="OUL^R22")) == expected
    in_order = segment("OBR", f4="^Biopsy", f15="T&Tissue^^^B&Breast^L&Left")
    assert texts(hl7(in_order, obx("DCIS"))) == ["Specimen: Tissue, Breast, Left\nDiagnosis: DCIS"]


def test_an_order_is_no_result_and_its_cancellation_is_its_own():
    order = segment("OBR", f4="^Bone scan", f13="Metastases?")
    assert texts(hl7("ORC|NW", order, "ORC|CA", order, event="ORM^O01")) == [
        "Ordered\nClinical information: Metastases?",
        "Order cancelled\nClinical information: Metastases?",
    ]


def test_a_message_in_two_pieces_is_joined_or_reported():
    first = hl7(obr(), obx("There is n"), "ADD", "DSC|77")
    second = "MSH|^~\\&|LAB||||20210305||ORU^R01|2|P|2.5||77\rADD|o tumour.||||||F\r"
    first = first.replace("There is n||||||F", "There is n")
    assert texts(first + second) == ["Diagnosis: There is no tumour."]
    assert [entry.unread for entry in entries(first)] == [False, True]


@pytest.mark.parametrize(
    ("section", "result", "kind"),
    [
        ("", obx("41", "^CA 15-3", "NM", f6="kU/l"), "laboratory"),
        ("MB", obx("^No growth", "^Culture", "CWE"), "laboratory"),
        ("SP", obx("41", "^Count", "NM", f6="10^9/l"), "pathology"),
        ("LAB", obx("90", "^Estrogen receptor", "NM", f6="%"), "pathology"),
        ("", obx("72", "^Pulse", "NM", f6="/min"), "note"),
        ("", obx("58", "^Ejection fraction", "NM", f6="%"), "note"),
    ],
)
def test_what_is_the_laboratorys(section, result, kind):
    (entry,) = entries(hl7(segment("OBR", f4="^Test", f24=section), result))
    assert (entry.kind, len(entry.results)) == (kind, kind == "laboratory")


def test_each_day_of_a_series_of_results_has_its_own_entry():
    series = [
        obx(v, "^CEA", "NM", f6="ug/l", f7="<5", f8=f, f14=d)
        for v, f, d in (("3", "N", "20210101"), ("9", "H", "20210202"))
    ]
    assert [(entry.date.month, *entry.results) for entry in entries(hl7(segment("OBR", f4="^CEA"), *series))] == [
        (1, LabResult("CEA", "3", "ug/l", "<5")),
        (2, LabResult("CEA", "9", "ug/l", "<5", "high")),
    ]


def test_an_original_is_one_patients_message_and_reads_the_same_again():
    hers = hl7(obr(), obx("Šašlik")).replace("|2.5", "|2.5||||||8859/15")
    first, _ = entries(f"{hers}{hl7(obr(), obx('His'), patient='P2')}BTS|2".encode("iso8859-15"))
    assert (first.original.data, entries(first.original.data)) == (hers.encode(), [first])
    assert [entry.original for entry in entries(hl7(obr(), obx("Hers"), "PID|2||P2", obr(), obx("His")))] == [None] * 2


def test_a_link_is_noted_and_not_followed():
    (entry,) = entries(hl7(obr(), obx("file:report.pdf^^AP^PDF", kind="RP")))
    assert entry.unread
    assert "not followed" in entry.text


def test_each_patient_of_a_message_gets_their_own_results():
    rows = read(hl7(obr(), obx("Hers"), "PID|2||9^^^^SS~007^^^^MR", obr(), obx("His")))
    assert [(row.identifier, row.entries[0].text) for row in rows] == [
        ("P1", "Diagnosis: Hers"),
        ("007", "Diagnosis: His"),
    ]


def test_coded_facts():
    given_ = segment("RXA", f3="20210601", f5="L01^docetaxel", f6="120", f7="mg", f20="RE")
    assert texts(hl7(segment("DG1", f3="C50.4^Breast cancer"), given_, event="ADT^A08")) == [
        "Diagnosis: Breast cancer",
        "Medication administered (refused): docetaxel, 120, mg",
    ]


@pytest.mark.parametrize(
    ("segments", "text"),
    [
        (
            [segment("DG1", f3="^Metastasis", f6="W"), "NTE|1||Unlikely"],
            "Diagnosis (working diagnosis): Metastasis; note: Unlikely",
        ),
        ([segment("IAM", f3="^Penicillin", f17="E")], "Allergy (erroneous): Penicillin"),
        ([segment("PRB", f1="AD", f3="^Relapse", f13="RO^Ruled out")], "Problem (Ruled out): Relapse"),
        ([segment("RXA", f5="^docetaxel", f21="D")], "Medication administered (deleted by its sender): docetaxel"),
        (
            ["ORC|HD", segment("RXE", f2="^morphine", f3="5", f4="10", f5="mg"), "TQ1|1||Q4H", "RXR|^oral"],
            "Prescription (on hold): morphine, 5-10, mg; timing: Q4H; route: oral",
        ),
    ],
)
def test_a_fact_keeps_what_qualifies_it(segments, text):
    assert texts(hl7(*segments, event="ADT^A08")) == [text]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (hl7(obr(), obx("secret"), patient="UNKNOWN"), "no identifier"),
        (hl7(obr(), obx("secret")).replace("PID", "ZID"), "no PID"),
        (hl7("MRG|P2", event="ADT^A40"), "not applied"),
        ("MSH|\rPID|1||P2\r", "no readable MSH"),
    ],
)
def test_a_bad_message_is_rejected_alone(message, cause):
    first, rejected, last = read(PLAIN + message + PLAIN)
    assert (rejected.where, cause in rejected.reason) == ("f line 5", True)
    assert first.entries == last.entries
