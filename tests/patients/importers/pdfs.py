"""One-page PDFs and scans, drawn by hand."""

import io

import pypdfium2 as pdfium
import pytest
from PIL import Image

from patients.importers.documents import ocr
from patients.importers.documents.attachments import read_document
from patients.importers.rows import Entry

needs_tesseract = pytest.mark.skipif(bool(ocr.missing()), reason="Tesseract is not installed: make tesseract")

_FONTS = {
    "F": "/BaseFont/Helvetica/Encoding/WinAnsiEncoding",
    "S": "/BaseFont/Symbol",
    "W": "/BaseFont/Wingdings/Encoding/WinAnsiEncoding",
    "Z": "/BaseFont/ZapfDingbats",
    # It draws letters, but says that they are private characters.
    "G": "/BaseFont/Times-Roman/Encoding/WinAnsiEncoding/ToUnicode 5 0 R",
}
_RESOURCES = "/Font<<" + "".join(f"/{key}<</Type/Font/Subtype/Type1{font}>>" for key, font in _FONTS.items()) + ">>"


def at(x, y, text, size=11, font="F"):
    return f" BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def column(x, lines, top=700, step=14):
    return "".join(at(x, top - step * row, line) for row, line in enumerate(lines) if line)


def stream(content, keys=""):
    content = content if isinstance(content, bytes) else content.encode("cp1252")
    return f"<<{keys}/Length {len(content)}>>stream\n".encode() + content + b"\nendstream"


def appearance(content, width=200, height=20):
    return stream(content, f"/Subtype/Form/BBox[0 0 {width} {height}]/Resources<<{_RESOURCES}>>")


def picture(image):
    keys = f"/Subtype/Image/Width {image.width}/Height {image.height}/ColorSpace/DeviceGray/BitsPerComponent 8"
    return stream(image.convert("L").tobytes(), keys)


def placed(x, y, width, height):
    """Draws the first of `objects`."""
    return f"q {width} 0 0 {height} {x} {y} cm /First Do Q "


def document(content, annotations=(), objects=(), page="", catalog="", fields=False):
    """`objects` are numbered from 6, and `annotations` after them."""
    listed = " ".join(f"{6 + len(objects) + number} 0 R" for number in range(len(annotations)))
    form = f"/AcroForm<</Fields[{listed}]/DA(/F 11 Tf 0 g)/DR<<{_RESOURCES}>>>>" if fields else ""
    parts = [
        f"<</Type/Catalog/Pages 2 0 R{form}{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Annots[{listed}]{page}"
        f"/Resources<<{_RESOURCES}/XObject<</First 6 0 R>>>>>>",
        stream(content),
        stream("1 beginbfrange <21> <7e> <e021> endbfrange"),
        *objects,
        *(f"<</Type/Annot{each}>>" for each in annotations),
    ]
    data, offsets = b"%PDF-1.7\n", ""
    for number, part in enumerate(parts, 1):
        offsets += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, part if isinstance(part, bytes) else part.encode("cp1252"))
    size = len(parts) + 1
    ending = f"xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(data)}"
    return data + f"{ending}\n%%EOF".encode()


def scan(content, angle=0.8, box=(40, 580, 400, 730)):
    """That part of a page, at 200 dpi and askew."""
    page = pdfium.PdfDocument(document(content, page=f"/CropBox[{' '.join(map(str, box))}]"))[0]
    image = page.render(200 / 72, grayscale=True).to_pil()
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=abs(angle) > 45, fillcolor=255)


def saved(image, kind="PNG", **options):
    image.copy().save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def read(data, media_type=""):
    return read_document(data, Entry("", "document"), media_type)


def text_of(data):
    """Of a document that is read whole."""
    (entry,) = read(data)
    assert not entry.unread, entry.text
    return entry.text
