import datetime as dt
import zlib

import pytest

from patients.importers.rows import LabResult
from tests.patients.samples import SCAN, b64, cda, entries, pdf, read, sections, structured, texts, typed


def observation(name, value, attributes=""):
    return f'<entry><observation {attributes}><code displayName="{name}"/>{value}</observation></entry>'


def embedded(data, attributes='mediaType="application/pdf"'):
    return cda(f'<nonXMLBody><text representation="B64" {attributes}>{b64(data)}</text></nonXMLBody>')


PLAIN = cda("Hyvä\n   arpi")


@pytest.mark.parametrize(
    "data",
    [
        PLAIN,
        "\n" + PLAIN,
        PLAIN.encode("utf-16"),
        PLAIN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        PLAIN.replace('xmlns="', 'xmlns:v3="').replace("<", "<v3:").replace("<v3:/", "</v3:").replace("v3:?", "?"),
        f"<Envelope>{PLAIN.partition('?>')[2]}</Envelope>",
    ],
)
def test_a_document_reads_the_same_however_it_was_saved(data):
    (row,) = read(data)
    assert (row.identifier, row.issuer, row.name, row.birth_date) == ("P1", "1.5", "Ann Example", dt.date(1960, 3, 2))
    assert [(e.text, e.kind, e.date, e.time) for e in row.entries] == [
        ("Hyvä arpi", "pathology", dt.date(2021, 3, 4), dt.time(10, 30))
    ]


def test_narrative_keeps_its_rows_and_its_deletions():
    table = "<table><tr><th>ER</th><th>PR</th></tr><tr><td/><td>5 <content>%</content></td></tr></table>"
    text = f'{table}<paragraph><content revised="delete">left</content> right<br/>10<sup>9</sup></paragraph>'
    assert texts(cda(text)) == ["ER | PR\n| 5 %\n[struck out: left] right\n10^9"]


def test_entries_add_what_the_narrative_lacks():
    side = '<qualifier><name displayName="side"/><value displayName="left"/></qualifier>'
    content = (
        "<title>Findings</title><text>Ductal carcinoma, 2 cm</text>"
        + observation("Histology", '<value displayName="Ductal carcinoma"/>')
        + observation("Grade", '<value value="2"/>')
        + observation("Finding", f'<value displayName="Metastasis">{side}</value>', 'negationInd="true"')
    )
    assert texts(cda(structured(content))) == [
        "Findings:\nDuctal carcinoma, 2 cm\nGrade: 2\nFinding: Metastasis, side left (negated: absent or not done)"
    ]


DRUG = "<consumable><product><manufacturedMaterial><name>Tamoxifen</name></manufacturedMaterial></product></consumable>"
MOTHER = '<subject><relatedSubject><code code="MTH"/></relatedSubject></subject>'


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        (
            observation("ER", '<value><low nullFlavor="NINF"/><high value="1" unit="%" inclusive="false"/></value>'),
            "ER: <1 %",
        ),
        (observation("ER", '<value><low value="90" unit="%"/></value>'), "ER: ≥90 %"),
        (observation("Nodes", '<value><numerator value="2"/><denominator value="14"/></value>'), "Nodes: 2 / 14"),
        (observation("HER2", '<value displayName="Not detected"/>'), "HER2: Not detected"),
        (observation("Relapse", "", 'negationInd="true"'), "Relapse (negated: absent or not done)"),
        (
            observation("Relapse", '<value nullFlavor="UNK"/><targetSiteCode displayName="Liver"/>'),
            "Relapse: not known (site Liver)",
        ),
        (
            observation("Finding", f'<value displayName="Ovarian cancer"/>{MOTHER}'),
            "Finding: Ovarian cancer (about mother)",
        ),
        (
            observation(
                "Finding", '<value><originalText><reference value="#a"/></originalText></value>', 'negationInd="true"'
            ),
            "Finding: Tamoxifen (negated: absent or not done)",
        ),
        (
            f'<entry><substanceAdministration nullFlavor="UNK">{DRUG}</substanceAdministration></entry>',
            "Tamoxifen (not known whether this is so)",
        ),
        (
            f'<entry><supply><doseQuantity value="20" unit="mg"/>{DRUG}</supply></entry>',
            "Tamoxifen (dose 20 mg)",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_an_entry_keeps_what_qualifies_it(entry, line):
    narrative = '<text><content ID="a">Tamoxifen</content>. HER2 sent, BRCA not detected.</text>'
    assert texts(cda(structured(narrative + entry))) == [f"Tamoxifen. HER2 sent, BRCA not detected.\n{line}"]


def test_laboratory_results_are_entries_of_their_own_day():
    flagged = '<effectiveTime value="20210102"/><value value="41" unit="kU/l"/><interpretationCode code="H"/>'
    content = observation("CA 15-3", flagged) + observation("Weight", '<value value="70" unit="kg"/>')
    content += observation("CEA", '<value value="5" unit="ug/l"/>', 'moodCode="GOL"')
    _, entry = entries(cda(structured(content)).replace("Pathology report", "Summary"))
    assert (entry.kind, entry.date, entry.text) == ("laboratory", dt.date(2021, 1, 2), "CA 15-3: 41 kU/l (high)")
    assert entry.results == (LabResult("CA 15-3", "41", "kU/l", flag="high"),)


def test_an_original_is_one_document_and_reads_the_same_again():
    others = cda("His", patient='root="1.5" extension="P2"').partition("?>")[2]
    for data in (PLAIN.replace("UTF-8", "UTF-16").encode("utf-16"), f"<a>{PLAIN.partition('?>')[2]}{others}</a>"):
        first = entries(data)[0]
        assert (entries(first.original.data), b"His" in first.original.data) == ([first], False)


def test_each_note_of_a_kanta_document_has_its_own_date():
    def note(view, day, text):
        written = f'<author><time value="{day}"/></author>' + sections(f"<title>Nykytila</title><text>{text}</text>")
        return f'<code displayName="{view}"/>{sections(written)}'

    body = structured(note("Kirurgia", "20210301", "Kyhmy"), note("Patologia", "20210309", "Karsinooma"))
    assert [(e.source, e.date.day, e.text) for e in entries(cda(body, header='<id root="1.2.246.10.1"/>'))] == [
        ("Kirurgia", 1, "Kirurgia:\nNykytila:\nKyhmy"),
        ("Patologia", 9, "Patologia:\nNykytila:\nKarsinooma"),
    ]


def test_embedded_bodies():
    assert texts(embedded(pdf(typed("Benign")))) == ["Benign"]
    assert texts(embedded(zlib.compress(b"Benign"), 'compression="ZL"')) == ["Benign"]
    assert [entry.unread for entry in entries(embedded(pdf(SCAN)))] == [True]
    assert entries(cda('<nonXMLBody><text><reference value="report.pdf"/></text></nonXMLBody>'))[0].unread


def test_documents_inside_documents_end_at_the_limit():
    document = cda("Benign")
    for _ in range(3):
        document = embedded(document, "")
    assert texts(document) == ["Benign"]
    assert [entry.unread for entry in entries(embedded(embedded(document, ""), ""))] == [True]


def test_no_entity_or_dtd_is_read(tmp_path):
    (tmp_path / "own.txt").write_text("from another file")
    (tmp_path / "own.dtd").write_text('<!ENTITY x "from another file">')
    declared = f'?><!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "own.txt").as_uri()}">]>'
    assert "entities" in read(cda("a &x;").replace("?>", declared))[0].reason
    linked = f'?><!DOCTYPE d SYSTEM "{(tmp_path / "own.dtd").as_uri()}">'
    assert "another file" not in repr(read(cda("a &x;").replace("?>", linked)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (cda("secret")[:-30], "cut short"),
        (cda("<content>" * 200 + "secret" + "</content>" * 200), "nested past"),
        (cda("<content>" * 5000 + "secret" + "</content>" * 5000), "nested past"),
        (cda("secret", patient='root="1.5" nullFlavor="UNK"'), "no identifier"),
        (cda("secret", patient='root="1.5"'), "no identifier"),
        (
            cda("secret", header='<recordTarget><patientRole><id extension="2"/></patientRole></recordTarget>'),
            "2 patients",
        ),
        ("<?xml version='1.0'?><notes>secret</notes>", "neither CDA nor FHIR"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(data, cause):
    (rejected,) = read(data)
    assert cause in rejected.reason
    assert "secret" not in rejected.reason
