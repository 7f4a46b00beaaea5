"""A picture that is a file of its own. Each frame of a TIFF is a page."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from ccqa_core.messages import Message, joined
from patients.importers.documents import ocr
from patients.importers.documents.pages import layout, scans
from patients.importers.documents.pages.pieces import Reading
from patients.importers.rows import UnreadableFile

# A4 at 600 dpi has 35 million.
MAX_PIXELS = 80_000_000
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP")
_UNREAD = "The document is an image with no text to read, such as a scan."


def media_type(data: bytes) -> str:
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            return "image/jpeg" if image.format == "MPO" else f"image/{str(image.format).lower()}"
    except Exception:
        # Pillow raises errors of every type on a damaged file.
        return "application/octet-stream"


def read(data: bytes) -> Reading:
    pages: list[Reading] = []
    causes = {}
    try:
        for number, image in enumerate(_pages(data), 1):
            scan = scans.read(image)
            pages.append(Reading.of_page(layout.lines_of(scan.pieces, scan.grids), number))
            if scan.problem:
                causes[number] = scan.problem
    except UnreadableFile as error:
        causes[len(pages) + 1] = str(error)
    if not any(page.text for page in pages):
        return Reading(problem=joined(_UNREAD, *dict.fromkeys(causes.values())))
    return Reading.together([*pages, Reading(problem=scans.unread_pages(causes))])


def _pages(data: bytes) -> Iterator[Image.Image]:
    too_large = Message("The picture is over the limit of {most:,} pixels.", most=MAX_PIXELS)
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            for done, frame in enumerate(ImageSequence.Iterator(image) if image.format == "TIFF" else [image]):
                if frame.width * frame.height > MAX_PIXELS:
                    raise UnreadableFile(too_large)
                if obstacle := ocr.obstacle(done):
                    raise UnreadableFile(obstacle)
                yield _grey(frame)
    except Image.DecompressionBombError:
        raise UnreadableFile(too_large) from None
    except (OSError, ValueError, SyntaxError, TypeError):
        raise UnreadableFile("The picture is damaged, or of a kind that cannot be opened.") from None


def _grey(frame: Image.Image) -> Image.Image:
    across, down = map(float, frame.info.get("dpi", (0, 0)))
    image = ImageOps.exif_transpose(frame)
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image, np.float32)
        image = Image.fromarray((levels * (255 / (levels.max() or 1))).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L")
    # A fax's pixels are twice as high as they are wide.
    if down and 1.5 < across / down < 2.5 and image.size == frame.size:
        image = image.resize((image.width, round(image.height * across / down)), Image.Resampling.BICUBIC)
    return image
