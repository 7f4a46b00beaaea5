"""Draws an original's pages as pictures, so that a browser never opens the file itself."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageOps

from patients.importers.documents.pages.pictures import MAX_PIXELS
from patients.importers.documents.pdf import LOCK

LONGEST_SIDE = 2000
_PDF = "application/pdf"
_PICTURES = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")


class NoSuchPage(Exception):
    """The file is damaged, locked, too large or shorter."""


def has_pages(media_type: str) -> bool:
    return media_type.startswith((_PDF, "image/"))


def count(data: bytes, media_type: str) -> int:
    with _opened(data, media_type) as file:
        if isinstance(file, pdfium.PdfDocument):
            return len(file)
        return getattr(file, "n_frames", 1) if file.format == "TIFF" else 1


def draw(data: bytes, media_type: str, number: int) -> bytes:
    """As a JPEG. Pages count from 1."""
    with _opened(data, media_type) as file:
        picture = _of_pdf(file, number) if isinstance(file, pdfium.PdfDocument) else _of_picture(file, number)
    picture.save(drawn := io.BytesIO(), "JPEG", quality=90, subsampling=0, comment=b"")
    return drawn.getvalue()


@contextmanager
def _opened(data: bytes, media_type: str) -> Iterator[pdfium.PdfDocument | Image.Image]:
    try:
        if media_type.startswith(_PDF):
            with LOCK, closing(pdfium.PdfDocument(data)) as document:
                yield document
        else:
            with Image.open(io.BytesIO(data), formats=_PICTURES) as picture:
                yield picture
    except Exception as error:
        # The libraries raise errors of every type on a damaged file.
        raise NoSuchPage from error


def _of_pdf(document: pdfium.PdfDocument, number: int) -> Image.Image:
    document.init_forms()
    with closing(document[number - 1]) as page, closing(page.render(LONGEST_SIDE / max(page.get_size()))) as bitmap:
        return bitmap.to_pil().convert("RGB")


def _of_picture(file: Image.Image, number: int) -> Image.Image:
    file.seek(number - 1)
    if file.width * file.height > MAX_PIXELS:
        raise NoSuchPage
    # A fax has half as many lines to the inch as it has dots across.
    across, down = file.info.get("dpi") or (1, 1)
    picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip deep greys to white.
        levels = np.asarray(picture, np.float32)
        picture = Image.fromarray((levels * 255 / (levels.max() or 1)).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    picture = picture.convert("L" if picture.mode in ("1", "L") else "RGB")
    if picture.size == file.size and down < across <= 3 * down:
        picture = picture.resize((picture.width, round(picture.height * across / down)))
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return picture
