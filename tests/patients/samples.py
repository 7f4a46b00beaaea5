"""Small files in each format, written as their standards describe."""

import base64
import io
import json
import zipfile

import openpyxl

from patients.importers.files import InputFile
from patients.importers.reading import read_file
from patients.importers.rows import Rejection

_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def file(name, data):
    data = data.encode() if isinstance(data, str) else data
    return InputFile(name, len(data), lambda: data)


def read(data, name="f", options=None):
    return read_file(name, file(name, data).read(), options)


def entries(data, name="f"):
    rows = read(data, name)
    assert [row for row in rows if isinstance(row, Rejection)] == []
    return [entry for row in rows for entry in row.entries]


def texts(data, name="f"):
    return [entry.text for entry in entries(data, name)]


def b64(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def archive(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, data in members.items():
            writer.writestr(name, data)
    return packed.getvalue()


def workbook(sheets, formats=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, number_format in (formats or {}).items():
            sheet[cell].number_format = number_format
    book.save(saved)
    return saved.getvalue()


def paragraph(text):
    return f'<w:p><w:r><w:t xml:space="preserve">{text}</w:t></w:r></w:p>'


def docx(body, header="", prolog=""):
    return archive(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
            "word/document.xml": f'{prolog}<w:document xmlns:w="{_WORD}"><w:body>{body}</w:body></w:document>',
            "word/header1.xml": f'<w:hdr xmlns:w="{_WORD}">{header}</w:hdr>',
        }
    )


SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def typed(text):
    return f"BT /F 12 Tf 72 700 Td ({text}) Tj ET"


def pdf(*pages):
    """Each page is a content stream."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    text, offsets = "%PDF-1.4\n", ""
    for number, content in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    ending = f"xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}"
    return f"{text}{ending}\n%%EOF".encode("cp1252")


def sections(*contents):
    return "".join(f"<component><section>{each}</section></component>" for each in contents)


def structured(*contents):
    return f"<structuredBody>{sections(*contents)}</structuredBody>"


def cda(
    body, header='<id root="1.9" extension="a"/>', patient='root="1.5" extension="P1"', born="19600302", name="Ann"
):
    """`body` is a whole body element, or the narrative of one section."""
    if not body.startswith(("<structuredBody", "<nonXMLBody")):
        body = structured(f"<text>{body}</text>")
    return f"""<?xml version="1.0" encoding="UTF-8"?>
    <ClinicalDocument xmlns="urn:hl7-org:v3">{header}<code displayName="Pathology report"/>
      <effectiveTime value="202103041030+0200"/>
      <recordTarget><patientRole><id {patient}/><patient>
        <name><given>{name}</given><family>Example</family></name><birthTime value="{born}"/>
      </patient></patientRole></recordTarget>
      <component>{body}</component>
    </ClinicalDocument>"""


def segment(name, **fields):
    """`segment("OBX", f2="TX", f5="words")`"""
    given = {int(key[1:]): value for key, value in fields.items()}
    return "|".join([name, *(given.get(number, "") for number in range(1, max(given) + 1))])


def hl7(*segments, event="ORU^R01", sent="20210305120000", patient="P1^^^LAB^MR||Example^Ann||19600302"):
    return "\r".join([f"MSH|^~\\&|LAB||||{sent}||{event}|1|P|2.5", f"PID|1||{patient}", *segments]) + "\r"


def obr(status="F", number="S1"):
    return segment("OBR", f3=number, f4="11529-5^Surgical pathology", f7="202103041030", f25=status)


def obx(value, label="DX^Diagnosis", kind="TX", status="F", **fields):
    return segment("OBX", f2=kind, f3=label, f5=value, f11=status, **fields)


def fhir_patient(own="1", number="P1", born="1960-03-02", family="Example"):
    identifier = {"type": {"coding": [{"code": "MR"}]}, "system": "urn:oid:1.5", "value": number}
    name = {"given": ["Ann"], "family": family}
    return {"resourceType": "Patient", "id": own, "identifier": [identifier], "name": [name], "birthDate": born}


def resource(kind, own="r", subject="Patient/1", **fields):
    return {"resourceType": kind, "id": own, "subject": {"reference": subject}, **fields}


def note(text, own="n", **fields):
    content = [{"attachment": {"contentType": "text/plain", "data": b64(text)}}]
    return resource("DocumentReference", own, **{"date": "2021-03-04T10:30:00Z", "content": content, **fields})


def bundle(*resources):
    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]})
