import io

from django.urls import reverse
from PIL import Image, ImageDraw, ImageFont

from patients.access import accounts
from patients.audit import SYSTEM
from patients.imports.runs import import_files
from patients.models import Document, Original, Patient
from patients.records.versions import load_record
from tests.patients import samples

LETTER = "P1/2021-03-04 letter.pdf"


def load(data, name=LETTER):
    import_files(SYSTEM, [samples.file(name, data)], "hospital", accounts.care_unit("General"))
    return Patient.objects.get(identifier="P1", source="hospital")


def typed_pdf(*pages):
    return samples.pdf(*map(samples.typed, pages))


def as_scanned(*pages, doubtful=(), name=LETTER):
    """A document as OCR would leave it, without the wait."""
    document = load(typed_pdf(*pages), name).documents.latest("pk")
    words = [[*word[:6], 0.3 if word[0] in doubtful else 0.95] for word in document.original.words]
    Original.objects.filter(pk=document.original_id).update(words=words)
    Document.objects.filter(pk=document.pk).update(ocr=True)
    return Document.objects.get(pk=document.pk)


def scan(*lines):
    """A picture of a page at 200 dpi, a line every 100 dots from 300."""
    page = Image.new("L", (1654, 2339), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((160, 300 + 100 * number), line, font=ImageFont.load_default(36))
    page.save(saved := io.BytesIO(), "PNG", dpi=(200, 200))
    return saved.getvalue()


def url(route, document, *more):
    return reverse(route, args=[document.patient.public_id, document.pk, *more])


def record(patient, number=None):
    version = patient.versions.get(number=number) if number else patient.current_version()
    return [(str(entry.date), entry.text) for entry in load_record(version).entries]
