import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
