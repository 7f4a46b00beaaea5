"""A scan made fit for recognition: even paper, letters of a good size, and level lines."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np
import scipy
from PIL import Image, ImageOps

from patients.importers.documents.pages import marks
from patients.importers.documents.pages.pieces import Box

# A larger page is scaled down. A4 at 300 dpi has 9 million.
MAX_PIXELS = 20_000_000
_LETTER_PIXELS = 22
_MOST_SKEW = 10


@dataclass(frozen=True)
class Upright:
    """`angle` is how far the scan was turned anticlockwise, in degrees, and `source` is its size before that."""

    pixels: marks.Pixels
    angle: float
    source: tuple[int, int]

    @classmethod
    def of(cls, image: Image.Image, angle: float) -> "Upright":
        turned = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        return cls(np.array(turned), angle, image.size)

    def shown(self, box: Box) -> Box:
        """In shares of the scan as it came."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        x, y = box.x - self.pixels.shape[1] / 2, box.y - self.pixels.shape[0] / 2
        x, y = x * cos - y * sin + self.source[0] / 2, x * sin + y * cos + self.source[1] / 2
        across, down = abs(box.width * cos) + abs(box.height * sin), abs(box.width * sin) + abs(box.height * cos)
        return Box(x, y, x, y).padded(across / 2, down / 2).scaled(1 / self.source[0], 1 / self.source[1])

    def placed(self, shares: Box) -> Box:
        """The reverse of `shown`, for a slight angle."""
        box = shares.scaled(*self.source)
        rise = (box.x - self.source[0] / 2) * math.sin(math.radians(self.angle))
        x, y = (self.pixels.shape[1] - self.source[0]) / 2, (self.pixels.shape[0] - self.source[1]) / 2 - rise
        return Box(box.left + x, box.top + y, box.right + x, box.bottom + y)


def prepared(image: Image.Image) -> tuple[Image.Image, float, list[float]]:
    """The grey picture, the size of its type, and the angles that may set it upright. With no letters, none do."""
    image = _evened(_resized(image, 1))
    ink = np.asarray(image) < 170
    # No print changes from dark to light so often, and Tesseract would spend minutes on it.
    if (ink[:, 1:] != ink[:, :-1]).sum() > 0.25 * ink.size or not (found := letters(ink)):
        return image, 0, []
    centres = np.array([(box.x, box.y) for box in found])
    # A letter's nearest neighbour is on its own line.
    steps = abs(centres - centres[scipy.spatial.KDTree(centres).query(centres, 2)[1][:, 1] % len(centres)])
    sideways = len(found) > 5 and (steps[:, 1] > steps[:, 0]).mean() > 0.6
    height = median(box.width if sideways else box.height for box in found)
    skew = _skew(centres[:, ::-1] * (1, -1) if sideways else centres, height)
    scaled = image if 0.8 < _LETTER_PIXELS / height < 1.1 else _resized(image, min(_LETTER_PIXELS / height, 4))
    turns = (270, 90, 0) if sideways else (0, 180, 270, 90)
    return scaled, 1.7 * height * scaled.width / image.width, [skew + turn for turn in turns]


def letters(ink: marks.Mask) -> list[Box]:
    """Blots that are neither specks nor rules."""
    found = [box for box in marks.blots(ink) if max(box.width, box.height) >= 6 and min(box.width, box.height) >= 3]
    return [box for box in found if 0.1 < box.width / box.height < 10]


def _resized(image: Image.Image, scale: float) -> Image.Image:
    scale = min(scale, math.sqrt(MAX_PIXELS / (image.width * image.height)), 20_000 / max(image.size))
    return image.resize((math.ceil(image.width * scale), math.ceil(image.height * scale)), Image.Resampling.LANCZOS)


def _evened(image: Image.Image) -> Image.Image:
    """Dark letters on white, whatever the shadows, the paper's colour and the strength of the ink."""
    if np.median(np.asarray(image.reduce(4))) < 70:
        image = ImageOps.invert(image)
    small = np.asarray(image.reduce(6))
    paper = Image.fromarray(scipy.ndimage.uniform_filter(scipy.ndimage.grey_closing(small, 11), 3))
    light = np.maximum(np.asarray(paper.resize(image.size, Image.Resampling.BILINEAR)), 90)
    even = Image.fromarray((np.minimum(np.asarray(image) / light.astype(np.float32), 1) * 255).astype(np.uint8))
    # The paper's grain must turn white, or Tesseract spends minutes on it.
    levels = np.asarray(even)[::3, ::3]
    middle, low = np.percentile(levels, (50, 25))
    white = max(middle - 4 * (middle - low) - 8, 170)
    inked = levels[levels < white - 30]
    black = min(float(np.percentile(inked, 5)), white - 90) if inked.size else 0
    return even.point(lambda level: round(min(max((level - black) / (white - black), 0), 1) * 255))


def _skew(centres: np.ndarray, height: float) -> float:
    """The angle at which the letters fall most nearly in rows."""

    def crowding(angle: float) -> float:
        levels = centres[:, 1] - centres[:, 0] * math.tan(math.radians(angle))
        counts = np.bincount(((levels - levels.min()) * 8 / height).astype(int)).astype(float)
        return float((scipy.ndimage.gaussian_filter1d(np.pad(counts, 8), 2) ** 2).sum())

    if len(centres) < 20:
        return 0
    return max(sorted((step / 20 for step in range(-20 * _MOST_SKEW, 20 * _MOST_SKEW + 1)), key=abs), key=crowding)
