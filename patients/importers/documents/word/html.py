"""An HTML page, with what it embeds."""

import base64
import io
import re
from contextlib import suppress

from PIL import Image

from patients.importers.documents.markup import Element, parse_html, tree
from patients.importers.documents.word.content import COMPUTED, EMBEDDED, Content, centimetres


def read(source: str) -> Content:
    content = Content()
    content.body = page = parse_html(source)
    bare = page.find(".//img") is not None and content.is_bare()
    for element in page.iter("iframe", "frame", "object", "embed", "canvas", "img"):
        if any(each.get("hidden") is not None for each in (element, *element.iterancestors())):
            continue
        if element.tag != "img":
            content.problems.add(EMBEDDED)
        else:
            _picture(element, content, bare)
    if page.find(f".//*[@{tree.COMPUTED}]") is not None:
        content.problems.add(COMPUTED)
    return content


def _picture(element: Element, content: Content, bare: bool) -> None:
    sides = {side: f"{element.get(side, '').removesuffix('px')}px" for side in ("width", "height")}
    sides |= dict(re.findall(r"(?:^|;)\s*(width|height)\s*:([^;]*)", element.get("style", "")))
    width, height = map(centimetres, sides.values())
    head, _, encoded = element.get("src", "").partition(";base64,")
    if encoded and head.lower().startswith("data:image"):
        # A picture that is cut short is still offered, to be reported as one that cannot be read.
        letters = re.sub(r"[^A-Za-z0-9+/]+", "", encoded)
        data = base64.b64decode(letters + "A" * (len(letters) % 4 == 1) + "==")
        with suppress(OSError, Image.DecompressionBombError), Image.open(io.BytesIO(data)) as image:
            width = width or height * image.width / image.height or centimetres(f"{image.width}px")
            height = height or width * image.height / image.width
        content.picture(data, width, height)
    # Beside a page's text, a linked picture of no stated size is nearly always a logo.
    elif width or height or bare:
        content.picture(None, width or height, height or width / 3)
