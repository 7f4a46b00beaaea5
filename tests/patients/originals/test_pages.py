import io
import json
import re
import tracemalloc
import zipfile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from PIL import Image

from ccqa_site.operations.backup.rows import Dump
from patients.audit import SYSTEM, Actor
from patients.importers import rows
from patients.models import AuditEvent, Grant, Original
from patients.privacy.data_export import export_patient
from patients.privacy.erasure import erase_patient
from patients.records import documents, originals
from patients.records.originals import pages
from tests import factories
from tests.patients import samples
from tests.patients.originals.helpers import as_scanned, load, typed_pdf, url


@pytest.fixture
def letter(db):
    return as_scanned("Left breast.", "Margins are clear.", doubtful=["clear."])


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def drawn(data, media_type="image/png", page=1):
    return Image.open(io.BytesIO(pages.draw(data, media_type, page))).convert("L")


def test_a_passage_opens_its_page_and_its_boxes_cover_the_ink(browse, clinician, letter):
    client, start = browse(clinician), letter.text.index("Margins")
    page = client.get(url("original", letter), {"passage": f"{start}-{len(letter.text)}"}).text
    assert "Page 2 of 2" in page
    assert 'rel="prev"' in page
    assert 'rel="next"' not in page
    assert re.findall(r'<rect class="(.*?)"', page) == ["marked", "marked", "marked doubtful"]
    picture = Image.open(io.BytesIO(client.get(url("original-page", letter, 2)).content)).convert("L")
    assert picture.getextrema()[0] < 80
    for box in re.findall(r'x="(.*?)" y="(.*?)" width="(.*?)" height="(.*?)"', page):
        x, y, width, height = (float(each) * picture.size[at % 2] for at, each in enumerate(box))
        picture.paste(255, tuple(map(round, (x, y, x + width, y + height))))
    assert picture.getextrema()[0] > 200


def test_odd_addresses_open_the_nearest_page_and_lead_nowhere_else(browse, clinician, letter):
    client, chart = browse(clinician), reverse("chart", args=[letter.patient.public_id])
    assert "Page 2 of 2" in client.get(url("original", letter), {"page": "9" * 30, "passage": "9-2"}).text
    assert "Page 1 of 2" in client.get(url("original", letter), {"page": "-1", "passage": "x"}).text
    assert [client.get(url("original-page", letter, page)).status_code for page in (0, 3, 10**20)] == [404] * 3
    for back in ("https://elsewhere.example/", "//elsewhere.example", "http://testserver//x.example", "javascript:1"):
        assert client.get(url("original", letter), {"back": back}).context["back"] == chart
    from_review = client.get(url("original", letter), headers={"Referer": "http://testserver/review/?key=CQ3"})
    assert from_review.context["back"] == "/review/?key=CQ3"
    assert "back=%2Freview%2F" in from_review.text


def test_html_is_only_ever_a_download_and_its_text_stays_text(browse, clinician):
    html = "<html><body><p>Mrs Virtanen is well. &lt;script&gt;</p></body></html>"
    document, client = load(html, "P1/Virtanen.html").documents.get(), browse(clinician)
    page = client.get(url("original", document), {"passage": "4-12"}).text
    assert "Mrs <mark>Virtanen</mark> is well. &lt;script&gt;" in page
    assert client.get(url("original-page", document, 1)).status_code == 404
    file = client.get(url("original-file", document))
    assert (file.content, file["Content-Type"]) == (html.encode(), "application/octet-stream")
    assert re.fullmatch(rf'attachment; filename="document-{document.pk}\.\w+"', file["Content-Disposition"])
    assert originals.extension("application/x-msdownload") == "bin"
    assert AuditEvent.objects.filter(username="clinician", subject=f"{document.pk}, original, downloaded").exists()


def test_a_damaged_file_says_so(browse, clinician):
    document = load(b"%PDF-1.4 cut short").documents.get()
    assert "cannot be shown" in browse(clinician).get(url("original", document)).text


def test_it_is_as_open_as_its_document(browse, clinician, stranger, letter):
    annotator, other = Actor(factories.user("annotator")), factories.patient("P2")
    Grant.objects.create(user=annotator.user, patient=letter.patient, task="project 1")
    addresses = [url("original", letter), url("original-page", letter, 1), url("original-file", letter)]
    for address in addresses:
        assert [browse(actor).get(address).status_code for actor in (stranger, annotator)] == [404, 404]
        misplaced = address.replace(str(letter.patient.public_id), str(other.public_id))
        assert browse(clinician).get(misplaced).status_code == 404
    assert browse(clinician).get(url("original", other.documents.get())).status_code == 404
    assert addresses[0] in browse(clinician).get(url("document", letter)).text
    documents.withdraw(SYSTEM, letter.patient.public_id, letter.pk, "Wrong patient")
    assert "not in the record" in browse(clinician).get(addresses[0]).text


def test_pictures_are_drawn_as_a_person_would_see_them():
    wide, turned = Image.new("L", (40, 20), 200), Image.Exif()
    turned[0x0112] = 6
    assert drawn(saved(wide, "JPEG", exif=turned)).size == (20, 40)
    assert drawn(saved(Image.new("RGBA", (8, 8)), "PNG")).getpixel((0, 0)) == 255
    deep = Image.new("I;16", (32, 32), 1000)
    deep.putpixel((31, 31), 4000)
    assert drawn(saved(deep, "PNG")).getpixel((0, 0)) == 63
    fax = saved(wide, "TIFF", save_all=True, append_images=[Image.new("L", (40, 20), 10)], dpi=(200, 100))
    second = drawn(fax, "image/tiff", 2)
    assert (pages.count(fax, "image/tiff"), second.getpixel((0, 0)), second.size) == (2, 10, (40, 40))


def test_an_export_holds_the_files(letter):
    with zipfile.ZipFile(io.BytesIO(export_patient(SYSTEM, letter.patient.public_id, "Case 12")[1])) as archive:
        held = json.loads(archive.read("patient.json"))["holdings"]
        (row,) = held["originals"]
        assert (row["id"], row["file"][-4:]) == (held["documents"][0]["original"], ".pdf")
        assert archive.read(row["file"]) == typed_pdf("Left breast.", "Margins are clear.")


def test_only_what_shows_an_original_loads_it(browse, clinician, letter):
    with CaptureQueriesContext(connection) as queries:
        browse(clinician).get(reverse("chart", args=[letter.patient.public_id]))
        browse(clinician).get(url("document", letter))
        load(samples.pdf(samples.typed("Left breast."), samples.typed("Margins are clear.")))
        erase_patient(SYSTEM, letter.patient.public_id, "Case 12")
    assert [each["sql"] for each in queries if re.search(r'original"\."(data|words)"', each["sql"])] == []
    assert not Original.objects.exists()


def test_a_backup_holds_few_originals_at_once(patient):
    size, count = 100_000, 60
    for number in range(count):
        originals.keep(patient, rows.Original(bytes([number]) * size, "application/pdf"))
    tracemalloc.start()
    written = sum(map(len, Dump(Original)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * size < count * size < written
